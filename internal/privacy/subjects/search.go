// Package subjects finds the rows that are about a person (a data subject), in every file of every table.
//
// A search has three parts. Package graph says which tables and columns to look in. Package filescan finds the rows
// of one file that hold given values there. This package decides whose those rows are: a Search starts from the
// identities that a request gives, and follows the graph in two alternating steps.
//
// Judging (judge.go) decides whether each row reached is the person's, is shared with someone else, or only
// references them. Weighing (weigh.go) decides whether a further identity found in their rows is theirs alone. If
// so the identity is "followed": rows that hold it count as theirs too. A row that cannot be assigned to the person
// or to someone else is "in doubt", and is left for a privacy officer to decide.
//
// Throughout, a "place" is a column or a nested field of one, and a "leaf" is a Parquet leaf column.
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

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/index"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii/identifier"
)

// Search finds the rows of some people. It reads each file once for all of them,
// and again only if the file has changed or there is more to look for.
type Search struct {
	People  []*Person
	Tables  *tables.Tables
	Encoder Encoder
	// Scanner finds the rows of a file that hold given values. The default is filescan.Reader.
	Scanner filescan.Scanner
	// Index, if set, spares the Scanner the files that surely have none of the values, unless ReadAll is set.
	Index   *index.Index
	ReadAll bool
	// Successions lists the identities that rectifications have replaced. Run needs it.
	Successions func(context.Context) ([]Succession, error)
	// Disputes lists the identities that open erasures have found to be shared. Run needs it too.
	Disputes func(context.Context) ([]Dispute, error)

	graph      *graph.Graph
	wanted     map[string]*identifier.Set
	contents   map[fileID]*content
	logs       map[string]*folderLog // by table id
	sharedKeys map[personKey]bool
	// identityMatches has the identifiers of each type, by how columns store them.
	identityMatches map[string]*valueMatches
	// lists has the subject places that have been seen to hold several values in a row.
	lists map[catalog.Place]bool
	// hashedPhones is set once a column of phones has been seen to hold a hash.
	hashedPhones *atomic.Bool
	// successions are indexed by both their old and their new value.
	successions map[identityKey][]Succession
	disputes    map[identityKey][]Dispute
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
	table string
	storage.Info
	blanked int
}

// personKey is a person's claim to one value of a set.
type personKey struct {
	person int
	set    string
	key    Key
}

// Forget drops what was read of a file that has been replaced in place.
func (s *Search) Forget(f *File) { *f.content = content{} }

// Run looks at every table, and returns its folder with the hits. It adds what
// it learns to the People.
func (s *Search) Run(ctx context.Context, permit gate.RawPermit, g *graph.Graph) ([]*Folder, error) {
	s.begin(g)
	s.Encoder.Forget()
	if err := cmp.Or(s.loadSuccessions(ctx), s.loadDisputes(ctx)); err != nil {
		return nil, err
	}
	folders, err := s.list(ctx, permit)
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
		if !s.findSharedKeys(folders) && len(s.lists) == lists {
			s.conclude(folders)
			return folders, nil
		}
		for i, p := range s.People {
			*p = *known[i].clone()
		}
		s.identityMatches, s.resolved = map[string]*valueMatches{}, make([]resolution, len(s.People))
	}
}

func (s *Search) begin(g *graph.Graph) {
	if s.wanted == nil {
		s.wanted, s.lists, s.identifying = map[string]*identifier.Set{}, map[catalog.Place]bool{}, map[[2]string]bool{}
		s.hashedPhones = new(atomic.Bool)
	}
	if s.Scanner == nil {
		s.Scanner = filescan.Reader{}
	}
	s.graph, s.sharedKeys, s.identityMatches = g, map[personKey]bool{}, map[string]*valueMatches{}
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
				if err := s.searchTable(ctx, folder); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Search) list(ctx context.Context, permit gate.RawPermit) ([]*Folder, error) {
	folders, contents := make([]*Folder, len(s.graph.Tables)), map[fileID]*content{}
	listing, logs := s.Index.List(ctx), map[string]*folderLog{}
	for i, t := range s.graph.Tables {
		var err error
		if folders[i], err = relist(ctx, s.Tables, permit, t, s.logs[t.ID]); err != nil {
			return nil, err
		}
		logs[t.ID] = folders[i].log
		folders[i].UseIndex(listing)
		for _, f := range folders[i].Files {
			id := fileID{t.ID, f.Info, len(f.blanked)}
			if f.content = s.contents[id]; f.content == nil {
				f.content = &content{}
			}
			contents[id] = f.content
		}
	}
	s.contents, s.logs = contents, logs
	return folders, nil
}

// searchTable searches one table for all that is known so far.
func (s *Search) searchTable(ctx context.Context, folder *Folder) error {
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
	for _, a := range folder.Anchors {
		x, err := s.lookupFor(ctx, a)
		if err != nil {
			return err
		}
		if a.Kind != graph.ByPersonal || x.wanted.Len() > 0 || s.graph.IsIdentity(a.Identity) {
			j.lookups = append(j.lookups, x)
		}
	}
	hashed := s.hashedPhones.Load()
	if err := s.readCandidates(ctx, folder, j.lookups); err != nil {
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

// readCandidates finds the candidate rows in a table's files, and loads what judging needs.
func (s *Search) readCandidates(ctx context.Context, folder *Folder, lookups []*lookup) error {
	needed, signatures := slices.Clone(folder.Personal), make([]string, len(lookups))
	for i, x := range lookups {
		needed, signatures[i] = append(needed, x.Places...), x.Signature()
	}
	for _, r := range folder.Roles {
		if len(folder.Roles) > 1 {
			needed = append(needed, r.Columns...)
		}
	}
	var mu sync.Mutex
	var unreadable []*File
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range folder.Files {
		group.Go(func() error {
			if f.skipped {
				return nil
			}
			err := s.scan(ctx, f, lookups, signatures)
			if err == nil {
				err = f.load(ctx, slices.Sorted(maps.Keys(f.candidates)), within(needed))
			}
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

// findSharedKeys notes the keys that other people's rows hold too, and reports whether
// any is new.
func (s *Search) findSharedKeys(folders []*Folder) bool {
	before := len(s.sharedKeys)
	for _, folder := range folders {
		for _, h := range folder.Hits() {
			for _, d := range h.keyConflicts {
				if h.Live && (!d.unlessErased || !h.erasedForAnyone()) {
					s.sharedKeys[d.personKey] = true
				}
			}
		}
	}
	return len(s.sharedKeys) > before
}
