// Package objectddl handles the statements that create, rename and drop catalogs,
// schemas, external locations, views and functions, and that drop anything else.
package objectddl

import (
	"context"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// Register adds the package's handlers.
func Register(r *statements.Runner, db *metastore.DB, held *holds.Store, cleanups ...Cleanup) {
	statements.Handle(r, "use", use)
	statements.Handle(r, "create", createContainer)
	statements.Handle(r, "createView", createView)
	statements.Handle(r, "createFunction", createFunction)
	statements.Handle(r, "drop", dropper{db, held, cleanups}.drop)
	statements.Handle(r, "rename", rename)
	statements.Handle(r, "comment", comment)
	statements.Handle(r, "setProperties", setProperties)
}

// action makes a name such as createExternalLocation.
func action(verb string, kind acl.Kind) string {
	for word := range strings.FieldsSeq(string(kind)) {
		verb += word[:1] + strings.ToLower(word[1:])
	}
	return verb
}

func use(ctx context.Context, r *statements.Request, s *syntax.Use) (gate.Step, error) {
	privilege := acl.UseSchema
	if s.Kind == string(acl.Catalog) {
		privilege = acl.UseCatalog
	}
	o, err := r.Use(ctx, privilege, acl.Kind(s.Kind), s.Name)
	return gate.Run(func(context.Context, *gate.Permit) error {
		path := append(o.Path(), catalog.DefaultSchema)
		*r.Current = statements.Session{Catalog: path[0], Schema: path[1]}
		return nil
	}), err
}

var errSpaceInShare = fault.New(fault.Invalid, "Delta Sharing allows no space in the name of a share")

func createContainer(ctx context.Context, r *statements.Request, s *syntax.CreateContainer) (gate.Step, error) {
	kind := acl.Kind(s.Kind)
	r.SetAction(action("create", kind))
	o, exists, err := r.AuthorizeCreate(ctx, kind, s.Name, gate.WhenTaken(false, s.IfNotExists))
	if err != nil || exists {
		return gate.Nothing(), err
	}
	if o.Comment = s.Comment; kind == acl.Share && strings.Contains(o.Name, " ") {
		return gate.Step{}, errSpaceInShare
	}
	if err := putProperties(o, s.Properties); err != nil {
		return gate.Step{}, err
	}
	if kind == acl.ExternalLocation {
		if o.Location, err = externalFolder(r.Layout(), s.URL); err != nil {
			return gate.Step{}, err
		}
		if typed, _ := r.Layout().Stores.Clean(s.URL); typed != o.Location {
			o.Alias = typed
		}
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if kind == acl.ExternalLocation {
			if err := checkApart(ctx, tx, o); err != nil {
				return err
			}
		}
		if kind == acl.Recipient { // which is a principal too, with the same id
			principal, err := r.Directory().Create(ctx, tx, scim.Recipient, o.Name)
			if err != nil {
				return err
			}
			o.ID = principal.ID
		}
		if err := securable.Create(ctx, tx, o, r.Who().Principal); err != nil || kind != acl.Catalog {
			return err
		}
		return securable.Create(ctx, tx, catalog.New(o, acl.Schema, catalog.DefaultSchema), r.Who().Principal)
	}), nil
}

func externalFolder(layout location.Layout, url string) (string, error) {
	path, err := layout.Stores.Clean(url)
	if err != nil {
		return "", err
	}
	if path, err = location.Resolve(path); err != nil {
		return "", err
	}
	if layout.OverlapsOwnFiles(path) {
		return "", fault.New(fault.Invalid, "%s overlaps govd's own state; choose a folder beside it", personal.Of(url))
	}
	// These folders would expose govd's own memory, environment and open files.
	for _, kernel := range []string{"/proc", "/sys", "/dev/fd"} {
		if location.Overlap(path, kernel) {
			return "", fault.New(fault.Invalid, "an external location cannot overlap %s", kernel)
		}
	}
	return path, nil
}

