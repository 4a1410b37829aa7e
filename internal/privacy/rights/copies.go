package rights

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii"
	"github.com/govd/govd/pii/identifier"
)

// maxSteps bounds the keyed functions that are followed one after another.
const maxSteps = 4

// maxDepth bounds the nesting of a copy's path. The path would grow for ever in a table that is copied into one of
// its own nested fields.
const maxDepth = 16

// copyOf is a place that a column's values have reached, and how.
type copyOf struct {
	catalog.Place
	original bool
	// presumed is set where only a tag suggests a copy, and in what was copied from there.
	presumed bool
	// through is the id of the table in which the copy was first presumed.
	through string
	// normalized values may have been trimmed, or changed in case.
	normalized bool
	steps      catalog.Steps
	// computed values cannot be worked out from the column alone.
	computed bool
}

func placeOf(c *store.Correction) catalog.Place {
	return catalog.Place{Object: c.Table, Column: c.Column, Path: c.Path}
}

// copies lists where a correction may have to be made: its own place first, then the copies that
// lineage knows, and then those that other engines may have made.
func (j *job) copies(c *store.Correction) []copyOf {
	all := downstream(j.graph, nil, copyOf{Place: placeOf(c), original: true})
	for _, f := range j.folders {
		if j.corrected(f.ID) == 0 && !slices.ContainsFunc(f.Files, func(file *subjects.File) bool { return len(file.Hits) > 0 }) {
			continue
		}
		for _, place := range f.Personal {
			known := slices.ContainsFunc(all, func(other copyOf) bool { return other.Place == place && !other.computed })
			if known || !j.mayRepeat(c, f, place) {
				continue
			}
			presumed := copyOf{Place: place, presumed: true, through: f.ID}
			if field, _ := f.Field(place.Column); c.Seal == "" {
				presumed.steps = catalog.Steps(field.Text(tables.SealKey))
			}
			all = downstream(j.graph, all, presumed)
		}
	}
	return all
}

// downstream appends a place, and those that lineage leads to from it.
func downstream(g *graph.Graph, all []copyOf, start copyOf) []copyOf {
	edges, i := g.Edges(), len(all)
	for all = append(all, start); i < len(all); i++ {
		from := all[i]
		for _, e := range edges {
			rest, inside := from.Within(e.Source)
			if _, part := e.Source.Within(from.Place); !inside && !part || e.Relation == catalog.Anonymized {
				continue
			}
			to := copyOf{Place: e.Target.Down(rest), presumed: from.presumed, through: from.through,
				normalized: from.normalized || e.Relation == catalog.Normalized, steps: from.steps.Then(e.Steps)}
			if to.Place == all[0].Place || to.Place == from.Place {
				continue
			}
			if from.computed || !inside || !e.Relation.Identifies() || rest != "" && e.Steps != "" ||
				len(strings.Fields(string(to.steps))) > maxSteps || strings.Count(to.Path, ".") > maxDepth {
				to = copyOf{Place: e.Target.Whole(), presumed: from.presumed, through: from.through, computed: true}
			}
			// Do not add a place as a presumed copy if lineage has already reached it from the original.
			certain := to
			if certain.presumed, certain.through = false, ""; !slices.Contains(all, to) && !slices.Contains(all, certain) {
				all = append(all, to)
			}
		}
	}
	return all
}

// rightValue returns what a copy's stored value should be. known is false if the stored value is neither the right
// value nor a known wrong one.
func (j *job) rightValue(ctx context.Context, c *store.Correction, copied copyOf, stored *string) (right *string, known bool, err error) {
	switch {
	case copied.original:
		return c.Value, among(c.Replaced, stored), nil
	case copied.presumed && saysNothing(stored):
		return nil, false, nil
	}
	if right, known, err = j.counterpart(ctx, c, copied, stored); known || err != nil {
		return right, known, err
	}
	return c.Value, copied.steps == "" && j.isWrong(c, stored), nil
}

// spellings lists what may have been done to a copy's text, likeliest first.
func (c copyOf) spellings() []func(string) string {
	plain := func(s string) string { return s }
	all := []func(string) string{plain}
	if c.normalized {
		all = []func(string) string{
			func(s string) string { return strings.ToLower(strings.TrimSpace(s)) },
			func(s string) string { return strings.ToUpper(strings.TrimSpace(s)) },
			strings.ToLower, strings.ToUpper, strings.TrimSpace, plain,
		}
	}
	for _, kind := range []string{"email", "name", "phone", "iban", "ip"} {
		if c.steps != "" {
			all = append(all, func(s string) string { return identifier.Normalize(kind, s) })
		}
	}
	return all
}

// counterpart works out how a stored value was derived (trimmed, hashed, tokenized) from the right value or from a
// wrong one, and derives the right value in the same way.
func (j *job) counterpart(ctx context.Context, c *store.Correction, copied copyOf, stored *string) (right *string, known bool, err error) {
	if stored == nil && !among(c.Replaced, nil) {
		return nil, false, nil
	}
	for _, source := range append([]*string{c.Value}, c.Replaced...) {
		for _, spell := range copied.spellings() {
			// Try each version of the secret, so that the new hash uses the same version as the stored one.
			for version := range j.versions(ctx, copied.steps) + 1 {
				made, err := j.repeat(ctx, copied.steps, version, spell, source, false)
				if err != nil {
					return nil, false, err
				}
				if same(made, stored) && (made != nil || source == nil) && (source != c.Value || stored != nil) {
					if source == c.Value {
						return stored, true, nil
					}
					right, err = j.repeat(ctx, copied.steps, version, spell, c.Value, true)
					return right, true, err
				}
			}
		}
	}
	return nil, false, nil
}

// versions returns the largest number of versions that any secret in the steps has.
func (j *job) versions(ctx context.Context, steps catalog.Steps) (most int) {
	_ = steps.Each(func(function, object string) error {
		if function == "salted_hash" {
			all, _ := j.holds.PII.SecretVersions(ctx, object) // repeat reports a failure
			most = max(most, len(all))
		}
		return nil
	})
	return most
}

// repeat applies keyed functions (salted_hash, tokenize, detokenize) to a value. It returns nil if a secret or
// vault is gone, or if a token does not exist and create is false.
func (j *job) repeat(ctx context.Context, steps catalog.Steps, version int, spell func(string) string, value *string,
	create bool) (*string, error) {
	if value == nil {
		return nil, nil
	}
	values, valid := []string{spell(*value)}, []bool{true}
	err := steps.Each(func(function, object string) error {
		if valid[0] = valid[0] && (slices.Contains(j.graph.Secrets, object) || slices.Contains(j.graph.Vaults, object)); !valid[0] {
			return nil
		}
		if function == "salted_hash" {
			hash, err := j.holds.PII.Hasher(ctx, object, "", min(version, j.versions(ctx, catalog.Step(function, object))))
			if err != nil {
				return err
			}
			text, err := hash(ctx, nil, values, valid)
			values[0] = string(text)
			return err
		}
		vault, err := j.search.Encoder.Vault(ctx, object)
		switch {
		case err != nil:
			return err
		case function == "detokenize":
			return vault.Detokenize(ctx, values, valid)
		case create:
			return vault.Tokenize(ctx, values, valid)
		}
		found, err := vault.Find(ctx, values)
		entries := slices.DeleteFunc(found[values[0]], func(e pii.Entry) bool { return e.Value.Reveal() != values[0] })
		if valid[0] = len(entries) > 0; valid[0] {
			values[0] = entries[0].Token.Reveal()
		}
		return err
	})
	if !valid[0] {
		return nil, err
	}
	return &values[0], err
}
