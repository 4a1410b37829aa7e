package tables

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// Keys of a field's metadata.
const (
	CommentKey        = "comment"
	DefaultKey        = "CURRENT_DEFAULT"
	GeneratedKey      = "delta.generationExpression"
	IdentityStartKey  = "delta.identity.start"
	IdentityStepKey   = "delta.identity.step"
	IdentityMarkKey   = "delta.identity.highWaterMark"
	IdentityManualKey = "delta.identity.allowExplicitInsert"
	// StateKey marks a column in which a refresh keeps its own state. No query sees it.
	StateKey = "govd.state"
	// DeclaredTypeKey holds varchar(n) or char(n) for a string of limited length.
	DeclaredTypeKey = "__CHAR_VARCHAR_TYPE_STRING"
)

var plainTypes = map[string]types.Type{
	"void": types.Null, "boolean": types.Boolean, "byte": types.TinyInt, "short": types.SmallInt,
	"integer": types.Int, "long": types.BigInt,
	"float": types.Float, "double": types.Double, "string": types.String, "binary": types.Binary, "date": types.Date,
	"timestamp": types.Timestamp, "timestamp_ntz": types.TimestampNTZ, "variant": types.Variant,
}

// form says whether a relation presents VARIANT values decoded or as they are stored.
type form bool

const (
	asValues form = false
	// asStored leaves variants encoded, so that a copied row keeps every bit and costs no decoding.
	asStored form = true
)

var encodedVariant = types.StructOf(types.Field{Name: "metadata", Type: types.Binary}, types.Field{Name: "value", Type: types.Binary})

// SQLType is the SQL type of a Delta type.
func SQLType(t lakehouse.Type) types.Type { return asValues.typeOf(t) }

// StoredType is SQLType, except that a variant is a struct of its two binaries.
func StoredType(t lakehouse.Type) types.Type { return asStored.typeOf(t) }

// SQLFields gives the name, SQL type and declarations of each field.
func SQLFields(fields []lakehouse.Field) []types.Field { return asValues.fields(fields) }

func (f form) typeOf(t lakehouse.Type) types.Type {
	switch {
	case t.Name == "decimal":
		return types.DecimalOf(t.Precision, t.Scale)
	case t.Name == "array":
		return types.ArrayOf(f.typeOf(*t.Element))
	case t.Name == "map":
		return types.MapOf(f.typeOf(*t.Key), f.typeOf(*t.Element))
	case t.Name == "struct":
		return types.StructOf(f.fields(t.Fields)...)
	case t.Name == "variant" && f == asStored:
		return encodedVariant
	}
	return plainTypes[t.Name]
}

func (f form) fields(fields []lakehouse.Field) []types.Field {
	out := make([]types.Field, len(fields))
	for i, field := range fields {
		out[i] = types.Field{Name: field.Name, Type: f.typeOf(field.Type), NotNull: !field.Nullable, Comment: field.Text(CommentKey)}
	}
	return out
}

// NewField is the Delta field for a new column.
func NewField(f types.Field) (lakehouse.Field, error) {
	if strings.HasPrefix(strings.ToLower(f.Name), "govd$") || strings.ContainsRune(f.Name, 0) {
		return lakehouse.Field{}, fault.New(fault.Invalid, "a column's name cannot start with govd$, or hold a NUL character")
	}
	t, err := deltaType(f.Type, f.Name)
	field := lakehouse.Field{Name: f.Name, Type: t, Nullable: !f.NotNull}
	if f.Comment != "" {
		field = field.With(CommentKey, f.Comment)
	}
	return field, err
}

func deltaType(t types.Type, column string) (lakehouse.Type, error) {
	switch t.Kind {
	case types.KindDecimal:
		return lakehouse.Type{Name: "decimal", Precision: t.Precision, Scale: t.Scale}, nil
	case types.KindArray:
		element, err := deltaType(*t.Elem, column)
		return lakehouse.Type{Name: "array", Element: &element, ContainsNull: true}, err
	case types.KindMap:
		key, err := deltaType(*t.Key, column)
		if err != nil {
			return key, err
		}
		value, err := deltaType(*t.Elem, column)
		return lakehouse.Type{Name: "map", Key: &key, Element: &value, ContainsNull: true}, err
	case types.KindStruct:
		out := lakehouse.Type{Name: "struct"}
		for _, f := range t.Fields {
			field, err := NewField(f)
			if err != nil {
				return out, err
			}
			out.Fields = append(out.Fields, field)
		}
		return out, nil
	}
	for name, plain := range plainTypes {
		if plain.Kind == t.Kind && t.Kind != types.KindNull {
			return lakehouse.Type{Name: name}, nil
		}
	}
	return lakehouse.Type{}, fault.New(fault.Unsupported, "a table cannot store %s, whose type is %s; cast it to another",
		personal.Of(column), t.Kind)
}

// StoredAs is a field's names in data files.
func StoredAs(f lakehouse.Field) plan.Stored {
	s := plan.Stored{Name: f.Physical, ID: f.ID, Variant: f.Type.Name == "variant"}
	if f.Type.Name == "void" {
		return plan.Stored{}
	}
	for _, sub := range f.Type.Fields {
		s.Parts = append(s.Parts, StoredAs(sub))
	}
	for _, part := range []*lakehouse.Type{f.Type.Key, f.Type.Element} {
		if part != nil {
			s.Parts = append(s.Parts, StoredAs(lakehouse.Field{Type: *part}))
		}
	}
	return s
}

// withoutIDs is a type whose fields have no ids. A working column needs that, since a file can use each id only once.
func withoutIDs(t lakehouse.Type) lakehouse.Type {
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].ID, t.Fields[i].Type = 0, withoutIDs(f.Type)
	}
	for _, part := range []**lakehouse.Type{&t.Key, &t.Element} {
		if *part != nil {
			*part = new(withoutIDs(**part))
		}
	}
	return t
}

// helper returns a working column that the writer carries alongside the table's own columns.
func helper(name, kind string) lakehouse.Field {
	return lakehouse.Field{Name: name, Physical: name, Type: lakehouse.Type{Name: kind}, Nullable: true}
}

// IsOwnProperty reports whether a table property is one that govd acts on.
func IsOwnProperty(key string) bool { return strings.HasPrefix(strings.ToLower(key), "govd.") }

// Loosened returns f with NOT NULL removed from it and from its nested fields.
func Loosened(f types.Field) types.Field {
	f.NotNull, f.Type.Fields = false, slices.Clone(f.Type.Fields)
	for i, sub := range f.Type.Fields {
		f.Type.Fields[i] = Loosened(sub)
	}
	if f.Type.Elem != nil {
		f.Type.Elem = new(Loosened(types.Field{Type: *f.Type.Elem}).Type)
	}
	return f
}

// GeneratedFrom reports whether f is a generated column whose formula may use
// any of the named columns.
func GeneratedFrom(f lakehouse.Field, columns ...string) bool {
	return syntax.HasName(f.Text(GeneratedKey), columns...)
}
