package types

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zone names mean the same on every host
)

var (
	datePattern      = regexp.MustCompile(`^([+-]?\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?$`)
	timestampPattern = regexp.MustCompile(
		`^([+-]?\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?\s*(\S*))?)?)?)?)?$`)
	offsetPattern = regexp.MustCompile(`^(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d)(?::?(\d\d))?)?$`)
	zones         sync.Map // by name, so bounded by the zone database
)

// MaxYear bounds dates on both sides, so that each is also a valid timestamp.
const MaxYear = 290000

// ParseDate reads a date as Spark's CAST does.
func ParseDate(s string) (time.Time, bool) {
	s = trim(s)
	if t, err := time.Parse(time.DateOnly, s); err == nil {
		return t, true
	}
	m := datePattern.FindStringSubmatch(s)
	if m == nil {
		return time.Time{}, false
	}
	return MakeTime(number(m[1], 0), number(m[2], 1), number(m[3], 1), 0, 0, 0, 0)
}

// ParseTimestamp reads a timestamp as Spark's CAST does. A zone in the text
// moves the instant only if zoned is set.
func ParseTimestamp(s string, zoned bool) (time.Time, bool) {
	m := timestampPattern.FindStringSubmatch(trim(s))
	if m == nil {
		return time.Time{}, false
	}
	t, ok := MakeTime(number(m[1], 0), number(m[2], 1), number(m[3], 1),
		number(m[4], 0), number(m[5], 0), number(m[6], 0), number((m[7] + "000000")[:6], 0))
	if !ok || m[8] == "" {
		return t, ok
	}
	zone, ok := Zone(m[8])
	if ok && zoned {
		t = FromWallClock(t, zone)
	}
	return t, ok
}

// MakeTime builds a time in UTC, unless a field is out of range.
func MakeTime(year, month, day, hour, minute, second, micros int) (time.Time, bool) {
	t := time.Date(year, time.Month(month), day, hour, minute, second, micros*1000, time.UTC)
	y, m, d := t.Date()
	return t, y == year && int(m) == month && d == day && t.Hour() == hour && t.Minute() == minute && t.Second() == second &&
		year < MaxYear && year > -MaxYear
}

// FromWallClock is the instant at which clocks in zone show wall. As in Java, a
// time that is skipped or repeated takes the offset from before the change.
func FromWallClock(wall time.Time, zone *time.Location) time.Time {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(wall.Add(-24*time.Hour)), offset(wall.Add(24*time.Hour))
	if offset(wall.Add(-before)) != before && offset(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

var zoneAliases = map[string]string{
	"Z": "UTC", "UT": "UTC", "PST": "America/Los_Angeles", "CST": "America/Chicago", "JST": "Asia/Tokyo", "IST": "Asia/Kolkata",
	"EST": "Etc/GMT+5", "MST": "Etc/GMT+7", "HST": "Etc/GMT+10",
}

// Zone finds a time zone by region name or offset.
func Zone(name string) (*time.Location, bool) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), true
	}
	if m := offsetPattern.FindStringSubmatch(name); m != nil {
		seconds := number(m[2], 0)*3600 + number(m[3], 0)*60 + number(m[4], 0)
		return time.FixedZone(name, number(m[1]+"1", 0)*seconds), seconds <= 18*3600 && number(m[3], 0) < 60
	}
	region := name
	if alias, ok := zoneAliases[name]; ok {
		region = alias
	}
	if name == "" || name == "Local" || name[0] < 'A' || name[0] > 'Z' || strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, false
	}
	zone, err := time.LoadLocation(region)
	if err != nil {
		return nil, false
	}
	zones.Store(strings.Clone(name), zone)
	return zone, true
}

// Midnight is the date of t, in UTC.
func Midnight(t time.Time) time.Time { return t.UTC().Truncate(24 * time.Hour) }

func number(digits string, absent int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return absent
}

func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' || r == 0x7f })
}
