package lakehouse

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

// Span is a run of versions, both ends included.
type Span struct{ From, Through int64 }

// NamedFile is a data file or change file that the retained log names. It may since have been vacuumed. A
// stand-in is listed as a NamedFile too, with the versions, the Add and the Vectors of the file that it
// replaced.
type NamedFile struct {
	Path string // as the log last spelled it
	// Name is its name in the store, or "" if it is outside the table's folder.
	Name            string
	PartitionValues map[string]string
	IsChangeFile    bool
	// Add is the newest add action for the file, or nil if the log retains none.
	Add *Add
	// Mentioned is the range of versions from the first log file that names this file to the last.
	Mentioned Span
	// Live lists the versions in which the file is part of the table, or for a change file, the version whose
	// changes it holds.
	Live []Span
	// Vectors are the names in the store of its deletion vectors' files.
	Vectors []string
	// Replaced says that an erasure has recorded stand-ins for it, so that no version needs the file itself.
	Replaced bool
}

// Inventory reads every retained commit, compacted log and checkpoint, and lists
// the files that they name, in order of path.
func (t *Table) Inventory(ctx context.Context) ([]*NamedFile, error) {
	h, err := t.History(ctx)
	if err != nil {
		return nil, err
	}
	files := slices.Concat(h.listing.Commits, h.listing.Compacted, slices.Concat(h.listing.Checkpoints...))
	// Read a version's commit before the checkpoints and compacted files that end at that version.
	slices.SortStableFunc(files, func(a, b logfile.File) int { return int(a.Through - b.Through) })
	inv := inventory{table: t, files: map[string]*NamedFile{}, live: map[*NamedFile]string{}, at: -1}
	for batch := range slices.Chunk(files, 16) {
		contents, err := t.readAll(ctx, batch)
		if err != nil {
			return nil, err
		}
		for i, f := range batch {
			inv.read(f, contents[i])
		}
	}
	inv.closeAll()
	record, err := t.HistoryRecord(ctx)
	if err != nil {
		return nil, err
	}
	inv.addStandIns(record)
	return slices.SortedFunc(maps.Values(inv.files), func(a, b *NamedFile) int { return strings.Compare(a.Path, b.Path) }), nil
}

type inventory struct {
	table *Table
	files map[string]*NamedFile
	live  map[*NamedFile]string // to the id of its deletion vector
	at    int64                 // the version that live describes
	// seeding says that live is being filled from the checkpoint at that version.
	seeding bool
}

func (inv *inventory) read(from logfile.File, actions []Action) {
	if from.Kind == logfile.Checkpoint && from.Version > inv.at {
		inv.closeAll()
		inv.at, inv.seeding = from.Version, true
	}
	replays := from.Kind == logfile.Commit && from.Version == inv.at+1
	if replays {
		inv.at, inv.seeding = from.Version, false
	}
	for _, a := range actions {
		if r := a.Remove; r != nil {
			f := inv.mention(from, r.Path, r.PartitionValues, r.DeletionVector)
			if vector, live := inv.live[f]; replays && live && vector == r.DeletionVector.ID() {
				f.Live[len(f.Live)-1].Through = inv.at - 1
				delete(inv.live, f)
			}
		}
	}
	for _, a := range actions {
		if c := a.ChangeFile; c != nil {
			f := inv.mention(from, c.Path, c.PartitionValues, nil)
			if f.Add == nil {
				f.IsChangeFile, f.Live = true, []Span{{from.Version, from.Version}}
			}
		}
		if add := a.Add; add != nil {
			f := inv.mention(from, add.Path, add.PartitionValues, add.DeletionVector)
			if f.Add = add; f.IsChangeFile {
				f.IsChangeFile, f.Live = false, nil
			}
			if replays || inv.seeding && from.Kind == logfile.Checkpoint {
				inv.open(f)
			}
		}
	}
}

func (inv *inventory) open(f *NamedFile) {
	_, live := inv.live[f]
	if n := len(f.Live); !live && (n == 0 || f.Live[n-1].Through != inv.at-1) {
		f.Live = append(f.Live, Span{From: inv.at})
	}
	inv.live[f] = f.Add.DeletionVector.ID()
}

func (inv *inventory) closeAll() {
	for f := range inv.live {
		f.Live[len(f.Live)-1].Through = inv.at
	}
	clear(inv.live)
}

func (inv *inventory) mention(in logfile.File, path string, values map[string]string, vector *DeletionVector) *NamedFile {
	name, err := inv.table.FileName(path)
	key := name
	if err != nil {
		key = "/" + action.Decoded(path)
	}
	f := inv.files[key]
	if f == nil {
		f = &NamedFile{Name: name, Mentioned: Span{From: in.Version}}
		inv.files[key] = f
	}
	f.Path, f.Mentioned = path, Span{min(f.Mentioned.From, in.Version), in.Through}
	if len(values) > 0 {
		f.PartitionValues = values
	}
	if name, _ := inv.table.vectorName(vector); name != "" && !slices.Contains(f.Vectors, name) {
		f.Vectors = append(f.Vectors, name)
	}
	return f
}

func (inv *inventory) addStandIns(record *HistoryRecord) {
	for _, original := range slices.Collect(maps.Values(inv.files)) {
		var standIns []StandIn
		standIns, original.Replaced = record.For(original.Name)
		for _, s := range standIns {
			f := inv.files[s.Name]
			if f == nil {
				f = &NamedFile{Path: s.Name, Name: s.Name, PartitionValues: s.PartitionValues(original.PartitionValues),
					IsChangeFile: original.IsChangeFile, Add: original.Add, Mentioned: original.Mentioned}
				inv.files[s.Name] = f
			}
			f.Mentioned = Span{min(f.Mentioned.From, original.Mentioned.From), max(f.Mentioned.Through, original.Mentioned.Through)}
			f.Live, f.Vectors = joinSpans(slices.Concat(f.Live, original.Live)), slices.Concat(f.Vectors, original.Vectors)
		}
	}
}

// joinSpans sorts spans, and merges those that overlap or are adjacent.
func joinSpans(spans []Span) (joined []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return int(a.From - b.From) })
	for _, s := range spans {
		if n := len(joined); n > 0 && s.From <= joined[n-1].Through+1 {
			joined[n-1].Through = max(joined[n-1].Through, s.Through)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}
