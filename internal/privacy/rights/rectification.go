package rights

import (
	"context"
	"errors"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// maxRounds bounds the searches of one attempt at a rectification.
const maxRounds = 200

// rectify changes a column of each table in a round, and searches again. It ends
// once a search finds nothing wrong, after every statement that could still copy
// an old value has ended.
func (j *job) rectify(ctx context.Context) error {
	stuck, drained := map[string]error{}, false
	// A table takes one correction per round. Correct the identity that leads to its rows last, or the rows could
	// not be found again.
	slices.SortStableFunc(j.Record.Corrections, func(a, b store.Correction) int { return j.identityTypesAt(a) - j.identityTypesAt(b) })
	if err := j.sealCorrections(ctx); err != nil {
		return err
	}
	// Refresh first, so that streaming tables have copied the current rows before the copies are corrected.
	if changed, err := j.refresh(ctx); err != nil {
		return err
	} else if changed {
		if err := j.find(ctx); err != nil {
			return err
		}
	}
	for range maxRounds {
		changed := map[string]bool{}
		err := j.step(ctx, "correct", func(ctx context.Context, p *gate.Permit) error {
			// Every wrong value is known before any row loses the identity that leads to it.
			for i := range j.Record.Corrections {
				if err := j.remember(ctx, p, &j.Record.Corrections[i]); err != nil {
					return err
				}
			}
			for i := range j.Record.Corrections {
				if err := j.correct(ctx, p, &j.Record.Corrections[i], changed, stuck); err != nil {
					return err
				}
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case len(changed) == 0 && drained:
			refreshed, err := j.refresh(ctx)
			if err != nil {
				return err
			}
			return j.reportLeftovers(ctx, refreshed)
		case len(changed) == 0:
			err = j.gate.Drain(ctx, j.StatementWait)
		default:
			err = j.save(ctx, j.Record, "progress")
		}
		if drained = len(changed) == 0; err == nil {
			err = j.find(ctx)
		}
		if err != nil {
			return err
		}
	}
	return fault.New(fault.Unavailable, "the tables keep changing faster than the rectification can finish")
}

// identityTypesAt counts the types of identity that a corrected place holds.
func (j *job) identityTypesAt(c store.Correction) (n int) {
	for _, kind := range j.kinds(&c) {
		if j.identifies(kind) || j.Record.Person.Identities[kind] != nil {
			n++
		}
	}
	return n
}

func (j *job) corrected(table string) int64 {
	if t := j.Record.Tables[table]; t != nil {
		return t.Corrected
	}
	return 0
}

// holdsCorrectedValue reports whether a row is in doubt only because it holds a corrected value, in a table that this request
// has corrected. A search by the old identity cannot know that the new one is the person's.
func (j *job) holdsCorrectedValue(f *subjects.Folder, file *subjects.File, h *subjects.Hit) bool {
	return j.corrected(f.ID) > 0 && slices.ContainsFunc(file.Values(h, h.Verdicts[0].Doubt.Place), func(value string) bool {
		return slices.ContainsFunc(j.Record.Corrections, func(c store.Correction) bool { return j.means(&c, c.Value, &value) })
	})
}

// refresh brings up to date what is computed from the corrected tables.
func (j *job) refresh(ctx context.Context) (changed bool, err error) {
	var corrected []string
	for _, c := range j.Record.Corrections {
		for _, copied := range j.copies(&c) {
			corrected = append(corrected, copied.Object)
		}
	}
	changed, stale, err := j.refreshDerived(ctx, corrected)
	for id, cause := range stale {
		if f := j.folder(id); f != nil && len(j.Record.Tables) > 0 {
			j.obstacle(f.Label(), "it could not be refreshed: "+fault.From(cause).Error(),
				"remove the cause and refresh it, then close this request")
		}
	}
	return changed, err
}

// correct makes one correction, in each table that has not been changed since the search.
func (j *job) correct(ctx context.Context, p *gate.Permit, c *store.Correction, changed map[string]bool, stuck map[string]error) error {
	if f := j.folder(c.Table); f == nil || len(theirRows(f)) == 0 && c.Replaced == nil && j.corrected(c.Table) == 0 &&
		len(j.Report.Tables) > 0 {
		j.obstacle("a correction", "its table is gone, or has no row of the person's",
			"close this request, and file one that names the right table")
		return nil
	}
	for _, copied := range j.copies(c) {
		f := j.folder(copied.Object)
		if f == nil || changed[f.ID] || c.Replaced == nil {
			continue
		}
		field, current := f.Field(copied.Column)
		if !current || copied.computed || isGenerated(f, field) && !copied.original {
			j.reportComputed(f, copied)
			continue
		}
		name, key := f.ColumnName(copied.Place), f.ID+copied.Column
		edits, err := j.edits(ctx, p, c, copied, f)
		if err == nil && len(edits.rows) > 0 && stuck[key] == nil {
			changed[f.ID], err = true, j.update(ctx, p, f, edits, copied.isSealed(c, field))
		}
		if subjects.Lasting(err) {
			stuck[key] = err
		} else if err != nil && !errors.Is(err, lakehouse.ErrConflict) {
			return err
		}
		if err := stuck[key]; err != nil {
			j.obstacle(name, "it cannot be changed: "+fault.From(err).Error(), "remove the cause")
		}
		j.reportUnlinked(f, copied)
	}
	return nil
}

func (j *job) reportUnlinked(f *subjects.Folder, copied copyOf) {
	if !f.AboutPeople() && !copied.presumed {
		j.obstacle(f.ColumnName(copied.Place),
			"it was made from a corrected column, and nothing links its rows to a subject", "make the table again")
	}
}

// reportComputed names a column that was computed from a corrected one, unless something computes it again.
func (j *job) reportComputed(f *subjects.Folder, copied copyOf) {
	field, current := f.Field(copied.Column)
	if !current || f.Dataset != nil && f.Dataset.Materialized || isGenerated(f, field) || copied.presumed &&
		j.corrected(copied.through) == 0 {
		return
	}
	j.reportUnlinked(f, copied)
	for _, v := range theirRows(f) {
		if f.Shows(v, copied.Column) {
			j.obstacle(f.ColumnName(copied.Place), "it was computed from a corrected column",
				"compute it again, then close this request")
		}
	}
}

func (j *job) folder(id string) *subjects.Folder {
	if i := slices.IndexFunc(j.folders, func(f *subjects.Folder) bool { return f.ID == id }); i >= 0 {
		return j.folders[i]
	}
	return nil
}

func same(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

func among(values []*string, v *string) bool {
	return slices.ContainsFunc(values, func(other *string) bool { return same(other, v) })
}

func isGenerated(f *subjects.Folder, field lakehouse.Field) bool {
	return slices.ContainsFunc(f.Snapshot.Schema(), func(from lakehouse.Field) bool { return tables.GeneratedFrom(field, from.Name) })
}

// findWrong adds to a correction's Replaced the wrong values that its own place holds.
func (j *job) findWrong(ctx context.Context, p *gate.Permit, c *store.Correction, f *subjects.Folder) error {
	col, err := j.read(ctx, p, f, placeOf(c))
	var wrong []*string
	found, several := false, false
	for at := range col.values {
		n := 0
		j.each(c, col, at, func(stored *string) (*string, bool) {
			n++
			picked := c.Old == nil || j.means(c, stored, c.Old)
			if found = found || picked || same(stored, c.Value); picked && !same(stored, c.Value) &&
				!among(c.Replaced, stored) && !among(wrong, stored) {
				wrong = append(wrong, stored)
			}
			return nil, false
		})
		several = several || n > 1 && c.Old == nil
	}
	switch name := f.ColumnName(placeOf(c)); {
	case several:
		j.obstacle(name, "a row of the person's holds several values there", "close this request, and file one that gives the old value")
		return err
	case !found && len(col.values) > 0 && c.Replaced == nil && (c.Path != "" || c.Old != nil):
		j.obstacle(name, "no row of the person's holds the value to correct",
			"close this request, and file one with the right path and old value")
	}
	c.Replaced = append(c.Replaced, wrong...)
	return err
}

// remember saves the wrong values before they are overwritten. It first adds a corrected identity to the person's
// restrictions and legal holds, which would otherwise stop covering the corrected rows.
func (j *job) remember(ctx context.Context, p *gate.Permit, c *store.Correction) error {
	f, known := j.folder(c.Table), len(c.Replaced)
	if f == nil {
		return nil
	}
	if err := j.findWrong(ctx, p, c, f); err != nil || len(c.Replaced) == known {
		return err
	}
	marks := j.Record.Person.Marks()
	follow := func(p *subjects.Person) (changed bool) {
		for _, kind := range j.subjectTypes(c) {
			replaced := func(old *string) bool { return old != nil && p.HasIdentity(kind, *old) }
			if c.Value != nil && (p.Among(marks) || slices.ContainsFunc(c.Replaced, replaced)) {
				changed = p.Identify(kind, *c.Value) || changed
			}
		}
		return changed
	}
	err := j.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		if err := errors.Join(j.holds.Amend(ctx, tx, follow), j.recordSuccessions(ctx, tx, c, c.Replaced[known:])); err != nil {
			return err
		}
		return j.amendRestrictions(ctx, tx, func(restriction *store.Case) { follow(restriction.Record.Person) })
	})
	if err != nil {
		return err
	}
	return j.save(ctx, j.Record, "progress")
}

// subjectTypes lists the identity types of the `subject` columns that hold the corrected value or a copy of it.
func (j *job) subjectTypes(c *store.Correction) (kinds []string) {
	for _, copied := range j.copies(c) {
		if f := j.folder(copied.Object); f != nil && !copied.computed {
			for _, subject := range f.Subjects() {
				if _, inside := copied.Within(subject.Place); inside && !slices.Contains(kinds, subject.Identity) {
					kinds = append(kinds, subject.Identity)
				}
			}
		}
	}
	return kinds
}
