package discover

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/pii/detect"
	"github.com/govd/govd/pii/identifier"
)

// maxCompared bounds the rows of one table whose values are compared with the probes. A key of a larger table is found
// by its name.
const maxCompared = 10_000_000

// phoneDigits is how many digits two numbers must end in alike.
const phoneDigits = 9

// copiedKinds are the types of personal data whose copies are looked for. Equal postal codes or dates show nothing.
var copiedKinds = []string{detect.Email, detect.Phone, detect.NationalID, detect.Name, detect.Address, detect.IBAN, detect.Card}

// probeSet numbers the probes of all places, by their hashes.
type probeSet map[uint64]uint32

func (s probeSet) add(form string) uint32 {
	hash := maphash.String(seed, form)
	if _, known := s[hash]; !known {
		s[hash] = uint32(len(s)) //nolint:gosec // memory ends long before 2^32 probes
	}
	return s[hash]
}

func (s probeSet) find(form string) (uint32, bool) {
	number, ok := s[maphash.String(seed, form)]
	return number, ok
}

// personalForm is the form in which a value is compared with personal data, or "" if it is too short to tell.
func personalForm(text string) string {
	kind := detect.Name
	if strings.Contains(text, "@") {
		kind = detect.Email
	} else if !strings.ContainsFunc(text, unicode.IsLetter) {
		// The last digits of a phone are the same with and without its country code.
		if phone, ok := identifier.ParsePhone(text); ok && len(phone.Digits) >= phoneDigits {
			return phone.Digits[len(phone.Digits)-phoneDigits:]
		}
		return ""
	}
	if key := identifier.Key(kind, text); len(key) >= 3 {
		return kind + ":" + key
	}
	return ""
}

func (d *Discovery) numberProbes(p *place) {
	p.ids, p.texts, p.neighbours = roaring.New(), roaring.New(), roaring.New()
	var numbers []int64
	for _, text := range p.probes {
		if id := idOf(text); p.mayBeKey() {
			p.ids.Add(d.probes.add(id))
			if n, err := strconv.ParseInt(id, 10, 64); err == nil {
				numbers = append(numbers, n)
			}
		}
		if p.kind == "" || p.mentions {
			if form := personalForm(text); form != "" {
				p.texts.Add(d.probes.add(form))
			}
		}
	}
	// A neighbour is one step away, so that multiples of ten are compared with multiples of ten.
	var step int64
	for _, n := range numbers {
		for rest := n - numbers[0]; rest != 0; {
			step, rest = rest, step%rest
		}
	}
	for _, n := range numbers {
		p.neighbours.Add(d.probes.add(strconv.FormatInt(n+max(step, -step, 1), 10)))
	}
}

// companion is the hash of a personal value in a person's row, or of a word of their name.
type companion struct {
	hash uint64
	of   *place
}

// readValues notes which probes a table's keys and personal columns hold.
func (d *Discovery) readValues(ctx context.Context, t *Table) error {
	var columns []*place
	var names []string
	for _, p := range t.places {
		if !p.unique && (p.mentions || !slices.Contains(copiedKinds, p.kind)) {
			continue
		}
		p.holds = roaring.New()
		column := t.columns[slices.IndexFunc(t.columns, func(c *place) bool { return c.at == p.at.Whole() })]
		if !slices.Contains(columns, column) {
			columns, names = append(columns, column), append(names, column.name.String())
		}
	}
	if columns == nil {
		return nil
	}
	if t.people {
		t.key.companions = map[uint32][]companion{}
	}
	var beside []companion
	var person uint32
	var probed bool
	visit := func(p *place, text string, _ bool) {
		if p.holds == nil || len(text) > maxValue {
			return
		}
		form := idOf
		if !p.unique {
			form = personalForm
		}
		value := form(text)
		number, ok := d.probes.find(value)
		if ok {
			p.holds.Add(number)
		}
		if p == t.key {
			person, probed = number, ok
		} else if t.people && !p.unique && value != "" {
			beside = appendCompanions(beside, p, text, value)
		}
	}
	sql := fmt.Sprintf("SELECT %s FROM %s LIMIT %d", strings.Join(names, ", "), syntax.Name(t.Path()), maxCompared)
	return d.query(ctx, sql, func(row []any) error {
		beside, probed = beside[:0], false
		for i, value := range row {
			columns[i].walk(value, columns[i].typ, false, visit)
		}
		if probed && t.people {
			t.key.companions[person] = slices.Clone(beside)
		}
		return nil
	})
}

