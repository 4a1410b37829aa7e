package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/erasure/internal/verify"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
)

func (p *Pass) sweep(ctx context.Context) error {
	if p.expires() {
		return nil // a retention has no identity to look for, and its search reads every file
	}
	if err := p.sweepFolders(ctx); err != nil {
		return err
	}
	if err := p.findOthersAddresses(ctx); err != nil {
		return err
	}
	for _, f := range p.folders {
		if err := f.Note(errors.Join(p.redact(ctx, f), p.recordHits(ctx, f))); err != nil {
			return err
		}
	}
	return nil
}

// prune removes the empty folders that are named after any of the people.
func (p *Pass) prune(ctx context.Context) error {
	finder := p.loose()
	for _, f := range p.folders {
		if f.Snapshot == nil {
			continue
		}
		err := f.Snapshot.Table.Store().Prune(ctx, func(folder string) bool {
			_, value, _ := strings.Cut(path.Base(folder), "=")
			value, _ = url.PathUnescape(value)
			return finder.Any([]byte(folder)) || slices.ContainsFunc(p.cases, func(c *Case) bool {
				return c.Record.Personal[subjects.Key(value)]
			})
		})
		if f.Note(err) != nil {
			return err
		}
	}
	return nil
}

// verify sweeps every table. settled is false if it found something that another search or purge can remove.
func (p *Pass) verify(ctx context.Context) (settled bool, err error) {
	p.verified = time.Now()
	if err := p.prune(ctx); err != nil {
		return false, err
	}
	// The index is listed anew, since entries may have been added while files were being purged.
	p.unpruned = p.Holds.Index.List(ctx).Prune(ctx, subjects.IndexEntries(p.folders...), nil)
	if p.unpruned != nil && !subjects.Lasting(p.unpruned) {
		return false, p.unpruned
	}
	if err := p.sweep(ctx); err != nil {
		return false, err
	}
	for _, f := range p.folders {
		searched := f.FilesByName()
		for _, file := range p.swept[f.ID] {
			if _, _, old := storage.ParseOldVersion(file.Name); old && len(file.Mentions) > 0 && !p.foundIn(f) && !p.blocked(f.ID) {
				for place := range file.Mentions {
					p.cases[place.Owner].Record.Table(f.ID)
				}
				return false, nil
			}
			if known := searched[file.Name]; len(file.Mentions)+len(file.AlsoIn) > 0 &&
				!subjects.IsLog(file.Name) && (known == nil || known.Info != file.Info) {
				return false, nil
			}
		}
	}
	plans, err := p.plans(ctx)
	return len(plans) == 0, err
}

// mentioning picks the swept files that a purge should handle although no tag or key leads to them. Old files are
// not picked for a person whom the latest version still mentions, since history would be lost for nothing. In the
// Keep mode they are not picked for mentions in their rows.
func (p *Pass) mentioning(f *subjects.Folder) map[string]bool {
	picked, searched, lasting := map[string]bool{}, f.FilesByName(), map[int]bool{}
	if len(p.swept[f.ID]) == 0 {
		return picked
	}
	if f.Snapshot.Snapshot != nil {
		definition, _ := json.Marshal(f.Snapshot.Metadata()) // it was decoded from JSON
		p.needles.Log.Finder().Each(definition, func(person int) { lasting[person] = true })
	}
	for _, file := range p.swept[f.ID] {
		known := searched[file.Name]
		if known == nil || known.Live < 0 && !known.Newer() {
			continue
		}
		for place := range file.Mentions {
			// A deleted row stays in a live file until that file is rewritten.
			n := p.left(f.ID, file, known, place)
			if (n.live > 0 || n.old > 0 && !changesFor(known, place.Owner)) && (place.Column != "" || !known.Stale) {
				lasting[place.Owner] = true
			}
		}
	}
	for _, file := range p.swept[f.ID] {
		known := searched[file.Name]
		for place := range file.Mentions {
			switch {
			case known != nil && known.Named == nil && !file.Irregular:
				picked[file.Name] = !inNestedTable(p.swept[f.ID], file.Name)
			case known != nil && known.Stale:
				picked[file.Name] = true
			case lasting[place.Owner], f.ExemptReason(catalog.Place{Object: f.ID, Column: place.Column}) != "":
			case subjects.IsLog(file.Name), known != nil && known.Live < 0 && !known.Newer() && purgesMention(f, known, place):
				picked[file.Name] = true
			}
		}
	}
	return picked
}

// purgesMention reports whether a purge takes a mention out of an old file.
func purgesMention(f *subjects.Folder, file *subjects.File, place textsearch.Place) bool {
	if mode := purge.ModeOf(f); mode != purge.StandIns || place.Column == "" {
		return mode == purge.Vacuum || place.Column == ""
	}
	// A stand-in copies rows that are kept or in doubt unchanged, so it would still have the mention.
	return !slices.ContainsFunc(file.Hits, func(h *subjects.Hit) bool {
		return slices.ContainsFunc(h.Verdicts, func(v subjects.Verdict) bool { return v.Person == place.Owner && !editable(&v) })
	})
}

// inNestedTable reports whether a file belongs to a Delta table further down.
func inNestedTable(files []verify.File, name string) bool {
	return slices.ContainsFunc(files, func(f verify.File) bool {
		folder, _, nested := strings.Cut(f.Name, "/_delta_log/")
		return nested && strings.HasPrefix(name, folder+"/")
	})
}

// forgetCatalogText removes mentions from the records that no statement can reach.
func (p *Pass) forgetCatalogText(ctx context.Context, tx *metastore.Tx) error {
	texts, err := verify.Catalog(ctx, tx, p.needles)
	for _, text := range texts {
		if err == nil && text.Object.State == catalog.Dropped {
			err = catalog.Anonymize(ctx, tx, text.Object)
		}
	}
	if err != nil {
		return err
	}
	sources, err := catalog.Sources(ctx, tx)
	for _, source := range sources {
		named := false
		p.loose().Each([]byte(source.Path), func(person int) {
			record := p.cases[person].Record
			record.Sources, named = record.Sources.Add(source.Path), true
		})
		if err == nil && named {
			err = catalog.ForgetSource(ctx, tx, source)
		}
	}
	return err
}
