package catalog

import (
	"context"
	"strings"

	"github.com/govd/govd/internal/metastore"
)

// Relation says how much of a source value survives in a target.
type Relation string

const (
	// Copied values are equal, but for any Steps.
	Copied Relation = "copied"
	// Normalized values are copies that may differ in case and outer spaces.
	Normalized Relation = "normalized"
	// Masked values are what a mask made of a copy, which may be the value itself.
	Masked Relation = "masked"
	// Derived values went through any other expression.
	Derived Relation = "derived"
	// Anonymized values are counts, or went through an anonymizing function.
	Anonymized Relation = "anonymized"
)

// Identifies reports whether such values can still identify the person that a row is about.
func (r Relation) Identifies() bool { return r == Copied || r == Normalized || r == Masked }

// Edge says that some write put values from Source into Target. Source is the
// zero Place for values that came from no table.
type Edge struct {
	Target, Source Place
	// Scan tells apart the uses of one source table in a statement, from 0.
	// Columns with the same source table and Scan came from the same row.
	Scan     int
	Relation Relation
	// Steps are the keyed functions applied to a copy, first to last.
	Steps Steps
	Copying
}

// Steps is a list of "function:object id", joined by spaces.
type Steps string

// Then appends more steps.
func (s Steps) Then(more Steps) Steps { return Steps(strings.TrimSpace(string(s + " " + more))) }

// Step returns a list of one step.
func Step(function, object string) Steps { return Steps(function + ":" + object) }

// Each calls fn for each step until it fails.
func (s Steps) Each(fn func(function, object string) error) error {
	for step := range strings.FieldsSeq(string(s)) {
		function, object, _ := strings.Cut(step, ":")
		if err := fn(function, object); err != nil {
			return err
		}
	}
	return nil
}

// maxPathLength bounds paths, which would grow forever if a table wrote its own column into a nested field of itself.
const maxPathLength = 512

// Carry returns the place in the edge's target that receives the source's data at from. exact is false if that place
// gets only a part of the data, or something computed from it. ok is false if the edge does not touch from.
func (e Edge) Carry(from Place) (to Place, exact, ok bool) {
	if rest, inside := from.Within(e.Source); inside {
		copied := e.Relation.Identifies()
		if to = e.Target.Down(rest); rest == "" || copied && e.Steps == "" && len(to.Path) <= maxPathLength {
			return to, copied, true
		}
		return e.Target, false, true
	}
	_, part := e.Source.Within(from)
	return e.Target, false, part
}

// inherit returns the tag that the edge's target inherits from t, if any. `subject` is inherited only by exact
// copies. TagExempt and TagRole are never inherited.
func (e Edge) inherit(t Tag) (Tag, bool) {
	to, exact, ok := e.Carry(t.Place)
	if !ok || e.Relation == Anonymized || t.Name == TagExempt || t.Name == TagRole || t.Name == TagSubject && !exact {
		return Tag{}, false
	}
	return Tag{Place: to, Name: t.Name, Value: t.Value, Inherited: true}, true
}

// Inherited lists the tags that recording the edges would put on their targets.
func Inherited(ctx context.Context, q metastore.Querier, edges []Edge) ([]Tag, error) {
	var inherited []Tag
	bySource := map[string][]Tag{"": nil}
	for _, e := range edges {
		tags, loaded := bySource[e.Source.Object]
		if !loaded {
			var err error
			if tags, err = Tags(ctx, q, e.Source.Object); err != nil {
				return nil, err
			}
			bySource[e.Source.Object] = tags
		}
		for _, t := range tags {
			if next, ok := e.inherit(t); ok && e.Source != e.Target {
				inherited = append(inherited, next)
			}
		}
	}
	return inherited, nil
}

// RecordLineage stores the edges of a write and tags their targets. Call it
// before the write commits, so that no version is ever readable untagged.
func RecordLineage(ctx context.Context, tx *metastore.Tx, edges []Edge) error {
	for _, e := range edges {
		if e.Source == e.Target && e.Relation == Copied && e.Steps == "" {
			continue
		}
		_, err := insertOnce(ctx, tx, e.Target.Object, "lineage", e.Target.Object, e.Target.Column, e.Target.Path,
			e.Source.Object, e.Source.Column, e.Source.Path, e.Scan, e.Relation, e.Steps)
		if err != nil {
			return err
		}
	}
	if err := recordCopies(ctx, tx, edges); err != nil {
		return err
	}
	tags, err := Inherited(ctx, tx, edges)
	if err != nil {
		return err
	}
	added, err := insertNew(ctx, tx, tags)
	if err != nil {
		return err
	}
	return spread(ctx, tx, added)
}

// spread passes tags to everything downstream of their places.
func spread(ctx context.Context, tx *metastore.Tx, tags []Tag) error {
	for len(tags) > 0 {
		t := tags[0]
		edges, err := selectEdges(ctx, tx, "WHERE source = ? AND source_column = ?", t.Object, t.Column)
		if err != nil {
			return err
		}
		var next []Tag
		for _, e := range edges {
			if inherited, ok := e.inherit(t); ok {
				next = append(next, inherited)
			}
		}
		if next, err = insertNew(ctx, tx, next); err != nil {
			return err
		}
		tags = append(tags[1:], next...)
	}
	return nil
}

// insertNew stores tags and returns those that were new. A new `pii` tag withdraws a steward's approval, because the
// approval did not cover that data.
func insertNew(ctx context.Context, tx *metastore.Tx, tags []Tag) ([]Tag, error) {
	var added []Tag
	for _, t := range tags {
		isNew, err := insertTag(ctx, tx, t)
		if err == nil && isNew && t.Name == TagPII {
			err = withdrawApproval(ctx, tx, t.Object)
		}
		if err != nil {
			return nil, err
		}
		if isNew {
			added = append(added, t)
		}
	}
	return added, nil
}

// Lineage lists the edges into one object.
func Lineage(ctx context.Context, q metastore.Querier, target string) ([]Edge, error) {
	return selectEdges(ctx, q, "WHERE target = ?", target)
}

// AllLineage lists every edge.
func AllLineage(ctx context.Context, q metastore.Querier) ([]Edge, error) {
	return selectEdges(ctx, q, "")
}

// ForgetLineage removes the edges into a view, and the tags that it inherited through them.
func ForgetLineage(ctx context.Context, tx *metastore.Tx, view string) error {
	if err := change(ctx, tx, view, "DELETE FROM lineage WHERE target = ?", view); err != nil {
		return err
	}
	return change(ctx, tx, view, "DELETE FROM tags WHERE object = ? AND inherited = 1", view)
}

func selectEdges(ctx context.Context, q metastore.Querier, where string, args ...any) ([]Edge, error) {
	return metastore.Select(ctx, q, func(e *Edge) []any {
		return []any{&e.Target.Object, &e.Target.Column, &e.Target.Path,
			&e.Source.Object, &e.Source.Column, &e.Source.Path, &e.Scan, &e.Relation, &e.Steps}
	}, `SELECT target, target_column, target_path, source, source_column, source_path, scan, relation, steps
		FROM lineage `+where+" ORDER BY 1, 2, 3, 4, 5, 6, 7, 8, 9", args...)
}
