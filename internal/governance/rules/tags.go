package rules

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/tags"
	"github.com/govd/govd/policy"
)

// label is a tag's name at a place: an object, or a column and perhaps a path in it.
type label struct {
	on     *catalog.Object
	column []string
	name   string
}

func (l label) slot() string {
	return "tag " + spelling{comparing: true}.name(l.column...) + "\x00" + l.name
}

func (l label) unset(s spelling) string {
	return s.alter(l.on, l.column...) + " UNSET TAGS (" + literal(l.name) + ")"
}

func (l label) set(value string) *rule {
	return &rule{on: l.on, slot: l.slot(), remove: l.unset, put: func(s spelling) string {
		return s.alter(l.on, l.column...) + " SET TAGS (" + literal(l.name) + " = " + literal(value) + ")"
	}}
}

func (l label) uninherited() *rule { return &rule{on: l.on, slot: "un" + l.slot(), put: l.unset} }

// labelled is a label with its values, of which at most one is not inherited.
type labelled struct {
	label
	values []catalog.Tag
}

// group sorts tags of an object by label, and leaves out those of dropped columns.
func (s *state) group(ctx context.Context, o *catalog.Object, all []catalog.Tag) (map[string]*labelled, error) {
	groups := map[string]*labelled{}
	for _, t := range all {
		l := label{on: o, name: t.Name}
		if t.Column != "" {
			var err error
			if l.column, err = s.columnNames(ctx, o, t.Column); err != nil {
				return nil, err
			} else if l.column == nil {
				continue
			}
		}
		if t.Path != "" {
			l.column = append(l.column, strings.Split(t.Path, ".")...)
		}
		if groups[l.slot()] == nil {
			groups[l.slot()] = &labelled{label: l}
		}
		groups[l.slot()].values = append(groups[l.slot()].values, t)
	}
	return groups, nil
}

func (l *labelled) has(value string) bool {
	return l != nil && slices.ContainsFunc(l.values, func(t catalog.Tag) bool { return t.Value == value })
}

func storedTags(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	if o.System() {
		return nil, nil
	}
	groups, err := s.group(ctx, o, s.tags[o.ID])
	if err != nil {
		return nil, err
	}
	from, err := s.inheritance(ctx, o)
	for _, l := range groups {
		own := slices.IndexFunc(l.values, func(t catalog.Tag) bool { return !t.Inherited })
		if o.Kind == acl.Table {
			all = append(all, from.tagRules(l)...)
		} else if own >= 0 { // a view's definition gives it the others
			all = append(all, l.set(l.values[own].Value))
		}
	}
	return all, err
}

// labels reads the tags that a statement names, with their values as they would be stored.
func labels(on *catalog.Object, s *syntax.SetTags) (all []label, values []string, err error) {
	for _, p := range s.Tags {
		t := catalog.Tag{Place: catalog.Place{Column: s.Column.String()}, Name: strings.ToLower(strings.TrimSpace(p.Key)), Value: p.Value}
		if !s.Unset {
			if err := tags.CheckTag(on, &t); err != nil {
				return nil, nil, err
			}
		}
		all, values = append(all, label{on, s.Column, t.Name}), append(values, t.Value)
	}
	return all, values, nil
}

func (r *reader) noteTags(s *syntax.SetTags) error {
	path, err := fullName(r.session, acl.Kind(s.Kind), s.Name)
	if err != nil || s.Unset {
		return err
	}
	all, values, err := labels(unstored(acl.Kind(s.Kind), path), s)
	for i, l := range all {
		r.tagValues[l.set("").key()] = values[i]
	}
	return err
}

// tagged reads SET TAGS or UNSET TAGS. It calls declare for each tag, with what the place has of it now, or nil.
func (r *reader) tagged(ctx context.Context, s *syntax.SetTags, declare func(l label, value string, now *labelled) *rule) ([]*rule, error) {
	on, err := r.object(ctx, policy.Describe, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return nil, err
	}
	present, known := r.labelled[on.ID]
	if !known {
		if present, err = r.group(ctx, on, r.tags[on.ID]); err != nil {
			return nil, err
		}
		r.labelled[on.ID] = present
	}
	named, values, err := labels(on, s)
	all := make([]*rule, len(named))
	for i, l := range named {
		all[i] = declare(l, values[i], present[l.slot()])
	}
	return all, err
}

func declaredTags(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.SetTags)
	if !ok || s.Unset {
		return nil, nil
	}
	return r.tagged(ctx, s, func(l label, value string, now *labelled) *rule {
		declared := l.set(value)
		declared.met = l.on.Kind == acl.Table && now.has(value) &&
			!slices.ContainsFunc(now.values, func(t catalog.Tag) bool { return !t.Inherited && t.Value != value })
		return declared
	})
}

// declaredUntagged reads UNSET TAGS: the place has no value of the tag, but for one that the file gives it.
func declaredUntagged(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.SetTags)
	if !ok || !s.Unset {
		return nil, nil
	}
	if err := r.requireScope(); err != nil {
		return nil, err
	}
	return r.tagged(ctx, s, func(l label, _ string, now *labelled) *rule {
		declared := l.uninherited()
		value, given := r.tagValues[l.set("").key()]
		declared.met = now == nil || given && len(now.values) == 1 && now.has(value)
		declared.unmet = !declared.met
		return declared
	})
}
