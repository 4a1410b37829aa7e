package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/metastore"
)

// Likeness says how closely a stored value resembles its source value, which decides how the source's masks and row
// filters apply to it. It is empty for counts, sums and averages.
type Likeness string

const (
	// Exact values equal their source's.
	Exact Likeness = "exact"
	// Respelled values differ from the source values at most in case, surrounding spaces or type.
	Respelled Likeness = "respelled"
	// Changed values went through an expression, and may still reveal the source values.
	Changed Likeness = "changed"
	// Tokenized values hide the source values until they are detokenized.
	Tokenized Likeness = "tokenized"
	// Detokenized values are the plain values behind the source's tokens.
	Detokenized Likeness = "detokenized"
	// Disguised values are hashed or anonymized. Each still stands for a row of the source.
	Disguised Likeness = "disguised"
)

// After is the likeness once salted_hash, tokenize or detokenize has been applied.
func (l Likeness) After(function string) Likeness {
	switch {
	case l == "" || l == Disguised:
		return l
	case function == "salted_hash":
		return Disguised
	case function == "tokenize" && l == Detokenized, function == "detokenize" && l == Tokenized:
		return Changed
	case function == "tokenize":
		return Tokenized
	}
	return Detokenized
}

// Copying holds the details of an Edge that decide how filters and masks are inherited. It is set only during a
// write, and is empty in edges that are read back from the lineage.
type Copying struct {
	Likeness Likeness
	// MaskedFor is set, by the function of that name, if the writer copied the values after the source's masks were
	// applied for them.
	MaskedFor string
	// OtherRow is set if the value may come from another row than the other columns of its Scan, as with lag().
	OtherRow bool
}

// MaskedFor says whose masks were applied. paths is nil unless they were applied only to those fields.
func MaskedFor(writer string, paths [][]string) string {
	for _, path := range paths {
		writer += "\n" + strings.Join(path, ".")
	}
	return writer
}

// copiedMasked reports whether the reader made this copy, and got what is at a path through its mask.
func (c columnCopy) copiedMasked(reader, path string) bool {
	parts := strings.Split(c.maskedFor, "\n")
	return reader != "" && parts[0] == reader && (len(parts) == 1 || slices.Contains(parts[1:], path))
}

// columnCopy says that a write filled a column of one table from a column of another, or from a field of one.
type columnCopy struct {
	target, source Place
	// batch is shared by the columns that a write took from one row of the source.
	batch     string
	likeness  Likeness
	maskedFor string
}

// copiesTables is the migration that creates the tables of copies and lifted rules. It fills copies, as far as it
// can, from the lineage that an earlier release recorded.
const copiesTables = `
	CREATE TABLE copies (
		target TEXT NOT NULL, target_column TEXT NOT NULL, source TEXT NOT NULL, source_column TEXT NOT NULL,
		batch TEXT NOT NULL, likeness TEXT NOT NULL, masked_for TEXT NOT NULL, source_path TEXT NOT NULL,
		PRIMARY KEY (target, source, batch, target_column, source_column, likeness, masked_for, source_path));
	CREATE TABLE lifted_rules (
		object TEXT NOT NULL, column_key TEXT NOT NULL, rule TEXT NOT NULL, PRIMARY KEY (object, column_key, rule));
	INSERT INTO copies
	SELECT DISTINCT l.target, l.target_column, l.source, l.source_column, 'scan ' || CAST(l.scan AS VARCHAR),
		CASE WHEN l.steps LIKE '%salted_hash:%' THEN 'disguised'
			WHEN l.steps LIKE '%detokenize:%' THEN 'detokenized'
			WHEN l.steps <> '' THEN 'tokenized'
			WHEN l.relation = 'copied' AND l.target_path = '' THEN 'exact'
			WHEN l.relation = 'normalized' AND l.target_path = '' THEN 'respelled'
			ELSE 'changed' END, '', l.source_path
	FROM lineage l JOIN objects o ON o.id = l.target
	WHERE o.kind = 'TABLE' AND l.source <> '' AND l.relation <> 'anonymized'
		AND NOT (l.source = l.target AND l.source_column = l.target_column)
		AND NOT (l.steps = '' AND EXISTS (SELECT 1 FROM lineage seal WHERE seal.target = l.target AND seal.source = l.target
			AND seal.target_column = l.target_column AND seal.source_column = l.target_column AND seal.steps <> ''));`

