package subjects

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// maxSteps bounds the keyed functions that are followed one after another.
const maxSteps = 4

// derivation is one way in which an anchor came from another table's.
type derivation struct {
	source *Table
	anchor *anchor
	scan   int
}

// inherit gives each table the anchors that lineage copied into it.
func (g *Graph) inherit(all []*Table) {
	for adopted := true; adopted; {
		for grew := true; grew; {
			grew = false
			for _, t := range all {
				grew = g.inheritInto(t) || grew
			}
		}
		// A copy stays searchable even if its source has lost the tag.
		adopted = false
		for _, t := range all {
			for _, tag := range t.tags {
				if tag.Name == catalog.TagSubject && !adopted && !slices.ContainsFunc(t.anchors, func(a *anchor) bool {
					return a.kind == bySubject && a.places[0] == tag.Place && a.identity == tag.Value
				}) && g.reversible(tag.Place) {
					t.addSubject(tag)
					adopted = true
				}
			}
		}
	}
	for weakened := true; weakened; {
		weakened = false
		for _, t := range all {
			for _, a := range t.anchors {
				if !a.weak && a.from != nil && a.kind != bySubject && g.mixed(t, a) {
					a.weak, weakened = true, true
				}
			}
		}
	}
}

// reversible reports whether a place's values could be recomputed from an
// identity without knowing its source's anchors.
func (g *Graph) reversible(at catalog.Place) bool {
	for seen, queue := map[catalog.Place]bool{}, []catalog.Place{at.Whole()}; len(queue) > 0; queue = queue[1:] {
		t := g.byID[queue[0].Object]
		if t == nil || seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, e := range t.Lineage {
			if e.Target.Whole() == queue[0] && e.Relation.Identifies() {
				if !g.usable(e.Steps) {
					return false
				}
				queue = append(queue, e.Source.Whole())
			}
		}
	}
	return true
}

func (g *Graph) inheritInto(t *Table) (grew bool) {
	type reading struct {
		source string
		scan   int
	}
	var readings []reading
	edges := map[reading][]catalog.Edge{}
	for _, e := range t.Lineage {
		if r := (reading{e.Source.Object, e.Scan}); r.source != "" && e.Relation.Identifies() {
			if edges[r] == nil {
				readings = append(readings, r)
			}
			edges[r] = append(edges[r], e)
		}
	}
	known := map[string]*anchor{}
	for _, a := range t.anchors {
		known[a.signature()] = a
	}
	for _, r := range readings {
		source := g.byID[r.source]
		for _, original := range source.anchors {
			for _, a := range g.carry(t, original, edges[r]) {
				if existing := known[a.signature()]; existing != nil {
					a = existing
				} else {
					known[a.signature()], t.anchors, grew = a, append(t.anchors, a), true
				}
				if d := (derivation{source, original, r.scan}); a.declared != t && !slices.Contains(a.from, d) {
					a.from = append(a.from, d)
				}
			}
		}
	}
	return grew
}

// carry returns the anchors that a source table's anchor becomes in t, along the lineage edges of one scan of the
// source.
func (g *Graph) carry(t *Table, original *anchor, edges []catalog.Edge) []*anchor {
	start := anchor{kind: original.kind, identity: original.identity, set: original.set, action: original.action,
		folded: original.folded, declared: original.declared}
	if original.kind == watch {
		return nil
	}
	partial := []*anchor{&start}
	for i, from := range original.places {
		var longer []*anchor
		for _, e := range edges {
			to, exact, _ := e.Carry(from)
			steps := simplify(original.steps[i].Then(e.Steps), start.kind == bySubject)
			switch {
			case !exact, !g.usable(steps), e.Relation == catalog.Masked && start.kind != bySubject:
				continue
			case start.identity != "" && !t.tagged(to, catalog.TagSubject, start.identity):
				continue // an officer has taken the tag off the copy
			}
			for _, p := range partial {
				a := *p
				a.places, a.steps = append(slices.Clip(a.places), to), append(slices.Clip(a.steps), steps)
				a.folded = a.folded || e.Relation == catalog.Normalized && a.identity == ""
				longer = append(longer, &a)
			}
		}
		partial = longer
	}
	return partial
}

func (t *Table) tagged(at catalog.Place, name, value string) bool {
	return slices.ContainsFunc(t.tags, func(tag catalog.Tag) bool { return tag.Place == at && tag.Name == name && tag.Value == value })
}

// simplify cancels each detokenize against the tokenize before it. A subject
// column that is detokenized from the start held tokens of identities.
func simplify(steps catalog.Steps, subject bool) catalog.Steps {
	var kept []string
	_ = steps.Each(func(function, object string) error {
		switch n := len(kept); {
		case function == "detokenize" && n > 0 && kept[n-1] == string(catalog.Step("tokenize", object)):
			kept = kept[:n-1]
		case function != "detokenize" || n > 0 || !subject:
			kept = append(kept, string(catalog.Step(function, object)))
		}
		return nil
	})
	return catalog.Steps(strings.Join(kept, " "))
}

// usable reports whether the steps can be repeated: their keys still exist.
func (g *Graph) usable(steps catalog.Steps) bool {
	ok, n := true, 0
	_ = steps.Each(func(_, object string) error {
		n++
		ok = ok && (slices.Contains(g.Secrets, object) || slices.Contains(g.Vaults, object))
		return nil
	})
	return ok && n <= maxSteps
}

// mixed reports whether any write filled an anchor's places with something other than a copy of the same key.
func (g *Graph) mixed(t *Table, a *anchor) bool {
	return slices.ContainsFunc(t.Lineage, func(e catalog.Edge) bool {
		i := slices.IndexFunc(a.places, func(p catalog.Place) bool { _, ok := p.Within(e.Target); return ok })
		if i < 0 {
			return false
		}
		source := g.byID[e.Source.Object]
		return source == nil || !slices.ContainsFunc(source.anchors, func(from *anchor) bool {
			if from.set != a.set || from.weak {
				return false
			}
			to, exact, _ := e.Carry(from.places[i])
			return exact && to == a.places[i] && e.Relation != catalog.Masked
		})
	})
}
