package governedfiles

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/storage"
)

// checkEvery is how often a file that is being sent is decided on again.
const checkEvery = time.Second

var (
	errStale = fault.New(fault.PermissionDenied, "the table's rules, columns or files have changed since it was listed; query it again")
	errGone  = fault.New(fault.NotFound, "the file is no longer there; query the table again")
)

// Link is what a listing gave a caller.
type Link struct {
	Target Target `json:"target"`
	File   string `json:"file"`
	// Version is set if the listing was not of the latest version.
	Version *int64 `json:"version,omitempty"`
}

type decisionKey struct {
	caller  gate.Caller
	target  string
	version int64
}

// decision says under which rules a caller reads a table now. An engine asks for many ranges of many files at once,
// so one decision serves them for as long as it stands.
type decision struct {
	mu       sync.Mutex
	standing gate.Standing
	verdict
}

type verdict struct {
	object, rules string
	volatile      bool
	// store is nil for a view.
	store storage.Store
}

// decide passes the gate, unless its last answer still stands and is enough. need, if set, is run with the reading,
// and may refuse the request.
func (s *Service) decide(ctx context.Context, caller gate.Caller, t Target, version *int64,
	enough func(verdict) bool, need func(context.Context, *reading, verdict) error) (verdict, error) {
	key := decisionKey{caller, t.Share + "/" + t.ID + "/" + strings.Join(t.Name, "/"), -1}
	if key.caller.RequestID = ""; version != nil {
		key.version = *version
	}
	last := &decision{}
	if earlier, known, _ := s.decisions.PeekOrAdd(key, last); known {
		last = earlier
	}
	last.mu.Lock()
	defer last.mu.Unlock()
	if enough(last.verdict) && s.gate.Stands(ctx, last.standing) {
		return last.verdict, nil
	}
	var v verdict
	var standing gate.Standing
	err := s.gate.Do(ctx, caller, t.call("readFiles"), func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		span := Span{}
		if version != nil {
			span.AsOf = &bind.AsOf{Version: version}
		}
		d, err := s.read(ctx, r, t, span)
		if err != nil {
			return gate.Step{}, err
		}
		if v, standing = (verdict{object: d.object.ID, rules: d.basis.Rules, volatile: d.basis.Volatile}), r.Standing(); d.snapshot != nil {
			v.store = d.snapshot.Table.Store()
		}
		return gate.Nothing(), need(ctx, d, v)
	})
	if err == nil {
		last.verdict, last.standing = v, standing
	}
	return v, err
}

// Content is an open file. Reading it fails soon after the caller may no longer have it.
type Content struct {
	*io.SectionReader
	io.Closer
	// Name is another for any other bytes.
	Name string
	Made time.Time
}

// Open opens a file that a listing gave, if the caller would be given it now.
func (s *Service) Open(ctx context.Context, caller gate.Caller, l Link) (*Content, error) {
	e, v, storedName, err := s.allow(ctx, caller, l)
	if err == nil {
		err = s.noteFetch(ctx, caller, l)
	}
	if err != nil {
		return nil, err
	}
	store, name := s.cache.store, e.name
	if e.kind == passed {
		store, name = v.store, storedName
	}
	file, err := store.Open(ctx, name)
	switch {
	case err == nil && e.kind == passed && stampOf(file.Info()) != e.stamp: // as when an erasure has blanked its rows
		return nil, cmp.Or(file.Close(), s.forgetChanged(ctx, e, store), error(errGone))
	case errors.Is(err, storage.ErrNotFound) && e.kind == passed:
		return nil, cmp.Or(s.cache.remove(ctx, []entry{e}), error(errGone))
	case errors.Is(err, storage.ErrNotFound): // others may be lost too, and the next query must make them all again
		return nil, cmp.Or(s.cache.removeUnusable(ctx), error(errGone))
	case err != nil:
		return nil, err
	}
	watched := &watchedFile{File: file, checked: time.Now(), check: func() error {
		_, _, _, err := s.allow(ctx, caller, l)
		return err
	}}
	return &Content{io.NewSectionReader(watched, 0, e.size), file, e.name, time.UnixMilli(e.created).UTC()}, nil
}

// forgetChanged removes the entry of a stored file that is no longer as it was, and all such entries of its table. After
// a folder is restored from a copy that is every one, and each would otherwise fail a query of its own.
func (s *Service) forgetChanged(ctx context.Context, changed entry, table storage.Store) error {
	entries, err := selectEntries(ctx, s.gate.DB, "object = ? AND kind = ?", changed.object, passed)
	if err != nil {
		return err
	}
	files, err := table.Walk(ctx, "")
	if err != nil {
		return err
	}
	stamps := stampsOf(changed.object, files)
	return s.cache.remove(ctx, append(slices.DeleteFunc(entries, func(e entry) bool { return stamps[e.source] == e.stamp }), changed))
}

// allow finds a link's entry, and for a file that is passed through, its stored name.
func (s *Service) allow(ctx context.Context, caller gate.Caller, l Link) (e entry, v verdict, storedName string, err error) {
	found, err := selectEntries(ctx, s.gate.DB, "name = ? AND size > 0", l.File)
	if err != nil {
		return e, v, "", err
	}
	e = append(found, entry{})[0]
	storedName, located := s.passed.Get(e.name)
	fits := func(v verdict) bool { return e.name != "" && v.object == e.object && v.rules == e.rules }
	v, err = s.decide(ctx, caller, l.Target, l.Version, func(v verdict) bool { return fits(v) && (located || e.kind != passed) },
		func(ctx context.Context, d *reading, v verdict) (err error) {
			switch {
			case e.object != v.object:
				return errGone
			case !fits(v):
				return errStale
			case e.kind == passed && !located:
				storedName, err = s.locate(ctx, d, e)
			}
			return err
		})
	return e, v, storedName, err
}

// locate finds the stored name of a file that another process has listed. It notes those of the version's other
// files too, which the caller will ask for next.
func (s *Service) locate(ctx context.Context, d *reading, e entry) (string, error) {
	entries, err := selectEntries(ctx, s.gate.DB, "object = ? AND rules = ? AND kind = ?", e.object, e.rules, passed)
	if err != nil {
		return "", err
	}
	served := map[string]string{}
	for _, other := range entries {
		served[other.source] = other.name
	}
	served[e.source] = e.name
	for _, asOf := range []*bind.AsOf{nil, {Version: &e.version}} {
		snapshot, err := s.tables.Snapshot(ctx, d.request.Access(d.object), asOf)
		if err != nil {
			return "", err
		}
		wanted := ""
		for _, f := range snapshot.Files() {
			name, _ := snapshot.Table.FileName(f.Path) // a bad path matches no entry
			if as := served[recipients.SourceOf(e.object, name)]; as != "" {
				if s.passed.Add(as, name); as == e.name {
					wanted = name
				}
			}
		}
		if wanted != "" {
			return wanted, nil
		}
	}
	return "", errGone
}

// watchedFile is for one goroutine.
type watchedFile struct {
	storage.File
	checked time.Time
	check   func() error
}

func (f *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	if time.Since(f.checked) > checkEvery {
		if err := f.check(); err != nil {
			return 0, err
		}
		f.checked = time.Now()
	}
	return f.File.ReadAt(p, offset)
}
