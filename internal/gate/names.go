package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// InformationSchema is the name of the schema that every catalog seems to have.
const InformationSchema = "information_schema"

// lookup is the result of resolving a name, as far as its parts exist.
type lookup struct {
	kind acl.Kind
	path syntax.Name
	// container is the deepest container on the path that exists.
	container *catalog.Object
	// direct is set if container is the one that holds, or would hold, the object.
	direct bool
	object *catalog.Object
}

func (r *Request) lookup(ctx context.Context, scope [2]string, kind acl.Kind, name syntax.Name) (lookup, error) {
	kinds := []acl.Kind{acl.Catalog, acl.Schema, kind}
	switch kind {
	case acl.Metastore:
		return lookup{kind: kind, container: catalog.Root(), object: catalog.Root()}, nil
	case acl.Catalog, acl.ExternalLocation, acl.Share, acl.Recipient:
		kinds = kinds[2:]
	case acl.Schema:
		kinds = kinds[:2]
	}
	if len(name) == 0 && (kind == acl.Catalog || kind == acl.Schema) {
		name = scope[:len(kinds)]
	}
	if len(name) == 0 || len(name) > len(kinds) {
		return lookup{}, fault.New(fault.Invalid, "%s is not a name of a %s, which has at most %d parts",
			personal.Of(name.String()), noun(kind), len(kinds))
	}
	l := lookup{kind: kind, path: slices.Concat(scope[:len(kinds)-len(name)], name), container: catalog.Root()}
	for i, k := range kinds {
		l.direct = i == len(kinds)-1
		next, err := catalog.Child(ctx, r.DB(), l.container, k, l.path[i])
		if next == nil || l.direct {
			l.object = next
			return l, err
		}
		l.container = next
	}
	return l, nil
}

func noun(kind acl.Kind) string {
	if kind == acl.Table {
		return "table or view"
	}
	return strings.ToLower(string(kind))
}

// notFound returns the error for an object that is missing or hidden from the caller. The error does not reveal which
// of the two: it depends only on the containers that the caller can see.
func (r *Request) notFound(ctx context.Context, l lookup) error {
	if l.object != nil {
		r.NoteObject(l.object)
		r.denied = true
	}
	name := personal.Of(l.path.String())
	sure, err := r.seesAllAround(ctx, l)
	if err != nil {
		return err
	}
	if sure {
		return fault.New(fault.NotFound, "there is no %s named %s", noun(l.kind), name)
	}
	if l.kind == acl.Function {
		return r.refuse("%s is no built-in function, and no function that `%s` may see", name, r.who.Name)
	}
	return r.refuse("%s is no %s that `%s` may see; check the name, or ask its owner for access", name, noun(l.kind), r.who.Name)
}

// seesAllAround reports whether the caller may know which names are unused in the deepest container of the path that
// they can see. A hidden container is treated as missing.
func (r *Request) seesAllAround(ctx context.Context, l lookup) (bool, error) {
	container := l.container
	for ; container.Parent != nil; container = container.Parent {
		if seen, err := r.May(ctx, policy.See, container); err != nil {
			return false, err
		} else if seen {
			break
		}
	}
	return r.May(ctx, policy.SeeAllInside, container)
}

// Use finds the named object if the caller may take the action on it. acl.Table
// finds views too. An empty name is the current catalog or schema.
func (r *Request) Use(ctx context.Context, action acl.Privilege, kind acl.Kind, name syntax.Name) (*catalog.Object, error) {
	l, err := r.lookup(ctx, r.Scope(), kind, name)
	if err != nil {
		return nil, err
	}
	return r.use(ctx, action, l)
}

func (r *Request) use(ctx context.Context, action acl.Privilege, l lookup) (*catalog.Object, error) {
	if l.object == nil {
		return nil, r.notFound(ctx, l)
	}
	v, err := r.Ask(ctx, &r.who, action, l.object)
	if err != nil {
		return nil, err
	}
	if !v.Allowed() {
		if seen, err := r.May(ctx, policy.See, l.object); err != nil {
			return nil, err
		} else if !seen {
			return nil, r.notFound(ctx, l)
		}
	}
	if err := r.enforce(ctx, v, l.object); err != nil {
		return nil, err
	}
	if l.kind == acl.View && l.object.Kind != acl.View {
		return nil, fault.New(fault.Invalid, "%v is not a view", l.object)
	}
	return l.object, nil
}

