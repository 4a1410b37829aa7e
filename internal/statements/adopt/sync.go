package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/pii/detect"
	"github.com/govd/govd/policy"
)

var syncColumns = statements.Columns("table_name STRING, status STRING, location STRING, description STRING")

// The statuses of a folder.
const (
	registered        = "registered"
	wouldRegister     = "would register"
	alreadyRegistered = "already registered"
	missing           = "missing"
	skipped           = "skipped"
	failed            = "failed"
)

// outcome is what became of one folder.
type outcome struct {
	location            string
	table               syntax.Name
	status, description string
}

// syncing is a SYNC SCHEMA while it is prepared and run.
type syncing struct {
	handlers
	request  *statements.Request
	schema   *catalog.Object
	root     string
	outcomes []*outcome
}

// syncSchema registers each new table by a CREATE TABLE … LOCATION of its own. So each is authorized and audited as
// that statement is, and one that fails leaves the others alone.
func (h handlers) syncSchema(ctx context.Context, r *statements.Request, s *syntax.SyncSchema) (_ gate.Step, err error) {
	y := &syncing{handlers: h, request: r}
	if y.schema, err = r.Use(ctx, acl.CreateTable, acl.Schema, s.Schema); err != nil {
		return gate.Step{}, err
	}
	if y.root, err = r.TablesFolder(ctx, s.Path); err != nil {
		return gate.Step{}, err
	}
	if err := y.survey(ctx); err != nil {
		return gate.Step{}, err
	}
	if s.DryRun {
		y.rehearse(ctx)
		return r.Reply(syncColumns, y.rows()), ctx.Err()
	}
	return gate.Run(y.run), nil
}

// survey gives an outcome to each folder. Those that are to be registered get the status wouldRegister.
func (y *syncing) survey(ctx context.Context) error {
	known, err := location.ExternalTables(ctx, y.request.DB())
	if err != nil {
		return err
	}
	// A dropped table lost its filters and masks, so a sync that is only repeated must not bring it back.
	known = slices.DeleteFunc(known, func(t *catalog.Object) bool {
		return t.State == catalog.Dropped && t.Parent.ID != y.schema.ID && !slices.Contains(y.schema.Synced, y.root) &&
			location.Inside(t.Location, y.root)
	})
	for _, t := range known {
		if location.Inside(t.Location, y.root) {
			err = y.revisit(ctx, t)
		} else if location.Inside(y.root, t.Location) {
			err = fault.New(fault.Invalid, "%s lies in a table's folder", personal.Of(y.root))
		}
		if err != nil {
			return err
		}
	}
	e, err := y.request.Layout().Explore(y.root, location.Folders(known))
	if err != nil {
		return err
	}
	for _, f := range e.Survey(ctx) {
		if !f.Hidden() || f.Content == location.DeltaTable {
			y.outcomes = append(y.outcomes, y.judge(f, e.Path(f.Name)))
		}
	}
	if len(y.outcomes) == 0 {
		if entries, err := e.Store.Browse(ctx, "", 1); err == nil && len(entries) == 0 {
			return fault.New(fault.NotFound, "there is nothing at %s", personal.Of(y.root))
		}
	}
	return cmp.Or(ctx.Err(), y.refuseClashes(ctx))
}

// revisit reports on a table that the catalog has. It names the table only to someone who may see it.
func (y *syncing) revisit(ctx context.Context, t *catalog.Object) error {
	o := &outcome{location: t.Location, status: alreadyRegistered}
	y.outcomes = append(y.outcomes, o)
	if t.State == catalog.Dropped {
		o.status, o.description = skipped, "its table was dropped; to have it back, use CREATE TABLE … LOCATION"
		return nil
	}
	if may, err := y.request.May(ctx, policy.Describe, t); !may {
		return err
	}
	o.table = t.Path()
	if err := y.request.Require(ctx, policy.Describe, t); err != nil {
		return err
	}
	if _, err := y.store.Open(ctx, y.request, t); errors.Is(err, lakehouse.ErrNoTable) {
		o.status, o.description = missing, "the folder holds no Delta table any more; put it back, or use DROP TABLE"
	} else if err != nil {
		o.fail(err)
	}
	return nil
}

