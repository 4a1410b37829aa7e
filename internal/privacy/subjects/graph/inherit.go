package graph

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
	anchor *Anchor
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
				if tag.Name == catalog.TagSubject && !adopted && !slices.ContainsFunc(t.Anchors, func(a *Anchor) bool {
					return a.Kind == BySubject && a.Places[0] == tag.Place && a.Identity == tag.Value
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
			for _, a := range t.Anchors {
				if !a.Weak && a.From != nil && a.Kind != BySubject && g.mixed(t, a) {
					a.Weak, weakened = true, true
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
	known := map[string]*Anchor{}
	for _, a := range t.Anchors {
		known[a.Signature()] = a
	}
	for _, r := range readings {
		source := g.byID[r.source]
		for _, original := range source.Anchors {
			for _, a := range g.carryAnchor(t, original, edges[r]) {
				if existing := known[a.Signature()]; existing != nil {
					a = existing
				} else {
					known[a.Signature()], t.Anchors, grew = a, append(t.Anchors, a), true
				}
				if d := (derivation{source, original, r.scan}); a.Declared != t && !slices.Contains(a.From, d) {
					a.From = append(a.From, d)
				}
			}
		}
	}
	return grew
}

// carryAnchor returns the anchors that a source table's anchor becomes in t, along the lineage edges of one scan of the
// source.
func (g *Graph) carryAnchor(t *Table, original *Anchor, edges []catalog.Edge) []*Anchor {
	start := Anchor{Kind: original.Kind, Identity: original.Identity, Set: original.Set, Action: original.Action,
		Folded: original.Folded, Declared: original.Declared}
	if original.Kind == ByOtherChild {
		return nil
	}
	partial := []*Anchor{&start}
	for i, from := range original.Places {
		var longer []*Anchor
		for _, e := range edges {
			to, exact, _ := e.Carry(from)
			steps := simplify(original.Steps[i].Then(e.Steps), start.Kind == BySubject)
			switch {
			case !exact, !g.usable(steps), e.Relation == catalog.Masked && start.Kind != BySubject:
				continue
			case start.Identity != "" && !t.HasTag(to, catalog.TagSubject, start.Identity):
				continue // an officer has taken the tag off the copy
			}
			for _, p := range partial {
				a := *p
				a.Places, a.Steps = append(slices.Clip(a.Places), to), append(slices.Clip(a.Steps), steps)
				a.Folded = a.Folded || e.Relation == catalog.Normalized && a.Identity == ""
				longer = append(longer, &a)
			}
		}
		partial = longer
	}
	return partial
}

// HasTag reports whether a place has a tag with a value.
func (t *Table) HasTag(at catalog.Place, name, value string) bool {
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
func (g *Graph) mixed(t *Table, a *Anchor) bool {
	return slices.ContainsFunc(t.Lineage, func(e catalog.Edge) bool {
		i := slices.IndexFunc(a.Places, func(p catalog.Place) bool { _, ok := p.Within(e.Target); return ok })
		if i < 0 {
			return false
		}
		source := g.byID[e.Source.Object]
		return source == nil || !slices.ContainsFunc(source.Anchors, func(from *Anchor) bool {
			if from.Set != a.Set || from.Weak {
				return false
			}
			to, exact, _ := e.Carry(from.Places[i])
			return exact && to == a.Places[i] && e.Relation != catalog.Masked
		})
	})
}
