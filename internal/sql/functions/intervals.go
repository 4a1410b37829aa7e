package functions

import (
	"time"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

const secondsPerDay = 86400

func init() {
	add(
		Function{Names: "make_ym_interval", Sig: "int=0, int=0 -> interval year to month", Go: func(a Values) any {
			return wholeResult("+", a.long(0)*12, a.long(1), types.YearMonth)
		}},
		Function{Names: "make_dt_interval", Sig: "int=0, int=0, int=0, decimal(18,6)=0 -> interval day to second", Go: func(a Values) any {
			minutes := (a.long(0)*24+a.long(1))*60 + a.long(2)
			return wholeResult("+", wholeResult("*", minutes, types.Minute.Size(), types.DayTime),
				a.decimal(3).Unscaled.Int64(), types.DayTime)
		}},
	)
}

func checked(t time.Time) time.Time {
	if year := t.Year(); year >= types.MaxYear || year <= -types.MaxYear {
		fail("[DATETIME_OVERFLOW] a date or time is out of range")
	}
	return t
}

// addMonths keeps the day of the month, unless the new month is too short for it.
func addMonths(t time.Time, months int) time.Time {
	first := checked(t.AddDate(0, months, 1-t.Day()))
	return first.AddDate(0, 0, min(t.Day(), daysIn(first))-1)
}

func daysIn(t time.Time) int { return time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day() }

func addMicros(t time.Time, micros int64) time.Time {
	return checked(time.UnixMicro(wholeResult("+", t.UnixMicro(), micros, types.BigInt)).UTC())
}

// temporalArithmetic is arithmetic where an operand is a date, a time or an interval.
func temporalArithmetic(c *plan.Call, op string) func(Values) any {
	a, b := c.Args[0].Type(), c.Args[1].Type()
	if op == "+" && !a.IsDatetime() && (b.IsDatetime() || a.IsInterval() && b.Kind == types.KindString) || op == "*" && b.IsInterval() {
		c.Args[0], c.Args[1], a, b = c.Args[1], c.Args[0], b, a
	}
	if a.Kind == types.KindString && b.Kind == types.KindDayTime && (op == "+" || op == "-") {
		c.Args[0] = cast(c.Args[0], types.Timestamp)
		shift := temporalArithmetic(c, op)
		c.Of, c.DuckDB = types.String, ""
		return func(v Values) any { return types.Text(shift(v), types.Timestamp) }
	}
	sign := map[string]int64{"+": 1, "-": -1}[op]
	loose := func(t types.Type) bool { return t.Kind == types.KindString || t.Kind == types.KindNull }
	switch {
	case a.Kind == types.KindDate && sign != 0 && (b.IsIntegral() && b.Kind != types.KindBigInt || op == "+" && loose(b)):
		c.Args[1] = cast(c.Args[1], types.Int)
		inDuckDB(c, a, "$1 "+op+" $2")
		return func(v Values) any { return checked(v.time(0).AddDate(0, 0, int(sign)*v.int(1))) }
	case a.IsDatetime() && b.IsInterval() && sign != 0:
		if a.Kind == types.KindDate && b.To > types.Day {
			a = types.Timestamp
		}
		inDuckDB(c, a, "CAST($1 "+op+" $2 AS $T)")
		if b.Kind == types.KindYearMonth {
			return func(v Values) any { return addMonths(v.time(0), int(sign)*v.int(1)) }
		}
		return func(v Values) any { return addMicros(v.time(0), sign*v.long(1)) }
	case op == "-" && (a.IsDatetime() || loose(a)) && (b.IsDatetime() || loose(b)):
		if c.Of = types.DayTime; unify(op, c.Args).Kind == types.KindDate {
			c.Of = types.IntervalOf(types.Day, types.Day)
		}
		c.DuckDB = "CAST($1 AS TIMESTAMP) - CAST($2 AS TIMESTAMP)"
		return func(v Values) any { return wholeResult("-", v.time(0).UnixMicro(), v.time(1).UnixMicro(), c.Of) }
	case sign != 0 && !a.IsDatetime() && !b.IsDatetime():
		c.Of = unify(op, c.Args)
		return func(v Values) any { return wholeResult(op, v.long(0), v.long(1), c.Of) }
	case a.IsInterval() && (op == "*" || op == "/") && (b.IsNumeric() || loose(b)):
		if c.Of = types.DayTime; a.Kind == types.KindYearMonth {
			c.Of = types.YearMonth
		}
		c.Args[1] = cast(c.Args[1], types.DecimalOf(38, 18))
		scale := decimalResult(op, types.DecimalOf(18, 0))
		return func(v Values) any {
			return wholeResult("+", scale(Values{types.NewDecimal(v.long(0), 0), v[1]}).(types.Decimal).Unscaled.Int64(), 0, c.Of)
		}
	}
	mismatch(c.Name, c.Args)
	return nil
}
