package detect

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"
)

// Finding is a type of personal data that a place seems to hold.
type Finding struct {
	// Path leads from the column through struct fields and JSON members.
	Path []string
	Type string
	// Confidence ranks findings, from 0.5 to 1. It is not a probability.
	Confidence float64
	// Matched is how many of the Sampled values showed the type. Empty values are not counted.
	Matched, Sampled int
	// Evidence is "name", "values", "name and values" or "text".
	Evidence string
	// Identifies is set if the values are whole identities that seldom repeat.
	Identifies bool
}

// Tally counts what the values at one place look like.
type Tally struct {
	// Sampled counts the values. A caller adds one for each value that is not text.
	Sampled int
	// These count values by type: whole those that are entirely of the type, mentions those that contain it, and
	// sure those of either kind that were recognized with certainty.
	whole, mentions, sure map[string]int
	// checks counts bare numbers by the check digit that they pass.
	checks   map[string]int
	distinct map[uint64]bool
	// versionLike counts the values that are IP addresses in form, but could as well be versions.
	versionLike int
}

// maxExamined bounds the work on one value.
const maxExamined = 16 << 10

var seed = maphash.MakeSeed()

// Add takes one value.
func (t *Tally) Add(value string, patterns []Pattern) {
	if value = strings.TrimSpace(value[:min(len(value), maxExamined)]); value == "" {
		return
	}
	if t.Sampled++; t.whole == nil {
		t.whole, t.mentions, t.sure, t.checks, t.distinct = map[string]int{}, map[string]int{}, map[string]int{},
			map[string]int{}, map[uint64]bool{}
	}
	t.distinct[maphash.String(seed, value)] = true
	if len(value) >= 9 && countDigits(value) == len(value) {
		for check := range strings.FieldsSeq(bareID(value)) {
			t.checks[check]++
		}
	}
	spans := Text(value, patterns)
	if LooksLikeName(value) || isPopularName(value) ||
		len(spans) == 1 && spans[0].Type == Name && spans[0].End-spans[0].Start == len(value) && strings.Contains(value, " ") {
		t.whole[Name]++
	}
	mentioned := map[string]bool{}
	for _, s := range spans {
		whole := s.End-s.Start == len(value)
		if s.Type != Name && (whole || s.Type == Address && 2*(s.End-s.Start) > len(value)) {
			t.whole[s.Type]++
		} else if !whole {
			mentioned[s.Type] = mentioned[s.Type] || s.sure
		}
		if whole && s.Type == IP && couldBeVersion(value) {
			t.versionLike++
		}
		if whole && s.sure {
			t.sure[s.Type]++
		}
	}
	for kind, sure := range mentioned {
		if t.mentions[kind]++; sure {
			t.sure[kind]++
		}
	}
}

// enough is the share of values that must match for a column to get a type when its name gives no hint. It is lower
// for names and addresses, of which the rules know only some forms.
func enough(kind string) float64 {
	if kind == Name || kind == Address {
		return 0.25
	}
	return 0.5
}

// Findings lists the types that the place seems to hold, the likeliest first. name is the place's name, and hinted
// is the type that Hint derives from it.
func (t *Tally) Findings(name, hinted string) (all []Finding) {
	ofVersions := namesVersion(name)
	whole := maps.Clone(t.whole)
	for _, n := range t.checks {
		if len(t.distinct) >= 10 && n*10 >= t.Sampled*9 && whole[Card] < n {
			whole[NationalID] = max(whole[NationalID], n)
		}
	}
	kinds := slices.Concat(slices.Collect(maps.Keys(whole)), slices.Collect(maps.Keys(t.mentions)), []string{hinted})
	slices.Sort(kinds)
	for _, kind := range slices.Compact(kinds) {
		f := Finding{Type: kind, Matched: whole[kind], Sampled: t.Sampled}
		share, mentions := float64(whole[kind])/float64(max(t.Sampled, 1)), t.mentions[kind]
		switch {
		case kind == "":
			continue
		case kind == IP && hinted != IP && mentions == 0 && (ofVersions || t.versionLike == whole[IP]):
			continue
		case kind == hinted && f.Matched > 0:
			f.Confidence, f.Evidence = 0.8+0.2*share, "name and values"
		case kind == hinted:
			f.Confidence, f.Evidence = 0.7, "name"
		case share >= enough(kind) && (t.sure[kind] > 0 || len(t.distinct) >= 3):
			f.Confidence, f.Evidence = 0.55+0.4*share, "values"
		case t.sure[kind] > 0, hinted == "" && mentions >= 3 && mentions*4 >= t.Sampled:
			f.Matched = min(f.Matched+mentions, t.Sampled)
			f.Confidence, f.Evidence = 0.5+0.15*float64(f.Matched)/float64(t.Sampled), "text"
		default:
			continue
		}
		f.Confidence = math.Round(f.Confidence*100) / 100
		f.Identifies = share >= 0.8 && len(t.distinct)*10 >= t.Sampled*9
		all = append(all, f)
	}
	slices.SortStableFunc(all, func(a, b Finding) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return all
}