func (y *syncing) judge(f location.Folder, at string) *outcome {
	o := &outcome{location: at, status: skipped}
	name := cmp.Or(f.Name, path.Base(at))
	switch {
	case f.Content == location.Unlisted:
		o.status, o.description = failed, "it was not listed in full, and may hold more tables: "+fault.From(f.Err).ForCaller()
	case f.Content == location.Link:
		o.description = "it is a link or a special file, and is not followed"
	case f.Content == location.ParquetFiles:
		o.description = "it holds Parquet files and no Delta log; see CONVERT TO DELTA"
	case f.Hidden():
		o.description = "it is hidden; to register it, use CREATE TABLE … LOCATION"
	case f.Within:
		o.description = "it lies in the folder of another Delta table; move it out"
	case namesSomeone(name):
		o.description = "its name seems to be personal data, which a table's name must not be; use CREATE TABLE … LOCATION"
	default:
		o.status, o.table = wouldRegister, append(y.schema.Path(), tableName(name))
	}
	return o
}

// tableName makes a name of the way to a folder: sales/orders.v2 gives sales_orders_v2.
func tableName(folder string) string {
	return strings.Map(func(r rune) rune {
		if r == '.' || r == '/' || r < ' ' || r == 0x7f {
			return '_'
		}
		return r
	}, folder)
}

// namesSomeone reports whether a folder's name holds an identifier. Names of tables reach the audit log, where erasure
// cannot.
func namesSomeone(name string) bool {
	return slices.ContainsFunc(detect.Text(name, nil), func(s detect.Span) bool {
		return s.Type == detect.Email || s.Type == detect.NationalID || s.Type == detect.IBAN
	})
}

// refuseClashes fails each folder whose name is taken. A folder that has the very name goes before one that only
// comes to it, as a_b before a.b.
func (y *syncing) refuseClashes(ctx context.Context) error {
	siblings, err := catalog.Children(ctx, y.request.DB(), y.schema)
	taken := map[string]bool{}
	for _, o := range siblings {
		if o.Kind == acl.Table || o.Kind == acl.View {
			taken[strings.ToLower(o.Name)] = true
		}
	}
	for _, exact := range []bool{true, false} {
		for _, o := range y.outcomes {
			if o.status != wouldRegister || exact != (path.Base(o.location) == o.table.Last()) {
				continue
			}
			key := strings.ToLower(o.table.Last())
			if taken[key] {
				o.status, o.description = failed, "the name is taken; give it another with CREATE TABLE … LOCATION"
			}
			taken[key] = true
		}
	}
	return err
}

// rehearse makes the checks of registering each table.
func (y *syncing) rehearse(ctx context.Context) {
	for _, o := range y.outcomes {
		if o.status != wouldRegister || ctx.Err() != nil {
			continue
		}
		table, _, err := y.request.AuthorizeCreate(ctx, acl.Table, o.table, gate.Fail)
		if err == nil {
			err = y.request.TableFolder(ctx, table, o.location)
		}
		if err == nil {
			_, err = y.store.Open(ctx, y.request, table)
		}
		if err != nil {
			o.fail(err)
		}
	}
}

func (y *syncing) run(ctx context.Context, p *gate.Permit) error {
	if !slices.Contains(y.schema.Synced, y.root) {
		if err := p.Update(ctx, y.recordPath); err != nil {
			return err
		}
	}
	for _, o := range y.outcomes {
		if o.status != wouldRegister {
			continue
		}
		sql := fmt.Sprintf("CREATE TABLE %s LOCATION %s", o.table, syntax.QuoteString(o.location))
		if err := y.runner.Execute(ctx, p.Caller(), y.request.Current, sql, nil, y.request.Out); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			o.fail(err)
		} else {
			o.status = registered
			p.Count("tables_registered", 1)
		}
	}
	return y.request.Send(syncColumns, y.rows()...)
}

func (y *syncing) recordPath(ctx context.Context, tx *metastore.Tx) error {
	return catalog.Modify(ctx, tx, y.schema.ID, func(schema *catalog.Object) {
		if !slices.Contains(schema.Synced, y.root) {
			schema.Synced = append(schema.Synced, y.root)
		}
	})
}

func (o *outcome) fail(err error) { o.status, o.description = failed, fault.From(err).ForCaller() }

func (y *syncing) rows() (rows [][]any) {
	slices.SortStableFunc(y.outcomes, func(a, b *outcome) int { return strings.Compare(a.location, b.location) })
	for _, o := range y.outcomes {
		rows = append(rows, []any{statements.OrNull(strings.Join(o.table, ".")), o.status,
			strings.ToValidUTF8(o.location, "\uFFFD"), statements.OrNull(strings.ToValidUTF8(o.description, "\uFFFD"))})
	}
	return rows
}
