package overwrite

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/govd/govd/lakehouse"
)

// swap is the files that an erasure's commit removed, and those that it put in their place. It holds
// no value: another engine's path can have a partition value in it, so that is kept as a digest.
type swap struct {
	Removed []string      `json:"removed"`
	Added   []replacement `json:"added"`
}

// replacement is a file that govd wrote. Its name is random, so it reveals no value.
type replacement struct {
	Name string `json:"name"`
	// Partition gives the file's partition values without storing them. It maps each column to the digest of a
	// removed file that has the same value, or to "" for NULL.
	Partition map[string]string `json:"partition,omitempty"`
}

func digestOf(path string, vector *lakehouse.DeletionVector) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(path+"\x00"+vector.ID())))
}

// swapOf describes a commit as a swap. It returns the zero swap if that cannot be done without storing a value, or
// if an added file has a deletion vector.
func swapOf(c *lakehouse.Commit) (s swap) {
	holders := map[[2]string]string{}
	for _, f := range c.Removes {
		digest := digestOf(f.Path, f.DeletionVector)
		s.Removed = append(s.Removed, digest)
		for column, value := range f.PartitionValues {
			holders[[2]string{column, value}] = digest
		}
	}
	for _, f := range c.Adds {
		r := replacement{Name: f.Path, Partition: map[string]string{}}
		for column, value := range f.PartitionValues {
			if r.Partition[column] = ""; value == "" {
				continue
			}
			if r.Partition[column] = holders[[2]string{column, value}]; r.Partition[column] == "" {
				return swap{}
			}
		}
		if !lakehouse.IsNewFileName(f.Path) || f.DeletionVector != nil {
			return swap{}
		}
		s.Added = append(s.Added, r)
	}
	return s
}

// against returns the files to remove and add in order to repeat the swaps on top of a snapshot. ok is false if
// another commit has since changed any of the removed files, because their rows have then moved.
func against(table *lakehouse.Snapshot, swaps []swap) (removed, added []*lakehouse.Add, ok bool) {
	// settled has the files that need no adding: they are in the table, or a later commit has replaced them in turn.
	live, settled, written := map[string]*lakehouse.Add{}, map[string]bool{}, map[string]map[string]string{}
	for _, f := range table.Files() {
		digest := digestOf(f.Path, f.DeletionVector)
		live[digest], settled[digestOf(f.Path, nil)] = f, true
	}
	for _, f := range table.Tombstones() {
		settled[digestOf(f.Path, nil)] = true
	}
	for _, s := range swaps {
		for _, digest := range s.Removed {
			if _, own := written[digest]; live[digest] == nil && !own {
				return nil, nil, false
			} else if settled[digest] = true; !own {
				removed = append(removed, live[digest])
			}
		}
		for _, r := range s.Added {
			values := map[string]string{}
			for column, digest := range r.Partition {
				if values[column] = written[digest][column]; live[digest] != nil {
					values[column] = live[digest].PartitionValues[column]
				}
			}
			written[digestOf(r.Name, nil)], added = values, append(added, &lakehouse.Add{Path: r.Name, PartitionValues: values})
		}
	}
	return removed, slices.DeleteFunc(added, func(f *lakehouse.Add) bool { return settled[digestOf(f.Path, nil)] }), removed != nil
}
