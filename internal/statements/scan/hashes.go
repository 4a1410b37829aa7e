package scan

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/pii/detect"
	"github.com/govd/govd/pii/identifier"
)

// maxDigests is how many different digests are kept of one place.
const maxDigests = defaultSample

// digests counts the values at one place that have the size of a digest.
type digests struct {
	counts map[digest]int
	// notHex is set if any was in base64 or binary, or had a prefix such as 0x.
	notHex bool
}

func (d *digests) add(b []byte, isHex bool) {
	if sum, ok := asDigest(b); ok && (len(d.counts) < maxDigests || d.counts[sum] > 0) {
		if d.counts == nil {
			d.counts = map[digest]int{}
		}
		d.counts[sum]++
		d.notHex = d.notHex || !isHex
	}
}

// hashed maps each sampled digest to the type of the value that it was made from, or to "" if none is known.
type hashed map[digest]string

// findHashes adds a finding for each place that holds hashes of identities. It reads those only if some sampled value
// could be a digest, and keeps none of them.
func findHashes(ctx context.Context, p *gate.Permit, tables []*scanned, ids *identities, minConfidence float64) ([]unread, error) {
	sampled := hashed{}
	for _, t := range tables {
		for _, column := range t.withDigests {
			column.eachDigest(func(d digest) { sampled[d] = "" })
		}
		for _, f := range t.findings {
			if t.source != nil && f.Matched > 0 && f.Evidence != "text" && isIdentity(f.Type) &&
				!slices.ContainsFunc(t.source.places, func(tag catalog.Tag) bool { return tag.Place == f.place }) {
				t.source.places = append(t.source.places, catalog.Tag{Place: f.place, Value: f.Type})
			}
		}
	}
	if len(sampled) == 0 {
		return nil, nil
	}
	failed, err := ids.each(ctx, p, sampled.recognize)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		for _, column := range t.withDigests {
			if err := t.note(column.name, column.gather(sampled.findings), minConfidence); err != nil {
				return nil, err
			}
		}
	}
	return failed, nil
}

// recognize looks for the digests of a value: as typed, trimmed and in lower case, and normalized.
func (h hashed) recognize(kind, value string) {
	spellings := []string{value, strings.ToLower(strings.TrimSpace(value)), identifier.Normalize(kind, value)}
	for _, spelling := range slices.Compact(spellings) {
		for _, d := range digestsOf(spelling) {
			if known, ok := h[d]; ok && known == "" && isDistinctive(kind, value) {
				h[d] = kind
			}
		}
	}
}

// findings lists the types whose hashes one place holds. One match is enough, since it cannot be chance.
func (h hashed) findings(p *profile, _ bool) (all []detect.Finding) {
	matched := map[string]int{}
	for d, n := range p.digests.counts {
		if kind := h[d]; kind != "" {
			matched[kind] += n
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(matched)) {
		share := float64(matched[kind]) / float64(p.tally.Sampled)
		all = append(all, detect.Finding{Type: kind, Confidence: math.Round(90+10*share) / 100, Evidence: "hashes",
			Matched: matched[kind], Sampled: p.tally.Sampled,
			// Erasure finds a person's rows by a digest only if it is in hex.
			Identifies: !p.digests.notHex && share >= 0.8 && len(p.digests.counts)*10 >= p.tally.Sampled*9})
	}
	return all
}
