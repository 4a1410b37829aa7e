package tableddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/statements/tags"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// redefine is the write that gives a table a new definition, and with verify,
// first checks its rows against it.
func redefine(t *tablewrite.Table, operation string, d lakehouse.Definition, verify bool) *tablewrite.Write {
	return &tablewrite.Write{Table: t, Operation: tables.Operation{Name: operation},
		Do: func(ctx context.Context, p *gate.Permit, w *tables.Writer) error {
			if err := w.Define(ctx, d); err != nil || !verify {
				return err
			}
			if err := t.RequireNoneRestricted(ctx, p); err != nil {
				return err
			}
			return w.Verify(ctx)
		}}
}

type edit func(siblings []lakehouse.Field) ([]lakehouse.Field, error)

// editStruct applies an edit to the fields of the struct at a path, which passes
// through arrays and maps as element, key or value. It changes nothing in place.
func editStruct(t lakehouse.Type, path syntax.Name, change edit) (_ lakehouse.Type, err error) {
	t.Fields = slices.Clone(t.Fields)
	inner := func(part *lakehouse.Type) (*lakehouse.Type, error) {
		edited, err := editStruct(*part, path[1:], change)
		return &edited, err
	}
	switch {
	case len(path) == 0 && t.Name == "struct":
		t.Fields, err = change(t.Fields)
	case len(path) == 0:
		err = fault.New(fault.Invalid,
			"only the fields of a struct can be changed; reach one inside an array or a map through element, key or value")
	case t.Name == "map" && strings.EqualFold(path[0], "key"):
		t.Key, err = inner(t.Key)
	case t.Name == "map" && strings.EqualFold(path[0], "value"), t.Name == "array" && strings.EqualFold(path[0], "element"):
		t.Element, err = inner(t.Element)
	default:
		var i int
		if i, err = tablewrite.Column(t.Fields, path[0]); err == nil {
			t.Fields[i].Type, err = editStruct(t.Fields[i].Type, path[1:], change)
		}
	}
	return t, err
}

func editSchema(d *lakehouse.Definition, parent syntax.Name, change edit) error {
	root, err := editStruct(lakehouse.Type{Name: "struct", Fields: d.Schema}, parent, change)
	if err == nil {
		d.Schema = root.Fields
	}
	return err
}

func place(siblings []lakehouse.Field, f lakehouse.Field, position *syntax.ColumnPosition) ([]lakehouse.Field, error) {
	switch {
	case position == nil:
		return append(siblings, f), nil
	case position.After == "":
		return slices.Insert(siblings, 0, f), nil
	}
	i, err := tablewrite.Column(siblings, position.After)
	return slices.Insert(siblings, i+1, f), err
}

