package resource

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	scimerrors "github.com/elimity-com/scim/errors"

	"github.com/govd/govd/internal/personal"
)

// The kinds of PATCH operation.
const (
	Add     = "add"
	Replace = "replace"
	Remove  = "remove"
)

// maxElements bounds a multi-valued attribute other than a group's members.
const maxElements = 1000

// Operation is one step of a PATCH, on one known attribute.
type Operation struct {
	Kind  string
	Value any
	// Filter picks elements of the multi-valued attribute in the path.
	Filter *Filter

	path chain
}

// Path is the dotted name of the operation's target, without its filter.
func (o Operation) Path() string { return o.path.String() }

// Elements checks the operation's value as elements of its target.
func (o Operation) Elements() ([]any, error) { return o.path.last().cleanList(o.Value) }

// Operations reads one operation of a PATCH, and splits it up if it has no path.
// An unknown attribute gives no operation and no error, so that a provider's
// extra mapping never holds up the deactivation sent beside it.
func (t *Type) Operations(kind, path string, value any) ([]Operation, error) {
	kind = strings.ToLower(kind)
	if kind != Add && kind != Replace && kind != Remove {
		return nil, Bad(scimerrors.ScimTypeInvalidSyntax, "op must be add, replace or remove, not %q", personal.Of(kind))
	}
	if path = strings.TrimSpace(path); path == "" || strings.EqualFold(path, t.Schema.ID) {
		if kind == Remove {
			return nil, Bad(scimerrors.ScimTypeNoTarget, "remove needs a path")
		}
		return split(t.root, kind, value)
	}
	op, err := target(t.root, kind, path, value)
	switch {
	case err != nil || op.path == nil:
		return nil, err
	case op.Path() == "schemas":
		return nil, nil // derived from the content, whatever a provider adds to it
	case op.path[0].readOnly:
		return nil, Bad(scimerrors.ScimTypeMutability, "%s is read-only", op.path[0].Name)
	case kind == Remove && op.Path() == "active":
		return nil, Bad(scimerrors.ScimTypeMutability, "active cannot be removed; replace it with false")
	case op.path.last().readOnly:
		return nil, nil
	}
	return []Operation{op}, nil
}

// split turns the value of a complex attribute into an operation for each of its keys.
func split(a *Attribute, kind string, value any) ([]Operation, error) {
	if list, ok := value.([]any); ok && len(list) == 1 {
		value = list[0]
	}
	if text, ok := value.(string); ok && a.child("value") != nil {
		value = Document{"value": text}
	}
	fields, ok := value.(Document)
	if !ok {
		return nil, Bad(scimerrors.ScimTypeInvalidValue, "expected an object as the value %s", a.Name)
	}
	var ops []Operation
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if isCore(name) && fields[name] != nil {
			// Core attributes are sometimes nested under their URN, as an extension's are.
			inner, err := split(a, kind, fields[name])
			if err != nil {
				return nil, err
			}
			ops = append(ops, inner...)
			continue
		}
		op, err := target(a, kind, name, fields[name])
		if err != nil {
			return nil, err
		}
		if op.path != nil && !slices.ContainsFunc(op.path, func(a *Attribute) bool { return a.readOnly }) {
			ops = append(ops, op)
		}
	}
	return ops, nil
}

func target(scope *Attribute, kind, path string, value any) (Operation, error) {
	head, rest, filtered := strings.Cut(path, "[")
	op := Operation{Kind: kind, Value: value, path: scope.resolve(head)}
	// Refuse this path. Ignoring it as unknown would report success for a deactivation that did not happen.
	if parent, _, dotted := strings.Cut(head, "."); dotted && scope.resolve(parent).String() == "active" {
		return op, Bad(scimerrors.ScimTypeInvalidPath, "active has no sub-attributes")
	}
	if !filtered || op.path == nil {
		return op, nil
	}
	list, end := op.path.last(), strings.LastIndex(rest, "]")
	if end < 0 || !list.multi {
		return op, Bad(scimerrors.ScimTypeInvalidPath, "the filter on %s is not closed, or the attribute has only one value", op.path)
	}
	var err error
	if op.Filter, err = parseFilter(list, rest[:end]); errors.Is(err, errUnknownAttribute) && list.Name != "members" {
		return Operation{}, nil
	} else if err != nil {
		return op, Bad(scimerrors.ScimTypeInvalidPath, "in the path to %s: %w", op.path, err)
	}
	if tail := rest[end+1:]; tail != "" {
		sub := list.child(strings.TrimPrefix(tail, "."))
		if sub == nil {
			return Operation{}, nil
		}
		op.path = append(op.path, sub)
	}
	return op, nil
}

