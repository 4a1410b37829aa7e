package functions

import (
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

// Values are the arguments of one call, as package types describes. A function
// must not change them.
type Values []any

func (a Values) str(i int) string            { return a[i].(string) }
func (a Values) runes(i int) []rune          { return []rune(a[i].(string)) }
func (a Values) bytes(i int) []byte          { return a[i].([]byte) }
func (a Values) long(i int) int64            { return a[i].(int64) }
func (a Values) int(i int) int               { return int(a[i].(int64)) }
func (a Values) float(i int) float64         { return a[i].(float64) }
func (a Values) decimal(i int) types.Decimal { return a[i].(types.Decimal) }
func (a Values) time(i int) time.Time        { return a[i].(time.Time) }
func (a Values) array(i int) []any           { return a[i].([]any) }
func (a Values) entries(i int) []types.Entry { return a[i].([]types.Entry) }

// maxValue bounds the bytes or elements of a value that a function makes from a count.
const maxValue = 16 << 20

func checkSize(count, each int) {
	if each > 0 && count > maxValue/each {
		panic(fault.New(fault.LimitExceeded, "a function's result would exceed %d MiB", maxValue>>20))
	}
}

// maxSteps bounds a function whose time on one value is the product of two lengths. Nothing can interrupt it.
const maxSteps = 1 << 31

func checkWork(count, each int) {
	if each > 0 && count > maxSteps/each {
		panic(fault.New(fault.LimitExceeded, "a function would take too long on one value, since its arguments are so large"))
	}
}

// maxJSONValues bounds a document, each of whose values takes about 100 bytes once parsed.
const maxJSONValues = 2 << 20

// checkJSON refuses a JSON document with more than maxJSONValues values. Each object counts as elements
// values.
func checkJSON(text string, elements int) {
	if len(text)*elements <= maxJSONValues {
		return
	}
	values, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '['):
			values++
		case !quoted && c == '{':
			values += elements
		}
	}
	if values > maxJSONValues {
		panic(fault.New(fault.LimitExceeded, "a JSON text has more than %d values", maxJSONValues))
	}
}

// convert is types.Cast for a Go function.
func convert(v any, from, to types.Type) any {
	result, err := types.Cast(v, from, to)
	if err != nil {
		panic(err)
	}
	return result
}

// orNull gives NULL where row fails on a value.
func orNull(row func(Values) any) func(Values) any {
	return func(a Values) (result any) {
		defer func() {
			if r := recover(); r != nil {
				if err, ok := r.(*fault.Error); !ok || err.Code != fault.Data {
					panic(r)
				}
			}
		}()
		return row(a)
	}
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func boxed[T any](items []T) []any { return mapped(items, func(item T) any { return item }) }
