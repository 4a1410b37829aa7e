package types

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
)

// Inside a query, a variant is JSON in which a scalar whose type JSON cannot tell is preceded
// by tagMark and a Tag. JSON has no raw control character, so the mark is never part of a
// value. Tags are taken out wherever a variant leaves the engine or becomes text.
const tagMark = "\x01"

// Tag is the type of a scalar in a variant. The zero Tag leaves it to the JSON.
type Tag byte

// The tags. SQL has no type for the last four: the nanosecond ones are read as timestamps, and TagTime and
// TagUUID as strings.
const (
	TagDecimal           Tag = 'm'
	TagFloat             Tag = 'f'
	TagDouble            Tag = 'e'
	TagBinary            Tag = 'b'
	TagDate              Tag = 'd'
	TagTimestamp         Tag = 't'
	TagTimestampNTZ      Tag = 'n'
	TagTimestampNanos    Tag = 'T'
	TagTimestampNTZNanos Tag = 'N'
	TagTime              Tag = 'c'
	TagUUID              Tag = 'u'
)

var (
	tagsByKind = map[Kind]Tag{
		KindDecimal: TagDecimal, KindFloat: TagFloat, KindDouble: TagDouble, KindBinary: TagBinary,
		KindDate: TagDate, KindTimestamp: TagTimestamp, KindTimestampNTZ: TagTimestampNTZ,
	}
	typesByTag = map[Tag]Type{
		TagFloat: Float, TagDouble: Double, TagDate: Date, TagTimestamp: Timestamp, TagTimestampNTZ: TimestampNTZ,
		TagTimestampNanos: Timestamp, TagTimestampNTZNanos: TimestampNTZ,
	}
)

// VariantScalar is a value that is not nested, or is a variant itself, as a part of a variant.
func VariantScalar(v any, t Type) JSON {
	if text, ok := v.(string); ok && t.Kind == KindVariant {
		j, _ := ParseVariant(text)
		return j
	}
	if d, ok := v.(Decimal); ok {
		return JSON{Kind: KindDecimal, Text: d.String(), Tag: TagDecimal}
	}
	text := string(AppendJSON(nil, v, t))
	j := readJSON(&text)
	if v != nil {
		j.Tag = tagsByKind[t.Kind]
	}
	return j
}

// ParseVariant reads a variant as a query holds it.
func ParseVariant(s string) (JSON, bool) {
	if !json.Valid([]byte(withoutMarks(s))) {
		return JSON{}, false
	}
	return readJSON(&s), true
}

func withoutMarks(s string) string {
	parts := strings.Split(s, tagMark)
	for i := 1; i < len(parts); i++ {
		parts[i] = parts[i][min(1, len(parts[i])):]
	}
	return strings.Join(parts, "")
}

// Variant spells j as a query holds a variant.
func (j JSON) Variant() string { return string(j.append(nil, true)) }

// taggedScalar is the SQL value of a scalar whose tag stands for a type other than a decimal or a string.
func (j JSON) taggedScalar() (v any, t Type, ok bool) {
	if j.Tag == TagBinary {
		raw, err := base64.StdEncoding.DecodeString(j.Text)
		return raw, Binary, err == nil
	}
	if t, ok = typesByTag[j.Tag]; ok {
		v, ok = parse(j.Text, t)
	}
	return v, t, ok
}

// Untagged is a value in which every variant, at any depth, is plain JSON.
func Untagged(v any, t Type) any {
	switch v := v.(type) {
	case string:
		if t.Kind != KindVariant || !strings.Contains(v, tagMark) {
			return v
		}
		if j, ok := ParseVariant(v); ok {
			return j.String()
		}
		return withoutMarks(v) // nested too deeply to parse
	case []any:
		items := slices.Clone(v)
		for i, item := range items {
			items[i] = Untagged(item, t.Child(i))
		}
		return items
	case []Entry:
		entries := slices.Clone(v)
		for i, e := range entries {
			entries[i].Value = Untagged(e.Value, *t.Elem)
		}
		return entries
	}
	return v
}
