package rules

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/statements/shares"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// addRecipients lists the recipients of all the states after the people. They are in no class, since they read only
// through shares.
func (p *people) addRecipients(states []*state) {
	p.recipients = map[string]int{}
	for _, s := range states {
		for _, o := range s.objects {
			if _, known := p.recipients[o.ID]; o.Kind == acl.Recipient && !known {
				p.recipients[o.ID], p.all = len(p.all), append(p.all, &scim.Identity{Principal: scim.Principal{ID: o.ID, Name: o.Name}})
			}
		}
	}
}

// readShare notes what its recipients get from each table and view of a share.
func (v *surveyor) readShare(ctx context.Context, share *catalog.Object, affected func(*state, *catalog.Object) bool) error {
	recipients, err := shares.Recipients(ctx, v.request, share)
	for _, who := range recipients {
		for _, e := range share.Shared {
			o := v.byID[e.Object]
			if o == nil || !affected(v.state, o) && !affected(v.state, share) && !affected(v.state, v.byID[who.ID]) {
				continue
			}
			preview, err := v.previews.PreviewShared(ctx, who, share, o)
			if err == nil {
				err = v.note(ctx, []int{v.people.recipients[who.ID]}, o, preview, func(w way) (way, error) {
					return v.inShare(ctx, w, share, e, who, preview)
				})
			} else if isRefusal(ctx, err) {
				continue
			}
			if err != nil {
				return err
			}
		}
	}
	return err
}

// inShare adds to a way what a share limits.
func (v *surveyor) inShare(ctx context.Context, w way, share *catalog.Object, e catalog.Shared, who *scim.Identity,
	preview gate.Preview) (way, error) {
	name := "a share that you may not see"
	if seen, err := v.request.May(ctx, policy.See, share); err != nil {
		return w, err
	} else if seen {
		name = "the share " + share.Name
	}
	limits := []string{spelling{}.partitions(e.Partitions)}
	if w.text += ", in " + name; e.Partitions != nil {
		w.text += ", some partitions"
	}
	if e.History {
		w.text += ", with history"
	} else {
		limits = append(limits, "no history")
	}
	sql := []string{limits[0], preview.Definitions}
	for _, t := range preview.Tables {
		sql = append(sql, t.Fingerprints...)
	}
	if strings.Contains(strings.ToLower(strings.Join(sql, "\n")), "current_recipient") {
		limits = append(limits, digestOf(who.Attributes))
	}
	all := strings.Fields(w.limits + " " + v.digests(limits))
	slices.Sort(all)
	return way{openness: min(w.openness, someRows), text: w.text, limits: strings.Join(all, " ")}, nil
}
