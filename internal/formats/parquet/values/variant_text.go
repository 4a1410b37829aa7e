package values

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go/variant"
)

// A variant reads as JSON, in which each scalar has the text that it would have in a
// column of its own, whether it was shredded or not.

// text gives a variant's JSON, but a bare string as it is, and nil for a null.
func (s *shreds) text() []byte {
	text := s.appendJSON(nil)
	if bare := ""; text[0] == '"' && json.Unmarshal(text, &bare) == nil {
		return []byte(bare)
	} else if string(text) == "null" {
		return nil
	}
	return text
}

func (s *shreds) appendJSON(out []byte) []byte {
	switch {
	case s.missing():
		return append(out, "null"...)
	case !s.hasTyped:
		return appendVariantJSON(out, *s.encoded)
	case s.encoded != nil && (s.fields == nil || s.encoded.Basic() != variant.BasicObject):
		// The format forbids both value and typed_value here. Output both, so that a search misses neither.
		typed := *s
		typed.encoded = nil
		return append(typed.appendJSON(append(appendVariantJSON(append(out, '['), *s.encoded), ',')), ']')
	case s.element != nil:
		out = append(out, '[')
		for _, element := range s.children {
			out = element.appendJSON(separate(out))
		}
		return append(out, ']')
	case s.fields != nil:
		if out = append(out, '{'); s.encoded != nil {
			out = appendFields(out, *s.encoded)
		}
		for _, field := range s.children {
			if !field.missing() {
				out = field.appendJSON(appendName(out, field.name))
			}
		}
		return append(out, '}')
	}
	column := s.typed[0]
	return appendScalar(out, string(valueText(column, s.scalar)), column.Text)
}

func appendVariantJSON(out []byte, v variant.Value) []byte {
	switch v.Basic() {
	case variant.BasicObject:
		return append(appendFields(append(out, '{'), v), '}')
	case variant.BasicArray:
		out = append(out, '[')
		for _, element := range v.ArrayValue().Elements {
			out = appendVariantJSON(separate(out), element)
		}
		return append(out, ']')
	}
	text, isString := scalarText(v)
	return appendScalar(out, text, isString)
}

func appendFields(out []byte, object variant.Value) []byte {
	for _, field := range object.ObjectValue().Fields {
		out = appendVariantJSON(appendName(out, field.Name), field.Value)
	}
	return out
}

func appendName(out []byte, name string) []byte {
	return append(appendScalar(separate(out), name, true), ':')
}

// separate adds a comma, unless an array or an object has just begun.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '[' || last == '{' {
		return out
	}
	return append(out, ',')
}

// appendScalar quotes a string, and any other text that JSON has no form for, such as a date or NaN.
func appendScalar(out []byte, text string, isString bool) []byte {
	if !isString && json.Valid([]byte(text)) {
		return append(out, text...)
	}
	quoted, _ := json.Marshal(text) // a string cannot fail
	return append(out, quoted...)
}

func scalarText(v variant.Value) (text string, isString bool) {
	switch v.Type() {
	case variant.PrimitiveNull:
		return "null", false
	case variant.PrimitiveTrue, variant.PrimitiveFalse:
		return strconv.FormatBool(v.BoolValue()), false
	case variant.PrimitiveString:
		return v.Str(), true
	case variant.PrimitiveBinary:
		return string(v.Bytes()), true
	case variant.PrimitiveUUID:
		return v.UUIDValue().String(), true
	case variant.PrimitiveFloat:
		return strconv.FormatFloat(v.FloatValue(), 'f', -1, 32), false
	case variant.PrimitiveDouble:
		return strconv.FormatFloat(v.FloatValue(), 'f', -1, 64), false
	case variant.PrimitiveDecimal4, variant.PrimitiveDecimal8:
		return decimalText(big.NewInt(v.Int()), int(v.Scale())), false
	case variant.PrimitiveDecimal16:
		digits := v.Decimal16Value()
		slices.Reverse(digits[:])
		return decimalText(twosComplement(digits[:]), int(v.Scale())), false
	case variant.PrimitiveDate:
		return time.Unix(v.Int()*secondsInOneDay, 0).UTC().Format(time.DateOnly), false
	case variant.PrimitiveTimestamp, variant.PrimitiveTimestampNTZ:
		return time.UnixMicro(v.Int()).UTC().Format(timeLayout), false
	case variant.PrimitiveTimestampNanos, variant.PrimitiveTimestampNTZNanos:
		return time.Unix(0, v.Int()).UTC().Format(timeLayout), false
	}
	return strconv.FormatInt(v.Int(), 10), false
}

// eachScalar visits the scalars of a variant, nulls apart, at any depth.
func eachScalar(v variant.Value, visit func(text string, isString bool)) {
	switch {
	case v.Basic() == variant.BasicObject:
		for _, field := range v.ObjectValue().Fields {
			eachScalar(field.Value, visit)
		}
	case v.Basic() == variant.BasicArray:
		for _, element := range v.ArrayValue().Elements {
			eachScalar(element, visit)
		}
	case !v.IsNull():
		visit(scalarText(v))
	}
}

// anyNames is placeholder metadata for decoding a variant whose own is not available. It names fields by
// their numbers.
var anyNames = sync.OnceValue(func() variant.Metadata {
	names := make([]string, 1<<16)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return variant.Metadata{Strings: names}
})