// UseTable is Use for a Delta table. It refuses views and computed tables.
func (r *Request) UseTable(ctx context.Context, action acl.Privilege, name syntax.Name) (*catalog.Object, error) {
	o, err := r.Use(ctx, action, acl.Table, name)
	if err == nil && o.Location == "" {
		return nil, fault.New(fault.Invalid, "%v is not a Delta table", o)
	}
	return o, err
}

// UseIfExists is Use for IF EXISTS. For a missing or hidden object it returns nil without an error, provided that the
// caller is allowed to learn which names are unused there.
func (r *Request) UseIfExists(ctx context.Context, action acl.Privilege, kind acl.Kind, name syntax.Name) (*catalog.Object, error) {
	l, err := r.lookup(ctx, r.Scope(), kind, name)
	if err != nil {
		return nil, err
	}
	seen := false
	if l.object != nil {
		if seen, err = r.May(ctx, policy.See, l.object); err != nil {
			return nil, err
		}
	}
	if !seen {
		if known, err := r.seesAllAround(ctx, l); known || err != nil {
			return nil, err
		}
		if known, err := r.May(ctx, creates[kind], l.container); known && l.direct || err != nil {
			return nil, err
		}
	}
	return r.use(ctx, action, l)
}

var creates = map[acl.Kind]acl.Privilege{
	acl.Catalog: acl.CreateCatalog, acl.ExternalLocation: acl.CreateExternalLocation, acl.Schema: acl.CreateSchema,
	acl.Table: acl.CreateTable, acl.View: acl.CreateTable, acl.Function: acl.CreateFunction,
	acl.Secret: acl.CreateSecret, acl.Vault: acl.CreateVault, acl.Pipeline: acl.CreateTable,
	acl.Share: acl.CreateShare, acl.Recipient: acl.CreateRecipient,
}

// Taken says what a CREATE does when its name is in use.
type Taken int

// The choices.
const (
	Fail    Taken = iota
	Skip          // IF NOT EXISTS
	Replace       // OR REPLACE, which needs MANAGE on the existing object
)

// WhenTaken turns a statement's two flags into a Taken.
func WhenTaken(orReplace, ifNotExists bool) Taken {
	switch {
	case orReplace:
		return Replace
	case ifNotExists:
		return Skip
	}
	return Fail
}

// AuthorizeCreate authorizes creating an object, and returns a new one that is not stored yet. If the name is in use and taken
// is Skip or Replace, it returns the existing object and sets exists.
func (r *Request) AuthorizeCreate(ctx context.Context, kind acl.Kind, name syntax.Name, taken Taken) (o *catalog.Object, exists bool, err error) {
	l, err := r.lookup(ctx, r.Scope(), kind, name)
	if err != nil {
		return nil, false, err
	}
	containerKind := []acl.Kind{acl.Metastore, acl.Catalog, acl.Schema}[len(l.path)-1]
	container, err := r.Use(ctx, creates[kind], containerKind, l.path[:len(l.path)-1])
	if err != nil {
		return nil, false, err
	}
	if kind == acl.Schema && strings.EqualFold(name.Last(), InformationSchema) {
		return nil, false, fault.New(fault.AlreadyExists, "every catalog has the schema %s", InformationSchema)
	}
	if l.object == nil {
		o = catalog.New(container, kind, name.Last())
		o.Creator = r.who.ID
		r.NoteObject(o)
		r.authorize(creates[kind], o)
		return o, false, nil
	}
	r.NoteObject(l.object)
	switch taken {
	case Skip:
		return l.object, true, nil
	case Fail:
		return nil, false, fault.New(fault.AlreadyExists, "%s already exists", l.path)
	}
	if o, err = r.use(ctx, acl.Manage, l); err == nil && o.Kind != kind {
		err = fault.New(fault.AlreadyExists, "%v cannot be replaced by a %s", o, strings.ToLower(string(kind)))
	}
	return o, true, err
}
