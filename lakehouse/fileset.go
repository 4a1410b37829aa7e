package lakehouse

import (
	"slices"
	"sync"

	"github.com/govd/govd/lakehouse/internal/action"
)

// maxPending bounds the commits that a fileSet holds unreconciled.
const maxPending = 64

type fileLists struct {
	adds    []*Add
	removes []*Remove
}

// fileSet is a snapshot's files. It reconciles them only when asked, so that an
// append to a large table does not pay for the table's size.
type fileSet struct {
	mu      sync.Mutex
	lists   fileLists
	pending [][]Action
}

// checkpointed is the set in a checkpoint, whose actions are already reconciled.
func checkpointed(parts [][]Action) *fileSet {
	var lists fileLists
	for _, part := range parts {
		for _, a := range part {
			if a.Add != nil {
				lists.adds = append(lists.adds, a.Add)
			}
			if a.Remove != nil {
				lists.removes = append(lists.removes, a.Remove)
			}
		}
	}
	return &fileSet{lists: lists}
}

func (s *fileSet) after(commits [][]Action) *fileSet {
	s.mu.Lock()
	next := &fileSet{lists: s.lists, pending: slices.Concat(s.pending, commits)}
	s.mu.Unlock()
	if len(next.pending) > maxPending {
		next.settled()
	}
	return next
}

func (s *fileSet) settled() fileLists {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) > 0 {
		s.lists, s.pending = reconcile(s.lists, s.pending), nil
	}
	return fileLists{slices.Clip(s.lists.adds), slices.Clip(s.lists.removes)}
}

// logicalFile is the protocol's primary key for a file action.
type logicalFile struct{ path, vector string }

func keyOf(path string, vector *DeletionVector) logicalFile {
	return logicalFile{action.Decoded(path), vector.ID()}
}

// reconcile applies commits to base. It keeps the newest action for each logical file, and the newest add for
// each path. It works from the newest action backwards.
func reconcile(base fileLists, commits [][]Action) fileLists {
	var out fileLists
	seen, added := map[logicalFile]bool{}, map[string]bool{}
	for _, commit := range slices.Backward(commits) {
		for _, a := range slices.Backward(commit) {
			if f := a.Add; f != nil {
				key := keyOf(f.Path, f.DeletionVector)
				if !seen[key] && !added[key.path] {
					out.adds = append(out.adds, f)
				}
				seen[key], added[key.path] = true, true
			}
		}
		for _, a := range slices.Backward(commit) {
			if f := a.Remove; f != nil {
				key := keyOf(f.Path, f.DeletionVector)
				if !seen[key] {
					out.removes = append(out.removes, f)
				}
				seen[key] = true
			}
		}
	}
	out.adds = slices.Grow(out.adds, len(base.adds))
	for _, f := range slices.Backward(base.adds) {
		if key := keyOf(f.Path, f.DeletionVector); !seen[key] && !added[key.path] {
			out.adds = append(out.adds, f)
		}
	}
	for _, f := range slices.Backward(base.removes) {
		if !seen[keyOf(f.Path, f.DeletionVector)] {
			out.removes = append(out.removes, f)
		}
	}
	slices.Reverse(out.adds)
	slices.Reverse(out.removes)
	return out
}