func checkApart(ctx context.Context, q metastore.Querier, area *catalog.Object) error {
	others, err := catalog.OfKind(ctx, q, acl.ExternalLocation)
	for _, other := range others {
		if other.State == catalog.Live && location.Overlap(other.Location, area.Location) {
			return fault.New(fault.Invalid, "the folder overlaps another external location")
		}
	}
	return err
}

func putProperties(o *catalog.Object, properties []syntax.Property) error {
	for _, p := range properties {
		switch {
		case o.Kind == acl.Catalog && strings.EqualFold(p.Key, catalog.PropertyRequireApproval):
			if p.Value != "true" && p.Value != "false" && p.Value != "" {
				return fault.New(fault.Invalid, "%s is 'true' or 'false'", catalog.PropertyRequireApproval)
			}
			o.SetProperty(catalog.PropertyRequireApproval, strings.TrimSuffix(p.Value, "false"))
		case strings.HasPrefix(strings.ToLower(p.Key), "govd."):
			return fault.New(fault.Invalid, "%s is not a property of a %s", personal.Of(p.Key), o.Kind)
		case o.Kind == acl.Recipient:
			o.SetProperty(strings.ToLower(p.Key), p.Value)
		default:
			o.SetProperty(p.Key, p.Value)
		}
	}
	return nil
}

func setProperties(ctx context.Context, r *statements.Request, s *syntax.SetProperties) (gate.Step, error) {
	o, err := r.Use(ctx, acl.Manage, acl.Kind(s.Kind), s.Name)
	if err == nil {
		err = putProperties(o, s.Properties)
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return catalog.Modify(ctx, tx, o.ID, func(o *catalog.Object) { _ = putProperties(o, s.Properties) }) // checked above
	}), err
}

func comment(ctx context.Context, r *statements.Request, s *syntax.Comment) (gate.Step, error) {
	if s.Kind == string(acl.Metastore) {
		return gate.Step{}, fault.New(fault.Unsupported, "the metastore has no comment")
	}
	o, err := r.Use(ctx, acl.Manage, acl.Kind(s.Kind), s.Name)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return catalog.Modify(ctx, tx, o.ID, func(o *catalog.Object) { o.Comment = s.Text })
	}), err
}

func rename(ctx context.Context, r *statements.Request, s *syntax.Rename) (gate.Step, error) {
	o, err := r.Use(ctx, acl.Manage, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	path := o.Path()
	if o.Parent == nil || len(s.To) > len(path) {
		return gate.Step{}, fault.New(fault.Invalid, "%v cannot be given that name", o)
	}
	r.SetAction(action("rename", o.Kind))
	to := append(path[:len(path)-len(s.To)], s.To...)
	// A name that differs only in case is taken by the object itself.
	taken := gate.Fail
	if strings.EqualFold(strings.Join(to, "."), o.FullName()) {
		taken = gate.Skip
	}
	place, _, err := r.AuthorizeCreate(ctx, o.Kind, to, taken)
	if err != nil {
		return gate.Step{}, err
	}
	if err := mayLeave(ctx, r, o, place.Parent); err != nil {
		return gate.Step{}, err
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if o.Kind == acl.Share && strings.Contains(s.To.Last(), " ") {
			return errSpaceInShare
		} else if o.Kind == acl.Recipient {
			if err := r.Directory().Rename(ctx, tx, o.ID, s.To.Last()); err != nil {
				return err
			}
		}
		return securable.Rename(ctx, tx, o, place.Parent, s.To.Last())
	}), nil
}

// mayLeave refuses to move an object to another schema unless the caller may grant on its current one. Otherwise an
// owner could escape a tag policy, a tag or a denial that someone else put on that schema.
func mayLeave(ctx context.Context, r *statements.Request, o, to *catalog.Object) error {
	if o.Parent.ID == to.ID {
		return nil
	}
	if o.Chain()[1].ID != to.Chain()[1].ID {
		return fault.New(fault.Unsupported, "%v cannot move to another catalog", o)
	}
	return r.Require(ctx, policy.Share, o.Parent)
}
