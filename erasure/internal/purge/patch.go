package purge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// erased replaces any part of a commitInfo action that quoted the person.
const erased = "[erased]"

// patchLog edits the log in place. If sizes is nil it removes the people's values; otherwise it records new sizes
// for the named data files. It first deletes the checksum files that cover a patched version, because Spark refuses
// a table whose checksums disagree.
func (u Purger) patchLog(ctx context.Context, p *Plan, sizes map[string]int64) error {
	if sizes == nil && !p.log.any() {
		return nil
	}
	table := p.Snapshot.Table
	defer table.Forget()
	files, err := table.LogFiles(ctx)
	if err != nil {
		return err
	}
	first := int64(0)
	for _, f := range files {
		if _, holdsValue := p.log.files[f.Name]; sizes != nil || holdsValue {
			break
		}
		first = max(first, f.Version)
	}
	var checksums []string
	for _, f := range files {
		if base := path.Base(f.Name); f.Version >= first && path.Ext(base) == ".crc" && base[0] != '.' {
			checksums = append(checksums, f.Name)
		}
	}
	if err := u.delete(ctx, p, checksums); err != nil {
		return err
	}
	for _, f := range files {
		switch {
		case !f.HasActions:
		case path.Ext(f.Name) == ".json":
			err = u.patchJSON(ctx, p, f, sizes)
		default:
			err = u.patchParquet(ctx, p, f, sizes)
		}
		if err != nil {
			return err
		}
	}
	return u.deleteUnknownLogFiles(ctx, p)
}

// patchJSON changes only the lines that need it.
func (u Purger) patchJSON(ctx context.Context, p *Plan, f lakehouse.LogFile, sizes map[string]int64) error {
	content, _, err := storage.ReadAll(ctx, p.Snapshot.Table.Store(), f.Name)
	if err != nil {
		return err
	}
	lines, changed := bytes.Split(content, []byte("\n")), false
	for i, line := range lines {
		var action map[string]map[string]any
		decoder := json.NewDecoder(bytes.NewReader(line))
		if decoder.UseNumber(); decoder.Decode(&action) != nil || !p.log.patchAction(action, sizes) {
			continue
		}
		if lines[i], err = json.Marshal(action); err != nil {
			return err
		}
		changed = true
	}
	if !changed {
		return nil
	}
	if err := u.recordTime(ctx, p, f); err != nil {
		return err
	}
	return u.replace(ctx, p, f.Name, bytes.NewReader(bytes.Join(lines, []byte("\n"))), f.Modified)
}

// recordTime saves a commit's timestamp in the history record before its file is overwritten in an object store,
// which gives the file a new modification time. Commit times must rise with versions, so the new time would also
// shift the time of every later commit.
func (u Purger) recordTime(ctx context.Context, p *Plan, f lakehouse.LogFile) error {
	table := p.Snapshot.Table
	if !storage.IsURL(table.Store().Location()) || f.Name != fmt.Sprintf("_delta_log/%020d.json", f.Version) {
		return nil
	}
	return u.updateRecord(ctx, p, nil, func(record *lakehouse.HistoryRecord) {
		if _, known := record.Times[f.Version]; !known {
			record.Times[f.Version] = f.Modified.UnixMilli()
		}
	})
}

func (s *logResidue) patchAction(action map[string]map[string]any, sizes map[string]int64) (changed bool) {
	set := func(fields map[string]any, name string, value any) {
		if old, present := fields[name]; present && old != nil && old != value {
			fields[name], changed = value, true
		}
	}
	for kind, fields := range action {
		file, _ := fields["path"].(string)
		if size, ok := sizes[s.name(file)]; ok && kind != "sidecar" {
			encoded, _ := json.Marshal(size)
			set(fields, "size", json.Number(encoded))
		}
		if stats, ok := fields["stats"].(string); ok && s.holdsValue(file, stats) {
			set(fields, "stats", withoutBounds(stats))
		}
		if kind != "commitInfo" {
			continue
		}
		parameters, _ := fields["operationParameters"].(map[string]any)
		for name, value := range parameters {
			if s.quotes(name, value) {
				parameters[name], changed = erased, true
			}
		}
		for name, value := range fields {
			// Readers parse the other fields, so only text can be replaced.
			if text, ok := value.(string); ok && s.ids.Any([]byte(text)) {
				set(fields, name, erased)
			}
		}
	}
	return changed
}

// patchParquet is patchJSON for a checkpoint or sidecar. Other log files record this file's size, so it fails with
// ErrCannotKeep if the size would change.
func (u Purger) patchParquet(ctx context.Context, p *Plan, file lakehouse.LogFile, sizes map[string]int64) error {
	_, holdsValue := p.log.files[file.Name]
	if !holdsValue && sizes == nil {
		return nil
	}
	f, err := values.Open(ctx, p.Snapshot.Table.Store(), file.Name, nil)
	if err != nil {
		return err
	}
	defer f.Close()
	edits := map[int64]func(*values.Row){}
	for _, kind := range []string{"add", "remove"} {
		paths, statistics := map[int64]string{}, map[int64]string{}
		for field, into := range map[string]map[int64]string{"path": paths, "stats": statistics} {
			for _, leaf := range leavesAt(f, kind, field) {
				if err := f.Read(ctx, leaf, nil, func(row int64, text []byte) { into[row] = string(text) }); err != nil {
					return err
				}
			}
		}
		for row, name := range paths {
			if size, ok := sizes[p.log.name(name)]; ok {
				edits[row] = func(r *values.Row) { resize(f, r, kind, size) }
			} else if sizes == nil && p.log.holdsValue(name, statistics[row]) {
				edits[row] = func(r *values.Row) { unbound(f, r, kind) }
			}
		}
	}
	if len(edits) == 0 {
		return nil
	}
	return u.rewrite(ctx, p, f, tables.BlankedBy(0), edits, func(int64) error { return fault.New(fault.Conflict, "%w", ErrCannotKeep) })
}

func leavesAt(f *values.File, column, at string) (leaves []*values.Leaf) {
	for _, leaf := range f.Leaves {
		if rest, ok := leaf.Select(at); ok && len(rest) == 0 && strings.EqualFold(leaf.Column, column) {
			leaves = append(leaves, leaf)
		}
	}
	return leaves
}

func resize(f *values.File, r *values.Row, kind string, size int64) {
	for _, leaf := range leavesAt(f, kind, "size") {
		r.SetInt64(leaf, size)
	}
}

func unbound(f *values.File, r *values.Row, kind string) {
	for _, leaf := range leavesAt(f, kind, "stats") {
		r.Edit(leaf, func(text []byte) []byte { return []byte(withoutBounds(string(text))) })
	}
	for _, at := range []string{"stats_parsed.minvalues", "stats_parsed.maxvalues", "stats_parsed.nullcount"} {
		for _, leaf := range leavesAt(f, kind, at) {
			r.Null(leaf, at)
		}
	}
}
