// Package discover works out how a set of tables is to be governed: their keys, whose each row is, and what erasure
// should do along each key. It changes nothing, and no result holds a value from a table.
//
// It reads each table a fixed number of times, however many there are. A sample of every column gives a few probe
// values. One read of the columns that others may refer to or copy then tells which probes each of them holds, so that
// any two columns can be compared in memory. Only the keys that result are counted over all rows.
//
// A wrong ON ERASE deletes other people's rows. So whatever chance could explain is marked as a doubt.
package discover

import (
	"fmt"
	"hash/maphash"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/pii/detect"
	"github.com/govd/govd/pii/identifier"
)

const (
	// maxProbes bounds the values that are kept of one place, and maxValue the length of each.
	maxProbes, maxValue = 200, 120
	// maxPlaces bounds the fields and JSON members that are looked at in one column.
	maxPlaces = 50
)

// Known is what the catalog says of a table.
type Known struct {
	Tags     []catalog.Tag
	Declared []catalog.Key
	Lineage  []catalog.Edge
}

// Table is a table under examination. Give it a random sample with Add, and what a scan found in it with Note.
type Table struct {
	*catalog.Object
	fields []types.Field
	Known

	columns []*place
	// places has the columns, and the fields inside them.
	places  []*place
	sampled int
	// rows counts all rows. It is known only for a table that may have a key.
	rows int64

	// thing is the table's name, in the singular and without words such as "raw" or "backup".
	thing words
	key   *place
	// people is set if each row is another person, whom key identifies.
	people bool
	// detail is set if its rows are parts of people's records, reached by ON ERASE DELETE PARENT.
	detail bool
	links  []*link
	// fate is what erasure does to a person's rows here, or "" if it does not reach them.
	fate    catalog.OnErase
	decided bool
}

// place is a column, or a field or JSON member inside one.
type place struct {
	table *Table
	at    catalog.Place
	name  syntax.Name
	naming
	typ    types.Type
	inside []*place
	// listed is set if a row may have several values here.
	listed bool

	// These are about the sample. seen is dropped once the sample is complete.
	count, distinct, integers, codes, length int
	low, high                                int64
	seen                                     map[uint64]bool
	// probes are the first distinct values, and cells the values of the first rows.
	probes, cells []string
	// hashes are those of the cells, and valid counts the probes that are identities of its kind. Both are made on demand.
	hashes []uint64
	valid  int

	// ids and texts number the probes as keys and as personal values, and neighbours the integers next to them.
	ids, texts, neighbours *roaring.Bitmap
	// holds has the probes of all places that are among this one's values.
	holds *roaring.Bitmap
	// companions has, by the number of a key of a table of people, hashes of the personal values in its row.
	companions map[uint32][]companion
	// unique is set if the place may be referred to, and no two rows have one value.
	unique bool
	link   *link

	// kind is the type of personal data here, and identity the type of identity, each with its evidence.
	kind, kindEvidence         string
	mentions, disguised        bool // disguised is set if the values are encoded or hashed
	identity, identityEvidence string
	identityDoubt              string
	role, list                 string
}

// NewTable starts on a table, with its columns and their keys in the catalog.
func NewTable(o *catalog.Object, fields []types.Field, keys []string, known Known) *Table {
	t := &Table{Object: o, fields: fields, Known: known, thing: thingOf(o.Name)}
	for i, f := range fields {
		t.columns = append(t.columns, t.newPlace(syntax.Name{f.Name}, catalog.Place{Object: o.ID, Column: keys[i]}, f.Type))
	}
	return t
}

func (t *Table) newPlace(name syntax.Name, at catalog.Place, typ types.Type) *place {
	p := &place{table: t, at: at, name: name, naming: namingOf(name), typ: typ, low: math.MaxInt64, high: math.MinInt64}
	t.places = append(t.places, p)
	return p
}

// member returns the place of a field or a JSON member, or nil if there are too many.
func (p *place) member(name string) *place {
	for _, m := range p.inside {
		if strings.EqualFold(m.name.Last(), name) {
			return m
		}
	}
	if len(p.inside) == maxPlaces || len(p.table.places) > maxPlaces*len(p.table.columns) {
		return nil
	}
	return p.addMember(name)
}

func (p *place) addMember(name string) *place {
	m := p.table.newPlace(append(slices.Clone(p.name), name), p.at.Down(strings.ToLower(name)), types.Null)
	p.inside = append(p.inside, m)
	return m
}

// Add takes one row of the sample.
func (t *Table) Add(row []any) {
	for i, value := range row {
		t.columns[i].walk(value, t.fields[i].Type, false, (*place).add)
	}
	t.sampled++
}

// Close ends the sample, and frees what only counted it.
func (t *Table) Close() {
	for _, p := range t.places {
		p.seen = nil
	}
}

type visitor func(p *place, text string, listed bool)

var memberForm = regexp.MustCompile(`^[A-Za-z_][A-Za-z_-]{0,40}\d{0,2}$`)

// walk visits each number and text in a value.
func (p *place) walk(value any, t types.Type, listed bool, visit visitor) {
	switch v := value.(type) {
	case string:
		if text := strings.TrimSpace(v); text != "" && (text[0] == '{' || text[0] == '[') {
			if j, ok := types.ParseJSON(text); ok {
				p.walkJSON(j, listed, visit)
				return
			}
		}
		visit(p, v, listed)
	case int64, types.Decimal:
		if t.IsNumeric() {
			visit(p, types.Text(v, t), listed)
		}
	case float64:
		visit(p, strconv.FormatFloat(v, 'f', -1, 64), listed)
	case []any:
		for i, item := range v {
			if t.Kind == types.KindArray {
				p.walk(item, *t.Elem, true, visit)
			} else if name := t.Fields[i].Name; !strings.Contains(name, ".") {
				if m := p.member(name); m != nil {
					m.walk(item, t.Fields[i].Type, listed, visit)
				}
			}
		}
	}
}

