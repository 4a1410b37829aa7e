package governedfiles

import (
	"context"
	"crypto/rand"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/internal/version"
)

// viewFileSize is the size at which a view's rows go on in another file.
const viewFileSize = 128 << 20

// maker finds or makes the files of one request.
type maker struct {
	*Service
	*reading
	permit *gate.Permit
	// keys has those of the entries that the request uses.
	keys map[string]bool
	// content identifies all that the files depend on, but for each one's part.
	content string
	// needed counts the cache's bytes that the request uses, and unevicted those made since room was last made.
	needed, unevicted atomic.Int64
	added             atomic.Bool
}

func (s *Service) newMaker(p *gate.Permit, d *reading) *maker {
	m := &maker{Service: s, reading: d, permit: p, keys: map[string]bool{}, content: digest(d.basis.Rules, version.String())}
	if d.basis.Volatile {
		m.content = rand.Text()
	} else if d.snapshot == nil {
		m.content = digest(m.content, d.basis.Tables)
	}
	return m
}

// entries gives the files of each part.
func (m *maker) entries(ctx context.Context, parts []tables.Part) ([][]entry, error) {
	keys := make([]string, len(parts))
	for i, part := range parts {
		keys[i] = digest(m.content, part.Key)
		m.keys[keys[i]] = true
	}
	found, err := m.cache.use(ctx, keys)
	if err == nil && slices.ContainsFunc(keys, func(key string) bool { return found[key] == nil }) {
		turn, _ := m.making.LoadOrStore(m.object.ID, make(chan struct{}, 1))
		select {
		case turn.(chan struct{}) <- struct{}{}:
			defer func() { <-turn.(chan struct{}) }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if err = m.cache.willFill(ctx); err == nil {
			found, err = m.cache.use(ctx, keys)
		}
	}
	if err != nil {
		return nil, err
	}
	all := make([][]entry, len(parts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(2, min(runtime.GOMAXPROCS(0), 8)))
	for i, part := range parts {
		if all[i] = found[keys[i]]; all[i] != nil {
			m.needed.Add(cachedBytes(all[i]))
		} else if ctx.Err() == nil {
			group.Go(func() (err error) {
				all[i], err = m.make(ctx, keys[i], part)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, part := range parts {
		if all[i] == nil {
			return nil, fault.From(context.Cause(ctx))
		} else if all[i][0].kind == passed {
			m.passed.Add(all[i][0].name, part.Name)
		}
	}
	return all, nil
}

func (m *maker) make(ctx context.Context, key string, part tables.Part) ([]entry, error) {
	e := entry{key: key, object: m.object.ID, rules: m.basis.Rules, kind: derived}
	size := int64(viewFileSize)
	if m.snapshot != nil {
		info, err := m.snapshot.Table.Store().Stat(ctx, part.Name)
		if err != nil {
			return nil, tables.PartGone(err)
		}
		e.source, e.stamp, e.version, size = recipients.SourceOf(m.object.ID, part.Name), stampOf(info), m.snapshot.Version(), math.MaxInt32<<10
		if m.commits != nil {
			e.version = part.Version
			if part.Removed {
				e.version--
			}
		}
		if m.basis.Alone && !m.basis.Volatile {
			e.kind = made
		}
		if rows, whole, err := m.holdsNothingMore(ctx, part); err != nil {
			return nil, err
		} else if whole {
			e.kind, e.name, e.size, e.rows = passed, key+".parquet", info.Size, rows
			return m.cache.add(ctx, []entry{e}, nil, nil)
		}
	}
	dir, err := os.MkdirTemp(m.request.Scratch(), "governed-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	written, err := m.permit.Export(part.Choose(ctx), m.plan,
		engine.Output{Dir: filepath.Join(dir, "rows"), Columns: m.stored, FileSize: size, Codec: "snappy"})
	if err != nil {
		return nil, err
	}
	m.permit.Count("files_made", 1)
	return m.keep(ctx, e, written)
}

// keep puts the files that have rows in the cache. If none has, it remembers that.
func (m *maker) keep(ctx context.Context, like entry, written []engine.Written) (entries []entry, err error) {
	var paths []string
	for _, w := range written {
		e := like
		if e.size, e.rows, err = describeParquet(w.Path); err != nil {
			return nil, err
		} else if e.rows > 0 {
			e.name = newName(".parquet")
			entries, paths = append(entries, e), append(paths, w.Path)
		}
	}
	if entries == nil {
		like.name = newName("")
		return m.cache.add(ctx, []entry{like}, nil, nil)
	}
	if m.added.Store(true); m.needed.Add(cachedBytes(entries)) > m.cache.limit {
		return nil, fault.New(fault.LimitExceeded, "the table's governed files do not fit in storage.governed_files_size")
	}
	if m.unevicted.Add(cachedBytes(entries)) > m.cache.limit/16 {
		if err := m.cache.makeRoom(ctx, m.unevicted.Swap(0), m.uses); err != nil {
			return nil, err
		}
	}
	return m.cache.add(ctx, entries, paths, nil)
}

// finish brings the cache back within its limit.
func (m *maker) finish(ctx context.Context) error {
	if !m.added.Load() {
		return nil
	}
	return m.cache.makeRoom(ctx, 0, m.uses)
}

func (m *maker) uses(key string) bool { return m.keys[key] }

func newName(suffix string) string { return strings.ToLower(rand.Text()) + suffix }

func describeParquet(path string) (size, rows int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, 0, err
	}
	root, err := fileschema.Read(f, info.Size(), "a governed file")
	if err != nil {
		return 0, 0, err
	}
	return info.Size(), root.Rows, nil
}
