package scan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/formats/encoded"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/pii/detect"
)

// profile gathers evidence of personal data in one column, and in each field nested inside it.
type profile struct {
	holder, name string
	patterns     []detect.Pattern
	// typ is the declared type with any arrays unwrapped, since a path has no step for an array.
	declared, typ types.Type
	tally         detect.Tally
	inside        []*profile
	// member is set if the name came from the data, as a JSON key does.
	member bool
	// keyedByData is set once the member names here turn out to be data, like a map's keys. They are then never
	// shown.
	keyedByData bool
	// listed is set once a value here was an array.
	listed bool
	// decoded has the texts that the values here encode, and layer counts the encodings that lead to this profile.
	decoded *profile
	layer   int
	decoder encoded.Decoder
	digests digests
	// known is set for MATCHING, which counts matches in place of the tally's evidence.
	known   *knownValues
	matches map[string]matches
}

// Bounds on what JSON can make a profile hold.
const (
	maxMembers = 100
	maxDepth   = 8
)

// newProfile starts on a column of a table.
func newProfile(table string, column types.Field, patterns []detect.Pattern) *profile {
	p := &profile{holder: table, name: column.Name, patterns: patterns, declared: column.Type, typ: column.Type}
	for p.typ.Kind == types.KindArray {
		p.typ = *p.typ.Elem
	}
	for _, f := range p.typ.Fields {
		p.inside = append(p.inside, newProfile(column.Name, f, patterns))
	}
	return p
}

// lookFor makes p look for known values, and for nothing else.
func (p *profile) lookFor(known *knownValues) {
	p.known = known
	for _, place := range p.inside {
		place.lookFor(known)
	}
}

// Add takes one value of the column.
func (p *profile) Add(value any) { p.add(value, p.declared) }

func (p *profile) add(value any, t types.Type) {
	switch v := value.(type) {
	case string:
		p.addText(v, 0)
	case []byte:
		p.addBinary(v)
	case int64, types.Decimal:
		if text := types.Text(v, t); t.IsNumeric() && p.known != nil {
			p.match(text)
		} else if t.IsNumeric() && len(text) >= 9 {
			p.tally.Add(text, p.patterns)
		} else {
			p.tally.Sampled++
		}
	case []types.Entry:
		p.keyedByData = true
		for _, e := range v {
			if p.add(e.Key, *t.Key); e.Value == nil {
				continue
			}
			if key, ok := e.Key.(string); ok {
				p.memberNamed(key).add(e.Value, *t.Elem)
			} else {
				p.add(e.Value, *t.Elem)
			}
		}
	case []any:
		for i, item := range v {
			if t.Kind == types.KindArray {
				p.listed = true
				p.add(item, *t.Elem)
			} else if p.typ.Kind == types.KindStruct {
				p.inside[i].add(item, t.Fields[i].Type)
			} else {
				p.memberNamed(t.Fields[i].Name).add(item, t.Fields[i].Type)
			}
		}
	case nil:
	default:
		p.tally.Sampled++
	}
}

func (p *profile) addText(text string, depth int) {
	if j, ok := asJSON(text, p.typ); ok {
		p.addJSON(j, depth)
	} else {
		p.addValue(text)
	}
}

// addBinary reads JSON by its paths, as tags and erasure do.
func (p *profile) addBinary(b []byte) {
	if j, ok := asJSON(string(b), types.String); ok {
		p.addJSON(j, 0)
		return
	}
	p.tally.Sampled++
	if p.digests.add(b, false); encoded.IsText(b) {
		p.addDecoded(string(b))
	}
}

// asJSON parses a variant, or a text that holds an object or an array.
func asJSON(text string, t types.Type) (_ types.JSON, ok bool) {
	if start := strings.TrimSpace(text); start != "" && (start[0] == '{' || start[0] == '[' || t.Kind == types.KindVariant) {
		return types.ParseJSON(start)
	}
	return types.JSON{}, false
}

// addValue takes a text that has no parts, and whatever it encodes.
func (p *profile) addValue(text string) {
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	if p.known == nil {
		p.tally.Add(text, p.patterns)
	} else {
		p.match(text)
	}
	p.addEncoded(text)
}

func (p *profile) match(text string) {
	p.tally.Sampled++
	kind, whole := p.known.find(text)
	if kind == "" {
		return
	}
	if p.matches == nil {
		p.matches = map[string]matches{}
	}
	m := p.matches[kind]
	if whole {
		m.whole++
	} else {
		m.mentions++
	}
	p.matches[kind] = m
}

func (p *profile) addDecoded(text string) {
	if p.layer == maxLayers {
		return
	}
	if p.decoded == nil {
		p.decoded = &profile{holder: p.holder, name: p.name, patterns: p.patterns, known: p.known, typ: types.String,
			layer: p.layer + 1}
	}
	p.decoded.addText(text, 0)
}

