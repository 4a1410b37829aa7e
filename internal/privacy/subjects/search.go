package subjects

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii/identifier"
)

// Search finds the rows of some people. It reads each file once for all of them,
// and again only if the file has changed or there is more to look for.
type Search struct {
	People  []*Person
	Tables  *tables.Tables
	Permit  gate.RawPermit
	Encoder Encoder
	// Successions lists the identities that rectifications have replaced. Run needs it.
	Successions func(context.Context) ([]Succession, error)
	// Disputes lists the identities that open erasures have found to be shared. Run needs it too.
	Disputes func(context.Context) ([]Dispute, error)

	graph    *Graph
	wanted   map[string]*identifier.Set
	contents map[fileID]*content
	disowned map[possession]bool
	// lookups has the identifiers of each type, by how columns store them.
	lookups map[string]*lookup
	// lists has the subject places that have been seen to hold several values in a row.
	lists map[catalog.Place]bool
	// hashedPhones is set once a column of phones has been seen to hold a hash.
	hashedPhones *atomic.Bool
	// successions are by type and the key of either value.
	successions map[[2]string][]Succession
	// disputes are by type and key.
	disputes map[[2]string][]Dispute
	// resolved has what weighing has made of each person.
	resolved []resolution
	// identifying remembers which values can be identifiers of a type.
	identifying map[[2]string]bool
	// learned counts how often the search has learned something new. judged has its value when each table was last
	// judged, so that a table is judged again only if it has risen.
	learned int
	judged  map[*Folder]int
}

type fileID struct {
	table, name string
	size        int64
	modified    time.Time
	blanked     int
}

// possession is a person's claim to one value of a set.
type possession struct {
	person int
	set    string
	key    Key
}

// Forget drops what was read of a file that has been replaced in place.
func (s *Search) Forget(f *File) { *f.content = content{} }

// Run looks at every table, and returns its folder with the hits. It adds what
// it learns to the People.
func (s *Search) Run(ctx context.Context, g *Graph) ([]*Folder, error) {
	s.begin(g)
	s.Encoder.Forget()
	if err := cmp.Or(s.loadSuccessions(ctx), s.loadDisputes(ctx)); err != nil {
		return nil, err
	}
	folders, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	known := make([]*Person, len(s.People))
	for i, p := range s.People {
		p.reconsider()
		known[i] = p.clone()
	}
	// If a key turns out to be someone else's too, or a column turns out to hold lists, everything found through it
	// is invalid. So the search restarts until neither happens.
	for {
		lists := len(s.lists)
		if err := s.follow(ctx, folders); err != nil {
			return nil, err
		}
		if !s.disown(folders) && len(s.lists) == lists {
			s.conclude(folders)
			return folders, nil
		}
		for i, p := range s.People {
			*p = *known[i].clone()
		}
		s.lookups, s.resolved = map[string]*lookup{}, make([]resolution, len(s.People))
	}
}

func (s *Search) begin(g *Graph) {
	if s.wanted == nil {
		s.wanted, s.lists, s.identifying = map[string]*identifier.Set{}, map[catalog.Place]bool{}, map[[2]string]bool{}
		s.hashedPhones = new(atomic.Bool)
	}
	s.graph, s.disowned, s.lookups = g, map[possession]bool{}, map[string]*lookup{}
	s.resolved = make([]resolution, len(s.People))
}

