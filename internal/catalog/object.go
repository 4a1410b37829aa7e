// Package catalog stores what exists and what is known about it: the tree of
// named objects, their tags, keys, filters and masks, and column lineage. It
// authorizes nothing.
//
// A column is known by its key: its physical name in lower case, which survives
// a rename. Facts about a column outlive it, since old versions still hold it.
package catalog

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// The names that every metastore starts with.
const (
	DefaultCatalog = "main"
	DefaultSchema  = "default"
	SystemCatalog  = "system"
)

// State says where an object is in its life. Only a Live object can be found by name.
type State string

const (
	// Live objects have a name.
	Live State = "live"
	// Pending is a table whose first commit is being written.
	Pending State = "pending"
	// Dropped objects are kept: their files may remain, and lineage runs through them.
	Dropped State = "dropped"
)

// Object is a securable.
type Object struct {
	ID      string
	Kind    acl.Kind
	Name    string
	Parent  *Object // nil for the metastore
	State   State
	Created time.Time
	Details
}

// Details are the attributes that depend on an object's kind.
type Details struct {
	Comment string `json:"comment,omitempty"`
	// Location is the folder of a table or external location. A managed table's
	// is relative to the state folder, so that the folder can be moved.
	Location string `json:"location,omitempty"`
	Managed  bool   `json:"managed,omitempty"`
	// Alias is an external location's folder as it was typed, if links lead from
	// there to Location. Statements may use either spelling.
	Alias string `json:"alias,omitempty"`
	// Synced are the folders from which SYNC SCHEMA has filled a schema.
	Synced []string `json:"synced,omitempty"`
	// Shared are the tables and views of a share.
	Shared []Shared `json:"shared,omitempty"`
	// Creator is the id of the principal who made the object. Unlike the owner, it cannot be reassigned.
	Creator string `json:"creator,omitempty"`
	// Trusts are the ids of the creators of the objects that a function, view or dataset named when it was defined.
	// The gate uses them to refuse an object that someone else has since created under such a name.
	Trusts []string `json:"trusts,omitempty"`
	// Process is the id of the process that is creating a pending table.
	Process string `json:"process,omitempty"`
	// Definition is the SQL of a view or function, in which names resolve
	// against Scope (a catalog and a schema).
	Definition   string            `json:"definition,omitempty"`
	Scope        [2]string         `json:"scope,omitzero"`
	Columns      []Column          `json:"columns,omitempty"` // of a view; a function's parameters
	Returns      string            `json:"returns,omitempty"`
	ReturnsTable bool              `json:"returns_table,omitempty"`
	Properties   map[string]string `json:"properties,omitempty"`

	// RunAs is the principal who last declared a pipeline or a Dataset.
	RunAs   string   `json:"run_as,omitempty"`
	Dataset *Dataset `json:"dataset,omitempty"`
	// Serves is set on an auxiliary table of a Dataset. It has the form "<dataset id>/<purpose>".
	Serves string `json:"serves,omitempty"`
}

// Dataset is what makes a table a streaming table or a materialized view.
type Dataset struct {
	Materialized bool `json:"materialized,omitempty"`
	// Statements are the SQL that declares the dataset, followed by its flows. Their names resolve against Scope.
	Statements []string `json:"statements"`
	// Pipeline is the id of the pipeline that declared the dataset, if any.
	Pipeline string `json:"pipeline,omitempty"`
}

// Column is a view's column or a function's parameter.
type Column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Comment string `json:"comment,omitempty"`
	Default string `json:"default,omitempty"`
	// From is the name by which a view takes the column from its query. Without
	// it, columns go by position.
	From string `json:"from,omitempty"`
}

// Root is the metastore, the parent of catalogs and external locations.
func Root() *Object {
	return &Object{ID: "metastore", Kind: acl.Metastore, Name: "metastore", State: Live}
}

// New makes an object that is not stored yet.
func New(parent *Object, kind acl.Kind, name string) *Object {
	return &Object{ID: uuid.NewString(), Kind: kind, Name: name, Parent: parent, State: Live, Created: time.Now().UTC()}
}

// Chain lists the metastore, each container of o, and o.
func (o *Object) Chain() []*Object {
	if o.Parent == nil {
		return []*Object{o}
	}
	return append(o.Parent.Chain(), o)
}

// ChainIDs lists the ids of Chain.
func (o *Object) ChainIDs() []string {
	if o.Parent == nil {
		return []string{o.ID}
	}
	return append(o.Parent.ChainIDs(), o.ID)
}

// Path lists the parts of o's full name.
func (o *Object) Path() []string {
	if o.Parent == nil || o.Parent.Parent == nil {
		return []string{o.Name}
	}
	return append(o.Parent.Path(), o.Name)
}

