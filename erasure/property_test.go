package erasure_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

const crowd = 6

// generated is a table with the columns id, link, secret and whose. Only the test
// reads whose: it is the number of the person that a row is about.
type generated struct {
	name string
	// fate is what erasure must do to the person's rows: DELETE, or REDACT.
	fate       string
	keep, copy bool
	// rows has the ids ever given, by person.
	rows map[int][]int
}

type generator struct {
	site
	*rand.Rand
	tables []*generated
	parent map[string]*generated
	serial int
	script []string
}

func (g *generator) do(format string, args ...any) {
	g.script = append(g.script, fmt.Sprintf(format, args...))
	g.SQL(g.script[len(g.script)-1])
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (g *generator) add(fate string) (t *generated, options string) {
	t = &generated{name: fmt.Sprint("s.t", len(g.tables)), fate: fate, rows: map[int][]int{}}
	g.tables = append(g.tables, t)
	return t, pick(g.Rand, "", "", "PARTITIONED BY (whose) ") + "TBLPROPERTIES (" + history(pick(g.Rand, standIns, standIns, "keep", "vacuum")) +
		pick(g.Rand, "", ", 'delta.checkpointInterval' = '2'", ", 'delta.columnMapping.mode' = 'name'", ", 'delta.enableChangeDataFeed' = 'false'") + ")"
}

// secret makes a value that shows on disk whose it is.
func (g *generator) secret(person int) string {
	g.serial++
	return fmt.Sprintf("%cqmark%dx %d", 'a'+g.IntN(26), person, g.serial)
}

func (g *generator) insert(t *generated) {
	var rows []string
	for person := range crowd {
		link := fmt.Sprintf("'qmark%dx@example.org'", person)
		if parent := g.parent[t.name]; parent != nil && len(parent.rows[person]) > 0 {
			link = fmt.Sprint(pick(g.Rand, parent.rows[person]...))
		} else if parent != nil {
			continue
		}
		if g.IntN(4) > 0 || person == 0 && t.rows[0] == nil {
			secret := g.secret(person)
			t.rows[person], rows = append(t.rows[person], g.serial), append(rows, fmt.Sprintf("(%d, %s, '%s', %d)", g.serial, link, secret, person))
		}
	}
	if rows != nil {
		g.do("INSERT INTO %s VALUES %s", t.name, strings.Join(rows, ", "))
	}
}

// base adds a table of people, or a child of another. Its first rows may come
// before its tags, and so be in the log's statistics.
func (g *generator) base(parent *generated) {
	t, options := g.add("DELETE")
	link := "STRING"
	if g.parent[t.name] = parent; parent != nil {
		t.fate, link = pick(g.Rand, "DELETE", "REDACT"), "INT"
	}
	g.do("CREATE TABLE %s (id INT PRIMARY KEY, link %s, secret STRING, whose INT) %s", t.name, link, options)
	if g.IntN(2) == 0 {
		g.insert(t)
	}
	g.do("ALTER TABLE %s ALTER COLUMN secret SET TAGS ('pii' = 'name')", t.name)
	if parent == nil {
		g.do("ALTER TABLE %s ALTER COLUMN link SET TAGS ('subject' = 'email')", t.name)
	} else {
		g.do("ALTER TABLE %s ADD FOREIGN KEY (link) REFERENCES %s ON ERASE %s", t.name, parent.name, t.fate)
	}
	g.insert(t)
}

func (g *generator) step() {
	t, person := pick(g.Rand, g.tables...), g.IntN(crowd)
	switch n := g.IntN(10); {
	case n == 0:
		g.base(nil)
	case n <= 2 && !t.copy:
		g.base(t)
	case n <= 4:
		c, options := g.add(t.fate)
		c.copy = true
		link := pick(g.Rand, "link", "salted_hash(CAST(link AS STRING), 's.salt')", "tokenize(CAST(link AS STRING), 's.vault')")
		if t.copy {
			link = "link"
		}
		g.do("CREATE TABLE %s %s AS SELECT id, %s AS link, %s AS secret, whose FROM %s", c.name, options, link, pick(g.Rand, "secret", "upper(secret)", "secret || '!'"), t.name)
	case n <= 6 && !t.copy:
		g.insert(t)
	case n == 7:
		g.do("UPDATE %s SET secret = '%s' WHERE whose = %d", t.name, g.secret(person), person)
	case n == 8:
		g.do("DELETE FROM %s WHERE whose = %d AND id %% 2 = 0", t.name, person)
	default:
		g.do("OPTIMIZE %s", t.name)
	}
}

// bystanders gives everyone else's rows in each version that must survive.
func (g *generator) bystanders(latest map[string]int64) (all []string) {
	for _, t := range g.tables {
		from := []string{t.name}
		for v := int64(0); t.keep && v <= latest[t.name]; v++ {
			from = append(from, fmt.Sprint(t.name, " VERSION AS OF ", v))
		}
		for _, version := range from {
			all = append(all, version+": "+strings.Join(g.SQL("SELECT * FROM "+version+" WHERE whose IS DISTINCT FROM 0 ORDER BY id"), "; "))
		}
	}
	return all
}

func TestRandomWarehousesLoseThePersonAndNobodyElse(t *testing.T) {
	seeds := map[bool]uint64{true: 12, false: 150}[os.Getenv("GOVD_TEST_EXHAUSTIVE") == ""]
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := &generator{site: newSite(t), Rand: rand.New(rand.NewPCG(seed, 8)), parent: map[string]*generated{}}
			defer func() {
				if t.Failed() {
					t.Log(strings.Join(g.script, ";\n"))
				}
			}()
			g.do("CREATE SECRET s.salt; CREATE VAULT s.vault")
			g.base(nil)
			for range 12 {
				g.step()
			}
			latest, left := map[string]int64{}, map[string]string{}
			for _, table := range g.tables {
				table.keep = true
				if latest[table.name], left[table.name] = g.version(table.name), "0"; table.fate == "REDACT" {
					left[table.name] = g.SQL("SELECT count(*) FROM " + table.name + " WHERE whose = 0")[0]
				}
			}
			for _, planned := range g.plan("qmark0x@example.org").Tables {
				// A partition that only she is in cannot be kept.
				table := g.tables[slices.IndexFunc(g.tables, func(t *generated) bool { return "main."+t.name == planned.Name })]
				table.keep = planned.Mode != "vacuum"
			}
			before := g.bystanders(latest)
			g.holds("qmark0x")

			g.erase("qmark0x@example.org")
			g.clean("qmark0x")
			for i, after := range g.bystanders(latest) {
				if after != before[i] {
					t.Errorf(" got %s\nwant %s", after, before[i])
				}
			}
			for _, table := range g.tables {
				g.ExpectRows("SELECT count(*), count(link), count(secret) FROM "+table.name+" WHERE whose = 0", left[table.name]+" | 0 | 0")
			}
		})
	}
}
