package rights_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// restrictedCrowd has some rows, of which the first n are restricted.
func restrictedCrowd(t testing.TB, rows, n int) site {
	s := site{warehousetest.New(t)}
	s.Crowd(rows)
	s.FileForCrowd(store.Restriction, n)
	s.Must(s.Privacy.Work(t.Context()))
	s.ExpectRows("SELECT count(*), min(id) FROM crowd", fmt.Sprint(rows-n, " | ", n))
	return s
}

func TestALookupDoesNoWorkForEachRestriction(t *testing.T) {
	work := func(n int) uint64 {
		s := restrictedCrowd(t, 1000, n)
		s.SQL("CREATE TABLE other (n INT); INSERT INTO other VALUES (1); SELECT * FROM crowd WHERE id = 1")
		// Neither the workers' rounds nor a plain write may empty the cache.
		s.SQL("INSERT INTO other VALUES (2)")
		s.Must(s.Privacy.Work(t.Context()))
		return testenv.Allocations(func() { s.ExpectRows("SELECT city FROM crowd WHERE id = 900", "Town900") })
	}
	if few, many := work(10), work(300); many > few*3/2 {
		t.Errorf("a lookup made %d allocations under 10 restrictions, and %d under 300", few, many)
	}
}

func TestRestrictionsFiledTogetherShareOneSearch(t *testing.T) {
	s := restrictedCrowd(t, 100, 40)
	s.Must(s.Audit.Flush(t.Context()))
	s.ExpectRows(`SELECT action_name, count(*) FROM system.access.audit
		WHERE action_name IN ('restriction.search', 'restriction.complete') GROUP BY 1 ORDER BY 1`,
		"restriction.complete | 40", "restriction.search | 1")
	s.ExpectRows("SELECT DISTINCT outcome, rows_found, in_force FROM system.privacy.requests", "fulfilled | 1 | true")

	// One more person makes the next query search again, which must not store the others anew.
	before, err := store.RestrictionsRevision(t.Context(), s.DB)
	s.Must(err)
	s.do("CREATE REQUEST RESTRICTION FOR (email = 'person99@example.com')", "fulfilled")
	s.ExpectRows("SELECT count(*) FROM crowd", "59")
	if after, err := store.RestrictionsRevision(t.Context(), s.DB); err != nil || after-before > 3 {
		t.Errorf("one more restriction took %d saves: %v", after-before, err)
	}
}

func TestARestrictionEndsTheSameAloneOrWithOthers(t *testing.T) {
	people := []string{forAnn, " FOR (email = 'bo@example.org')", " FOR (email = 'agent@example.org')",
		" FOR (email = 'nobody@example.org')", " FOR (phone = '+1 555 010 0100')"}
	var ends [2][]string
	t.Run("", func(t *testing.T) {
		for i, name := range []string{"alone", "together"} {
			t.Run(name, func(t *testing.T) {
				s := newSite(t)
				s.SQL("CREATE TABLE phones AS SELECT phone FROM people")
				var ids []string
				for _, who := range people {
					if ids = append(ids, s.file("CREATE REQUEST RESTRICTION"+who)); name == "alone" {
						s.Must(s.Privacy.Work(t.Context()))
					}
				}
				for _, id := range ids {
					r := s.get(id)
					text, err := json.Marshal([]any{r.Status, r.Step, r.Outcome, r.InForce, r.Report})
					s.Must(err)
					ends[i] = append(ends[i], string(text))
				}
				s.has(ends[i][len(ids)-1], store.AwaitingApproval)
				s.SQL("ALTER REQUEST '" + ids[1] + "' LIFT")
				s.ExpectRows("SELECT id FROM orders", "20")
			})
		}
	})
	if !slices.Equal(ends[0], ends[1]) {
		t.Errorf("alone: %s\ntogether: %s", ends[0], ends[1])
	}
}

func TestAnotherProcessSeesEachChangeAtOnce(t *testing.T) {
	var options warehouse.Options
	s := newSite(t, func(o *warehouse.Options) { options = *o })
	other := site{warehousetest.Open(t, options, s.Landing)}
	s.SQL(`CREATE VAULT safe; CREATE SECRET salt; CREATE TABLE app (who STRING); CREATE TABLE late (a STRING, b STRING);
		ALTER TABLE app ALTER COLUMN who SET TAGS ('subject' = 'email');
		ALTER TABLE late ALTER COLUMN a SET TAGS ('subject' = 'email');
		INSERT INTO app VALUES ('` + ann + `'); INSERT INTO late VALUES (NULL, '` + ann + `');
		SELECT tokenize('bo@example.org', 'safe')`)
	other.ExpectRows("SELECT count(*) FROM people", "2")
	id := s.do("CREATE REQUEST RESTRICTION"+forAnn, "fulfilled")
	other.ExpectRows("SELECT id FROM people", "2")

	// An application stores a token, and then a hash, that did not exist when the table was last read.
	for _, step := range []string{"SELECT tokenize('" + ann + "', 'safe')", "ALTER SECRET salt ROTATE; SELECT salted_hash('" + ann + "', 'salt')"} {
		other.ExpectRows("SELECT * FROM app")
		s.SQL("INSERT INTO app VALUES ('" + s.SQL(step)[0] + "')")
		other.ExpectRows("SELECT * FROM app")
	}
	other.ExpectRows("SELECT count(*) FROM late", "1")
	s.SQL("ALTER TABLE late ALTER COLUMN b SET TAGS ('subject' = 'email')")
	other.ExpectRows("SELECT count(*) FROM late", "0")

	s.do("CREATE REQUEST RESTRICTION FOR (email = 'bo@example.org')", "fulfilled")
	other.ExpectRows("SELECT id FROM people")
	s.SQL("ALTER REQUEST '" + id + "' LIFT")
	other.ExpectRows("SELECT id FROM people", "1")
}

func TestAnEndedRestrictionLeavesMemory(t *testing.T) {
	for _, ending := range []string{"lifted", "erased"} {
		t.Run(ending, func(t *testing.T) {
			s := newSite(t)
			id := s.do("CREATE REQUEST RESTRICTION"+forAnn, "fulfilled")
			s.ExpectRows("SELECT id FROM people", "2")
			if s.Must(s.Privacy.Work(t.Context())); !s.Privacy.RemembersPeople() {
				t.Fatal("nothing was cached")
			}
			if ending == "lifted" {
				s.SQL("ALTER REQUEST '" + id + "' LIFT")
			} else {
				s.do("CREATE REQUEST ERASURE"+forAnn, "erased")
			}
			if s.Must(s.Privacy.Work(t.Context())); s.Privacy.RemembersPeople() {
				t.Error("she is still in memory")
			}
		})
	}
}

// BenchmarkRestrictions compares a point lookup under 10,000 restrictions with one under 10.
func BenchmarkRestrictions(b *testing.B) {
	sites := []site{restrictedCrowd(b, 20_000, 10), restrictedCrowd(b, 20_000, 10_000)}
	var times [2][]time.Duration
	for b.Loop() {
		for i, s := range sites {
			start := time.Now()
			s.ExpectRows("SELECT city FROM crowd WHERE id = 15000", "Town15000")
			times[i] = append(times[i], time.Since(start))
		}
	}
	median := func(all []time.Duration) float64 { return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() }
	b.ReportMetric(1000*median(times[1]), "ms/lookup")
	b.ReportMetric(median(times[1])/median(times[0]), "10000/10")
}
