package fileschema

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// The keys that Spark writes in a footer's key-value metadata.
const (
	sparkNotes         = "org.apache.spark."
	sparkVersion       = sparkNotes + "version"
	sparkSchema        = sparkNotes + "sql.parquet.row.metadata"
	sparkZone          = sparkNotes + "timeZone"
	sparkLegacy        = sparkNotes + "legacyDateTime"
	sparkLegacyInInt96 = sparkNotes + "legacyINT96"
)

// Calendar says which of a file's values are in Spark's legacy calendar: Julian before
// 15 October 1582, and with Java's old time zones before 1900. The zero value is none.
type Calendar struct {
	// Legacy covers dates and the timestamps that are 64-bit integers.
	Legacy      bool
	LegacyInt96 bool
	// Zone is the writer's time zone. Spark has recorded it since 3.2; empty is taken as UTC.
	Zone string
}

// Values from these moments on are the same in both calendars.
var (
	FirstCommonDate      = time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)
	FirstCommonTimestamp = time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// CalendarOf determines a file's calendar from its footer's key-value metadata, as Spark does.
func CalendarOf(notes []format.KeyValue) Calendar {
	values := map[string]string{}
	for _, note := range SparkNotes(notes) {
		values[note.Key] = note.Value
	}
	version, bySpark := values[sparkVersion]
	_, legacy := values[sparkLegacy]
	_, legacyInt96 := values[sparkLegacyInInt96]
	c := Calendar{Legacy: legacy || bySpark && version < "3.0.0", LegacyInt96: legacyInt96 || bySpark && version < "3.1.0"}
	if c.Legacy || c.LegacyInt96 {
		c.Zone = values[sparkZone]
	}
	return c
}

// SparkNotes filters a footer's key-value metadata down to Spark's entries that determine the calendar.
func SparkNotes(notes []format.KeyValue) []format.KeyValue {
	has := func(key string) bool {
		return slices.ContainsFunc(notes, func(note format.KeyValue) bool { return note.Key == key })
	}
	kept := slices.DeleteFunc(slices.Clone(notes), func(note format.KeyValue) bool {
		return !strings.HasPrefix(note.Key, sparkNotes) || strings.HasSuffix(note.Key, ".metadata")
	})
	// Early releases of Spark 2 recorded no version, and are known only by their note of the schema.
	if has(sparkSchema) && !has(sparkVersion) {
		kept = append(kept, format.KeyValue{Key: sparkVersion, Value: "2.0.0"})
	}
	return kept
}

// ReadCalendar decodes the footer only if Spark wrote it. It leaves damage for the file's reader to report.
func ReadCalendar(file io.ReaderAt, size int64) (c Calendar) {
	defer func() { _ = recover() }() // parquet-go panics on some malformed files
	var tail [8]byte
	if _, err := file.ReadAt(tail[:], size-8); err != nil {
		return c
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if length > size-12 {
		return c
	}
	raw := make([]byte, length)
	if _, err := file.ReadAt(raw, size-8-length); err != nil || !bytes.Contains(raw, []byte(sparkNotes)) {
		return c
	}
	f, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return c
	}
	return CalendarOf(f.Metadata().KeyValueMetadata)
}

// Covers reports whether a column of a type is in the legacy calendar.
func (c Calendar) Covers(t parquet.Type) bool {
	if t.Kind() == parquet.Int96 {
		return c.LegacyInt96
	}
	if l := t.LogicalType(); l != nil && c.Legacy {
		switch logical := l.Value.(type) {
		case *format.DateType:
			return true
		case *format.TimestampType:
			return logical.IsAdjustedToUTC
		}
	}
	return false
}

// FromJulian takes a date or a local time whose day number counts in the legacy calendar,
// and gives the Gregorian one that is spelled the same. 29 February 1000 becomes 1 March.
func FromJulian(stored time.Time) time.Time {
	if !stored.Before(FirstCommonDate) {
		return stored
	}
	const secondsPerDay, daysInFourYears = 24 * 60 * 60, 4*365 + 1
	// Every four Julian years are alike, so count them from 1 January 2000 of that
	// calendar, and spell the rest as in the Gregorian years 2000 to 2003.
	julian2000 := time.Date(2000, time.January, 14, 0, 0, 0, 0, time.UTC)
	seconds, cycle := stored.Unix()-julian2000.Unix(), int64(daysInFourYears*secondsPerDay)
	rest := (seconds%cycle + cycle) % cycle
	t := time.Date(2000, time.January, 1, 0, 0, int(rest), stored.Nanosecond(), time.UTC)
	year := t.Year() + 4*int((seconds-rest)/cycle)
	return time.Date(year, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

// Timestamp converts a legacy timestamp to the one that has the same local time in the writer's zone.
func (c Calendar) Timestamp(stored time.Time) (time.Time, error) {
	if !stored.Before(FirstCommonTimestamp) {
		return stored, nil
	}
	zone, err := zoneNamed(c.Zone)
	if err != nil {
		return stored, err
	}
	// Before 1900, Java's old classes give every zone the standard offset that it has today.
	_, winter := time.Date(2025, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, summer := time.Date(2025, time.July, 1, 0, 0, 0, 0, zone).Zone()
	t := FromJulian(stored.UTC().Add(time.Duration(min(winter, summer)) * time.Second))
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone).UTC(), nil
}

var zones sync.Map // of *time.Location, by name

func zoneNamed(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	for _, layout := range []string{"Z07:00", "GMT-07:00", "UTC-07:00"} {
		if at, err := time.Parse(layout, name); err == nil {
			_, offset := at.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fault.New(fault.Unsupported, "a file has timestamps before 1900 in Spark's legacy calendar, "+
			"and in the unknown time zone %.60q; have Spark rewrite it with the rebase mode CORRECTED", personal.Of(name))
	}
	zones.Store(name, zone)
	return zone, nil
}