func merge(doc Document, a *Attribute, value any, kind string) error {
	ops, err := split(a, kind, value)
	for _, op := range ops {
		if err := op.Apply(doc); err != nil {
			return err
		}
	}
	return err
}

// Apply changes doc. After an error, doc must be thrown away.
func (o Operation) Apply(doc Document) error {
	a, inner := o.path[0], o
	inner.path = o.path[1:]
	var value any
	var err error
	switch {
	case a.multi:
		value, err = inner.onList(a, listOf(doc[a.Name]))
	case len(inner.path) == 0 && (o.Kind == Remove || o.Value == nil):
	case a.kind == "complex":
		fields, _ := doc[a.Name].(Document)
		if fields == nil {
			fields = Document{}
		}
		value, err = fields, inner.onFields(a, fields)
	default:
		value, err = a.clean(o.Value)
	}
	if doc[a.Name] = value; isEmpty(value) {
		delete(doc, a.Name)
	}
	return err
}

// onFields applies the rest of a path inside one complex value.
func (o Operation) onFields(a *Attribute, fields Document) error {
	if len(o.path) == 0 {
		return merge(fields, a, o.Value, o.Kind)
	}
	return o.Apply(fields)
}

func (o Operation) onList(a *Attribute, list []any) ([]any, error) {
	if o.Filter != nil || len(o.path) > 0 {
		return o.onElements(a, list)
	}
	given, err := a.cleanList(o.Value)
	switch {
	case err != nil:
		return nil, err
	case a.Name == "members":
		return given, nil // only ever read whole: the store patches members
	case len(given)+len(list) > maxElements:
		return nil, Bad(scimerrors.ScimTypeInvalidValue, "%s may have at most %d values", a.Name, maxElements)
	case o.Kind == Remove:
		return slices.DeleteFunc(list, func(have any) bool {
			return o.Value == nil || slices.ContainsFunc(given, func(g any) bool { return covers(have, g) })
		}), nil
	case o.Kind == Replace:
		list = nil
	}
	for _, g := range given {
		if !isEmpty(g) && !slices.ContainsFunc(list, func(have any) bool { return covers(have, g) }) {
			list = append(list, g)
			keepOnePrimary(list, len(list)-1)
		}
	}
	return list, nil
}

func (o Operation) onElements(a *Attribute, list []any) ([]any, error) {
	picked := func(element any) bool { return o.Filter == nil || o.Filter.Matches(element.(Document)) }
	removing := o.Kind == Remove || o.Value == nil
	if removing && len(o.path) == 0 {
		return slices.DeleteFunc(list, picked), nil
	}
	if !removing && !slices.ContainsFunc(list, picked) {
		// Entra sets a first work address through a filter that matches nothing yet.
		element := Document{}
		if o.Filter != nil && !o.Filter.seed(element) || len(list) >= maxElements {
			return nil, Bad(scimerrors.ScimTypeNoTarget, "no value of %s matches the path's filter", a.Name)
		}
		list = append(list, element)
	}
	for i, element := range list {
		if picked(element) {
			if err := o.onFields(a, element.(Document)); err != nil {
				return nil, err
			}
			keepOnePrimary(list, i)
		}
	}
	return slices.DeleteFunc(list, isEmpty), nil
}

func keepOnePrimary(list []any, chosen int) {
	if list[chosen].(Document)["primary"] != true {
		return
	}
	for i, element := range list {
		if i != chosen && element.(Document)["primary"] == true {
			element.(Document)["primary"] = false
		}
	}
}

// covers reports whether an element has all the fields of a non-empty part.
func covers(element, part any) bool {
	for name, value := range part.(Document) {
		if !reflect.DeepEqual(element.(Document)[name], value) {
			return false
		}
	}
	return !isEmpty(part)
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case Document:
		return len(v) == 0
	}
	return value == nil || value == ""
}
