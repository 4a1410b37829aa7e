package governedfiles

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/cdf"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/shares"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Span says which rows of a table are read. The zero value is its latest version. At most one of AsOf, Changes and
// From is set.
type Span struct {
	AsOf *bind.AsOf
	// Changes reads the change feed.
	Changes *cdf.Range
	// From and Through read the files that those commits added and removed.
	From, Through *int64
	// Pinned says that AsOf is a version that was the latest when govd gave it to the caller. So it needs no history.
	Pinned bool
}

func (s Span) needsHistory() bool {
	return s.AsOf != nil && !s.Pinned || s.Changes != nil || s.From != nil
}

var errNoHistory = fault.New(fault.Invalid, "the table is not shared with its history, so only its latest version can be read")

// reading is `SELECT *` from a table or view, bound for one request.
type reading struct {
	request  *gate.Request
	resolver *dynamicviews.Resolver
	object   *catalog.Object
	shared   catalog.Shared
	span     Span

	// snapshot is nil for a view. commits is set for a span of commits.
	snapshot   *tables.Snapshot
	commits    *tables.Commits
	protection dynamicviews.Protection

	// served is the Delta table that the caller gets, without its files.
	served *lakehouse.Snapshot
	// partitions are the stored table's partition columns that stay so: those with no mask that engines can read
	// as such, which binary ones are not. See also namesFolders.
	partitions []lakehouse.Field
	// plan gives the rows of a view, or of the part that is chosen, and stored names its columns in the files.
	plan   gate.Plan
	stored []plan.Stored
	basis  gate.Basis
	// relation is what plan reads. tracer is set for a recipient's listing.
	relation *bind.Relation
	tracer   *tracer
}

// read authorizes a target, and binds its rows.
func (s *Service) read(ctx context.Context, r *gate.Request, t Target, span Span) (_ *reading, err error) {
	d := &reading{request: r, span: span}
	if err := d.find(ctx, t); err != nil {
		return nil, err
	}
	if span.needsHistory() && (d.object.Location == "" || t.Share != "" && !d.shared.History) {
		return nil, errNoHistory
	}
	var relation *bind.Relation
	var tests string
	if d.object.Location == "" || d.object.System() {
		relation, err = d.resolver.Relation(ctx, d.object.Path(), nil)
	} else {
		relation, tests, err = d.protect(ctx, s.tables)
	}
	if err == nil && t.Share != "" {
		err = r.RequireApprovedForRecipients(ctx, d.object)
	}
	if err == nil {
		d.relation, err = relation, d.bind(ctx, relation, t)
	}
	if err == nil && t.Share != "" {
		err = r.RequireRuledTablesManaged(ctx, d.resolver.Via()[0])
	}
	if err == nil {
		m := d.served.Metadata()
		d.basis, err = r.Basis(ctx, d.plan, fmt.Sprint(tests, "\n", m.SchemaString, m.PartitionColumns, "\n", d.storedSchema()))
	}
	return d, err
}

// storedSchema tells apart columns that have had the same name.
func (d *reading) storedSchema() (keys []string) {
	if d.snapshot != nil {
		keys = append(keys, d.snapshot.Metadata().ID, d.snapshot.Metadata().SchemaString)
	}
	return keys
}

func (d *reading) find(ctx context.Context, t Target) (err error) {
	name := t.Name
	if d.resolver = d.request.Resolver(); t.Share != "" {
		share, err := useShare(ctx, d.request, t.Share)
		if err != nil {
			return err
		}
		notShared, at := fault.New(fault.NotFound, "the share has no such table"), share.SharedAs(t.Name[0], t.Name.Last())
		if at < 0 {
			return notShared
		}
		d.shared = share.Shared[at]
		o, err := catalog.ByID(ctx, d.request.DB(), d.shared.Object)
		if err != nil {
			return err
		} else if o.State != catalog.Live {
			return notShared
		}
		// Like a view, a share reads with its owner's privileges, behind the rules that bind its reader.
		name, t.ID = o.Path(), o.ID
		if d.resolver, err = d.resolver.Inside(share); err != nil {
			return err
		}
	}
	if d.object, err = d.resolver.Authorize(ctx, acl.Select, acl.Table, name); err == nil && t.ID != "" && t.ID != d.object.ID {
		return fault.New(fault.PermissionDenied, "the credential is for another table")
	}
	return err
}

