package infer

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateOrder is a set of ways to read 01/02/2024.
type dateOrder uint8

const (
	dayFirst dateOrder = 1 << iota
	monthFirst
)

func pair(text []byte) int {
	if text[0]-'0' > 9 || text[1]-'0' > 9 {
		return 100
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

func isDay(year, month, day int) bool {
	return year >= 1 && month >= 1 && month <= 12 && day >= 1 &&
		(day <= 28 || day <= time.Date(year, time.Month(month)+1, 0, 0, 0, 0, 0, time.UTC).Day())
}

// isoMoment is the fast path for ISO dates and times, such as 2024-02-01 and 2024-02-01T10:00:00.123Z. It
// returns asDate, asTimestamp, or 0 for other text.
func isoMoment(t []byte) spelling {
	if len(t) < 10 || t[4] != '-' || t[7] != '-' || pair(t) > 99 || pair(t[2:]) > 99 ||
		!isDay(pair(t)*100+pair(t[2:]), pair(t[5:]), pair(t[8:])) {
		return 0
	}
	if len(t) == 10 {
		return asDate
	}
	if len(t) < 19 || t[10] != ' ' && t[10] != 'T' || t[13] != ':' || t[16] != ':' || pair(t[11:]) > 23 ||
		pair(t[14:]) > 59 || pair(t[17:]) > 59 {
		return 0
	}
	if t = t[19:]; len(t) > 0 && t[0] == '.' {
		if n := digits(t[1:]); n >= 1 && n <= 6 {
			t = t[1+n:]
		}
	}
	if len(t) == 0 || string(t) == "Z" {
		return asTimestamp
	}
	return 0
}

// seeISOMoment records a value, with the kind that isoMoment returned for it.
func (g *guess) seeISOMoment(text []byte, kind spelling) {
	g.seen |= kind
	g.timeOfDay = g.timeOfDay || kind == asTimestamp && !isMidnight(string(text[len("2024-02-01"):]))
}

// isMidnight reports whether a time with its offset, or the lack of one, is the start of a day in UTC.
func isMidnight(clock string) bool { return !strings.ContainsAny(clock, "123456789") }

var momentForm = regexp.MustCompile(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
	`(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/.]|\.? )(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?([-/.]|[.,]? )(\d{1,4})` +
	`(?:(?:T|,? +)(\d{1,2}):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,6})0*)?)?[ \x{202f}]?([ap]m)? ?(?:z|utc|gmt|([+-](?:0\d|1[0-4])):?([0-5]\d)?)?)?$`)

// moment is a date, perhaps with a time, in any spelling.
type moment struct {
	year, month, day int
	// unordered is set if the day and the month may be the other way round.
	unordered bool
	kind      spelling
	clock     string
	// offset is set if the time is not in UTC.
	offset bool
}

func monthNumber(word string) int {
	for m := time.January; m <= time.December; m++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(m.String()), strings.ToLower(word)) {
			return int(m)
		}
	}
	return 0
}

func readMoment(text []byte) (m moment, ok bool) {
	p := momentForm.FindStringSubmatch(string(text))
	if p == nil {
		return m, false
	}
	n := func(i int) int { v, _ := strconv.Atoi(p[i]); return v }
	year, doubtful := p[5], false
	switch first, second := monthNumber(p[1]), monthNumber(p[3]); {
	case len(p[1]) == 4 && first == 0 && (second > 0 || p[2] == p[4] && p[2] != " "):
		year, m.month, m.day = p[1], cmp.Or(second, n(3)), n(5)
		doubtful = p[2] == "." && len(p[3])+len(p[5]) < 4 // a version, such as 2024.1.2
	case first > 0:
		m.month, m.day = first, n(3)
	case second > 0:
		m.month, m.day = second, n(1)
	case p[2] == p[4] && p[2] != " ":
		// Nobody who writes 01.02.2024 puts the month first.
		m.month, m.day, m.unordered = n(3), n(1), p[2][0] != '.' && n(1) != n(3)
	default:
		return m, false
	}
	m.year, _ = strconv.Atoi(year)
	if m.kind = asDate; p[6] != "" {
		hour := n(6)
		if hour > 23 || p[10] != "" && (hour < 1 || hour > 12) {
			return m, false
		} else if p[10] != "" {
			hour = hour%12 + 12*strings.Count(strings.ToLower(p[10]), "p")
		}
		m.kind, m.clock = asTimestamp, fmt.Sprintf(" %02d:%s:%02d.%s%s:%02d", hour, p[7], n(8), cmp.Or(p[9], "0"),
			cmp.Or(p[11], "+00"), n(12))
	}
	m.offset = n(11) != 0 || n(12) != 0
	// A part number such as 4711-1-2 is likelier than a day in that year.
	if doubtful || len(year) == 4 && m.year > 1 && m.year < 9999 && (m.year < 1500 || m.year > 2500) {
		m.kind |= asDoubtful
	}
	if len(year) == 2 {
		m.year, m.kind = 1969+(m.year+31)%100, m.kind|asShortYear
	}
	return m, (len(year) == 2 || len(year) == 4) && (isDay(m.year, m.month, m.day) || m.unordered && isDay(m.year, m.day, m.month))
}

func (g *guess) seeMoment(text []byte) bool {
	m, ok := readMoment(text)
	if !ok {
		return false
	}
	g.seen, g.respelled, g.unordered = g.seen|m.kind, true, g.unordered || m.unordered
	g.timeOfDay = g.timeOfDay || !isMidnight(m.clock)
	if g.offset = g.offset || m.offset; m.unordered && !isDay(m.year, m.month, m.day) {
		g.ruledOut |= dayFirst
	} else if m.unordered && !isDay(m.year, m.day, m.month) {
		g.ruledOut |= monthFirst
	}
	return true
}

func (m moment) spell(order dateOrder) []byte {
	if m.unordered && order == monthFirst {
		m.month, m.day = m.day, m.month
	}
	text := fmt.Sprintf("%04d-%02d-%02d%s", m.year, m.month, m.day, m.clock)
	if at, err := time.Parse("2006-01-02 15:04:05.999999-07:00", text); err == nil {
		return at.UTC().AppendFormat(nil, "2006-01-02 15:04:05.999999")
	}
	return []byte(text)
}