// follow judges the tables' rows until nothing new is learned, then weighs the identifiers found. It repeats both
// for as long as weighing gives the people more rows.
func (s *Search) follow(ctx context.Context, folders []*Folder) error {
	s.judged = map[*Folder]int{}
	for more := true; more; more = s.weigh(folders) {
		s.learned++
		for before := 0; before != s.learned; {
			before = s.learned
			for _, folder := range folders {
				if err := s.pass(ctx, folder); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Search) list(ctx context.Context) ([]*Folder, error) {
	folders, contents := make([]*Folder, len(s.graph.Tables)), map[fileID]*content{}
	for i, t := range s.graph.Tables {
		var err error
		if folders[i], err = List(ctx, s.Tables, s.Permit, t); err != nil {
			return nil, err
		}
		for _, f := range folders[i].Files {
			id := fileID{t.ID, f.Name, f.Size, f.Modified, len(f.blanked)}
			if f.content = s.contents[id]; f.content == nil {
				f.content = &content{}
			}
			contents[id] = f.content
		}
	}
	s.contents = contents
	return folders, nil
}

// pass searches one table for all that is known so far.
func (s *Search) pass(ctx context.Context, folder *Folder) error {
	if s.judged[folder] == s.learned {
		return nil
	}
	s.judged[folder] = s.learned
	j := &judge{Search: s, table: folder.Table}
	j.reveal = func(p *Person, token string) string {
		value, err := s.Encoder.reveal(ctx, s.graph, p, token)
		j.err = cmp.Or(j.err, err)
		return value
	}
	for _, a := range folder.anchors {
		x, err := s.index(ctx, a)
		if err != nil {
			return err
		}
		if a.kind != byPersonal || x.wanted.Len() > 0 || s.graph.isIdentity(a.identity) {
			j.indexes = append(j.indexes, x)
		}
	}
	hashed := s.hashedPhones.Load()
	if err := s.read(ctx, folder, j.indexes); err != nil {
		return err
	} else if hashed != s.hashedPhones.Load() {
		s.learned++
	}
	for _, f := range folder.Files {
		if f.Hits = nil; len(f.candidates) == 0 {
			continue
		}
		live, err := f.liveness(ctx)
		if folder.Note(err) != nil {
			return err
		}
		for _, row := range slices.Sorted(maps.Keys(f.candidates)) {
			if hit := j.row(f, row, live(row)); hit != nil {
				f.Hits = append(f.Hits, hit)
			}
		}
	}
	return j.err
}

// read finds the candidate rows in a table's files, and loads what judging needs.
func (s *Search) read(ctx context.Context, folder *Folder, indexes []*index) error {
	needed, signatures := slices.Clone(folder.Personal), make([]string, len(indexes))
	for i, x := range indexes {
		needed, signatures[i] = append(needed, x.places...), x.signature()
	}
	for _, r := range folder.roles {
		if len(folder.roles) > 1 {
			needed = append(needed, r.columns...)
		}
	}
	var mu sync.Mutex
	var unreadable []*File
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range folder.Files {
		group.Go(func() error {
			err := readFile(ctx, f, indexes, signatures, needed)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil:
				return nil
			case errors.Is(err, storage.ErrNotFound) && f.Live >= 0:
				return fault.New(fault.Unavailable, "a file of %v went away during the search", folder.Object)
			case errors.Is(err, storage.ErrNotFound), f.Named == nil && (f.Irregular || fault.Is(err, fault.Corrupt)):
				err = nil // vacuumed meanwhile, or no Parquet file
			}
			*f.content = content{}
			unreadable = append(unreadable, f)
			return folder.Note(err)
		})
	}
	err := group.Wait()
	for _, f := range unreadable {
		f.skipped = true
	}
	return err
}

func readFile(ctx context.Context, f *File, indexes []*index, signatures []string, needed []catalog.Place) error {
	if f.skipped {
		return nil
	}
	r := &reader{File: f}
	defer r.close()
	for i, x := range indexes {
		if err := r.search(ctx, x, signatures[i]); err != nil {
			return err
		}
	}
	return r.load(ctx, slices.Sorted(maps.Keys(r.candidates)), within(needed))
}

// disown notes the keys that other people's rows hold too, and reports whether
// any is new.
func (s *Search) disown(folders []*Folder) bool {
	before := len(s.disowned)
	for _, folder := range folders {
		for _, f := range folder.Files {
			for _, h := range f.Hits {
				for _, d := range h.objections {
					if h.Live && (!d.unlessErased || !h.erasedForAnyone()) {
						s.disowned[d.possession] = true
					}
				}
			}
		}
	}
	return len(s.disowned) > before
}
