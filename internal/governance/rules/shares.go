package rules

import (
	"context"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/shares"
	"github.com/govd/govd/policy"
)

// propertyRule is one property of a recipient, which filters, masks and a share's partitions can read.
func propertyRule(on *catalog.Object, key, value string) *rule {
	key = strings.ToLower(key)
	return &rule{on: on, slot: "property " + key,
		put: func(s spelling) string {
			return s.alter(on) + " SET PROPERTIES (" + literal(key) + " = " + literal(value) + ")"
		},
		remove: func(s spelling) string { return s.alter(on) + " UNSET PROPERTIES (" + literal(key) + ")" }}
}

func storedRecipientProperties(_ context.Context, _ *state, o *catalog.Object) (all []*rule, err error) {
	if o.Kind != acl.Recipient {
		return nil, nil
	}
	for key, value := range o.Properties {
		all = append(all, propertyRule(o, key, value))
	}
	return all, nil
}

func declaredRecipientProperties(ctx context.Context, r *reader, statement syntax.Statement) (all []*rule, err error) {
	s, ok := statement.(*syntax.SetProperties)
	if !ok || acl.Kind(s.Kind) != acl.Recipient {
		return nil, nil
	}
	on, err := r.securable(ctx, s.Securable)
	if err != nil {
		return nil, err
	}
	for _, p := range s.Properties {
		if p.Value == "" {
			return nil, fault.New(fault.Invalid, "to remove a recipient's property, leave it out of a file that has GOVERN METASTORE")
		}
		all = append(all, propertyRule(on, p.Key, p.Value))
	}
	return all, nil
}

// sharedRule says that a share has a table or view. The tests in e.Partitions have their columns' names, not their keys.
func sharedRule(share, table *catalog.Object, e catalog.Shared) *rule {
	// ALTER TABLE in a share keeps what it does not mention, so a change removes the table first.
	return &rule{on: share, slot: "shares " + nameKey(table.Kind, table.Path()), removeFirst: true,
		put: func(s spelling) string {
			text := s.alter(share) + " ADD " + s.object(table) + comment(e.Comment) + clause("PARTITION", s.partitions(e.Partitions)) +
				" AS " + s.name(e.Schema, e.Name)
			if e.History {
				text += " WITH HISTORY"
			}
			return text
		},
		remove: func(s spelling) string { return s.alter(share) + " REMOVE " + s.object(table) }}
}

// partitions spells what follows PARTITION.
func (s spelling) partitions(alternatives [][]catalog.PartitionTest) string {
	var all []string
	for _, tests := range alternatives {
		var spelled []string
		for _, t := range tests {
			spelled = append(spelled, lineEnds.Replace(shares.TestSQL(s.name(t.Column), t)))
		}
		all = append(all, "("+strings.Join(spelled, ", ")+")")
	}
	return strings.Join(all, ", ")
}

func storedShared(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	for _, e := range o.Shared {
		table := s.byID[e.Object]
		if table == nil { // it was dropped
			continue
		}
		seen, err := s.request.May(ctx, policy.Describe, table)
		if err == nil && seen {
			e.Partitions, err = s.namedPartitions(ctx, table, e.Partitions)
		}
		if err != nil {
			return nil, err
		}
		r := sharedRule(o, table, e)
		r.secret, all = !seen, append(all, r)
	}
	return all, nil
}

// namedPartitions copies some tests, with names in the place of their columns' keys.
func (s *state) namedPartitions(ctx context.Context, table *catalog.Object,
	stored [][]catalog.PartitionTest) ([][]catalog.PartitionTest, error) {
	named := make([][]catalog.PartitionTest, len(stored))
	for i, tests := range stored {
		for _, t := range tests {
			if names, err := s.columnNames(ctx, table, t.Column); err != nil {
				return nil, err
			} else if names != nil {
				t.Column = names[0]
			}
			named[i] = append(named[i], t)
		}
	}
	return named, nil
}

func declaredShared(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.AlterShare)
	if !ok || s.Action != "ADD" {
		return nil, nil
	}
	share, err := r.object(ctx, policy.Share, acl.Share, s.Share)
	if err != nil {
		return nil, err
	}
	table, err := r.object(ctx, policy.Describe, acl.Table, s.Table)
	if err != nil {
		return nil, err
	} else if len(s.As) > 2 {
		return nil, fault.New(fault.Invalid, "a shared table is named schema.table")
	}
	name := append(table.Path()[:3-len(s.As)], s.As...)
	e := catalog.Shared{Schema: name[1], Name: name[2], Comment: s.Comment, History: s.History}
	for _, tests := range s.Partitions {
		var named []catalog.PartitionTest
		for _, t := range tests {
			named = append(named, catalog.PartitionTest{Column: t.Column, Like: t.Like, Value: t.Value, Property: strings.ToLower(t.Property)})
		}
		e.Partitions = append(e.Partitions, named)
	}
	return one(sharedRule(share, table, e))
}
