package requests

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/policy"
)

const maxCorrections = 50

// Correction is the right value for a column of a person's rows.
type Correction struct {
	// Column is the table's name, the column's, and then any fields of a struct or members of JSON.
	Column syntax.Name
	// Value is nil for NULL. Old, if set, picks the values to correct, and is needed in a list.
	Value, Old *personal.Text
}

func (c Correction) told() store.Corrected {
	reveal := func(text *personal.Text) *string {
		if text == nil {
			return nil
		}
		return new(text.Reveal())
	}
	return store.Corrected{Column: c.Column.String(), Value: reveal(c.Value), Old: reveal(c.Old)}
}

func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) })
}

// resolve finds each correction's column, and converts its values to the canonical text of the column's type.
func resolve(ctx context.Context, r *gate.Request, given []Correction) (all []store.Correction, err error) {
	if len(given) > maxCorrections {
		return nil, fault.New(fault.LimitExceeded, "a rectification takes at most %d corrections", maxCorrections)
	}
	for _, c := range given {
		resolved, field, err := locate(ctx, r, c)
		if err != nil {
			return nil, err
		}
		if c.Value != nil && isBlank(c.Value.Reveal()) {
			return nil, fault.New(fault.Invalid,
				"the right value for %s is blank; to clear it, correct it to NULL (--set-null)", field.Name)
		}
		if resolved.Value, err = spell(ctx, r, c.Value, field); err != nil {
			return nil, err
		}
		if resolved.Old, err = spell(ctx, r, c.Old, field); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(all, func(other store.Correction) bool { return clash(resolved, other) }) {
			return nil, fault.New(fault.Invalid, "a request corrects %s once at most", field.Name)
		}
		all = append(all, resolved)
	}
	return all, nil
}

// clash reports whether two corrections could both change one value, or one the other's result.
func clash(a, b store.Correction) bool {
	if a.Table != b.Table || a.Column != b.Column || a.Path != b.Path {
		return false
	}
	undoes := func(a, b store.Correction) bool { return a.Value != nil && *a.Value == *b.Old }
	return a.Old == nil || b.Old == nil || *a.Old == *b.Old || undoes(a, b) || undoes(b, a)
}

// locate finds the place that a correction names. The field has its column's name, and the type of the value there.
func locate(ctx context.Context, r *gate.Request, c Correction) (at store.Correction, field types.Field, err error) {
	table, rest, err := splitName(ctx, r, c.Column)
	if err != nil {
		return at, field, err
	}
	fields, keys, err := r.Describe(ctx, table)
	if err != nil {
		return at, field, err
	}
	i := slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, rest[0]) })
	if i < 0 {
		return at, field, fault.New(fault.NotFound, "%v has no column %s", table, personal.Of(rest[0]))
	}
	field, path := fields[i], rest[1:]
	at = store.Correction{Table: table.ID, Column: keys[i], Path: strings.ToLower(strings.Join(path, "."))}
	if slices.ContainsFunc(path, func(step string) bool { return step == "" || strings.Contains(step, ".") }) {
		return at, field, fault.New(fault.Unsupported, "a field whose name is empty or holds a dot cannot be named; correct it with UPDATE")
	}
	listed := false
	for ; ; path = path[1:] {
		for field.Type.Kind == types.KindArray {
			field.Type, listed = *field.Type.Elem, true
		}
		if len(path) == 0 || field.Type.Kind != types.KindStruct || field.Type.FieldIndex(path[0]) < 0 {
			break
		}
		field.Type = field.Type.Fields[field.Type.FieldIndex(path[0])].Type
	}
	switch kind := field.Type.Kind; {
	case kind == types.KindVariant:
		field.Type, listed = types.String, listed || len(path) == 0
	case kind == types.KindMap && len(path) == 0:
		field.Type, listed = types.String, true
	case kind == types.KindMap:
		return at, field, fault.New(fault.Unsupported, "an entry of a map cannot be named; name the map, and give the old value")
	case len(path) > 0 && kind != types.KindString && kind != types.KindBinary:
		return at, field, fault.New(fault.NotFound, "the column %s has no field %s", field.Name, personal.Of(path[0]))
	case kind == types.KindStruct:
		return at, field, fault.New(fault.Invalid, "%s holds a struct there; name one of its fields", field.Name)
	}
	if listed && c.Old == nil {
		return at, field, fault.New(fault.Invalid, "%s holds several values there; give the old value of the one to correct", field.Name)
	}
	return at, field, nil
}

// splitName finds the table that a name starts with, the longest first, and gives the parts that follow.
func splitName(ctx context.Context, r *gate.Request, name syntax.Name) (table *catalog.Object, rest []string, err error) {
	const longestTableName = 3
	if len(name) < 2 {
		return nil, nil, fault.New(fault.Invalid, "a correction names a table and its column, as in shop.customer.Email")
	}
	for n := min(len(name)-1, longestTableName); n > 0; n-- {
		table, failure := Table(ctx, r, name[:n])
		if !fault.Is(failure, fault.NotFound) {
			return table, name[n:], failure
		}
		err = cmp.Or(err, failure)
	}
	return nil, nil, err
}

func spell(ctx context.Context, r *gate.Request, value *personal.Text, f types.Field) (*string, error) {
	if value == nil {
		return nil, nil
	}
	literal, err := syntax.ParseExpr(syntax.QuoteString(value.Reveal()))
	if err == nil && isText(value.Reveal()) {
		if c, err := r.Binder().Constant(ctx, &syntax.Cast{Value: literal, Type: f.Type}); err == nil {
			return new(types.Text(c.Value, f.Type)), nil
		}
	}
	return nil, fault.New(fault.Invalid, "the value for %s is no %s, or has more than %d bytes", f.Name, f.Type, maxValueBytes)
}

// Securable finds an object for a privacy officer, who needs no privilege on it.
func Securable(ctx context.Context, r *gate.Request, kind acl.Kind, name syntax.Name) (*catalog.Object, error) {
	if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
		return nil, err
	}
	o, err := r.Use(ctx, policy.See, kind, name)
	if err == nil && o.System() {
		return nil, fault.New(fault.PermissionDenied, "%v is govd's own", o)
	}
	return o, err
}

// Table is Securable for a Delta table.
func Table(ctx context.Context, r *gate.Request, name syntax.Name) (*catalog.Object, error) {
	o, err := Securable(ctx, r, acl.Table, name)
	if err == nil && o.Location == "" {
		return nil, fault.New(fault.Invalid, "%v is not a Delta table", o)
	}
	return o, err
}
