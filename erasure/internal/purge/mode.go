package purge

import "github.com/govd/govd/internal/privacy/subjects"

// HistoryProperty picks a table's mode.
const HistoryProperty = "govd.erasure.history"

// The modes, which say what becomes of the old files that hold someone.
const (
	// StandIns removes them, and records files without the people that govd reads in their place.
	StandIns = "stand-ins"
	// Vacuum removes them, and the versions that need them are lost.
	Vacuum = "vacuum"
	// Keep overwrites them with copies in which the people's rows are blank.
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
