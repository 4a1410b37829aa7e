// Package resource works on SCIM resources as documents: it checks them against
// their schemas, and filters, patches and projects them. It stores nothing.
package resource

import (
	"encoding/json"
	"slices"
	"strings"

	scimerrors "github.com/elimity-com/scim/errors"
	"github.com/elimity-com/scim/schema"

	"github.com/govd/govd/internal/fault"
)

// Document is a resource, or a complex value, under the schema's spelling of each name.
type Document = map[string]any

// Attribute is a node of a schema. An extension is a complex attribute named by its URN.
type Attribute struct {
	Name string
	Sub  []*Attribute

	kind                       string
	multi, caseExact, readOnly bool
	core                       schema.CoreAttribute
}

// Type is a resource type.
type Type struct {
	Name, Endpoint string
	// NameAttribute holds the principal's name.
	NameAttribute string
	Schema        schema.Schema
	Extensions    []schema.Schema

	root *Attribute
}

// The resource types.
var (
	User  = newType("User", "userName", schema.CoreUserSchema(), schema.ExtensionEnterpriseUser())
	Group = newType("Group", "displayName", schema.CoreGroupSchema())
)

func init() { schema.SetAllowStringValues(true) }

func newType(name, nameAttribute string, core schema.Schema, extensions ...schema.Schema) *Type {
	// Remove password from the schema, so that it is ignored as an unknown attribute and is not advertised.
	core.Attributes = slices.DeleteFunc(core.Attributes, func(a schema.CoreAttribute) bool { return a.Name() == "password" })
	root := &Attribute{kind: "complex", Sub: attributes(slices.Concat(core.Attributes, schema.CommonAttributes()))}
	root.child("schemas").readOnly = true // derived from the content
	for _, e := range extensions {
		root.Sub = append(root.Sub, &Attribute{Name: e.ID, kind: "complex", Sub: attributes(e.Attributes)})
	}
	return &Type{Name: name, Endpoint: "/" + name + "s", NameAttribute: nameAttribute, Schema: core, Extensions: extensions, root: root}
}

func attributes(list schema.Attributes) []*Attribute {
	var all []*Attribute
	for _, a := range list {
		all = append(all, &Attribute{Name: a.Name(), Sub: attributes(a.SubAttributes()), kind: a.AttributeType(),
			multi: a.MultiValued(), caseExact: a.CaseExact(), readOnly: strings.Contains(a.Mutability(), "readOnly"), core: a})
	}
	return all
}

func (a *Attribute) child(name string) *Attribute {
	for _, sub := range a.Sub {
		if strings.EqualFold(sub.Name, name) {
			return sub
		}
	}
	return nil
}

// chain leads from a resource, or an element, to one of its attributes.
type chain []*Attribute

func (c chain) last() *Attribute { return c[len(c)-1] }

func (c chain) String() string {
	names := make([]string, len(c))
	for i, a := range c {
		names[i] = a.Name
	}
	return strings.Join(names, ".")
}

// resolve follows a dotted name, which may start with a schema's URN. An extension's attributes are also
// found without the URN. It returns nil for an unknown name.
func (a *Attribute) resolve(name string) chain {
	if sub := a.child(name); sub != nil {
		return chain{sub}
	}
	if colon := strings.LastIndex(name, ":"); colon >= 0 {
		urn, rest := name[:colon], name[colon+1:]
		// Some providers put a dot, not a colon, after the URN.
		if last, inner, dotted := strings.Cut(rest, "."); dotted && (isCore(urn+":"+last) || a.child(urn+":"+last) != nil) {
			urn, rest = urn+":"+last, inner
		}
		if isCore(urn) {
			return a.resolve(rest)
		}
		return a.child(urn).through(rest)
	}
	if head, rest, dotted := strings.Cut(name, "."); dotted && a.child(head) != nil {
		return a.child(head).through(rest)
	}
	for _, sub := range a.Sub {
		if strings.HasPrefix(sub.Name, "urn:") {
			if found := sub.through(name); found != nil {
				return found
			}
		}
	}
	return nil
}

func isCore(urn string) bool {
	return strings.EqualFold(urn, schema.UserSchema) || strings.EqualFold(urn, schema.GroupSchema)
}

func (a *Attribute) through(name string) chain {
	if a == nil {
		return nil
	}
	if rest := a.resolve(name); rest != nil {
		return append(chain{a}, rest...)
	}
	return nil
}

// Read checks a resource that a client sent, and returns what is kept of it:
// nothing unknown, read-only or empty.
func (t *Type) Read(sent Document) (Document, error) {
	doc := Document{}
	return doc, merge(doc, t.root, sent, Replace)
}

// clean checks the value of a simple attribute, or one element of a multi-valued one.
func (a *Attribute) clean(value any) (any, error) {
	if a.kind == "complex" {
		doc := Document{}
		return doc, merge(doc, a, value, Replace)
	}
	// Entra's older dialect wraps every value as [{"$ref": null, "value": …}].
	if list, ok := value.([]any); ok && len(list) == 1 {
		if wrapper, ok := list[0].(Document); ok && wrapper["value"] != nil {
			value = wrapper["value"]
		}
	}
	if number, ok := value.(json.Number); ok && a.kind == "string" {
		value = number.String()
	}
	value, failure := a.core.ValidateSingular(value)
	if failure != nil {
		return nil, Bad(scimerrors.ScimTypeInvalidValue, "the attribute %s takes a %s", a.Name, a.kind)
	}
	return value, nil
}

func (a *Attribute) cleanList(value any) ([]any, error) {
	var cleaned []any
	for _, item := range listOf(value) {
		item, err := a.clean(item)
		if err != nil {
			return nil, err
		}
		cleaned = append(cleaned, item)
	}
	return cleaned, nil
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// Problem is an error with the status and keyword that SCIM gives it.
type Problem struct {
	Status int
	Type   scimerrors.ScimType
	Cause  *fault.Error
}

// Bad is a Problem with the status 400. Its arguments are those of fault.New.
func Bad(keyword scimerrors.ScimType, format string, args ...any) error {
	return &Problem{Status: 400, Type: keyword, Cause: fault.New(fault.Invalid, format, args...)}
}

func (p *Problem) Error() string { return p.Cause.Error() }
func (p *Problem) Unwrap() error { return p.Cause }
