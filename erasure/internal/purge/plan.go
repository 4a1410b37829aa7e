// Package purge removes people from everything that a table stores besides its latest rows: old data files, change
// data files, stray files (which no commit names) and the Delta log.
package purge

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/lakehouse"
)

// Evidence is what to look for in one table.
type Evidence struct {
	// Values are all the text in the people's rows of this table.
	Values subjects.Strings
	// Identifiers are the people's identifiers, which count as theirs wherever they appear.
	Identifiers *textsearch.Set
	// InRows is Identifiers without the truncated forms that statistics keep of long values.
	InRows *textsearch.Set
	// Editable reports whether a person's mentions may be replaced in a row, given the search's verdict on that
	// row.
	Editable func(*subjects.Verdict) bool
	// Uncut also holds the identifiers. It finds truncated statistics that are a prefix of an identifier.
	Uncut *values.Uncut
	// Mentioning names the files in which verification found an identifier, in addition to the search's hits.
	Mentioning map[string]bool
	// NoKeeping is set after an attempt to keep history has failed. The plan then uses the Vacuum mode.
	NoKeeping bool
}

// Plan is the purge of one table.
type Plan struct {
	*subjects.Folder
	// Holders are the files that the log names and that hold any of the people. Until the deletion is committed,
	// some are still live.
	Holders []*subjects.File
	// Strays are the files that hold any of the people and that no commit names.
	Strays []*subjects.File
	report.History
	// Through is the last version whose changes the purge removes from the change feed, or -1.
	Through int64

	log *logResidue
	// edited lists, by holder, the columns whose values the Keep mode would rewrite.
	edited map[string][]string
	// recipes says how each holder's stand-ins are made. lost lists the holders that are deleted with no stand-in.
	recipes map[*subjects.File]*recipe
	lost    []*subjects.File
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.Holders)+len(p.Strays) == 0 && !p.log.any() }

// CutsLog reports whether the purge drops the log of all older versions.
func (p *Plan) CutsLog() bool { return p.Mode == Vacuum && p.log.any() }

// Takes reports whether the purge destroys a row of interest in a holder or stray: either the whole file is
// deleted, or test is true of a row that is dropped or edited.
func (p *Plan) Takes(file *subjects.File, test func(row int64) bool) bool {
	if p.Mode == Vacuum || file.Named == nil || slices.Contains(p.lost, file) {
		return true
	}
	if r := p.recipes[file]; r != nil {
		return slices.ContainsFunc(r.touched(), test)
	}
	return slices.ContainsFunc(file.Hits, func(h *subjects.Hit) bool { return h.Changes() && test(h.Row) })
}

// Prepare works out a purge. It changes nothing.
func Prepare(ctx context.Context, f *subjects.Folder, e Evidence) (*Plan, error) {
	p := &Plan{Folder: f, History: report.History{Mode: ModeOf(f)}, Through: -1, log: &logResidue{}}
	for _, file := range f.Files {
		switch holds := slices.ContainsFunc(file.Hits, (*subjects.Hit).Changes) || e.Mentioning[file.Name]; {
		case holds && file.Named == nil:
			p.Strays = append(p.Strays, file)
		case holds:
			p.Holders = append(p.Holders, file)
		}
	}
	if f.Snapshot.Snapshot == nil {
		return p, nil
	}
	for _, file := range p.Holders {
		// A consumer that has read one of the people's rows must get the chance to read its deletion. With
		// stand-ins, other rows stay in the feed, so a file that only mentions the people is no reason to wait.
		if p.Mode != StandIns || slices.ContainsFunc(file.Hits, (*subjects.Hit).Changes) {
			p.Through = max(p.Through, lastChange(file.Named, f.Snapshot.Version()))
		}
	}
	cause, err := p.planMode(ctx, e)
	if cause != "" && err == nil {
		p.Mode, p.Notes, p.recipes, p.edited = Vacuum, nil, nil, nil
		p.History.Note("history cannot be kept: " + cause)
		_, err = p.planMode(ctx, e)
	}
	if err != nil {
		return nil, err
	}
	return p, p.countLosses(ctx)
}

// planMode works out what the plan's mode would do, or says why it cannot be used.
func (p *Plan) planMode(ctx context.Context, e Evidence) (cause string, err error) {
	switch {
	case p.Mode == Vacuum:
		p.lost = p.Holders
	case e.NoKeeping:
		return ErrCannotKeep.Error(), nil
	case p.Mode == Keep:
		p.noteEdited()
	default:
		if err := p.planStandIns(ctx, e); err != nil {
			return "", err
		}
	}
	if p.log, err = inspect(ctx, p, e); err != nil {
		return "", err
	}
	switch {
	case p.Mode == Keep:
		return p.cannotKeep(), nil
	case p.Mode == StandIns && p.log.namesColumn:
		return "an old column is named after the person", nil
	}
	return "", nil
}

// lastChange is the last version whose changes are read from a file.
func lastChange(f *lakehouse.NamedFile, latest int64) int64 {
	if len(f.Live) == 0 {
		return -1
	}
	if last := f.Live[len(f.Live)-1].Through; !f.IsChangeFile {
		return min(last+1, latest)
	}
	return f.Live[0].From
}

func (p *Plan) countLosses(ctx context.Context) error {
	if len(p.lost) == 0 && !p.CutsLog() {
		return nil
	}
	history, err := p.Snapshot.Table.History(ctx)
	if err != nil {
		return err
	}
	latest := p.Snapshot.Version()
	if p.CutsLog() {
		p.History.Note("the log holds a value from the person's rows, so it is cut back to a new checkpoint")
		p.VersionsLost, p.ChangesLost = p.VersionsLost.With(history.Earliest(), latest), p.ChangesLost.With(history.Oldest(), latest)
		p.Through = latest
	}
	// A version that has change files is read from those alone.
	explicit := map[int64]bool{}
	for _, file := range p.Files {
		if file.Named != nil && file.Named.IsChangeFile {
			explicit[file.Named.Live[0].From] = true
		}
	}
	for _, file := range p.lost {
		p.Through = max(p.Through, lastChange(file.Named, latest))
		for _, span := range file.Named.Live {
			if file.Named.IsChangeFile {
				p.ChangesLost = p.ChangesLost.With(span.From, span.From)
				continue
			}
			p.VersionsLost = p.VersionsLost.With(span.From, min(span.Through, latest))
			for _, version := range []int64{span.From, span.Through + 1} {
				if !explicit[version] && version >= history.Oldest() && version <= latest {
					p.ChangesLost = p.ChangesLost.With(version, version)
				}
			}
		}
	}
	for _, gone := range p.Missing {
		for _, span := range gone.Live {
			if !gone.IsChangeFile && !gone.Replaced {
				p.VersionsLost = p.VersionsLost.Without(span.From, span.Through)
			}
		}
	}
	return nil
}
