package syntax

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/types"
)

var numberSuffixes = map[string]types.Type{"Y": types.TinyInt, "S": types.SmallInt, "L": types.BigInt, "F": types.Float, "D": types.Double}

// number reads a number token, to which sign ("" or "-") belongs.
func (p *parser) number(sign string) *Literal {
	t := p.next()
	text := sign + strings.ToUpper(t.text)
	digits := strings.TrimRight(text, "BDFLSY")
	suffix := text[len(digits):]
	typ, suffixed := numberSuffixes[suffix]
	if suffix == "" && strings.Contains(digits, "E") {
		typ = types.Double
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case typ.IsFloating():
		bits := 64
		if typ.Kind == types.KindFloat {
			bits = 32
		}
		if f, err := strconv.ParseFloat(digits, bits); err == nil {
			return &Literal{t.pos, f, typ}
		}
	case suffixed:
		if err == nil && types.InRange(n, typ) {
			return &Literal{t.pos, n, typ}
		}
	case err == nil && suffix == "" && types.InRange(n, types.Int):
		return &Literal{t.pos, n, types.Int}
	case err == nil && suffix == "":
		return &Literal{t.pos, n, types.BigInt}
	default:
		if d, ok := types.ParseDecimal(digits); ok && d.Type().Precision <= types.MaxPrecision {
			return &Literal{t.pos, d, d.Type()}
		}
	}
	p.failAt(t.pos, fault.Syntax, "the number %.60s does not fit its type", personal.Of(text))
	return nil
}

func (p *parser) binary() *Literal {
	t := p.next()
	b, err := hex.DecodeString(strings.Repeat("0", len(t.text)%2) + t.text)
	if err != nil {
		p.failAt(t.pos, fault.Syntax, "X'…' takes hexadecimal digits")
	}
	return &Literal{t.pos, b, types.Binary}
}

// datetime reads DATE '…' or a timestamp literal.
func (p *parser) datetime() *Literal {
	word := p.next()
	typ, text := plainTypes[word.key], p.str()
	value, ok := types.ParseDate(text)
	if typ.Kind != types.KindDate {
		value, ok = types.ParseTimestamp(text, typ.Kind == types.KindTimestamp)
	}
	if !ok {
		p.failAt(word.pos, fault.Syntax, "%.60q is not a valid %s", personal.Of(text), typ)
	}
	return &Literal{word.pos, value, typ}
}

// startsInterval tells an interval from a column called "interval".
func (p *parser) startsInterval() bool {
	n := 1
	if key := p.peekAt(n).key; key == "-" || key == "+" {
		n++
	}
	_, _, unit := types.ParseUnit(p.peekAt(n + 1).key)
	return p.is("INTERVAL") && (p.peekAt(n).kind == tokString || p.peekAt(n).kind == tokNumber && unit)
}

// interval reads INTERVAL '1-2' YEAR TO MONTH, INTERVAL 1 DAY 2 HOURS or INTERVAL '1 day'.
func (p *parser) interval() *Literal {
	pos := p.next().pos
	var words []string
	for {
		start, sign := p.mark(), p.acceptAny("-", "+")
		amount := p.next()
		_, _, unit := types.ParseUnit(p.peek().key)
		switch {
		case len(words) == 0 && amount.kind == tokString && unit && p.peekAt(1).key == "TO":
			typ := p.intervalUnits()
			n, ok := types.ParseInterval(amount.text, typ)
			if !ok {
				p.failAt(pos, fault.Syntax, "%.60q is not a valid %s", personal.Of(amount.text), typ)
			}
			if sign == "-" {
				n = -n
			}
			return &Literal{pos, n, typ}
		case unit && (amount.kind == tokString || amount.kind == tokNumber):
			words = append(words, sign+strings.TrimSpace(amount.text), p.next().text)
		case len(words) == 0 && sign == "":
			return p.sumUnits(pos, strings.Fields(strings.TrimPrefix(strings.ToLower(amount.text), "interval")))
		default:
			p.rewind(start)
			return p.sumUnits(pos, words)
		}
	}
}

// sumUnits adds up words that alternate between an amount and a unit.
func (p *parser) sumUnits(pos Pos, words []string) *Literal {
	total, from, to := types.NewDecimal(0, 0), types.Second, types.Year
	valid := len(words) > 0 && len(words)%2 == 0
	for ; valid && len(words) > 0; words = words[2:] {
		amount, isNumber := types.ParseDecimal(words[0])
		unit, times, isUnit := types.ParseUnit(words[1])
		if valid = isNumber && isUnit && (amount.Scale == 0 || unit == types.Second); valid {
			total = total.Add(amount.Mul(times).Mul(types.NewDecimal(unit.Size(), 0)))
			from, to = min(from, unit), max(to, unit)
		}
	}
	n := total.Round(0, types.Truncate).Unscaled
	if !valid || !n.IsInt64() || to <= types.Month && !types.InRange(n.Int64(), types.Int) {
		p.failAt(pos, fault.Syntax, "this is not a valid interval; write one like INTERVAL 3 DAYS")
	}
	if from <= types.Month && to > types.Month {
		p.failAt(pos, fault.Unsupported, "an interval that mixes years or months with shorter units is not supported; add two intervals")
	}
	return &Literal{pos, n.Int64(), types.IntervalOf(from, to)}
}
