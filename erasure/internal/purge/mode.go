package purge

import "github.com/govd/govd/internal/privacy/subjects"

// HistoryProperty picks a table's mode.
const HistoryProperty = "govd.erasure.history"

// The history modes. A table's mode says what an erasure does with old data files that hold an erased person.
const (
	// StandIns deletes the files, and records copies without the people (stand-ins) that govd reads in their place.
	StandIns = "stand-ins"
	// Vacuum deletes the files, so the versions that need them can no longer be read.
	Vacuum = "vacuum"
	// Keep overwrites the files with copies in which the people's rows are blank.
	Keep = "keep"
)

const defaultMode = StandIns

// ModeOf is the mode that a table asks for.
func ModeOf(f *subjects.Folder) string {
	if f.Snapshot.Snapshot == nil {
		return Vacuum
	}
	switch mode := f.Snapshot.Metadata().Configuration[HistoryProperty]; mode {
	case StandIns, Vacuum, Keep:
		return mode
	}
	return defaultMode
}

// Keeps reports whether other people's rows in a table's old files outlast a purge.
func Keeps(f *subjects.Folder) bool { return ModeOf(f) != Vacuum }