func (p *profile) addJSON(j types.JSON, depth int) {
	if j.Kind == types.KindString || j.Kind == types.KindDecimal {
		p.addValue(j.Text)
	}
	for i, item := range j.Items {
		if j.Kind == types.KindStruct && depth < maxDepth {
			p.memberNamed(j.Keys[i]).addJSON(item, depth+1)
		} else {
			p.listed = true
			p.addJSON(item, depth)
		}
	}
}

var memberForm = regexp.MustCompile(`^[A-Za-z_][A-Za-z_-]{0,40}\d{0,2}$`)

// memberNamed returns the profile for the member with a key, or p itself if the key may be data rather than a field
// name.
func (p *profile) memberNamed(key string) *profile {
	if i := slices.IndexFunc(p.inside, func(m *profile) bool { return strings.EqualFold(m.name, key) }); i >= 0 {
		return p.inside[i]
	}
	if len(p.inside) >= maxMembers || !memberForm.MatchString(key) || detect.LooksLikeName(key) || p.isPersonal(key) {
		p.keyedByData = true
		p.addValue(key)
		return p
	}
	p.inside = append(p.inside, &profile{holder: p.name, name: key, patterns: p.patterns, typ: types.String, member: true,
		known: p.known, layer: p.layer})
	return p.inside[len(p.inside)-1]
}

func (p *profile) isPersonal(key string) bool {
	if p.known != nil {
		if _, whole := p.known.find(key); whole {
			return true
		}
	}
	return len(detect.Text(key, p.patterns)) > 0
}

// Findings lists the kinds of personal data that the column seems to hold, the likeliest first for each path.
func (p *profile) Findings() []detect.Finding {
	if p.known != nil {
		return p.gather(matchFindings)
	}
	return p.gather(func(p *profile, foundInside bool) []detect.Finding {
		hinted := detect.Hint(p.holder, p.name, p.patterns)
		if !p.canHold(hinted) || foundInside && p.tally.Sampled == 0 {
			hinted = ""
		}
		return p.tally.Findings(p.name, hinted)
	})
}

// gather lists what judge finds at p and at each place inside it, under paths that are safe to show.
func (p *profile) gather(judge func(p *profile, foundInside bool) []detect.Finding) []detect.Finding {
	var inner []detect.Finding
	for _, place := range p.inside {
		// The path is hidden if it may be data: a key seen in only one value may be personal. A name with a dot
		// cannot be tagged.
		hidden := p.keyedByData || place.member && place.seen() < 2 || strings.Contains(place.name, ".")
		for _, f := range place.gather(judge) {
			if f.Path = append([]string{place.name}, f.Path...); hidden {
				f.Path, f.Identifies = nil, false
			}
			inner = append(inner, f)
		}
	}
	all := judge(p, inner != nil)
	if p.decoded != nil {
		all = withDecoded(all, p.decoded.gather(judge))
	}
	for _, f := range inner {
		if !slices.ContainsFunc(all, func(g detect.Finding) bool { return g.Type == f.Type && slices.Equal(g.Path, f.Path) }) {
			all = append(all, f)
		}
	}
	for i := range all { // a list of people does not say whose row it is
		all[i].Identifies = all[i].Identifies && !p.keyedByData && !p.listed
	}
	return all
}

// withDecoded adds to a place's findings those in its decoded values. They are given for the whole place, since no
// tag's path leads through an encoding.
func withDecoded(all, decoded []detect.Finding) []detect.Finding {
	for _, f := range decoded {
		if f.Path, f.Identifies = nil, false; !strings.HasPrefix(f.Evidence, "matching") && f.Evidence != "hashes" {
			f.Evidence = "encoded"
		}
		if i := slices.IndexFunc(all, func(g detect.Finding) bool { return g.Type == f.Type }); i < 0 {
			all = append(all, f)
		} else if f.Confidence > all[i].Confidence && f.Matched >= all[i].Matched {
			all[i] = f
		}
	}
	slices.SortStableFunc(all, func(a, b detect.Finding) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return all
}

// eachDigest visits the digests that were sampled at p and inside it.
func (p *profile) eachDigest(visit func(digest)) {
	for d := range p.digests.counts {
		visit(d)
	}
	for _, place := range p.inside {
		place.eachDigest(visit)
	}
	if p.decoded != nil {
		p.decoded.eachDigest(visit)
	}
}

// seen returns the largest number of values sampled in p or in any field nested in it.
func (p *profile) seen() int {
	n := p.tally.Sampled
	for _, place := range p.inside {
		n = max(n, place.seen())
	}
	return n
}

func (p *profile) canHold(kind string) bool {
	switch t := p.typ; {
	case p.member && p.seen() == 0, t.Kind == types.KindBoolean, t.IsInterval():
		return false
	case t.IsDatetime():
		return kind == detect.BirthDate || !detect.Known(kind, nil)
	case t.IsNumeric():
		return kind != detect.Email && kind != detect.Name && kind != detect.Address && kind != detect.IBAN
	}
	return true
}
