package infer

import (
	"context"
	"regexp"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

// xmlLayout records which elements are lists and which are structs, since a single XML row does not show
// that. With it, every row of every file is converted to JSON in the same way.
type xmlLayout struct {
	repeated, structured bool
	// members are by name in lower case.
	members map[string]*xmlLayout
}

func (l *xmlLayout) member(name string) *xmlLayout {
	key := strings.ToLower(name)
	if l.members == nil {
		l.members = map[string]*xmlLayout{}
	}
	if l.members[key] == nil {
		l.members[key] = &xmlLayout{}
	}
	return l.members[key]
}

func (l *xmlLayout) see(e *element) {
	l.structured = l.structured || e.members != nil
	for _, group := range byName(e.members) {
		member := l.member(group[0].name)
		member.repeated = member.repeated || len(group) > 1
		for _, item := range group {
			member.see(item)
		}
	}
}

// expect makes lists and structs of the elements that have been declared so.
func (l *xmlLayout) expect(t types.Type) {
	if t.Kind == types.KindArray {
		l.repeated, t = true, *t.Elem
	}
	l.structured = l.structured || t.Kind == types.KindStruct || t.Kind == types.KindMap
	for _, f := range t.Fields {
		l.member(f.Name).expect(f.Type)
	}
}

// byName groups elements in the order in which their names first appear.
func byName(elements []*element) (groups [][]*element) {
	positions := map[string]int{}
	for _, e := range elements {
		if i, seen := positions[e.name]; seen {
			groups[i] = append(groups[i], e)
		} else {
			positions[e.name], groups = len(groups), append(groups, []*element{e})
		}
	}
	return groups
}

// bareValue matches the text that can be written unquoted in JSON without changing its meaning: booleans and
// plain numbers.
var bareValue = regexp.MustCompile(`^(?:true|false|0|-?(?:[1-9]\d*|(?:0|[1-9]\d*)\.\d+|\d(?:\.\d+)?[eE][-+]\d+|\d\.\d+[eE]\d+))$`)

// appendJSON spells an element, which is at depth 0 if it is a row.
func (l *xmlLayout) appendJSON(out []byte, e *element, depth int, o *options) []byte {
	members, isNull := e.members, e.text == "" || e.text == o.null
	switch {
	case depth > 0 && members == nil && isNull:
		return append(out, "null"...)
	case depth > 0 && !l.structured && (depth > 1 || l.repeated) && bareValue.MatchString(e.text):
		return append(out, e.text...)
	case depth > 0 && !l.structured:
		return types.AppendQuoted(out, e.text)
	case !isNull:
		members = []*element{{name: o.valueTag, text: e.text}}
	}
	out = append(out, '{')
	for i, group := range byName(members) {
		if i > 0 {
			out = append(out, ',')
		}
		member := l.member(group[0].name)
		if out = append(types.AppendQuoted(out, group[0].name), ':'); !member.repeated {
			out = member.appendJSON(out, group[0], depth+1, o)
			continue
		}
		for n, item := range group {
			out = member.appendJSON(append(out, "[,"[min(n, 1)]), item, depth+1, o)
		}
		out = append(out, ']')
	}
	return append(out, '}')
}

func (f *textFile) xmlObjects(layout *xmlLayout) objects {
	return func(ctx context.Context, visit func(int, *fastjson.Object) error) error {
		var parser fastjson.Parser
		var text []byte
		return f.eachXMLRow(ctx, func(n int, row *element) error {
			text = layout.appendJSON(text[:0], row, 0, f.options)
			parsed, err := parser.ParseBytes(text)
			if err != nil {
				return fault.New(fault.Data, "record %d of %s cannot be read", n, nameOf(f.path))
			}
			return visit(n, parsed.GetObject())
		})
	}
}