func (p *place) walkJSON(j types.JSON, listed bool, visit visitor) {
	if j.Kind == types.KindString || j.Kind == types.KindDecimal {
		visit(p, j.Text, listed)
	}
	for i, item := range j.Items {
		if j.Kind != types.KindStruct {
			p.walkJSON(item, true, visit)
		} else if memberForm.MatchString(j.Keys[i]) {
			if m := p.member(j.Keys[i]); m != nil {
				m.walkJSON(item, listed, visit)
			}
		}
	}
}

var (
	seed     = maphash.MakeSeed()
	dateForm = regexp.MustCompile(`^\d{4}[-/.]\d\d?($|[-/.]\d\d?($|[T ]))|^\d\d?[-/.]\d\d?[-/.]\d{2,4}$|^-?[\d.:]+$`)
)

// idOf is the form in which a value is compared with keys: 1001 for 001001 and 1001.0.
func idOf(text string) string { return identifier.Key("id", text) }

func (p *place) add(text string, listed bool) {
	if strings.TrimSpace(text) == "" {
		return
	}
	if p.count++; len(text) > maxValue {
		return
	}
	id := idOf(text)
	p.listed, p.length = p.listed || listed, p.length+len(id)
	if n, err := strconv.ParseInt(id, 10, 64); err == nil {
		p.integers, p.low, p.high = p.integers+1, min(p.low, n), max(p.high, n)
	} else if !strings.Contains(id, " ") && strings.ContainsAny(id, "0123456789") && !dateForm.MatchString(id) {
		p.codes++
	}
	if row := p.table.sampled; row < maxProbes && len(p.cells) <= row {
		p.cells = append(append(p.cells, make([]string, row-len(p.cells))...), text)
	}
	if p.seen == nil {
		p.seen = map[uint64]bool{}
	}
	if hash := maphash.String(seed, id); !p.seen[hash] {
		if p.seen[hash], p.distinct = true, p.distinct+1; len(p.probes) < maxProbes {
			p.probes = append(p.probes, text)
		}
	}
}

// Note takes a scan's finding in a column. Of several at one place, the first counts.
func (t *Table) Note(column string, f detect.Finding) {
	p := t.columns[slices.IndexFunc(t.columns, func(c *place) bool { return c.at.Column == column })]
	for _, step := range f.Path {
		m := p.member(step)
		if m == nil {
			m = p.addMember(step)
		}
		p = m
	}
	if p.kind != "" || p.tag(catalog.TagRejected) == f.Type {
		return
	}
	p.kind, p.kindEvidence = f.Type, fmt.Sprintf("%s in %d of %d sampled values, by %s", f.Type, f.Matched, f.Sampled, f.Evidence)
	p.disguised = f.Evidence == "encoded" || f.Evidence == "hashes"
	isText := func(value string) bool { return strings.Contains(value, "://") || strings.Contains(value, " ") }
	switch {
	case f.Evidence == "name":
		p.kindEvidence = "named as " + f.Type
	case f.Evidence == "text", f.Evidence == "encoded" && (p.probes == nil || slices.ContainsFunc(p.probes, isText)):
		p.mentions, p.kindEvidence = true, fmt.Sprintf("%s mentioned in %d of %d sampled texts", f.Type, f.Matched, f.Sampled)
	}
}

// tag is the value of a tag on this very place, or "".
func (p *place) tag(name string) string {
	for _, tag := range p.table.Tags {
		if tag.Place == p.at && tag.Name == name {
			return tag.Value
		}
	}
	return ""
}

// tagged reports whether a tag is on the place, or on one that holds it.
func (p *place) tagged(name string) bool {
	return slices.ContainsFunc(p.table.Tags, func(tag catalog.Tag) bool {
		_, within := p.at.Within(tag.Place)
		return within && tag.Name == name
	})
}

func (p *place) nested() bool { return len(p.name) > 1 }

func (p *place) String() string { return syntax.Name(p.table.Path()).String() + "." + p.name.String() }

// isInteger and isCode tell whether nearly all values are whole numbers, or words with a digit such as C-1042.
func (p *place) isInteger() bool { return p.count > 0 && p.integers*20 >= p.count*19 }
func (p *place) isCode() bool    { return p.count > 0 && p.codes*10 >= p.count*9 && p.length >= 4*p.count }

// isRandom is true of codes that are too long to be equal by chance, such as UUIDs.
func (p *place) isRandom() bool { return p.isCode() && p.length >= 16*p.count }

// oncePerRow reports whether no value of the sample repeats.
func (p *place) oncePerRow() bool { return p.count > 0 && p.distinct == p.count }

// mayBeKey reports whether a place can identify a row or refer to one. A JSON member that few rows have is left out,
// since its name may be a personal value.
func (p *place) mayBeKey() bool {
	return p.distinct > 0 && !p.listed && !detect.Known(p.kind, nil) && !p.mentions &&
		(p.isInteger() || !p.typ.IsNumeric()) && (!p.nested() || p.distinct >= 5 && p.count*2 >= p.table.sampled)
}

// holdsAny reports whether the table has personal data of one of some types, or with none named, of any.
func (t *Table) holdsAny(kinds ...string) bool {
	return slices.ContainsFunc(t.places, func(p *place) bool {
		return p.kind != "" && (kinds == nil || !p.mentions && slices.Contains(kinds, p.kind))
	})
}