// FullName is catalog.schema.name. It is unambiguous: no name holds a dot.
func (o *Object) FullName() string { return strings.Join(o.Path(), ".") }

// String is the kind and full name, as GRANT takes them.
func (o *Object) String() string {
	if o.Parent == nil {
		return string(o.Kind)
	}
	return string(o.Kind) + " " + o.FullName()
}

// System reports whether o belongs to govd itself.
func (o *Object) System() bool {
	chain := o.Chain()
	return len(chain) > 1 && chain[1].Kind == acl.Catalog && chain[1].Name == SystemCatalog
}

// SetProperty sets one property, or with "" removes it.
func (o *Object) SetProperty(key, value string) {
	if value == "" {
		delete(o.Properties, key)
		return
	}
	if o.Properties == nil {
		o.Properties = map[string]string{}
	}
	o.Properties[key] = value
}

// Insert stores a new object.
func Insert(ctx context.Context, tx *metastore.Tx, o *Object) error {
	if err := checkPlace(ctx, tx, o); err != nil {
		return err
	}
	err := change(ctx, tx, o.ID, "INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		o.ID, o.Parent.ID, o.Kind, o.Name, o.key(), o.State, o.Created.UnixMilli(), o.detailsJSON())
	return nameTaken(err, o)
}

// Modify changes the stored object: edit gets its latest state, so that
// concurrent changes to other attributes are not lost.
func Modify(ctx context.Context, tx *metastore.Tx, id string, edit func(*Object)) error {
	o, err := ByID(ctx, tx, id)
	if err != nil {
		return err
	}
	if o.State == Dropped {
		return fault.New(fault.Conflict, "%v was dropped meanwhile", o)
	}
	if edit(o); o.State != Dropped {
		if err := checkPlace(ctx, tx, o); err != nil {
			return err
		}
	}
	err = change(ctx, tx, o.ID, "UPDATE objects SET parent = ?, name = ?, name_key = ?, state = ?, details = ? WHERE id = ?",
		o.Parent.ID, o.Name, o.key(), o.State, o.detailsJSON(), o.ID)
	return nameTaken(err, o)
}

// Drop marks an object as dropped, which frees its name, and clears its comment and definition.
func Drop(ctx context.Context, tx *metastore.Tx, id string) error {
	return Modify(ctx, tx, id, func(o *Object) {
		o.State, o.Comment, o.Definition, o.Columns, o.Dataset, o.Shared = Dropped, "", "", nil, nil, nil
		if o.Kind == acl.Recipient {
			o.Properties = nil
		}
	})
}

const maxNameLength = 255

func checkPlace(ctx context.Context, q metastore.Querier, o *Object) error {
	unfit := func(r rune) bool { return r == '.' || r == '/' || r < ' ' || r == 0x7f }
	if o.Name == "" || len(o.Name) > maxNameLength || strings.ContainsFunc(o.Name, unfit) {
		return fault.New(fault.Invalid, "a name has 1 to %d bytes, and no dot, slash or control character", maxNameLength)
	}
	parent, err := ByID(ctx, q, o.Parent.ID)
	if err == nil && parent.State != Live {
		return fault.New(fault.Conflict, "%v was dropped meanwhile", parent)
	}
	return err
}

func nameTaken(err error, o *Object) error {
	if metastore.IsDuplicate(err) {
		return fault.New(fault.AlreadyExists, "%s already exists", o.FullName())
	}
	return err
}

// key returns the value for the name_key column: unique among live siblings, and NULL for an object that is not live.
func (o *Object) key() any {
	if o.State != Live {
		return nil
	}
	return nameKey(o.Kind, o.Name)
}

func nameKey(kind acl.Kind, name string) string {
	if kind == acl.View {
		kind = acl.Table
	}
	return string(kind) + "/" + strings.ToLower(name)
}

// detailsJSON returns the value for the details column.
func (d Details) detailsJSON() string {
	encoded, _ := json.Marshal(d) // plain strings cannot fail
	return string(encoded)
}

// change runs a statement that changes what is stored about an object. The object is marked as changed, so that
// running statements are checked again and a restore replays the change.
func change(ctx context.Context, tx *metastore.Tx, id, statement string, args ...any) error {
	tx.Touch(metastore.Securable, id)
	_, err := tx.Exec(ctx, statement, args...)
	return err
}

// insertOnce is change for an INSERT of a row that may be there already, in which case nothing changes.
func insertOnce(ctx context.Context, tx *metastore.Tx, id, table string, values ...any) (added bool, err error) {
	list, args := metastore.In(values)
	n, err := tx.Exec(ctx, "INSERT INTO "+table+" VALUES "+list+" ON CONFLICT DO NOTHING", args...)
	if n > 0 {
		tx.Touch(metastore.Securable, id)
	}
	return n > 0, err
}
