package values

import (
	"bytes"
	"time"

	"github.com/parquet-go/parquet-go/variant"

	"github.com/govd/govd/internal/sql/types"
)

// encodedVariant edits a variant in its binary form, so that the values which it
// leaves keep their types. One that does not change, or does not decode, keeps its bytes.
func (e Edit) encodedVariant(metadata, value []byte, path []string) (newMetadata, newValue []byte, dropped bool) {
	names, err := variant.DecodeMetadata(metadata)
	if err != nil {
		return metadata, value, false
	}
	decoded, err := variant.Decode(names, value)
	if err != nil {
		return metadata, value, false
	}
	edited, dropped := e.inVariant(decoded, path)
	if edited.Equal(decoded) {
		return metadata, value, false
	}
	// Build a new metadata dictionary, so that the names of removed fields are not kept.
	var dictionary variant.MetadataBuilder
	newValue = variant.Encode(&dictionary, edited)
	return dictionary.AppendTo(nil), newValue, dropped
}

// inVariant is inJSON for a variant.
func (e Edit) inVariant(v variant.Value, path []string) (edited variant.Value, dropped bool) {
	switch {
	case len(path) == 0 && e.Null:
		return variant.Null(), false
	case v.Basic() == variant.BasicArray:
		var kept []variant.Value
		for _, element := range v.ArrayValue().Elements {
			if element, gone := e.inVariant(element, path); !gone {
				kept = append(kept, element)
			}
		}
		return variant.MakeArray(kept), false
	case len(path) == 0 && e.Correct != nil:
		return e.correctVariant(v), false
	case v.Basic() == variant.BasicObject:
		return e.inVariantObject(v.ObjectValue().Fields, path)
	case v.IsNull():
		return v, false
	}
	text := scalarBytes(v)
	switch after, dropped := e.text(text, path); {
	case bytes.Equal(text, after):
		return v, false
	case after == nil:
		return variant.Null(), dropped
	case v.Type() == variant.PrimitiveBinary:
		return variant.Binary(after), dropped
	default:
		return variant.String(string(after)), dropped
	}
}

// scalarBytes is a binary's own bytes, and any other scalar's text.
func scalarBytes(v variant.Value) []byte {
	if v.Type() == variant.PrimitiveBinary {
		return v.Bytes()
	}
	text, _ := scalarText(v)
	return []byte(text)
}

// correctVariant applies e.Correct to a scalar. The result keeps its type if the new value is valid for it,
// and otherwise becomes a string.
func (e Edit) correctVariant(v variant.Value) variant.Value {
	if v.Basic() == variant.BasicObject {
		return v
	}
	var stored *string
	if !v.IsNull() {
		stored = new(string(scalarBytes(v)))
	}
	right, changed := e.Correct(stored)
	switch {
	case !changed:
		return v
	case right == nil:
		return variant.Null()
	}
	switch v.GoValue().(type) {
	case nil, string:
		return variant.String(*right)
	case []byte:
		return variant.Binary([]byte(*right))
	}
	if day, err := time.Parse(time.DateOnly, *right); err == nil && v.Type() == variant.PrimitiveDate {
		return variant.Date(int32(day.Unix() / secondsInOneDay))
	}
	parsed, _ := types.ParseJSON(*right)
	switch scalar, _ := parsed.Scalar(); scalar := scalar.(type) {
	case bool:
		return variant.Bool(scalar)
	case int64:
		return variant.Int64(scalar)
	case float64:
		return variant.Double(scalar)
	case types.Decimal:
		if scalar.Unscaled.IsInt64() && scalar.Type().Precision <= maxDecimal8Digits {
			return variant.Decimal8(scalar.Unscaled.Int64(), byte(scalar.Scale))
		}
	}
	return variant.String(*right)
}

const maxDecimal8Digits = 18

func (e Edit) inVariantObject(fields []variant.Field, path []string) (edited variant.Value, dropped bool) {
	names, renamed := make([]string, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		if names[i], renamed[i] = field.Name, field.Name; len(path) == 0 && e.Rewrite != nil {
			renamed[i] = string(e.Rewrite([]byte(field.Name)))
		}
	}
	after := make([]variant.Field, len(fields))
	for i, name := range distinctKeys(names, renamed) {
		after[i] = variant.Field{Name: name, Value: fields[i].Value}
		if rest, inside := enter(path, names[i]); inside {
			var gone bool
			after[i].Value, gone = e.inVariant(fields[i].Value, rest)
			dropped = dropped || gone
		}
	}
	return variant.MakeObject(after), dropped
}
