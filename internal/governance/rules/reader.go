package rules

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// reader turns a file's statements into rules, against one state of the metastore.
type reader struct {
	*state
	file *parsed
	// authorizes is set if the caller must be allowed to see the rules that the file is compared with. Otherwise a plan
	// would tell anyone whether a rule that they guess is in force.
	authorizes bool
	// statement is the one that is being read.
	statement

	// created has the objects that the file defines, by nameKey. One that does not exist yet has no id.
	created map[string]*catalog.Object
	// creations has a rule with only the object and the place, for each statement that defines one.
	creations []*rule
	// primaryKeys has the columns of the primary keys that the file declares, by the nameKey of their table.
	primaryKeys map[string][]string
	// tagValues has the values that the file gives to tags, by the key of their rule.
	tagValues map[string]string
	// labelled has the stored tags of the objects that the file tags, by id and then by slot.
	labelled map[string]map[string]*labelled
	allowed  map[[2]string]bool // an object's id, and an action
	named    map[string]scim.Principal
}

// declare lists the rules that a file declares, in its order and each once.
func (s *state) declare(ctx context.Context, file *parsed, authorizes bool) (all []*rule, err error) {
	r := &reader{state: s, file: file, authorizes: authorizes, created: map[string]*catalog.Object{},
		primaryKeys: map[string][]string{}, tagValues: map[string]string{}, labelled: map[string]map[string]*labelled{},
		allowed: map[[2]string]bool{}, named: map[string]scim.Principal{}}
	for _, statement := range file.statements {
		r.statement = statement
		if err := r.preview(statement.Statement); err != nil {
			return nil, located(err, statement.at)
		}
	}
	if authorizes {
		if err := r.authorizeCreated(ctx); err != nil {
			return nil, err
		}
	}
	bySlot := map[string]*rule{}
	for _, statement := range file.statements {
		r.statement = statement
		found, err := r.read(ctx, statement.Statement)
		if err != nil {
			return nil, located(err, statement.at)
		}
		for _, next := range found {
			switch earlier := bySlot[next.key()]; {
			case len(file.scope) > 0 && !file.scope.covers(next.on):
				return nil, located(fault.New(fault.Invalid, "%s is outside the file's scope; add a GOVERN statement for it",
					personal.Of(next.on.String())), statement.at)
			case earlier == nil:
				next.at, bySlot[next.key()], all = statement.at, next, append(all, next)
			case !earlier.sameAs(next):
				return nil, located(fault.New(fault.Invalid, "this contradicts the statement at line %d; keep one of them",
					earlier.at.Line), statement.at)
			}
		}
	}
	return all, nil
}

// preview notes what other statements may refer to, so that a file can be in any order.
func (r *reader) preview(s syntax.Statement) error {
	switch s := s.(type) {
	case *syntax.CreateContainer:
		return r.create(acl.Kind(s.Kind), s.Name)
	case *syntax.CreateView:
		return r.create(acl.View, s.Name)
	case *syntax.CreateFunction:
		return r.create(acl.Function, s.Name)
	case *syntax.AddKey:
		return r.notePrimaryKey(s)
	case *syntax.SetTags:
		return r.noteTags(s)
	}
	return nil
}

func (r *reader) create(kind acl.Kind, name syntax.Name) error {
	path, err := fullName(r.session, kind, name)
	if err != nil {
		return err
	}
	o := unstored(kind, path)
	r.created[nameKey(kind, path)], r.creations = o, append(r.creations, &rule{on: o, at: r.at})
	if kind == acl.Catalog { // which comes with a schema
		path = append(path, catalog.DefaultSchema)
		r.created[nameKey(acl.Schema, path)] = unstored(acl.Schema, path)
	}
	return nil
}

// authorizeCreated refuses an object that the caller can neither see nor create. It comes before all other checks, and
// goes from the outside in, so that no error tells a hidden object from a missing one.
func (r *reader) authorizeCreated(ctx context.Context) error {
	slices.SortStableFunc(r.creations, func(a, b *rule) int { return len(a.on.Chain()) - len(b.on.Chain()) })
	for _, c := range r.creations {
		parentKey := nameKey(c.on.Parent.Kind, c.on.Parent.Path())
		o, parent := r.byName[nameKey(c.on.Kind, c.on.Path())], r.byName[parentKey]
		known, err := r.file.scope.covers(c.on) || parent == nil && r.created[parentKey] != nil, error(nil)
		if !known && o != nil {
			known, err = r.request.May(ctx, policy.See, o)
		} else if !known && parent != nil {
			known, err = r.request.May(ctx, policy.SeeAllInside, parent)
		}
		if !known && err == nil {
			_, _, err = r.request.AuthorizeCreate(ctx, c.on.Kind, c.on.Path(), gate.Fail)
		}
		if err != nil {
			return located(err, c.at)
		}
	}
	return nil
}

