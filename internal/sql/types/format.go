package types

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Text spells a value as CAST(v AS STRING) does. NULL is "null".
func Text(v any, t Type) string {
	switch v := v.(type) {
	case bool:
		return strconv.FormatBool(v)
	case int64:
		if t.IsInterval() {
			return formatInterval(v, t)
		}
		return strconv.FormatInt(v, 10)
	case float64:
		return formatFloat(v, t)
	case Decimal:
		return v.String()
	case string:
		if t.Kind == KindVariant {
			return Untagged(v, t).(string)
		}
		return v
	case []byte:
		return string([]rune(string(v)))
	case time.Time:
		layout := "2006-01-02 15:04:05.999999"
		if t.Kind == KindDate {
			layout = time.DateOnly
		}
		if v.Year() > 9999 {
			return "+" + v.UTC().Format(layout)
		}
		return v.UTC().Format(layout)
	case []Entry:
		parts := make([]string, len(v))
		for i, e := range v {
			parts[i] = Text(e.Key, *t.Key) + " -> " + Text(e.Value, *t.Elem)
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		parts := make([]string, len(v))
		for i, e := range v {
			parts[i] = Text(e, t.Child(i))
		}
		if t.Kind == KindStruct {
			return "{" + strings.Join(parts, ", ") + "}"
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "null"
}

// Child is the type of the i-th item of an array or struct value.
func (t Type) Child(i int) Type {
	if t.Kind == KindStruct {
		return t.Fields[i].Type
	}
	return *t.Elem
}

// formatFloat follows Java: plain from 0.001 up to ten million, else 1.0E7.
func formatFloat(f float64, t Type) string {
	bits := 64
	if t.Kind == KindFloat {
		bits = 32
	}
	pointed := func(s string) string {
		if strings.Contains(s, ".") {
			return s
		}
		return s + ".0"
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return pointed(strconv.FormatFloat(f, 'f', -1, bits))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, bits), "e")
	return pointed(digits) + "E" + strconv.Itoa(number(exponent, 0))
}

// Display spells a value for a table or a CSV cell: as Text does, but binary
// is base64 and a nested value is its JSON.
func Display(v any, t Type) string {
	if b, ok := v.([]byte); ok {
		return base64.StdEncoding.EncodeToString(b)
	}
	if t.IsNested() {
		return string(AppendJSON(nil, v, t))
	}
	return Text(v, t)
}

// AppendJSON appends a value in the API's form. Integers, finite floats,
// booleans and null are JSON's own, as are arrays and variants; maps and structs
// are objects; binary is base64; everything else is its Text in a string.
func AppendJSON(out []byte, v any, t Type) []byte {
	switch v := v.(type) {
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, v)
	case int64:
		if !t.IsInterval() {
			return strconv.AppendInt(out, v, 10)
		}
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return append(out, formatFloat(v, t)...)
		}
	case string:
		if plain := Text(v, t); t.Kind == KindVariant && json.Valid([]byte(plain)) {
			return append(out, plain...)
		}
	case []Entry:
		out = append(out, '{')
		for i, e := range v {
			out = append(AppendQuoted(comma(out, i), Display(e.Key, *t.Key)), ':')
			out = AppendJSON(out, e.Value, *t.Elem)
		}
		return append(out, '}')
	case []any:
		brackets := "[]"
		if t.Kind == KindStruct {
			brackets = "{}"
		}
		out = append(out, brackets[0])
		for i, e := range v {
			if out = comma(out, i); t.Kind == KindStruct {
				out = append(AppendQuoted(out, t.Fields[i].Name), ':')
			}
			out = AppendJSON(out, e, t.Child(i))
		}
		return append(out, brackets[1])
	}
	return AppendQuoted(out, Display(v, t))
}

func comma(out []byte, i int) []byte {
	if i > 0 {
		return append(out, ',')
	}
	return out
}

// AppendQuoted appends s as a JSON string, escaping no more than JSON demands.
func AppendQuoted(out []byte, s string) []byte {
	out = append(out, '"')
	for _, r := range s {
		if r >= ' ' && r != '"' && r != '\\' {
			out = utf8.AppendRune(out, r)
		} else if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
			out = append(out, '\\', `"\bfnrt`[i])
		} else {
			out = append(out, '\\', 'u', '0', '0', byte('0'+r>>4), "0123456789ABCDEF"[r&15])
		}
	}
	return append(out, '"')
}

// InRange reports whether an integral type holds n.
func InRange(n int64, t Type) bool {
	shift := 64 - t.Bits()
	return n<<shift>>shift == n
}

// Bits is the width of an integral type.
func (t Type) Bits() int { return 8 << (t.Kind - KindTinyInt) }
