// Package standin defines the record that keeps a table's old versions readable after an erasure has removed
// their files. The record lists the stand-ins, which are files that hold the remaining rows of each removed
// data file, and the cleaned copies that replace removed log files.
package standin

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/govd/govd/internal/storage"
)

// Places in a table's folder. A VACUUM by another engine skips folders that start with an underscore.
const (
	RecordFile = "_govd/history.json"
	// Folder holds the stand-ins that are not also data files of the table.
	Folder = "_govd/stand-ins"
	// aliases is a path prefix, not a real folder. A cleaned copy of the log uses it for a file whose name
	// held personal data.
	aliases = "_govd/erased/"
)

const format = 1

// Record is the content of RecordFile. Only an erasure writes it, so it may list files that have since expired.
type Record struct {
	Format int `json:"format"`
	// Files has the stand-ins of each removed file, by that file's key. The list is empty if no row of the
	// file remains.
	Files map[string][]File `json:"files"`
	// Cut is the version at which the log was last truncated. Log lists the cleaned copies of the earlier log
	// files: it maps each copy's name in the store to the original's modification time in milliseconds.
	Cut int64            `json:"cut,omitempty"`
	Log map[string]int64 `json:"log,omitempty"`
	// Times has, by version, the original times of commits that were overwritten in a store that cannot set a time.
	Times map[int64]int64 `json:"times,omitempty"`
}

// File is a stand-in: it holds some rows of a removed file, in their original order.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Rows are the positions that the stand-in's rows had in the removed file.
	Rows Rows `json:"rows"`
	// Partition has the stand-in's partition values that differ from the removed file's. An empty value means
	// null.
	Partition map[string]string `json:"partition,omitempty"`
}

// New returns an empty record, for a table that has no RecordFile.
func New() *Record {
	return &Record{Format: format, Files: map[string][]File{}, Log: map[string]int64{}, Times: map[int64]int64{}}
}

// Decode parses a record. Its errors quote nothing from it.
func Decode(content []byte) (*Record, error) {
	r := New()
	if r.Format = 0; json.Unmarshal(content, r) != nil || r.Format != format || r.Files == nil || r.Log == nil || r.Times == nil {
		return nil, errors.New("it is damaged, or from a newer govd")
	}
	for _, files := range r.Files {
		for _, f := range files {
			if !storage.ValidName(f.Name) || f.Rows.set == nil {
				return nil, errors.New("a stand-in lacks its name or its rows")
			}
		}
	}
	return r, nil
}

// key identifies a file without its name, which can hold a partition value.
func key(name string) string {
	if digest, ok := strings.CutPrefix(name, aliases); ok {
		return digest
	}
	digest := sha256.Sum256([]byte(name))
	return hex.EncodeToString(digest[:])
}

// Alias returns a name that a Record treats as the same file, but that reveals no partition value.
func Alias(name string) string { return aliases + key(name) }

// InFolder reports whether a file was written only to be a stand-in.
func InFolder(name string) bool { return strings.HasPrefix(name, Folder+"/") }

// For gives the stand-ins of a file, and whether it was replaced at all.
func (r *Record) For(name string) (files []File, replaced bool) {
	if len(r.Files) > 0 {
		files, replaced = r.Files[key(name)]
	}
	return files, replaced
}

// Replace records stand-ins, given by the name of the file that they replace. If a replaced file was itself a
// stand-in, the new stand-ins take its place in the record, so that a reader never has to follow a chain.
func (r *Record) Replace(replacements map[string][]File) {
	for original, files := range r.Files {
		current := []File{}
		for _, f := range files {
			successors, replaced := replacements[f.Name]
			if !replaced {
				current = append(current, f)
			}
			for _, next := range successors {
				next.Rows, next.Partition = f.Rows.pick(next.Rows), overlay(f.Partition, next.Partition)
				current = append(current, next)
			}
		}
		r.Files[original] = current
	}
	for name, files := range replacements {
		if !InFolder(name) {
			r.Files[key(name)] = append([]File{}, files...)
		}
	}
}

// Retain keeps the stand-ins of the named files, which the log still refers to, and forgets all others.
func (r *Record) Retain(names []string) {
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[key(name)] = true
	}
	maps.DeleteFunc(r.Files, func(key string, _ []File) bool { return !wanted[key] })
}

// PartitionValues returns the stand-in's partition values, given those of the removed file.
func (f File) PartitionValues(original map[string]string) map[string]string {
	return overlay(original, f.Partition)
}

func overlay(values, changes map[string]string) map[string]string {
	if len(changes) == 0 {
		return values
	}
	all := maps.Clone(changes)
	for name, value := range values {
		if _, changed := all[name]; !changed {
			all[name] = value
		}
	}
	return all
}
