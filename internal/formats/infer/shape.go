package infer

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/govd/govd/internal/sql/types"
)

// shape is what a column's values have looked like, at any depth.
type shape struct {
	guess
	fields  []*column // of objects
	element *shape    // of arrays
	object  bool

	// byName indexes fields by lower-case name.
	byName map[string]*column
	// objects counts the objects seen. lastObject is the parent's count when this field last had a value.
	objects, lastObject int
	// nested is set inside an object or an array, where least and greatest bound the integers.
	nested          bool
	least, greatest int64
}

// seeJSON takes a value of record n. A column's own value is at depth 0.
func (s *shape) seeJSON(v *fastjson.Value, n, depth int) {
	s.nested = depth > 0
	switch kind := v.Type(); {
	case kind == fastjson.TypeNull:
	case kind == fastjson.TypeString && s.nested:
		s.seeNestedString(v.GetStringBytes())
	case kind == fastjson.TypeString:
		if s.see(v.GetStringBytes(), n); !s.untyped {
			s.seen |= asQuoted
		}
	case kind == fastjson.TypeNumber:
		s.seeJSONNumber(v.MarshalTo(make([]byte, 0, 32)), n)
	case kind != fastjson.TypeArray && kind != fastjson.TypeObject:
		s.seen |= asBoolean
	case depth == maxNesting:
		s.seen |= asText
	case kind == fastjson.TypeArray:
		if s.element == nil {
			s.element = &shape{guess: guess{mode: s.mode}}
		}
		for _, item := range v.GetArray() {
			s.element.seeJSON(item, n, depth+1)
		}
	default:
		s.object, s.objects = true, s.objects+1
		v.GetObject().Visit(func(key []byte, member *fastjson.Value) {
			if field := s.field(string(key)); field != nil && field.lastObject == s.objects {
				s.seen |= asText // a struct would keep only one of the two
			} else if field != nil {
				field.lastObject = s.objects
				field.seeJSON(member, n, depth+1)
			}
		})
	}
}

// seeNestedString records a string inside an object or array. It stays text, unless it is an ISO date or time
// and its field is declared with such a type.
func (s *shape) seeNestedString(text []byte) {
	if s.seen |= asQuoted | asDoubtful; s.seen&asText != 0 {
		return
	}
	if kind := isoMoment(text); kind != 0 {
		s.seeISOMoment(text, kind)
	} else {
		s.seen |= asText
	}
}

// seeJSONNumber records a JSON number, whose decimal mark is always a point.
func (s *shape) seeJSONNumber(text []byte, n int) {
	if s.comma.dead = true; bytes.ContainsAny(text, "eE") {
		s.seen |= asNumber | asExponent
		s.point.seeFloat(text, s.mode)
		s.point.seeExponent(text, s.mode)
	} else {
		doubtful := s.seen & asDoubtful
		if s.see(text, n); !s.untyped {
			s.seen, s.point.padded = s.seen&^asDoubtful|doubtful, 0
		}
	}
	if s.nested && s.point.needed == 0 && !s.point.inexact {
		integer, err := strconv.ParseInt(string(spellExactly(text, types.BigInt)), 10, 64)
		s.least, s.greatest, s.huge = min(s.least, integer), max(s.greatest, integer), s.huge || err != nil
	}
}

// field finds or adds an object's member. Objects whose members could not be a
// struct's fields stay text.
func (s *shape) field(name string) *column {
	key := strings.ToLower(name)
	switch found := s.byName[key]; {
	case found != nil && found.name == name:
		return found
	case found != nil, name == "", len(s.fields) == maxColumns:
		s.seen |= asText
		return nil
	case s.byName == nil:
		s.byName = map[string]*column{}
	}
	s.byName[key] = &column{name: name, shape: shape{guess: guess{mode: s.mode}}}
	s.fields = append(s.fields, s.byName[key])
	return s.byName[key]
}

func (s *shape) absorb(other *shape) {
	s.merge(other.guess)
	if s.object = s.object || other.object; other.element != nil {
		if s.element == nil {
			s.element = &shape{}
		}
		s.element.absorb(other.element)
	}
	for _, c := range other.fields {
		if field := s.field(c.name); field != nil {
			field.absorb(&c.shape)
		}
	}
}

// inferred returns the type for the values seen. Values of mixed kinds give STRING, and keep their JSON text.
// With lasting, later files must fit the type too, so integers are BIGINT.
func (s *shape) inferred(lasting bool) types.Type {
	switch {
	case !s.object && s.element == nil:
		if t := s.result(); !lasting || t.Kind != types.KindInt {
			return t
		}
		return types.BigInt
	case s.seen != 0, s.object && s.element != nil, s.object && s.fields == nil:
		return types.String
	case s.element != nil:
		return types.ArrayOf(s.element.inferred(lasting))
	}
	return s.extend(types.StructOf(), lasting)
}

// extend adds to the structs in a type, at their ends, the fields that only the values have.
func (s *shape) extend(t types.Type, lasting bool) types.Type {
	switch {
	case t.Kind == types.KindArray && s.element != nil:
		return types.ArrayOf(s.element.extend(*t.Elem, lasting))
	case t.Kind == types.KindMap:
		var values shape
		for _, c := range s.fields {
			values.absorb(&c.shape)
		}
		return types.MapOf(*t.Key, values.extend(*t.Elem, lasting))
	case t.Kind == types.KindStruct:
		known := t
		t.Fields = slices.Clone(t.Fields)
		for _, c := range s.fields {
			if i := known.FieldIndex(c.name); i >= 0 {
				t.Fields[i].Type = c.extend(t.Fields[i].Type, lasting)
			} else {
				t.Fields = append(t.Fields, types.Field{Name: c.name, Type: c.inferred(lasting)})
			}
		}
	}
	return t
}

// leeway is what a value may lose: its leading zeros, or the members that a struct lacks.
type leeway struct{ zeros, members bool }

// takes reports whether a type holds every value.
func (s *shape) takes(t types.Type, may leeway) bool {
	switch t.Kind {
	case types.KindString:
		return true
	case types.KindArray:
		return s.seen == 0 && !s.object && (s.element == nil || s.element.takes(*t.Elem, may))
	case types.KindStruct, types.KindMap:
		return s.seen == 0 && s.element == nil && !slices.ContainsFunc(s.fields, func(c *column) bool {
			if t.Kind == types.KindMap {
				return !c.takes(*t.Elem, may)
			}
			i := t.FieldIndex(c.name)
			return i < 0 && !may.members || i >= 0 && (t.Fields[i].Name != c.name || !c.takes(t.Fields[i].Type, may))
		})
	case types.KindVariant:
		return s.seen&asQuoted == 0
	}
	return !s.object && s.element == nil && s.fits(t, may.zeros) && (!s.nested || s.inRange(t))
}

// inRange reports whether nested numbers are within the range of t. The engine fails on a top-level value
// that is out of range, but would silently turn a nested one into NULL.
func (s *shape) inRange(t types.Type) bool {
	if t.IsIntegral() {
		return types.InRange(s.least, t) && types.InRange(s.greatest, t)
	}
	return t.Kind != types.KindDecimal || s.point.whole <= t.Precision-t.Scale
}
