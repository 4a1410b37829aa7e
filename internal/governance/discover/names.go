package discover

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/pii/detect"
)

// Names are evidence beside values. These lists are English, and add to those by which package graph reads names. A
// name that is in none of them leaves more in doubt.
var (
	// keyWords end the name of a key, and keyNames are the whole of one.
	keyWords = strings.Fields("id key pk fk sk no nr num number code ref uuid guid")
	keyNames = strings.Fields("sku isbn ean upc")
	// blankWords say nothing of a column.
	blankWords = strings.Fields("col column field attr var val dim grp entity")
	// measureWords name a quantity or a position, which refers to nothing.
	measureWords = strings.Fields(`age amount avg balance cost count day duration hour idx index length level line max min
		minute month page percent position price qty quantity rank rating row score second seq sequence size sum total
		version week weight year`)
	// ownerWords name the person whose row it is, and partyWords someone who only had a part in it.
	ownerWords = strings.Fields("author buyer caller holder owner payer purchaser requester")
	partyWords = strings.Fields("assigned by editor handler moderator operator reviewer seller")
	// workerWords name those who handle other people's rows.
	workerWords = strings.Fields(`admin agent assignee boss clerk courier doctor driver employee manager nurse operator rep
		report representative salesperson staff supervisor teacher technician worker`)
	// recordWords name what the law often requires to be kept, and moneyWords a column that shows it.
	recordWords = strings.Fields(`bill charge contract invoice ledger order payment payout payroll purchase receipt refund
		sale transaction transfer`)
	moneyWords = strings.Fields("amount fee price tax total")
	// summaryWords name a table that is computed from such records.
	summaryWords = strings.Fields("agg aggregate stat summary total")
	// detailWords name a table that holds a part of a person's own record.
	detailWords = strings.Fields("addr address contact detail email name phone profile")
	// companyWords name a table of organizations or sites, whose email and phone are not one person's.
	companyWords = strings.Fields(`branch business company department merchant office org organisation organization school
		shop site store supplier team vendor warehouse`)
)

// words are the parts of a name, in lower case and in the singular.
type words []string

func wordsOf(name string) (all words) {
	for _, word := range detect.Words(name) {
		if stem, ok := strings.CutSuffix(word, "id"); ok && len(stem) > 3 {
			all = append(all, singular(stem), "id")
		} else {
			all = append(all, singular(word))
		}
	}
	return all
}

func singular(word string) string {
	for _, form := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"xes", "x"}, {"ches", "ch"}, {"shes", "sh"}, {"ss", "ss"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(word, form[0]); ok && len(stem) > 1 {
			return stem + form[1]
		}
	}
	return word
}

func (w words) String() string { return strings.Join(w, "_") }

func (w words) last() string {
	if len(w) == 0 {
		return ""
	}
	return w[len(w)-1]
}

func (w words) has(list []string) bool {
	return slices.ContainsFunc(w, func(word string) bool { return slices.Contains(list, word) })
}

func (w words) endsWith(end words) bool {
	return len(end) > 0 && len(w) >= len(end) && slices.Equal(w[len(w)-len(end):], end)
}

func (w words) grain() graph.Grain { return graph.NamedGrain(w.String()) }

// party is the word by which a name speaks of someone other than the row's person, or "".
func (w words) party() string {
	for _, word := range w {
		if slices.Contains(partyWords, word) || graph.NamesOtherParty(catalog.Place{Column: word}) {
			return word
		}
	}
	return ""
}

func thingOf(table string) words {
	all := wordsOf(table)
	if thing := slices.DeleteFunc(slices.Clone(all), graph.NamesLayer); len(thing) > 0 {
		return thing
	}
	return all
}

// naming is what a place's name says.
type naming struct {
	// words are those of the whole name, and stem those before a closing word such as "id".
	words, stem words
	// keyed is set if it is named as a key, blank if it says nothing, and measure if it is named as a quantity.
	keyed, blank, measure bool
	// person is set if it names a kind of person or someone's part, as buyer and approved_by do.
	person bool
}

func namingOf(name syntax.Name) (n naming) {
	if n.words = wordsOf(name.Last()); len(name) > 1 && len(n.words) == 1 && n.words.has(keyWords) {
		n.words = append(wordsOf(name[len(name)-2]), n.words...) // user.id
	}
	for n.stem = n.words; slices.Contains(keyWords, n.stem.last()); {
		n.stem, n.keyed = n.stem[:len(n.stem)-1], true
	}
	plural := words(detect.Words(name.Last())).last() != n.words.last()
	n.measure = !n.keyed && (plural || n.words.has(measureWords))
	n.keyed = n.keyed || slices.Contains(keyNames, n.words.last())
	n.blank = !slices.ContainsFunc(n.stem, func(word string) bool { return len(word) > 2 && !slices.Contains(blankWords, word) })
	last := words{n.stem.last()}
	n.person = !n.measure && (last.grain() == graph.PersonGrain || last.party() != "" || last.has(ownerWords) || last.has(workerWords))
	return n
}

// namesOwnRow reports whether a column is named as its own table's key: id, or order_id in orders.
func (p *place) namesOwnRow() bool {
	thing := p.table.thing
	return !p.nested() && (p.keyed && (len(p.stem) == 0 || p.stem.has(keyNames)) ||
		(p.keyed || p.isCode()) && (thing.endsWith(p.stem) || len(p.stem) == 1 && abbreviates(p.stem[0], thing.last())))
}

func abbreviates(short, word string) bool { return len(short) >= 4 && strings.HasPrefix(word, short) }

// How well a column's name refers to a key.
const (
	unnamed    = iota
	likeColumn // it ends like the key's own name
	likeTable  // it ends like the name of the key's table
)

// refersTo compares a place's name with a key's. plain is set if nothing qualifies it, as in billing_customer_id.
func (p *place) refersTo(key *place) (how int, plain bool) {
	if p.measure || len(p.stem) == 0 {
		return unnamed, false
	}
	thing := key.table.thing
	if key == key.table.key && len(thing) > 0 {
		for _, end := range []words{thing, thing[len(thing)-1:]} {
			if plain = len(p.stem) == len(end); p.stem.endsWith(end) && (plain || p.keyed) {
				return likeTable, plain
			}
		}
		if p.keyed && abbreviates(p.stem.last(), thing.last()) {
			return likeTable, len(p.stem) == 1
		}
	}
	if plain = len(p.stem) == len(key.stem); !key.blank && p.stem.endsWith(key.stem) && (plain || p.keyed) {
		return likeColumn, plain
	}
	return unnamed, false
}