// protect opens a table, and gives its parts behind the caller's rules. tests is the SQL of the share's partitions.
func (d *reading) protect(ctx context.Context, ts *tables.Tables) (relation *bind.Relation, tests string, err error) {
	access := d.request.Access(d.object)
	switch span := d.span; {
	case span.Changes != nil:
		d.commits, err = ts.ChangeParts(ctx, access, *span.Changes)
	case span.From != nil && span.Through != nil:
		d.commits, err = ts.CommitParts(ctx, access, *span.From, *span.Through)
	case span.From != nil:
		d.commits, err = ts.CommitParts(ctx, access, *span.From, math.MaxInt64)
	default:
		d.snapshot, err = ts.Snapshot(ctx, access, span.AsOf)
	}
	if err != nil {
		return nil, "", err
	}
	if d.commits != nil {
		d.snapshot, relation = d.commits.Snapshot, d.commits.Relation
	} else {
		relation = d.snapshot.PartRelation()
	}
	if relation, d.protection, err = d.resolver.Protect(ctx, d.object, tablewrite.Keyed(d.snapshot, relation)); err != nil {
		return nil, "", err
	}
	d.partitions = slices.DeleteFunc(slices.Clone(d.snapshot.PartitionFields()),
		func(f lakehouse.Field) bool {
			return d.protection.Masks[f.Name] != "" || d.shared.Object == "" && !namesFolders(f.Name) ||
				f.Type.Name == "binary" && d.shared.Partitions == nil
		})
	if tests, err = d.partitionTests(); tests == "" {
		return relation, "", err
	}
	condition, err := syntax.ParseExpr(tests)
	relation.Filters = append(relation.Filters, bind.Rule{Expr: condition, Resolver: d.resolver, Fenced: true})
	return relation, tests, err
}

func (d *reading) partitionTests() (string, error) {
	var alternatives []string
	for _, tests := range d.shared.Partitions {
		var all []string
		for _, t := range tests {
			i := slices.IndexFunc(d.partitions, func(f lakehouse.Field) bool { return tables.Key(f) == t.Column })
			if i < 0 { // which rows are in the partition would tell what a mask hides
				return "", fault.New(fault.Conflict, "the table is shared by a column that is masked, or is no partition column any more")
			}
			all = append(all, shares.TestSQL(types.QuoteName(d.partitions[i].Name), t))
		}
		alternatives = append(alternatives, "("+strings.Join(all, " AND ")+")")
	}
	return strings.Join(alternatives, " OR "), nil
}

// bind plans the rows, and defines the table that they are served as.
func (d *reading) bind(ctx context.Context, relation *bind.Relation, t Target) error {
	resolver := &tablewrite.ExtraRelations{Resolver: d.resolver}
	selection := &syntax.Select{Items: []syntax.Item{{Expr: &syntax.Star{}}}, From: resolver.Add(syntax.Pos{}, relation)}
	all, err := d.request.BindUnread(ctx, resolver, &syntax.Query{Body: selection})
	if err != nil {
		return err
	}
	columns := all.Fields()
	if d.span.Changes != nil {
		columns = columns[:len(columns)-2] // the protocol carries a commit's version and time beside its files
	}
	definition := lakehouse.Definition{}
	selection.Items = nil
	for _, c := range columns {
		var value syntax.Expr = &syntax.Ident{Name: syntax.Name{c.Name}}
		if plain := portable(c.Type); !plain.Equal(c.Type) {
			c.Type, value = plain, convert(value, c.Type, plain)
		}
		field, err := tables.NewField(tables.Loosened(c))
		if err != nil {
			return err
		}
		selection.Items, definition.Schema = append(selection.Items, syntax.Item{Expr: value}), append(definition.Schema, field)
	}
	if d.span.Changes != nil {
		definition.Schema = definition.Schema[:len(columns)-1]
	}
	for _, f := range d.partitions {
		definition.PartitionColumns = append(definition.PartitionColumns, f.Name)
	}
	if d.served, err = lakehouse.Define(nil, definition); err != nil {
		return err
	}
	// An engine that finds another id drops what it has cached of the table.
	m := d.served.Metadata()
	m.ID = uuid.NewSHA1(uuid.NameSpaceOID, fmt.Append(nil, d.object.ID, d.request.Who().ID)).String()
	m.Name, m.Description, m.CreatedTime = t.Name.Last(), d.shared.Comment, 0
	for _, f := range d.served.Schema() {
		if d.stored = append(d.stored, tables.StoredAs(f)); d.served.Partitioned(f.Physical) {
			d.stored[len(d.stored)-1] = plan.Stored{}
		}
	}
	if d.span.Changes != nil {
		d.stored = append(d.stored, plan.Stored{Name: tables.ChangeTypeColumn})
	}
	d.plan, err = d.request.Plan(ctx, resolver, &syntax.Query{Body: selection})
	return err
}

// portable is a type with text in the place of variants, intervals and void, which few engines read.
func portable(t types.Type) types.Type {
	if t.Kind == types.KindVariant || t.Kind == types.KindNull || t.IsInterval() {
		return types.String
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = portable(t.Fields[i].Type)
	}
	for _, part := range []**types.Type{&t.Key, &t.Elem} {
		if *part != nil {
			*part = new(portable(**part))
		}
	}
	return t
}

// convert gives a value its portable type. A variant becomes its JSON, in which a string keeps its quotes.
func convert(value syntax.Expr, from, to types.Type) syntax.Expr {
	if from.Kind == types.KindVariant {
		return &syntax.Call{Name: syntax.Name{"to_json"}, Args: []syntax.Expr{value}}
	}
	return &syntax.Cast{Value: value, Type: to}
}
