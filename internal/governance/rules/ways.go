package rules

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/policy"
)

// openness ranks the ways to read a column.
type openness int

const (
	altered  openness = iota // through a mask or another expression
	someRows                 // in clear, but filtered or through a view
	whole
)

// way is one way to read a column.
type way struct {
	openness openness
	text     string
	// limits has a digest of each piece of SQL that decides what it shows, in order and with spaces between them.
	limits string
	// direct is set if it reads the column's own table, and inView if it reads a view.
	direct, inView bool
}

// covers reports whether w surely shows all that other does.
func (w way) covers(other way) bool {
	return w.openness >= other.openness &&
		!slices.ContainsFunc(strings.Fields(w.limits), func(limit string) bool { return !strings.Contains(other.limits, limit) })
}

// effect says how someone's ways to a column change. Each list has the most open way first. It says "lose" only if the
// new ways can show nothing that the old ones hid.
func effect(before, after []way) string {
	covered := func(these, by []way) bool {
		return !slices.ContainsFunc(these, func(w way) bool { return !slices.ContainsFunc(by, func(b way) bool { return b.covers(w) }) })
	}
	switch more, less := covered(before, after), covered(after, before); {
	case less && !more:
		return "lose"
	case more && !less, after[0].openness > before[0].openness:
		return "gain"
	}
	return "change"
}

func describe(ways []way) string {
	texts := make([]string, len(ways))
	for i, w := range ways {
		texts[i] = w.text
	}
	return cmp.Or(strings.Join(slices.Compact(texts), "; "), "no access")
}

// wayTo describes how a read of o gives a column.
func (v *surveyor) wayTo(ctx context.Context, c column, inClear bool, o *catalog.Object, preview gate.Preview) (way, error) {
	var mask string
	var filters []string
	limits := strings.Split(preview.Definitions, "\n;")
	for _, t := range preview.Tables {
		if t.Table.ID != c.table { // such as a table that a filter reads, or that a view joins
			limits = append(limits, t.Fingerprints...)
			continue
		}
		name := strings.TrimPrefix(c.name, t.Table.FullName()+".")
		mask, filters = t.Masks[name], append(filters, t.Filters...)
		for _, f := range t.Fingerprints {
			if isFilter(f) || !inClear && strings.HasPrefix(f, name+"\x00") {
				limits = append(limits, f)
			}
		}
	}
	w := way{openness: altered, text: "something computed from it", direct: c.table == o.ID, inView: o.Kind == acl.View}
	switch {
	case inClear && len(filters) == 0 && w.direct:
		w.openness, w.text = whole, "in clear"
		return w, nil
	case inClear:
		w.openness, w.text = someRows, "in clear"
	case mask != "":
		w.text = "masked by " + mask
	}
	if slices.Sort(filters); len(filters) > 0 {
		w.text += ", filtered by " + strings.Join(slices.Compact(filters), " and ")
	}
	if !w.direct {
		through := "an object that you may not see"
		if seen, err := v.request.May(ctx, policy.See, o); err != nil {
			return w, err
		} else if seen {
			through = o.FullName()
		}
		w.text, limits = w.text+", through "+through, append(limits, o.ID)
	}
	w.limits = v.digests(limits)
	return w, nil
}

// isFilter reports whether one of dynamicviews.Protection.Fingerprints is a row filter's, which names no column.
func isFilter(fingerprint string) bool { return strings.HasPrefix(fingerprint, "\x00") }

// digests makes way.limits.
func (v *surveyor) digests(limits []string) string {
	var all []string
	for _, sql := range limits {
		if sql == "" {
			continue
		}
		parts, lower := []string{sql}, strings.ToLower(sql)
		for text, input := range v.implicit {
			if strings.Contains(lower, text) {
				parts = append(parts, input)
			}
		}
		slices.Sort(parts)
		all = append(all, digestOf(parts))
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

// implicitInputs maps SQL, in lower case, to a digest of what else decides its result: the defaults of a function's
// parameters, or the PII patterns.
func (s *state) implicitInputs(ctx context.Context) (map[string]string, error) {
	patterns, err := catalog.Patterns(ctx, s.request.DB())
	inputs := map[string]string{"redact_pii": digestOf(patterns), "detect_pii": digestOf(patterns)}
	for _, o := range s.objects {
		if slices.ContainsFunc(o.Columns, func(c catalog.Column) bool { return c.Default != "" }) {
			inputs[strings.ToLower(o.Definition)] += digestOf(o.Columns)
		}
	}
	return inputs, err
}
