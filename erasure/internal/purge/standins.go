package purge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/droprows"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// standInWriter is what the footer of a stand-in names as its writer, if all of it was encoded afresh.
const standInWriter = "govd version 1.0.0 (build stand-in)"

// replaceHolders deletes the holders once their stand-ins are stored and recorded. A crash before the history
// record is written changes nothing for readers, and a crash after it loses nothing.
func (u Purger) replaceHolders(ctx context.Context, p *Plan) error {
	replacements, written, err := u.makeStandIns(ctx, p)
	if fault.Is(err, fault.Corrupt) || fault.Is(err, fault.Unsupported) || errors.Is(err, droprows.ErrLayout) {
		return fault.New(fault.Conflict, "%w", ErrCannotKeep)
	} else if err != nil {
		return err
	}
	if len(replacements) > 0 {
		err := u.updateRecord(ctx, p, written, func(record *lakehouse.HistoryRecord) {
			record.Replace(replacements)
			record.Retain(p.namedFiles())
		})
		if err != nil {
			return err
		}
	}
	// Making the stand-ins took time, in which another engine may have restored a holder.
	if err := u.checkUnchanged(ctx, p); err != nil {
		return err
	}
	if err := u.remove(ctx, p, p.Holders); err != nil {
		return err
	}
	return u.forgetBlanked(ctx, p)
}

// namedFiles lists every data file that the log names, including missing files.
func (p *Plan) namedFiles() (names []string) {
	for _, file := range p.Files {
		if file.Named != nil {
			names = append(names, file.Name)
		}
	}
	for _, gone := range p.Missing {
		names = append(names, gone.Name)
	}
	return names
}

// updateRecord changes the table's history record atomically. written lists the new files that the record will
// name, for the audit log.
func (u Purger) updateRecord(ctx context.Context, p *Plan, written []audit.File, change func(*lakehouse.HistoryRecord)) error {
	table := p.Snapshot.Table
	record, err := table.HistoryRecord(ctx)
	if err != nil {
		return err
	}
	change(record)
	content, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return p.Snapshot.ReplaceFile(ctx, u.Permit, lakehouse.HistoryRecordFile, bytes.NewReader(content), time.Time{}, written...)
}

// forgetBlanked takes the files that are gone off the list of blanked rows, since a name can hold a partition value.
func (u Purger) forgetBlanked(ctx context.Context, p *Plan) error {
	blanked, err := tables.Blanked(ctx, p.Snapshot.Table)
	if err != nil {
		return err
	}
	listed := len(blanked)
	maps.DeleteFunc(blanked, func(name string, _ []int64) bool { return p.log.suspect(name) })
	if len(blanked) == listed {
		return nil
	}
	return p.Snapshot.SetBlanked(ctx, u.Permit, blanked)
}

// makeStandIns writes the stand-ins that the recipes describe. It returns them by their holder's name, and the
// files that it wrote.
func (u Purger) makeStandIns(ctx context.Context, p *Plan) (map[string][]lakehouse.StandIn, []audit.File, error) {
	var mu sync.Mutex
	var written []audit.File
	replacements, reusable := map[string][]lakehouse.StandIn{}, u.reusable(p)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for file, r := range p.recipes {
		group.Go(func() error {
			dir, err := os.MkdirTemp(u.Scratch, "stand-in-*")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			m := &maker{plan: p, holder: file, recipe: r, dir: dir}
			if err := m.make(ctx, reusable[file.Name]); errors.Is(err, storage.ErrNotFound) {
				return fault.New(fault.Conflict, "%w", lakehouse.ErrConflict) // it was vacuumed meanwhile
			} else if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			u.Permit.Count("stand_in_bytes", m.bytes)
			replacements[file.Name], written = m.standIns, append(written, m.written...)
			return nil
		})
	}
	err := group.Wait()
	return replacements, written, err
}

// reusable finds the copies that the deletion committed and that hold none of the people, by the name of the
// original file. Such a copy can serve as the original's stand-in.
func (u Purger) reusable(p *Plan) map[string]*tables.Digest {
	found := map[string]*tables.Digest{}
	for _, file := range p.Files {
		if copied, ok := u.Copies[file.Name]; ok && file.Named != nil && !p.log.suspect(file.Name) {
			found[copied.Origin.Name] = &copied
		}
	}
	return found
}

// maker makes the stand-ins of one holder. One stand-in has the unchanged rows, and costs no more than copying the
// file. The edited rows go into small stand-ins, one for each partition that they end up in.
type maker struct {
	*recipe
	plan   *Plan
	holder *subjects.File
	// dir is a scratch folder, and locals counts the files in it.
	dir    string
	locals int

	standIns []lakehouse.StandIn
	written  []audit.File
	bytes    int64
}