// unstored returns an object that has only a kind and a full name.
func unstored(kind acl.Kind, path syntax.Name) *catalog.Object {
	o := catalog.Root()
	for i, name := range path {
		o = &catalog.Object{Kind: []acl.Kind{acl.Catalog, acl.Schema, kind}[i], Name: name, Parent: o}
	}
	o.Kind = kind
	return o
}

func (r *reader) read(ctx context.Context, s syntax.Statement) ([]*rule, error) {
	for order, k := range kinds {
		found, err := k.declared(ctx, r, s)
		for _, next := range found {
			next.order = order
		}
		if found != nil || err != nil {
			return found, err
		}
	}
	return nil, notARule(s)
}

func notARule(s syntax.Statement) error {
	why := "run it with `govd sql`"
	switch s.(type) {
	case *syntax.Grant, *syntax.Drop, *syntax.DropPolicy, *syntax.DropPattern, *syntax.DropConstraint, *syntax.SetTags,
		*syntax.SetRetention, *syntax.ApproveSharing:
		why = "to remove a rule, leave it out of a file that declares its scope with GOVERN"
	case *syntax.AlterShare:
		why = "say with ADD how the table is shared, or leave it out of a file that has GOVERN METASTORE"
	case *syntax.SetTableProperties, *syntax.AddCheck:
		why = "it is stored in the table's Delta log, which cannot change together with the rules; run it with `govd sql`"
	}
	return fault.New(fault.Invalid, "this statement does not belong in a governance file: %s", why)
}

// object finds an object that exists, or that the file creates. sees is the action that lets a caller see the kind of
// rule that is being read.
func (r *reader) object(ctx context.Context, sees acl.Privilege, kind acl.Kind, name syntax.Name) (*catalog.Object, error) {
	path, err := fullName(r.session, kind, name)
	if err != nil {
		return nil, err
	}
	key := nameKey(kind, path)
	o, created := r.byName[key], r.created[key]
	if o == nil && created != nil {
		return created, nil
	}
	if o == nil || kind == acl.View && o.Kind != kind ||
		r.authorizes && !r.file.scope.covers(o) && !r.allowed[[2]string{o.ID, string(sees)}] {
		if o, err = r.request.Use(ctx, sees, kind, path); err != nil {
			return nil, err
		}
		r.allowed[[2]string{o.ID, string(sees)}] = true
	}
	if (o.Kind == acl.View || o.Kind == acl.Function) && created == nil && !o.System() && r.file.scope.covers(o) {
		return nil, fault.New(fault.Invalid, "the file does not define %v, which is in its scope and would be dropped; add its CREATE", o)
	}
	return o, nil
}

// securable is object for a rule that only those who may grant on the object can see.
func (r *reader) securable(ctx context.Context, s syntax.Securable) (*catalog.Object, error) {
	return r.object(ctx, policy.Share, acl.Kind(s.Kind), s.Name)
}

// principal finds a user, group, service principal or recipient. A recipient that the file has yet to create has no id.
func (r *reader) principal(ctx context.Context, name string) (p scim.Principal, err error) {
	if key := nameKey(acl.Recipient, []string{name}); r.created[key] != nil && r.byName[key] == nil {
		return scim.Principal{Name: r.created[key].Name, Kind: scim.Recipient}, nil
	}
	p, known := r.named[name]
	if !known {
		if p, err = r.request.Directory().Lookup(ctx, r.request.DB(), name); err == nil {
			r.named[name] = p
		}
	}
	return p, err
}

// requireScope refuses a statement that removes something, in a file that has promised not to.
func (r *reader) requireScope() error {
	if len(r.file.scope) == 0 {
		return fault.New(fault.Invalid, "a file that declares no scope with GOVERN removes nothing; run this with `govd sql`")
	}
	return nil
}