// recordCopies stores which columns one write copied. Repeating the same write adds no rows.
func recordCopies(ctx context.Context, tx *metastore.Tx, edges []Edge) error {
	type sourceRow struct {
		table    string
		scan     int
		otherRow bool
	}
	batches := map[sourceRow][]Edge{}
	for _, e := range edges {
		if e.Likeness != "" && e.Source != e.Target.Whole() {
			row := sourceRow{e.Source.Object, e.Scan, e.OtherRow}
			batches[row] = append(batches[row], e)
		}
	}
	for _, edges := range batches {
		parts := make([]string, len(edges))
		for i, e := range edges {
			parts[i] = fmt.Sprintf("%q %q %q %s", e.Source.Column, e.Source.Path, e.Target.Column, e.Likeness)
		}
		slices.Sort(parts)
		digest := sha256.Sum256(fmt.Append(nil, slices.Compact(parts)))
		for _, e := range edges {
			_, err := insertOnce(ctx, tx, e.Target.Object, "copies", e.Target.Object, e.Target.Column,
				e.Source.Object, e.Source.Column, fmt.Sprintf("%x", digest[:16]), e.Likeness, e.MaskedFor, e.Source.Path)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// upstreamTables is a WITH clause for the ids of all tables that one table was copied from, directly or not.
const upstreamTables = `WITH RECURSIVE upstream(id) AS (
	SELECT source FROM copies WHERE target = ?
	UNION SELECT c.source FROM copies c JOIN upstream u ON c.target = u.id) `

// copiesLeadingTo lists the column copies into a table, and into every table upstream of it.
func copiesLeadingTo(ctx context.Context, q metastore.Querier, table string) ([]columnCopy, error) {
	return metastore.Select(ctx, q, func(c *columnCopy) []any {
		return []any{&c.target.Object, &c.target.Column, &c.source.Object, &c.source.Column, &c.source.Path,
			&c.batch, &c.likeness, &c.maskedFor}
	}, upstreamTables+`SELECT target, target_column, source, source_column, source_path, batch, likeness, masked_for FROM copies
		WHERE target IN (SELECT id FROM upstream UNION SELECT id FROM objects WHERE id = ?) ORDER BY 1, 2, 3, 4, 5, 6, 7, 8`, table, table)
}

// Upstream is a table that another was copied from, directly or through other copies.
type Upstream struct {
	Table *Object
	// Keys are the keys of the columns that were copied.
	Keys []string
}

// UpstreamOf lists all that a table was copied from, dropped tables too.
func UpstreamOf(ctx context.Context, q metastore.Querier, table string) (sources []Upstream, err error) {
	copies, err := copiesLeadingTo(ctx, q, table)
	if err != nil {
		return nil, err
	}
	keys := map[string][]string{}
	for _, c := range copies {
		keys[c.source.Object] = append(keys[c.source.Object], c.source.Column)
	}
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		o, err := ByID(ctx, q, id)
		if err != nil {
			return nil, err
		}
		if o.Kind == acl.Table {
			sources = append(sources, Upstream{o, slices.Compact(slices.Sorted(slices.Values(keys[id])))})
		}
	}
	return sources, nil
}

// Lifted is an inherited rule that was removed from a copy: a mask on one of its columns, or a filter on the table.
type Lifted struct {
	Place
	// Rule is the rule's ID.
	Rule string
}

// Lift removes an inherited rule from a copy, and from whatever is copied from that copy.
func Lift(ctx context.Context, tx *metastore.Tx, l Lifted) error {
	return change(ctx, tx, l.Object, "INSERT INTO lifted_rules VALUES (?, ?, ?) ON CONFLICT DO NOTHING", l.Object, l.Column, l.Rule)
}

// Unlift puts back the inherited rules that were lifted at a place.
func Unlift(ctx context.Context, tx *metastore.Tx, at Place) error {
	return change(ctx, tx, at.Object, "DELETE FROM lifted_rules WHERE object = ? AND column_key = ?", at.Object, at.Column)
}

// LiftedPlaces lists the columns and tables at which an inherited rule is lifted.
func LiftedPlaces(ctx context.Context, q metastore.Querier) ([]Place, error) {
	return metastore.Select(ctx, q, func(p *Place) []any { return []any{&p.Object, &p.Column} },
		"SELECT DISTINCT object, column_key FROM lifted_rules ORDER BY 1, 2")
}

// LiftedOn gives the set of rules that are lifted on a table, or on any that it was copied from.
func LiftedOn(ctx context.Context, q metastore.Querier, table string) (map[Lifted]bool, error) {
	all, err := metastore.Select(ctx, q, func(l *Lifted) []any { return []any{&l.Object, &l.Column, &l.Rule} },
		upstreamTables+`SELECT object, column_key, rule FROM lifted_rules
		WHERE object IN (SELECT id FROM upstream UNION SELECT id FROM objects WHERE id = ?)`, table, table)
	set := map[Lifted]bool{}
	for _, l := range all {
		set[l] = true
	}
	return set, err
}
