package tables

import (
	"encoding/hex"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// partitionText formats a partition value for the Delta log. ok is false for a value that the log cannot
// hold: binary that is not UTF-8 or that looks like escapedBytes, or a timestamp outside the years 1 to 9999.
func partitionText(v any, t types.Type) (text string, ok bool) {
	switch v := v.(type) {
	case nil:
		return "", true
	case []byte:
		return string(v), utf8.Valid(v) && !escapedBytes.Match(v)
	case time.Time:
		switch t.Kind {
		case types.KindTimestamp:
			return v.Format("2006-01-02T15:04:05.000000Z"), v.Year() >= 1 && v.Year() <= 9999
		case types.KindTimestampNTZ:
			return v.Format("2006-01-02 15:04:05.000000"), v.Year() >= 1 && v.Year() <= 9999
		}
	case types.Decimal:
		return v.String(), true
	}
	return types.Text(v, t), true
}

// PartitionText respells a value from a folder's name as the Delta log has it. ok is false if it is not of the type,
// or if the type would lose a part of it.
func PartitionText(text string, t types.Type) (_ string, ok bool) {
	if text == "" {
		return "", true
	}
	v, ok := parsePartition(text, t)
	if !ok || !isAllOf(text, v) {
		return "", false
	}
	return partitionText(v, t)
}

var belowMicroseconds = regexp.MustCompile(`\.\d{6}0*[1-9]`)

// isAllOf reports whether parsing text as v dropped no digit, time of day or zone.
func isAllOf(text string, v any) bool {
	switch v := v.(type) {
	case types.Decimal:
		typed, ok := new(big.Rat).SetString(strings.TrimSpace(text))
		kept, _ := new(big.Rat).SetString(v.String())
		return ok && typed.Cmp(kept) == 0
	case time.Time:
		typed, ok := types.ParseTimestamp(text, true)
		return ok && typed.Equal(v) && !belowMicroseconds.MatchString(text)
	}
	return true
}

// escapedBytes is how deltalake spells a binary partition value.
var escapedBytes = regexp.MustCompile(`^(\\u00[0-9A-Fa-f]{2})+$`)

// partitionValue reads a file's value of a partition column.
func partitionValue(values map[string]string, f lakehouse.Field, t types.Type) (any, error) {
	text, present := values[f.Physical]
	for name, value := range values {
		if !present && strings.EqualFold(name, f.Physical) {
			text, present = value, true
		}
	}
	if present && text == "" {
		return nil, nil
	}
	if v, ok := parsePartition(text, t); ok && present {
		return v, nil
	}
	// The error omits the value even for the caller, since a row filter may hide it from them.
	return nil, fault.New(fault.Corrupt, "in the table's log, a file's value for the partition column %s is missing "+
		"or is no %s", personal.Of(f.Name), t)
}

func parsePartition(text string, t types.Type) (any, bool) {
	switch {
	case t.IsIntegral():
		n, err := strconv.ParseInt(text, 10, t.Bits())
		return n, err == nil
	case t.Kind == types.KindFloat:
		n, err := strconv.ParseFloat(text, 32)
		return n, err == nil
	case t.Kind == types.KindDouble:
		n, err := strconv.ParseFloat(text, 64)
		return n, err == nil
	case t.Kind == types.KindDecimal:
		d, ok := types.ParseDecimal(text)
		if !ok {
			return nil, false
		}
		d = d.Round(t.Scale, types.HalfUp)
		return d, d.Fits(t.Precision)
	case t.Kind == types.KindBoolean:
		return strings.EqualFold(text, "true"), strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	case t.Kind == types.KindDate:
		return types.ParseDate(text)
	case t.IsDatetime():
		return types.ParseTimestamp(text, t.Kind == types.KindTimestamp)
	case t.Kind == types.KindBinary && escapedBytes.MatchString(text):
		raw, err := hex.DecodeString(strings.ReplaceAll(text, `\u00`, ""))
		return raw, err == nil
	case t.Kind == types.KindBinary:
		return []byte(text), true
	}
	return text, t.Kind == types.KindString
}

// conditionsOn converts a scan's conditions into the form that package lakehouse uses to skip files.
func conditionsOn(fields []lakehouse.Field, conditions []plan.Condition) (out []lakehouse.Condition) {
	for _, c := range conditions {
		if c.Column >= len(fields) {
			continue
		}
		f := fields[c.Column]
		restated := lakehouse.Condition{Column: f.Physical, Op: strings.ToLower(string(c.Op))}
		switch c.Op {
		case plan.Equal:
			restated.Op = "in"
		case plan.NotEqual:
			restated.Op = "is not null"
		}
		for _, v := range c.Values {
			text, _ := partitionText(v, SQLType(f.Type))
			restated.Values = append(restated.Values, text)
		}
		out = append(out, restated)
	}
	return out
}
