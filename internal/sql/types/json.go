package types

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// JSON is a parsed document that keeps the order of keys and the spelling of numbers.
type JSON struct {
	// Kind is KindNull, KindBoolean, KindDecimal (any number), KindString, KindArray or KindStruct.
	Kind  Kind
	Text  string   // of a scalar
	Keys  []string // of an object
	Items []JSON
	Tag   Tag // of a scalar in a variant
}

// ParseJSON reads one JSON value.
func ParseJSON(s string) (JSON, bool) {
	if !json.Valid([]byte(s)) { // which also bounds the nesting
		return JSON{}, false
	}
	return readJSON(&s), true
}

// readJSON consumes a value from the front of text that is known to be valid.
func readJSON(s *string) (j JSON) {
	const filler = " \t\r\n,:"
	*s = strings.TrimLeft(*s, filler)
	switch first := (*s)[0]; first {
	case tagMark[0]:
		tag := Tag((*s)[1])
		*s = (*s)[2:]
		j = readJSON(s)
		j.Tag = tag
	case '[', '{':
		if j.Kind = KindArray; first == '{' {
			j.Kind = KindStruct
		}
		for *s = strings.TrimLeft((*s)[1:], filler); (*s)[0] != first+2; *s = strings.TrimLeft(*s, filler) {
			if j.Kind == KindStruct {
				j.Keys = append(j.Keys, readJSON(s).Text)
			}
			j.Items = append(j.Items, readJSON(s))
		}
		*s = (*s)[1:]
	case '"':
		end := 1
		for ; (*s)[end] != '"'; end++ {
			end += rank((*s)[end] == '\\')
		}
		if j = (JSON{Kind: KindString, Text: (*s)[1:end]}); strings.Contains(j.Text, `\`) {
			_ = json.Unmarshal([]byte((*s)[:end+1]), &j.Text) // valid, so it cannot fail
		}
		*s = (*s)[end+1:]
	default:
		end := strings.IndexAny(*s, filler+"]}")
		if end < 0 {
			end = len(*s)
		}
		j.Text, *s = (*s)[:end], (*s)[end:]
		if first == 't' || first == 'f' {
			j.Kind = KindBoolean
		} else if first != 'n' {
			j.Kind = KindDecimal
		}
	}
	return j
}

// String spells j without spaces.
func (j JSON) String() string { return string(j.append(nil, false)) }

func (j JSON) append(out []byte, tagged bool) []byte {
	if j.Tag != 0 && tagged {
		out = append(out, tagMark[0], byte(j.Tag))
	} else if j.Tag == TagDecimal {
		j.Text = Text(j.Scalar())
	}
	switch j.Kind {
	case KindNull:
		return append(out, "null"...)
	case KindString:
		return AppendQuoted(out, j.Text)
	case KindArray, KindStruct:
		brackets := "[]{}"[2*rank(j.Kind == KindStruct):]
		out = append(out, brackets[0])
		for i, item := range j.Items {
			if out = comma(out, i); j.Kind == KindStruct {
				out = append(AppendQuoted(out, j.Keys[i]), ':')
			}
			out = item.append(out, tagged)
		}
		return append(out, brackets[1])
	}
	return append(out, j.Text...)
}

// Scalar is the SQL value that a variant holds for a JSON scalar.
func (j JSON) Scalar() (any, Type) {
	if v, t, ok := j.taggedScalar(); ok {
		return v, t
	}
	switch j.Kind {
	case KindBoolean:
		return j.Text == "true", Boolean
	case KindString:
		return j.Text, String
	case KindDecimal:
		if n, err := strconv.ParseInt(j.Text, 10, 64); err == nil && j.Tag != TagDecimal {
			return n, BigInt
		}
		if d, ok := ParseDecimal(j.Text); ok && !strings.ContainsAny(j.Text, "eE") && d.Type().Precision <= MaxPrecision {
			for d.Scale > 0 && d.Round(d.Scale-1, Truncate).Cmp(d) == 0 {
				d = d.Round(d.Scale-1, Truncate)
			}
			return d, d.Type()
		}
		f, _ := strconv.ParseFloat(j.Text, 64) // out of range gives an infinity
		return f, Double
	}
	return nil, Null
}

// As converts j as a cast from VARIANT does. If lenient, a part that does not
// convert becomes NULL.
func (j JSON) As(t Type, lenient bool) (any, bool) {
	valid := true
	part := func(j JSON, t Type) any {
		v, ok := j.As(t, lenient)
		if !ok {
			valid = valid && lenient
			return nil
		}
		return v
	}
	items := []any{}
	switch {
	case t.Kind == KindVariant:
		return j.Variant(), true
	case j.Kind != KindArray && j.Kind != KindStruct:
		v, from := j.Scalar()
		if !CanCast(from, t) {
			return nil, false
		}
		return convert(v, from, t, lenient)
	case t.Kind == KindString:
		return j.String(), true
	case j.Kind == KindArray && t.Kind == KindArray:
		for _, item := range j.Items {
			items = append(items, part(item, *t.Elem))
		}
	case j.Kind == KindStruct && t.Kind == KindStruct:
		items = make([]any, len(t.Fields))
		for i, f := range t.Fields {
			if at := slices.Index(j.Keys, f.Name); at >= 0 {
				items[i] = part(j.Items[at], f.Type)
			}
		}
	case j.Kind == KindStruct && t.Kind == KindMap && t.Key.Kind == KindString:
		entries := make([]Entry, len(j.Keys))
		for i, key := range j.Keys {
			entries[i] = Entry{key, part(j.Items[i], *t.Elem)}
		}
		return entries, valid
	default:
		return nil, false
	}
	return items, valid
}
