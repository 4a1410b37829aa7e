package rights

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/rights/archive"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/scim"
)

// record is one table's entry in the record of processing.
type record struct {
	// About is the part that a person may be shown.
	archive.About
	dataSubjects                       string
	readers, files, copies, safeguards []string
	// sharedWith names the recipients of shares. A person is told only of those who got their own rows.
	sharedWith []string
}

// described gives a tag's value on a table, or else on its schema, or else its catalog.
func described(table *catalog.Object, tags []catalog.Tag, name string) string {
	for _, id := range slices.Backward(table.ChainIDs()) {
		if i := slices.IndexFunc(tags, func(t catalog.Tag) bool { return t.Place == catalog.Place{Object: id} && t.Name == name }); i >= 0 {
			return tags[i].Value
		}
	}
	return ""
}

func split(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// purposesOf returns a table's purposes, including those of its schema and catalog, so that a tag on the table
// cannot exempt it from an objection.
func purposesOf(table *catalog.Object, tags []catalog.Tag) (purposes []string) {
	for _, t := range tags {
		if t.Name == catalog.TagPurpose && t.Column == "" && slices.Contains(table.ChainIDs(), t.Object) {
			purposes = append(purposes, split(strings.ToLower(t.Value))...)
		}
	}
	return distinct(purposes)
}

func distinct(items []string) []string {
	slices.Sort(items)
	return append([]string{}, slices.Compact(items)...)
}

// records describes each live table that holds, or is linked to, personal data.
func (s *Service) records(ctx context.Context, g *graph.Graph) (map[string]record, error) {
	db := s.gate.DB
	rules, err := s.rules(ctx, g, time.Now())
	if err != nil {
		return nil, err
	}
	sources, err := catalog.Sources(ctx, db)
	if err != nil {
		return nil, err
	}
	edges, err := catalog.AllLineage(ctx, db)
	if err != nil {
		return nil, err
	}
	shares, err := s.sharesByObject(ctx)
	if err != nil {
		return nil, err
	}
	ledger, err := recipients.Read(ctx, db)
	if err != nil {
		return nil, err
	}
	records := map[string]record{}
	for _, t := range g.Tables {
		if t.State != catalog.Live || len(t.Personal) == 0 && !t.AboutPeople() {
			continue
		}
		tags, err := catalog.Tags(ctx, db, t.ChainIDs()...)
		if err != nil {
			return nil, err
		}
		tag := func(name string) string { return described(t.Object, tags, name) }
		r := record{dataSubjects: tag("data_subjects"), About: archive.About{Controller: tag("controller"),
			Purposes:   purposesOf(t.Object, tags),
			LegalBasis: tag("legal_basis"), Sources: split(tag("source")), Recipients: split(tag("recipients")),
			Transfers: tag("transfers")}}
		for _, place := range t.Personal {
			r.Categories = append(r.Categories, split(t.Holds(place))...)
		}
		if rule := rules[t.ID]; rule.enforced() {
			r.Retention = fmt.Sprintf("%s from %s", rule.period(), rule.name)
		}
		for _, source := range sources {
			// A file's name can contain a person's name, so the data subject is told only "imported files".
			if source.Table == t.ID {
				r.files, r.Sources = append(r.files, source.Path), append(r.Sources, "imported files")
			}
		}
		if r.sharedWith, err = ledger.Fetchers(ctx, t.ID); err != nil {
			return nil, err
		}
		if err := s.trace(ctx, &r, g, t, edges, shares); err != nil {
			return nil, err
		}
		for _, list := range []*[]string{&r.Categories, &r.Sources, &r.Recipients, &r.readers, &r.files, &r.copies, &r.safeguards} {
			*list = distinct(*list)
		}
		records[t.ID] = r
	}
	return records, nil
}

// trace adds where a table's data comes from, where it goes, and what guards it.
func (s *Service) trace(ctx context.Context, r *record, g *graph.Graph, t *graph.Table, edges []catalog.Edge,
	shares map[string][]string) error {
	ways := []string{t.ID}
	for _, e := range edges {
		source, target := g.Table(e.Source.Object), g.Table(e.Target.Object)
		switch {
		case source == target:
		case target == t && source != nil:
			r.Sources = append(r.Sources, source.FullName())
			_ = e.Steps.Each(func(function, _ string) error {
				if function != "detokenize" {
					r.safeguards = append(r.safeguards, "pseudonymized by "+function)
				}
				return nil
			})
		case source == t && target != nil && target.State == catalog.Live:
			r.copies = append(r.copies, target.FullName())
		case source == t && target == nil:
			ways = append(ways, e.Target.Object) // a view
		}
	}
	for _, id := range distinct(ways) {
		for _, way := range append([]string{id}, shares[id]...) {
			if err := s.addReaders(ctx, r, way); err != nil {
				return err
			}
		}
	}
	rules, err := catalog.Rules(ctx, s.gate.DB, t.ChainIDs()...)
	for _, rule := range rules {
		if rule.Name != "" {
			r.safeguards = append(r.safeguards, "policy "+rule.Name)
		} else {
			r.safeguards = append(r.safeguards, map[bool]string{true: "column mask", false: "row filter"}[rule.Mask])
		}
	}
	return err
}

// addReaders adds who owns a table or view, or is granted SELECT on it or on a share. The
// person is told the names of groups, never of individuals.
func (s *Service) addReaders(ctx context.Context, r *record, id string) error {
	db := s.gate.DB
	o, err := catalog.ByID(ctx, db, id)
	if err != nil || o.State != catalog.Live {
		return err
	}
	owners, err := acl.Owners(ctx, db, id)
	if err != nil {
		return err
	}
	grants, err := acl.Grants(ctx, db, o.ChainIDs(), nil)
	principals := []string{owners[id]}
	for _, g := range grants {
		if (g.Privilege == acl.Select || g.Privilege == acl.All) && !g.Deny && !g.Lapsed(time.Now()) {
			principals = append(principals, g.Principal)
		}
	}
	for _, principal := range principals {
		p, err := s.gate.Directory.ByID(ctx, db, principal)
		if err != nil {
			return err
		}
		if !p.Deleted.IsZero() || (o.Kind == acl.Share) != (p.Kind == scim.Recipient) {
			continue
		}
		if r.readers = append(r.readers, p.Name); p.Kind == scim.Group {
			r.Recipients = append(r.Recipients, "the group "+p.Name)
		} else if p.Kind == scim.Recipient {
			r.sharedWith = append(r.sharedWith, p.Name)
		} else {
			r.Recipients = append(r.Recipients, "individually authorized accounts")
		}
	}
	return err
}

// ProcessingColumns declares the columns of ProcessingRows.
const ProcessingColumns = "table_name STRING, controller STRING, purposes ARRAY<STRING>, legal_basis STRING, data_subjects STRING, " +
	"data_categories ARRAY<STRING>, recipients ARRAY<STRING>, readers ARRAY<STRING>, transfers STRING, retention STRING, " +
	"sources ARRAY<STRING>, source_files ARRAY<STRING>, copies ARRAY<STRING>, safeguards ARRAY<STRING>, missing ARRAY<STRING>"

// ProcessingRows is the record of processing activities.
func (s *Service) ProcessingRows(ctx context.Context, _ *gate.Request) (rows [][]any, err error) {
	g, err := graph.Load(ctx, s.gate.DB)
	if err != nil {
		return nil, err
	}
	records, err := s.records(ctx, g)
	for _, t := range g.Tables {
		r, personal := records[t.ID]
		if !personal {
			continue
		}
		var missing []string
		text := func(name, value string) any {
			if value != "" {
				return value
			}
			missing = append(missing, name)
			return nil
		}
		text("purpose", strings.Join(r.Purposes, ""))
		row := []any{t.FullName(), text("controller", r.Controller), array(r.Purposes), text("legal_basis", r.LegalBasis),
			text("data_subjects", r.dataSubjects),
			array(r.Categories), array(distinct(slices.Concat(r.Recipients, r.sharedWith))), array(r.readers),
			text("transfers", r.Transfers), text("retention", r.Retention),
			array(r.Sources), array(r.files), array(r.copies), array(r.safeguards)}
		rows = append(rows, append(row, array(missing)))
	}
	return rows, err
}

func array(items []string) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = item
	}
	return values
}
