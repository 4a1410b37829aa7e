package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/policy/internal/operator"
)

const revision = "policy"

// Source loads an operator's folder of Rego, and reloads it when it changes. The last valid set is kept in the
// metastore, so it applies in every process and survives a broken edit and a restart.
type Source struct {
	db     *metastore.DB
	folder string
	record Recorder

	mu       sync.Mutex
	stamp    string // of the folder, when it was last read
	revision int64
	set      *Set
}

// Recorder notes in tx that a version was loaded, or why an edit was refused.
type Recorder func(ctx context.Context, tx *metastore.Tx, version string, refusal error) error

// Open starts following a folder. It fails if the folder is broken and no good
// set has ever been loaded.
func Open(ctx context.Context, db *metastore.DB, folder string, record Recorder) (*Source, error) {
	err := db.Migrate(ctx, "policy", `CREATE TABLE policy_set (
		id BIGINT PRIMARY KEY, folder TEXT NOT NULL, modules TEXT NOT NULL, refused TEXT NOT NULL)`)
	if err != nil {
		return nil, err
	}
	s := &Source{db: db, folder: folder, record: record}
	_, err = s.Current(ctx)
	return s, err
}

// Current returns the rules in force, after looking for edits.
func (s *Source) Current(ctx context.Context) (*Set, error) {
	stamp := operator.Stamp(s.folder)
	latest, err := metastore.Revision(ctx, s.db, revision)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.set != nil && stamp == s.stamp && latest <= s.revision {
		return s.set, nil
	}
	// A caller who hangs up must not make a good edit look broken.
	ctx = context.WithoutCancel(ctx)
	if s.set == nil || stamp != s.stamp {
		if err := s.adopt(ctx, stamp); err != nil {
			return nil, err
		}
	}
	if latest, err = metastore.Revision(ctx, s.db, revision); err != nil {
		return nil, err
	}
	stored, err := s.stored(ctx)
	if err != nil {
		return nil, err
	}
	var modules map[string]string
	if err := json.Unmarshal([]byte(stored.modules), &modules); err != nil {
		return nil, fault.New(fault.Corrupt, "the stored policy is damaged")
	}
	set, err := Compile(ctx, modules)
	if err == nil {
		s.set, s.stamp, s.revision = set, stamp, latest
	}
	return set, err
}

type storedSet struct{ folder, modules, refused string }

func (s *Source) stored(ctx context.Context) (storedSet, error) {
	rows, err := metastore.Select(ctx, s.db, func(r *storedSet) []any { return []any{&r.folder, &r.modules, &r.refused} },
		"SELECT folder, modules, refused FROM policy_set")
	if len(rows) == 0 {
		return storedSet{}, err
	}
	return rows[0], nil
}

// adopt stores the folder's rules if they are new and pass their checks.
func (s *Source) adopt(ctx context.Context, stamp string) error {
	stored, err := s.stored(ctx)
	if err != nil {
		return err
	}
	modules, refusal := operator.Read(s.folder)
	// A process that was started with another, empty folder must not remove the stored rules.
	elsewhere := len(modules) == 0 && stored.modules != "" && stored.folder != s.folder
	unchanged := encode(modules) == stored.modules && stored.folder == s.folder
	if refusal == nil && (unchanged || elsewhere) {
		return nil
	}
	var set *Set
	if refusal == nil {
		if set, refusal = Compile(ctx, modules); refusal == nil {
			refusal = operator.Test(ctx, modules, io.Discard)
		}
	}
	switch {
	case refusal != nil && stored.modules == "":
		return refusal
	case refusal != nil && stored.refused == digest(stamp):
		return nil
	}
	return s.db.Update(ctx, func(tx *metastore.Tx) error {
		if refusal != nil {
			if _, err := tx.Exec(ctx, "UPDATE policy_set SET refused = ?", digest(stamp)); err != nil {
				return err
			}
			return s.record(ctx, tx, "", refusal)
		}
		_, err := tx.Exec(ctx, `INSERT INTO policy_set VALUES (1, ?, ?, '') ON CONFLICT (id)
			DO UPDATE SET folder = excluded.folder, modules = excluded.modules, refused = ''`, s.folder, encode(modules))
		if err != nil {
			return err
		}
		if _, err := tx.Bump(ctx, revision); err != nil {
			return err
		}
		return s.record(ctx, tx, set.Version(), nil)
	})
}

// Test checks a folder as loading it would, and reports each of its tests.
func Test(ctx context.Context, folder string, report io.Writer) error {
	modules, err := operator.Read(folder)
	if err != nil {
		return err
	}
	set, err := Compile(ctx, modules)
	if err != nil {
		return err
	}
	if err := operator.Test(ctx, modules, report); err != nil {
		return err
	}
	_, err = fmt.Fprintf(report, "ok: %d files, policy version %s\n", len(modules), set.Version())
	return err
}