func appendCompanions(all []companion, p *place, text, form string) []companion {
	all = append(all, companion{maphash.String(seed, form), p})
	if parts := strings.Fields(text); p.kind == detect.Name && len(parts) > 1 {
		for _, part := range parts {
			all = append(all, companion{maphash.String(seed, personalForm(part)), p})
		}
	}
	return all
}

// agreement is a column that repeats, row by row, a personal value of the person whom a key names.
type agreement struct {
	copy, original *place
	agreed, rows   int
}

// agreements finds the columns beside child that agree with the rows of people that it seems to refer to. Such a
// column tells a reference from a range of numbers that only happens to fit.
func (d *Discovery) agreements(child, key *place) (found []agreement) {
	if key.companions == nil || child.table == key.table {
		return nil
	}
	people := make([][]companion, len(child.cells))
	for row, text := range child.cells {
		if number, ok := d.probes.find(idOf(text)); ok && text != "" {
			people[row] = key.companions[number]
		}
	}
	for _, p := range child.table.places {
		if p == child || p.distinct < 2 || p.isInteger() && p.high < 1e6 {
			continue
		}
		a, values := agreement{copy: p}, map[uint64]bool{}
		for row, hash := range p.cellHashes()[:min(len(p.cells), len(people))] {
			if hash == 0 || people[row] == nil {
				continue
			}
			a.rows++
			if i := slices.IndexFunc(people[row], func(c companion) bool { return c.hash == hash }); i >= 0 {
				a.agreed, a.original, values[hash] = a.agreed+1, people[row][i].of, true
			}
		}
		// People have several emails and phones, but first names agree by chance.
		if len(values) >= 2 && (a.agreed*10 >= a.rows*8 || len(values) >= 3 && a.agreed*8 >= a.rows && a.original.identifies()) {
			found = append(found, a)
		}
	}
	return found
}

// cellHashes hashes each of the cells as a personal value. Zero stands for none.
func (p *place) cellHashes() []uint64 {
	for _, text := range p.cells[len(p.hashes):] {
		var hash uint64
		if form := personalForm(text); form != "" {
			hash = maphash.String(seed, form)
		}
		p.hashes = append(p.hashes, hash)
	}
	return p.hashes
}

// findCopies gives a type to each place that a scan found nothing in, but most of whose values a personal column has.
func (d *Discovery) findCopies() {
	var originals []*place
	anywhere := roaring.New()
	for p := range d.places {
		if p.holds != nil && !p.unique {
			originals = append(originals, p)
			anywhere.Or(p.holds)
		}
	}
	for p := range d.places {
		probes := p.texts.GetCardinality()
		enough := max(5, uint64(len(p.probes)+1)/2)
		if p.texts.AndCardinality(anywhere) < enough || p.nested() && p.count*2 < p.table.sampled {
			continue
		}
		for _, original := range originals {
			// A run of numbers, such as ids, meets a block of phone numbers by chance.
			if n := p.texts.AndCardinality(original.holds); n >= enough && p.link == nil && (!p.keyed || !p.isInteger()) {
				enough = n + 1
				p.copies(original, fmt.Sprintf("%d of %d sampled values are in %s", n, probes, original))
			}
		}
	}
}

func (p *place) copies(original *place, evidence string) {
	if p.tag(catalog.TagRejected) != original.kind {
		p.kind, p.kindEvidence, p.mentions = original.kind, evidence, false
	}
}
