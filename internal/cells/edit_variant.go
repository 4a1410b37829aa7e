package cells

import (
	"bytes"

	"github.com/parquet-go/parquet-go/variant"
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
	// A new dictionary forgets the names that have gone.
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
	case v.Basic() == variant.BasicObject:
		return e.inVariantObject(v.ObjectValue().Fields, path)
	case v.IsNull():
		return v, false
	}
	var text []byte
	remake := func(text []byte) variant.Value { return variant.String(string(text)) }
	switch scalar := v.GoValue().(type) {
	case string:
		text = []byte(scalar)
	case []byte:
		text, remake = scalar, variant.Binary
	default:
		spelled, _ := scalarText(v)
		text = []byte(spelled)
	}
	switch after, dropped := e.text(text, path); {
	case bytes.Equal(text, after):
		return v, false
	case after == nil:
		return variant.Null(), dropped
	default:
		return remake(after), dropped
	}
}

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
