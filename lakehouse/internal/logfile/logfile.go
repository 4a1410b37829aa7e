// Package logfile names the files of a Delta log, and picks those that make up
// a version.
package logfile

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/storage"
)

// Places in a table's folder.
const (
	Folder         = "_delta_log"
	Sidecars       = Folder + "/_sidecars"
	LastCheckpoint = Folder + "/_last_checkpoint"
	// Copies has a subfolder for each erasure that truncated the log. The subfolder holds cleaned copies of
	// the removed log files, under their original names.
	Copies = "_govd/log"
)

// Kind is what a log file holds.
type Kind int

// The kinds.
const (
	Other Kind = iota
	Commit
	Checkpoint
	Compacted
	Checksum // a version's .crc file, or the hidden one that Hadoop puts beside any file
)

// File is a file of the log.
type File struct {
	storage.Info
	Kind Kind
	// Version and Through bound the versions it covers. They differ only for a
	// compacted file.
	Version, Through int64
	part, parts      int64
}

// Prefix starts the base name of every file of a version.
func Prefix(version int64) string { return fmt.Sprintf("%020d", version) }

// CommitName is the name of a version's commit.
func CommitName(version int64) string { return Folder + "/" + Prefix(version) + ".json" }

// CheckpointName is the name of a version's classic checkpoint.
func CheckpointName(version int64) string {
	return Folder + "/" + Prefix(version) + ".checkpoint.parquet"
}

func number(text string, digits int) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 62)
	return int64(n), err == nil && len(text) == digits
}

// IsCopy reports whether a file is a cleaned copy of one that has left the log.
func IsCopy(name string) bool { return strings.HasPrefix(name, Copies+"/") }

// Classify tells a file's kind from its name.
func Classify(info storage.Info) File {
	other := File{Info: info}
	base, hidden := strings.CutPrefix(path.Base(info.Name), ".")
	words := strings.Split(base, ".")
	version, ok := number(words[0], 20)
	if !ok || len(words) < 2 || path.Dir(info.Name) != Folder && !IsCopy(info.Name) {
		return other
	}
	f := File{Info: info, Version: version, Through: version, part: 1, parts: 1}
	switch last := words[len(words)-1]; {
	case last == "crc":
		f.Kind = Checksum
	case hidden:
	case len(words) == 2 && last == "json":
		f.Kind = Commit
	case len(words) == 4 && words[2] == "compacted" && last == "json":
		if f.Through, ok = number(words[1], 20); ok && f.Through > version {
			f.Kind = Compacted
		}
	case words[1] != "checkpoint":
	case len(words) == 3 && last == "parquet", len(words) == 4 && (last == "parquet" || last == "json"):
		f.Kind = Checkpoint
	case len(words) == 5 && last == "parquet":
		f.part, ok = number(words[2], 10)
		if f.parts, _ = number(words[3], 10); ok && f.part >= 1 && f.part <= f.parts {
			f.Kind = Checkpoint
		}
	}
	if f.Kind == Other {
		return other
	}
	return f
}

// Listing is a log's files by kind, each in order of version.
type Listing struct {
	Commits, Compacted []File
	// Checkpoints has the parts of each complete checkpoint.
	Checkpoints [][]File
}

// Sort makes a Listing of files that are in order of base name.
func Sort(files []storage.Info) Listing {
	var l Listing
	partial := map[[2]int64][]File{}
	for _, info := range files {
		switch f := Classify(info); {
		case f.Kind == Commit:
			l.Commits = append(l.Commits, f)
		case f.Kind == Compacted:
			l.Compacted = append(l.Compacted, f)
		case f.Kind == Checkpoint && f.Size > 0:
			key := [2]int64{f.Version, f.parts}
			if partial[key] = append(partial[key], f); int64(len(partial[key])) == f.parts {
				l.Checkpoints = append(l.Checkpoints, partial[key])
				delete(partial, key)
			}
		}
	}
	return l
}

// Latest is the newest version, or -1.
func (l Listing) Latest() int64 {
	latest := int64(-1)
	if n := len(l.Commits); n > 0 {
		latest = l.Commits[n-1].Version
	}
	if n := len(l.Checkpoints); n > 0 {
		latest = max(latest, l.Checkpoints[n-1][0].Version)
	}
	return latest
}

// Earliest is the oldest version that can be rebuilt, or -1.
func (l Listing) Earliest() int64 {
	switch {
	case len(l.Commits) > 0 && l.Commits[0].Version == 0:
		return 0
	case len(l.Checkpoints) > 0:
		return l.Checkpoints[0][0].Version
	}
	return -1
}

// Commit finds a version's commit.
func (l Listing) Commit(version int64) (File, bool) {
	i, ok := slices.BinarySearchFunc(l.Commits, version, func(f File, v int64) int { return int(f.Version - v) })
	if !ok {
		return File{}, false
	}
	return l.Commits[i], true
}

// Segment returns the files whose replay, in order, gives a version. If a commit that it needs is absent,
// missing is that commit's version, and otherwise -1.
//
// Compacted log files are used only if a commit is missing, since some writers do not reconcile the actions
// in them.
func (l Listing) Segment(version int64) (files []File, missing int64) {
	if files, missing = l.segment(version, nil); missing >= 0 {
		return l.segment(version, l.Compacted)
	}
	return files, missing
}

func (l Listing) segment(version int64, compacted []File) (files []File, missing int64) {
	next := int64(0)
	for _, parts := range l.Checkpoints {
		if parts[0].Version <= version {
			files, next = slices.Clip(parts), parts[0].Version+1
		}
	}
	longest := map[int64]File{}
	for _, f := range compacted {
		if f.Through <= version {
			longest[f.Version] = f
		}
	}
	for next <= version {
		f, ok := longest[next]
		if !ok {
			if f, ok = l.Commit(next); !ok {
				return nil, next
			}
		}
		files, next = append(files, f), f.Through+1
	}
	return files, -1
}