// make writes the holder's stand-ins. It reuses copied for the unchanged rows, if copied is not nil and omits
// exactly the dropped and edited rows.
func (m *maker) make(ctx context.Context, copied *tables.Digest) error {
	f, err := m.holder.Open(ctx)
	if err != nil {
		return err
	}
	defer f.Close()
	touched := m.touched()
	needsRest := int64(len(touched)) < f.Rows()
	if needsRest && copied != nil && slices.Equal(copied.Origin.Without, touched) {
		m.standIns, needsRest = append(m.standIns, lakehouse.StandInWithout(copied.Name, copied.Size, f.Rows(), touched)), false
	}
	if !needsRest && len(m.edited) == 0 {
		return nil
	}
	rest, taken, err := m.separate(ctx, f, touched)
	if err != nil {
		return err
	}
	if needsRest {
		name, size, err := m.store(ctx, rest)
		if err != nil {
			return err
		}
		m.standIns = append(m.standIns, lakehouse.StandInWithout(name, size, f.Rows(), touched))
	}
	if len(m.edited) == 0 {
		return nil
	}
	return m.makeEdited(ctx, taken, touched)
}

// separate writes the touched rows and the rest to two local files.
func (m *maker) separate(ctx context.Context, f *values.File, touched []int64) (rest, taken string, err error) {
	// If no row is touched, the person is in bytes outside any row, such as the footer. Splitting might copy those
	// bytes, so the file is re-encoded instead.
	if len(touched) > 0 {
		if rest, taken, err = m.split(ctx, f.Stored, touched); !errors.Is(err, droprows.ErrLayout) {
			return rest, taken, err
		}
	}
	fresh, err := m.encode(ctx, f, nil)
	if err != nil {
		return "", "", err
	}
	return m.splitLocal(ctx, fresh, touched)
}

// makeEdited makes the stand-ins for the edited rows, from a local file of the touched ones.
func (m *maker) makeEdited(ctx context.Context, taken string, touched []int64) error {
	f, err := values.Open(ctx, storage.Folder(m.dir), taken, m.plan.Snapshot.Snapshot)
	if err != nil {
		return err
	}
	defer f.Close()
	m.plan.loosen(f)
	edits, partitionOf, partitions := map[int64]func(*values.Row){}, map[int64]string{}, map[string]map[string]string{}
	for place, row := range touched {
		if e, edited := m.edited[row]; edited && !m.dropped[row] {
			values := e.inPartition(m.holder.Named.PartitionValues)
			partitionOf[row] = fmt.Sprintf("%q", values)
			edits[int64(place)], partitions[partitionOf[row]] = e.inFile(f), values
		}
	}
	all, err := m.encode(ctx, f, edits)
	if err != nil {
		return err
	}
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		var rows, others []int64
		for place, row := range touched {
			if partitionOf[row] == partition {
				rows = append(rows, row)
			} else {
				others = append(others, int64(place))
			}
		}
		local, _, err := m.splitLocal(ctx, all, others)
		if err != nil {
			return err
		}
		name, size, err := m.store(ctx, local)
		if err != nil {
			return err
		}
		standIn := lakehouse.StandInWith(name, size, rows)
		standIn.Partition = partitions[partition]
		m.standIns = append(m.standIns, standIn)
	}
	return nil
}

func (m *maker) create() (*os.File, error) {
	m.locals++
	return os.Create(filepath.Join(m.dir, fmt.Sprint(m.locals)))
}

// encode writes a file afresh, and returns the copy's name in the scratch folder.
func (m *maker) encode(ctx context.Context, f *values.File, edits map[int64]func(*values.Row)) (string, error) {
	out, err := m.create()
	if err != nil {
		return "", err
	}
	_, err = f.Rewrite(ctx, out, standInWriter, edits)
	return filepath.Base(out.Name()), errors.Join(err, out.Close())
}

func (m *maker) splitLocal(ctx context.Context, local string, rows []int64) (rest, taken string, err error) {
	in, err := storage.Folder(m.dir).Open(ctx, local)
	if err != nil {
		return "", "", err
	}
	defer in.Close()
	return m.split(ctx, in, rows)
}

func (m *maker) split(ctx context.Context, in storage.File, rows []int64) (restName, takenName string, err error) {
	rest, err := m.create()
	if err != nil {
		return "", "", err
	}
	taken, err := m.create()
	if err != nil {
		return "", "", errors.Join(err, rest.Close())
	}
	err = errors.Join(droprows.Split(ctx, in, in.Info().Size, rows, rest, taken), rest.Close(), taken.Close())
	return filepath.Base(rest.Name()), filepath.Base(taken.Name()), err
}

// store puts a local file among the table's stand-ins.
func (m *maker) store(ctx context.Context, local string) (name string, size int64, err error) {
	file, err := os.Open(filepath.Join(m.dir, local))
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	entry, err := tables.AuditEntry(lakehouse.NewStandInName(), file)
	if err != nil {
		return "", 0, err
	}
	m.written, m.bytes = append(m.written, entry), m.bytes+info.Size()
	return entry.Path, info.Size(), m.plan.Snapshot.Table.Store().Adopt(ctx, entry.Path, file.Name())
}
