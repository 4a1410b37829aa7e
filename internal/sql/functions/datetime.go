package functions

import (
	"math"
	"strings"
	"time"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

func init() {
	for names, template := range map[string]string{
		"year": "year($1)", "quarter": "quarter($1)", "month": "month($1)", "day, dayofmonth": "day($1)", "dayofyear": "dayofyear($1)",
		"dayofweek": "dayofweek($1) + 1", "weekday": "isodow($1) - 1", "weekofyear": "week($1)", "year of week": "isoyear($1)",
		"unix_date": "$1 - DATE '1970-01-01'",
	} {
		add(Function{Names: names, Sig: "date -> int", DuckDB: "CAST(" + template + " AS $T)"})
	}
	for _, name := range []string{"hour", "minute", "second"} {
		add(Function{Names: name, Sig: "timestamp -> int", DuckDB: "CAST(" + name + "($1) AS $T)"})
	}
	add(
		Function{Names: "extract, date_part, datepart", Sig: "const string, any", Build: extract},
		Function{Names: "dayname", Sig: "date", Macro: "date_format(_1, 'E')"},
		Function{Names: "monthname", Sig: "date", Macro: "date_format(_1, 'MMM')"},
		Function{Names: "last_day", Sig: "date -> date", DuckDB: "last_day($1)"},
		Function{Names: "next_day", Sig: "date, string -> date", Go: nextDay},
		Function{Names: "date_add, dateadd", Sig: "date, int", Macro: "_1 + _2"},
		Function{Names: "date_sub", Sig: "date, int", Macro: "_1 - _2"},
		Function{Names: "datediff, date_diff", Sig: "date, date -> int", DuckDB: "CAST($1 - $2 AS $T)"},
		Function{Names: "add_months", Sig: "date, int -> date", Go: func(a Values) any { return addMonths(a.time(0), a.int(1)) }},
		Function{Names: "months_between", Sig: "timestamp, timestamp, boolean=true -> double", Go: monthsBetween},
		Function{Names: "timestampadd", Sig: "const string, bigint, timestamp -> timestamp", Go: timestampAdd},
		Function{Names: "timestampadd", Sig: "const string, bigint, timestamp_ntz -> timestamp_ntz", Go: timestampAdd},
		Function{Names: "timestampdiff", Sig: "const string, timestamp, timestamp -> bigint", Go: timestampDiff},
		Function{Names: "date_trunc", Sig: "string, timestamp -> timestamp",
			Go:    func(a Values) any { return truncate(a.time(1), a.str(0), true) },
			Build: nativeTruncate(1, true)},
		Function{Names: "trunc", Sig: "date, string -> date", Go: func(a Values) any { return truncate(a.time(0), a.str(1), false) },
			Build: nativeTruncate(0, false)},

		Function{Names: "make_date", Sig: "int, int, int -> date", Go: func(a Values) any {
			return makeTimestamp(Values{a[0], a[1], a[2], int64(0), int64(0), types.NewDecimal(0, 6)})
		}},
		Function{Names: "make_timestamp, make_timestamp_ltz",
			Sig: "int, int, int, int, int, decimal(16,6), string? -> timestamp", Go: makeTimestamp},
		Function{Names: "try_make_timestamp", Sig: "int, int, int, int, int, decimal(16,6), string? -> timestamp",
			Go: orNull(makeTimestamp)},
		Function{Names: "make_timestamp_ntz", Sig: "int, int, int, int, int, decimal(16,6) -> timestamp_ntz", Go: makeTimestamp},
		Function{Names: "date_from_unix_date", Sig: "int", Macro: "DATE '1970-01-01' + _1"},
		Function{Names: "unix_seconds", Sig: "timestamp -> bigint", Go: func(a Values) any { return a.time(0).Unix() }},
		Function{Names: "unix_millis", Sig: "timestamp -> bigint", Go: func(a Values) any { return a.time(0).UnixMilli() }},
		Function{Names: "unix_micros", Sig: "timestamp -> bigint", DuckDB: "epoch_us($1)"},
		Function{Names: "timestamp_seconds", Sig: "numeric", Macro: "CAST(_1 AS TIMESTAMP)"},
		Function{Names: "timestamp_millis", Sig: "bigint", Macro: "timestamp_micros(_1 * 1000)"},
		Function{Names: "timestamp_micros", Sig: "bigint -> timestamp",
			Go: func(a Values) any { return checked(time.UnixMicro(a.long(0)).UTC()) }},

		Function{Names: "from_utc_timestamp", Sig: "timestamp, string -> timestamp",
			Go: func(a Values) any { return wallClock(a.time(0), zone(a.str(1))) }},
		Function{Names: "to_utc_timestamp", Sig: "timestamp, string -> timestamp",
			Go: func(a Values) any { return types.FromWallClock(a.time(0), zone(a.str(1))) }},
		Function{Names: "convert_timezone", Sig: "string, string, timestamp_ntz -> timestamp_ntz",
			Macro: "from_utc_timestamp(to_utc_timestamp(_3, _1), _2)"},
		Function{Names: "convert_timezone", Sig: "string, timestamp_ntz -> timestamp_ntz", Macro: "from_utc_timestamp(_2, _1)"},
	)
}

func zone(name string) *time.Location {
	z, ok := types.Zone(name)
	if !ok {
		fail("[INVALID_TIMEZONE] there is no time zone %.60q", personal.Of(name))
	}
	return z
}

func wallClock(t time.Time, z *time.Location) time.Time {
	_, offset := t.In(z).Zone()
	return t.Add(time.Duration(offset) * time.Second)
}

// fieldNames gives each spelling of a field its usual one.
var fieldNames = func() map[string]string {
	names := map[string]string{}
	for _, group := range []string{
		"year y years yr yrs", "month mon mons months", "day d days", "hour h hours hr hrs", "minute m min mins minutes",
		"second s sec seconds secs", "quarter qtr", "weekofyear week w weeks", "dayofweek dow", "dayofyear doy",
		"dow_iso dayofweek_iso", "yearofweek",
	} {
		for name := range strings.FieldsSeq(group) {
			names[name] = strings.Fields(group)[0]
		}
	}
	return names
}()

func extract(c *plan.Call) plan.Expr {
	written, _ := ValueOf(c.Args[0]).(string)
	field, from := fieldNames[strings.ToLower(written)], c.Args[1]
	unit, _, isUnit := types.ParseUnit(field)
	switch t := from.Type(); {
	case field == "" || t.IsInterval() && (!isUnit || unit < t.From || unit > t.To):
		invalid("[INVALID_EXTRACT_FIELD] a %s has no field %.40s", t.Kind, personal.Of(written))
	case field == "second":
		if !t.IsInterval() {
			c.Args[1] = call("pmod", call("unix_micros", from), constant(types.Minute.Size(), types.BigInt))
		}
		return inGo(c, types.DecimalOf(8, 6), func(a Values) any { return types.NewDecimal(a.long(1)%types.Minute.Size(), 6) })
	case unit == types.Year && t.IsInterval(), unit == types.Day && t.IsInterval():
		return inGo(c, types.Int, func(a Values) any { return a.long(1) / unit.Size() })
	case t.IsInterval():
		return inGo(c, types.TinyInt, func(a Values) any { return a.long(1) % (unit - 1).Size() / unit.Size() })
	case field == "dow_iso":
		return call("+", call("weekday", from), integer(1))
	case field == "yearofweek":
		return call("year of week", from)
	}
	return call(field, from)
}

func nextDay(a Values) any {
	name := strings.ToLower(a.str(1))
	for days := 1; days <= 7; days++ {
		next := a.time(0).AddDate(0, 0, days)
		if full := strings.ToLower(next.Weekday().String()); name == full || name == full[:3] || name == full[:2] {
			return next
		}
	}
	fail("[ILLEGAL_DAY_OF_WEEK] %.40q is not a day of the week", personal.Of(a.str(1)))
	return nil
}

func monthsApart(from, to time.Time) int {
	return (to.Year()-from.Year())*12 + int(to.Month()-from.Month())
}

func monthsBetween(a Values) any {
	to, from := a.time(0), a.time(1)
	months := float64(monthsApart(from, to))
	if to.Day() == from.Day() || to.Day() == daysIn(to) && from.Day() == daysIn(from) {
		return months
	}
	intoMonth := func(t time.Time) int64 { return t.Unix() - types.Midnight(t).Unix() + int64(t.Day())*secondsPerDay }
	months += float64(intoMonth(to)-intoMonth(from)) / (31 * secondsPerDay)
	if a[2] == true {
		return math.Floor(months*1e8+0.5) / 1e8
	}
	return months
}

// unitSize is the length of a unit of timestampadd, in months or else in microseconds.
func unitSize(name string) (months, micros int64) {
	switch name = strings.ToUpper(name); name {
	case "QUARTER":
		return 3, 0
	case "DAYOFYEAR":
		name = "DAY"
	}
	unit, times, ok := types.ParseUnit(name)
	if !ok {
		invalid("%.40s is not a unit of time", personal.Of(name))
	}
	size := times.Mul(types.NewDecimal(unit.Size(), 0)).Round(0, types.Truncate).Unscaled.Int64()
	if unit <= types.Month {
		return size, 0
	}
	return 0, size
}

func timestampAdd(a Values) any {
	months, micros := unitSize(a.str(0))
	return addMicros(addMonths(a.time(2), int(wholeResult("*", months, a.long(1), types.Int))),
		wholeResult("*", micros, a.long(1), types.BigInt))
}

// timestampDiff counts whole units.
func timestampDiff(a Values) any {
	from, to := a.time(1), a.time(2)
	months, micros := unitSize(a.str(0))
	if months == 0 {
		return (to.UnixMicro() - from.UnixMicro()) / micros
	}
	switch fromClock, toClock := from.Sub(types.Midnight(from)), to.Sub(types.Midnight(to)); {
	case to.After(from) && toClock < fromClock:
		to = to.AddDate(0, 0, -1)
	case to.Before(from) && toClock > fromClock:
		to = to.AddDate(0, 0, 1)
	}
	return int64(monthsApart(from, to)*32+to.Day()-from.Day()) / 32 / months
}

var truncations = map[string]string{
	"year": "year", "yyyy": "year", "yy": "year", "quarter": "quarter", "month": "month", "mm": "month", "mon": "month", "week": "week",
}

var clockTruncations = map[string]time.Duration{
	"day": 24 * time.Hour, "dd": 24 * time.Hour, "hour": time.Hour, "minute": time.Minute, "second": time.Second,
	"millisecond": time.Millisecond, "microsecond": time.Microsecond,
}

func nativeTruncate(value int, clock bool) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		written, _ := ValueOf(c.Args[1-value]).(string)
		unit := truncations[strings.ToLower(written)]
		if step := clockTruncations[strings.ToLower(written)]; clock && step >= time.Hour {
			unit = map[bool]string{true: "hour", false: "day"}[step == time.Hour]
		}
		if unit != "" && varies(c.Args[value]) {
			c.DuckDB = "CAST(date_trunc('" + unit + "', " + []string{"$1", "$2"}[value] + ") AS $T)"
		}
		return c
	}
}

// truncate gives NULL for a unit it does not know, as Spark does.
func truncate(t time.Time, unit string, clock bool) any {
	if step, ok := clockTruncations[strings.ToLower(unit)]; ok && clock {
		return t.Truncate(step)
	}
	switch truncations[strings.ToLower(unit)] {
	case "year":
		return time.Date(t.Year(), 1, 1, 0, 0, 0, 0, time.UTC)
	case "quarter":
		return time.Date(t.Year(), (t.Month()-1)/3*3+1, 1, 0, 0, 0, 0, time.UTC)
	case "month":
		return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
	case "week":
		return types.Midnight(t).AddDate(0, 0, -(int(t.Weekday())+6)%7)
	}
	return nil
}

func makeTimestamp(a Values) any {
	t, ok := types.MakeTime(a.int(0), a.int(1), a.int(2), a.int(3), a.int(4), 0, 0)
	micros := a.decimal(5).Unscaled.Int64()
	if !ok || micros < 0 || micros > types.Minute.Size() {
		fail("[DATETIME_FIELD_OUT_OF_BOUNDS] these fields make no date or time")
	}
	if t = addMicros(t, micros); len(a) > 6 {
		return types.FromWallClock(t, zone(a.str(6)))
	}
	return t
}
