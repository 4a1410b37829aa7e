package subjects_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// coarseScanner knows only whether a file has a wanted value, as an index would, and then returns all of its rows.
type coarseScanner struct{ cleared atomic.Int64 }

func (s *coarseScanner) Scan(ctx context.Context, store storage.Store, r filescan.Request) (filescan.Result, error) {
	file, err := r.Schema.Open(ctx, store, r.File.Name)
	if err != nil {
		return filescan.Result{}, err
	}
	defer file.Close()
	result, maybe := filescan.Result{TotalRows: file.Rows()}, false
	for _, l := range r.Lookups {
		wanted := slices.Collect(l.Wanted.All())
		test := func(text []byte) bool { return slices.Contains(wanted, string(l.Form.Append(nil, text))) }
		if err := filescan.Match(ctx, file, r.Partition, l.Place, test, func(int64, []byte) { maybe = true }); err != nil {
			return result, err
		}
	}
	if !maybe {
		s.cleared.Add(1)
		return result, nil
	}
	for row := range file.Rows() {
		result.Rows = append(result.Rows, row)
	}
	return result, nil
}

func TestAScannerThatReturnsTooManyRowsGivesTheSameHits(t *testing.T) {
	w := warehousetest.New(t)
	w.Run("admin", `CREATE TABLE people (id INT PRIMARY KEY, doc STRING);
		ALTER TABLE people ALTER COLUMN doc.email SET TAGS ('subject' = 'email');
		CREATE TABLE orders (id INT, person INT, FOREIGN KEY (person) REFERENCES people (id) ON ERASE DELETE) PARTITIONED BY (person);
		INSERT INTO people VALUES (2, '{"email": "bo@example.org"}'), (1, '{"email": " Ann@Example.org"}');
		INSERT INTO people VALUES (3, '{"email": "cy@example.org"}');
		INSERT INTO orders VALUES (10, 1), (11, 1), (20, 2)`)
	hits := func(scanner filescan.Scanner) (found []string) {
		ann := subjects.NewPerson()
		ann.Identify("email", "ann@example.org")
		err := w.Gate.Unattended(t.Context(), gate.Call{Service: "privacy", Action: "search"}, func(*gate.Request) {},
			func(ctx context.Context, p *gate.Permit) error {
				g, err := graph.Load(ctx, w.DB)
				if err != nil {
					return err
				}
				search := subjects.Search{People: []*subjects.Person{ann}, Tables: w.Tables, Scanner: scanner,
					Successions: func(context.Context) ([]subjects.Succession, error) { return nil, nil },
					Disputes:    func(context.Context) ([]subjects.Dispute, error) { return nil, nil }}
				folders, err := search.Run(ctx, p.Raw(), g)
				for _, f := range folders {
					for _, file := range f.Files {
						found = append(found, slices.Repeat([]string{f.Name}, len(file.Hits))...)
					}
				}
				return err
			})
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	coarse, want := &coarseScanner{}, []string{"people", "orders", "orders"}
	if exact, got := hits(nil), hits(coarse); !slices.Equal(exact, want) || !slices.Equal(got, want) {
		t.Errorf("the hits are %v by reading and %v by a coarse scanner, want %v", exact, got, want)
	}
	if coarse.cleared.Load() < 2 {
		t.Errorf("the scanner cleared %d files, want Cy's row and Bo's orders", coarse.cleared.Load())
	}
}
