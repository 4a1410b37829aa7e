// Package tags handles the statements that say what data means: tags, and
// primary and foreign keys.
package tags

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

const maxTagLength = 256

var typeName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// officersTags can be set by a privacy officer on any object.
var officersTags = []string{catalog.TagPII, catalog.TagPurpose, "controller",
	"legal_basis", "data_subjects", "source", "recipients", "transfers"}

// Register adds the package's handlers.
func Register(r *statements.Runner) {
	statements.Handle(r, "setTags", setTags)
	statements.Handle(r, "addKey", addKey)
}

func setTags(ctx context.Context, r *statements.Request, s *syntax.SetTags) (gate.Step, error) {
	if s.Unset {
		r.SetAction("unsetTags")
	}
	o, err := r.Use(ctx, policy.Describe, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	if !slices.Contains(o.Kind.Privileges(), acl.ApplyTag) {
		return gate.Step{}, fault.New(fault.Unsupported, "tags go on catalogs, schemas, tables, views and columns")
	}
	at := catalog.Place{Object: o.ID}
	if s.Column != nil {
		if at, err = place(ctx, r, o, s.Column); err != nil {
			return gate.Step{}, err
		}
	}
	tags := make([]catalog.Tag, len(s.Tags))
	for i, p := range s.Tags {
		tags[i] = catalog.Tag{Place: at, Name: strings.ToLower(strings.TrimSpace(p.Key)), Value: p.Value}
		if !s.Unset {
			if err := CheckTag(o, &tags[i]); err != nil {
				return gate.Step{}, err
			}
		}
		if err := AuthorizeTag(ctx, r, o, tags[i], s.Unset); err != nil {
			return gate.Step{}, err
		}
		if slices.Contains(append([]string{catalog.TagPII, catalog.TagExempt}, catalog.SubjectTags...), tags[i].Name) {
			r.Note("tags", tags[i].Name)
		}
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) (err error) {
		for _, t := range tags {
			if s.Unset {
				err = catalog.UnsetTag(ctx, tx, at, t.Name)
			} else {
				err = catalog.SetTag(ctx, tx, at, t.Name, t.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func place(ctx context.Context, r *statements.Request, o *catalog.Object, name syntax.Name) (catalog.Place, error) {
	if o.Kind != acl.Table && o.Kind != acl.View {
		return catalog.Place{}, fault.New(fault.Invalid, "%v has no columns", o)
	}
	shape, err := statements.ShapeOf(ctx, r.Request, o)
	if err != nil {
		return catalog.Place{}, err
	}
	return shape.Place(name)
}

// CheckTag refuses a tag that cannot go on an object, and gives its value the spelling in which it is stored.
func CheckTag(o *catalog.Object, t *catalog.Tag) error {
	if t.Name == "" || len(t.Name) > maxTagLength || len(t.Value) > maxTagLength {
		return fault.New(fault.Invalid, "a tag's name has 1 to %d bytes, and its value at most as many", maxTagLength)
	}
	switch t.Name {
	case catalog.TagPII:
		t.Value = strings.ToLower(t.Value)
	case catalog.TagSubject, catalog.TagRole:
		if t.Value = strings.ToLower(t.Value); t.Column == "" || o.Kind != acl.Table || !typeName.MatchString(t.Value) {
			return fault.New(fault.Invalid, "the tag %s goes on a table's column, with one word as its value, such as 'email'", t.Name)
		}
	case catalog.TagList:
		if t.Value = strings.ToLower(t.Value); t.Column == "" || t.Value != catalog.ListOfPeople && t.Value != catalog.ListOfOne {
			return fault.New(fault.Invalid, "the tag %s goes on a column, with the value '%s' or '%s'",
				t.Name, catalog.ListOfPeople, catalog.ListOfOne)
		}
	case catalog.TagTokenized, catalog.TagUnique:
		if t.Value = strings.ToLower(t.Value); t.Column == "" || t.Value != "true" && t.Value != "false" {
			return fault.New(fault.Invalid, "the tag %s goes on a column, with the value 'true' or 'false'", t.Name)
		}
	case catalog.TagExempt:
		if t.Column == "" || strings.TrimSpace(t.Value) == "" {
			return fault.New(fault.Invalid, "the tag %s goes on a column, with the reason as its value", t.Name)
		}
	}
	return nil
}

// AuthorizeTag refuses unless the caller may set or unset a tag. A change that could remove a protection needs more
// than APPLY TAG.
func AuthorizeTag(ctx context.Context, r *statements.Request, o *catalog.Object, t catalog.Tag, unset bool) error {
	if o.System() {
		return r.Require(ctx, acl.ApplyTag, o)
	}
	present, err := catalog.Tags(ctx, r.DB(), o.ID)
	if err != nil {
		return err
	}
	removes := slices.ContainsFunc(present, func(old catalog.Tag) bool {
		return old.Place == t.Place && old.Name == t.Name && (unset || old.Value != t.Value)
	})
	if slices.Contains(catalog.SubjectTags, t.Name) || t.Name == catalog.TagExempt || t.Name == catalog.TagRejected ||
		(t.Name == catalog.TagPII || t.Name == catalog.TagPurpose) && removes {
		return r.Require(ctx, acl.ManagePrivacy, catalog.Root())
	}
	if officer, err := r.May(ctx, acl.ManagePrivacy, catalog.Root()); err != nil || officer && slices.Contains(officersTags, t.Name) {
		return err
	}
	if err := r.Require(ctx, acl.ApplyTag, o); err != nil {
		return err
	}
	for _, holder := range o.Chain() {
		rules, err := catalog.Rules(ctx, r.DB(), holder.ID)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(rules, func(rule catalog.Rule) bool {
			return removes && rule.Tests(t.Name, false) || !unset && rule.Tests(t.Name, true)
		}) {
			return r.Require(ctx, acl.Manage, holder)
		}
	}
	return nil
}

// AuthorizeLoss refuses to remove a column that a policy may pass to its function, unless the caller could drop that
// policy. Otherwise the caller could give the tag to another column, and so control the function's argument.
func AuthorizeLoss(ctx context.Context, r *statements.Request, table *catalog.Object, column string) error {
	tags, err := catalog.Tags(ctx, r.DB(), table.ID)
	if err != nil {
		return err
	}
	tags = slices.DeleteFunc(tags, func(t catalog.Tag) bool { return t.Column != column })
	for _, holder := range table.Parent.Chain() {
		rules, err := catalog.Rules(ctx, r.DB(), holder.ID)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(rules, func(rule catalog.Rule) bool { return rule.Passes(tags) }) {
			return r.Require(ctx, acl.Manage, holder)
		}
	}
	return nil
}