func addColumns(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.AddColumns) (*tablewrite.Write, error) {
	t, err := store.Find(ctx, r, acl.Manage, s.Table)
	if err != nil {
		return nil, err
	}
	d := t.Definition()
	for _, c := range s.Columns {
		if c.NotNull || c.Default+c.Generated != "" || c.Identity != nil {
			return nil, fault.New(fault.Unsupported, "an added column is NULL in the rows that exist, "+
				"so it cannot be NOT NULL or generated, and its default must be set afterwards")
		}
		f, err := sealedField(ctx, r, c)
		if err == nil {
			err = editSchema(&d, c.Parent, func(siblings []lakehouse.Field) ([]lakehouse.Field, error) {
				return place(siblings, f, c.Placed)
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return redefine(t, "ADD COLUMNS", d, false), checkSeals(d)
}

func requireMapping(t *tablewrite.Table) error {
	if t.ColumnMapping() != "" {
		return nil
	}
	return fault.New(fault.Unsupported, "renaming or dropping a column needs column mapping, "+
		"which some engines cannot write; switch it on with ALTER TABLE %s SET TBLPROPERTIES ('%s' = 'name')",
		syntax.Name(t.Object.Path()), columnMapping)
}

// MayLose refuses to remove a column that a filter, a mask or a key depends on.
func MayLose(ctx context.Context, r *statements.Request, t *tablewrite.Table, f lakehouse.Field) error {
	key := tables.Key(f)
	rules, err := catalog.Rules(ctx, r.DB(), t.Object.ID)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		if rule.Name == "" && slices.ContainsFunc(rule.Using, func(a catalog.Argument) bool { return a.Column == key }) {
			return fault.New(fault.Invalid, "a row filter or mask of %v uses the column %s; drop that first", t.Object, f.Name)
		}
	}
	if err := tags.AuthorizeLoss(ctx, r, t.Object, key); err != nil {
		return err
	}
	keys, err := catalog.Keys(ctx, r.DB(), "")
	for _, k := range keys {
		if k.Table == t.Object.ID && slices.Contains(k.Columns, key) ||
			k.Parent == t.Object.ID && k.OnErase != "" && slices.Contains(k.ParentColumns, key) {
			return fault.New(fault.Invalid, "a primary or foreign key uses the column %s of %v; drop that first", f.Name, t.Object)
		}
	}
	return err
}

// keepsInheritedFilters refuses to drop a column that an inherited row filter needs, since the rows that it hides
// would remain.
func keepsInheritedFilters(ctx context.Context, r *statements.Request, t *tablewrite.Table, f lakehouse.Field) error {
	rules, err := r.InheritedRules(ctx, nil, t.Object)
	for _, rule := range rules {
		if !rule.Mask && rule.Complete() && slices.Contains(rule.Using, catalog.Argument{Column: tables.Key(f)}) {
			return fault.New(fault.Invalid, "%v inherits a row filter that uses the column %s; "+
				"someone who manages that filter must first lift it with DROP ROW FILTER", t.Object, f.Name)
		}
	}
	return err
}

func dropColumns(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.DropColumns) (*tablewrite.Write, error) {
	t, err := store.Find(ctx, r, acl.Manage, s.Table)
	if err == nil {
		err = store.Holds().BeforeReplacing(ctx, t.Object)
	}
	if err != nil {
		return nil, err
	}
	d, dropped := t.Definition(), false
	for _, name := range s.Columns {
		err := editSchema(&d, name[:len(name)-1], func(siblings []lakehouse.Field) ([]lakehouse.Field, error) {
			i, err := tablewrite.Column(siblings, name.Last())
			switch {
			case err != nil:
				return nil, err
			case len(siblings) == 1, len(name) == 1 && t.Partitioned(siblings[i].Physical):
				return nil, fault.New(fault.Invalid,
					"%s cannot be dropped: it is a partition column, or the only one left", personal.Of(name.String()))
			case len(name) == 1:
				err = cmp.Or(MayLose(ctx, r, t, siblings[i]), keepsInheritedFilters(ctx, r, t, siblings[i]))
			}
			dropped = true
			return slices.Delete(siblings, i, i+1), err
		})
		if err != nil && (!s.IfExists || !fault.Is(err, fault.NotFound)) {
			return nil, err
		}
	}
	if !dropped {
		return &tablewrite.Write{Table: t, Do: tablewrite.Nothing}, nil
	}
	return redefine(t, "DROP COLUMNS", d, false), requireMapping(t)
}

func alterColumn(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.AlterColumn) (*tablewrite.Write, error) {
	t, err := store.Find(ctx, r, acl.Manage, s.Table)
	if err != nil {
		return nil, err
	}
	d, operation := t.Definition(), "CHANGE COLUMN"
	if s.NewName != "" {
		if operation, err = "RENAME COLUMN", mayRename(ctx, r, t, s); err != nil {
			return nil, err
		}
		for i, name := range d.PartitionColumns {
			if len(s.Column) == 1 && strings.EqualFold(name, s.Column[0]) {
				d.PartitionColumns[i] = s.NewName
			}
		}
	}
	err = editSchema(&d, s.Column[:len(s.Column)-1], func(siblings []lakehouse.Field) ([]lakehouse.Field, error) {
		i, err := tablewrite.Column(siblings, s.Column.Last())
		if err != nil {
			return nil, err
		}
		if f := siblings[i]; s.Placed != nil {
			return place(slices.Delete(siblings, i, i+1), f, s.Placed)
		}
		siblings[i], err = altered(t, siblings[i], s)
		return siblings, err
	})
	verify := s.Nullable != nil && !*s.Nullable || s.Declared != ""
	if err == nil && verify {
		err = t.RequireUnfiltered(ctx, func(column string) bool { return strings.EqualFold(column, s.Column[0]) })
	}
	if err == nil {
		err = checkComputed(d)
	}
	return redefine(t, operation, d, verify), err
}

func mayRename(ctx context.Context, r *statements.Request, t *tablewrite.Table, s *syntax.AlterColumn) error {
	i, err := tablewrite.Column(t.Schema(), s.Column[0])
	if err != nil {
		return err
	}
	if _, err := tables.NewField(types.Field{Name: s.NewName, Type: types.Int}); err != nil {
		return err
	}
	tags, err := catalog.Tags(ctx, r.DB(), t.Object.ID)
	if err != nil {
		return err
	}
	if len(s.Column) > 1 && slices.ContainsFunc(tags, func(tag catalog.Tag) bool {
		return tag.Column == tables.Key(t.Schema()[i]) && tag.Path != ""
	}) {
		return fault.New(fault.Unsupported, "fields of %s have tags, which go by name and would be lost by a rename", t.Schema()[i].Name)
	}
	rules, err := catalog.Rules(ctx, r.DB(), t.Object.ID)
	if err != nil {
		return err
	}
	inherited, err := r.InheritedRules(ctx, nil, t.Object)
	if err != nil {
		return err
	}
	for _, rule := range inherited {
		rules = append(rules, rule.Rule)
	}
	if len(s.Column) > 1 && slices.ContainsFunc(rules, func(rule catalog.Rule) bool {
		return rule.Column == tables.Key(t.Schema()[i]) && rule.Path != ""
	}) {
		return fault.New(fault.Unsupported, "fields of %s have masks, which go by name and would be lost by a rename", t.Schema()[i].Name)
	}
	return requireMapping(t)
}

func altered(t *tablewrite.Table, f lakehouse.Field, s *syntax.AlterColumn) (lakehouse.Field, error) {
	switch {
	case s.NewName != "":
		f.Name = s.NewName
	case s.Comment != nil:
		f = f.With(tables.CommentKey, statements.OrNull(*s.Comment))
	case s.Nullable != nil:
		f.Nullable = *s.Nullable
	case len(s.Column) > 1 && (s.Default != nil || s.Declared != ""), f.Text(tables.GeneratedKey)+f.Text(tables.IdentityStartKey) != "":
		return f, fault.New(fault.Invalid,
			"%s is computed or is a field of a struct, so it cannot be changed in that way", personal.Of(f.Name))
	case s.Default != nil:
		f = f.With(tables.DefaultKey, statements.OrNull(*s.Default))
	default:
		return retyped(t, f.With(tables.DeclaredTypeKey, statements.OrNull(s.Declared)), *s.Type)
	}
	return f, nil
}

func retyped(t *tablewrite.Table, f lakehouse.Field, to types.Type) (lakehouse.Field, error) {
	wanted, err := tables.NewField(types.Field{Name: f.Name, Type: to})
	switch {
	case err != nil || tables.SQLType(f.Type).Equal(to):
		return f, err
	case f.Type.Name == "void":
	case !f.Type.Widens(wanted.Type):
		return f, fault.New(fault.Unsupported, "%s cannot change from %s to %s, which is no widening; "+
			"replace the table with a query that casts it", personal.Of(f.Name), tables.SQLType(f.Type), to)
	case !t.Metadata().Enabled(typeWidening):
		return f, fault.New(fault.Unsupported, "widening a column needs a table feature that some engines cannot read; "+
			"switch it on with ALTER TABLE %s SET TBLPROPERTIES ('%s' = 'true')", syntax.Name(t.Object.Path()), typeWidening)
	default:
		changes, _ := f.Metadata[typeChangesKey].([]any)
		f = f.With(typeChangesKey,
			append(slices.Clip(changes), map[string]any{"fromType": f.Type.String(), "toType": wanted.Type.String()}))
	}
	f.Type = wanted.Type
	return f, nil
}
