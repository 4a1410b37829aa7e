package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/discover"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tags"
	"github.com/govd/govd/pii/detect"
)

const (
	defaultSample = 10_000
	maxSample     = 1_000_000
)

var findingColumns = statements.Columns(
	"table_name STRING, column_name STRING, pii_type STRING, confidence DOUBLE, " +
		"matched BIGINT, sampled BIGINT, evidence STRING, subject STRING, status STRING")

// scanned is one table of a scan.
type scanned struct {
	statements.Shape
	sample gate.Plan
	// compared, if set, gets the sample too.
	compared *discover.Table
	// failure says why it was not read.
	failure  error
	findings []*finding
	// known is set for MATCHING.
	known *knownValues
	// source reads the table's own identities, and withDigests has the columns that may hold hashes of any.
	source      *source
	withDigests []*profile
}

type finding struct {
	detect.Finding
	column string
	place  catalog.Place
	// subject is set if the column seems to say whose row it is.
	subject bool
	status  string
}

func scanForPII(ctx context.Context, r *statements.Request, s *syntax.ScanForPII) (gate.Step, error) {
	named, objects, err := tablesIn(ctx, r, s.Securable)
	if err != nil {
		return gate.Step{}, err
	}
	if s.Sample > maxSample {
		return gate.Step{}, fault.New(fault.LimitExceeded, "a sample has at most %d rows", maxSample)
	}
	if s.Subjects {
		if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
			return gate.Step{}, err
		}
	}
	tables := make([]*scanned, len(objects))
	for i, o := range objects {
		t := &scanned{Shape: statements.Shape{Object: o}}
		if tables[i], t.failure = t, t.prepare(ctx, r, cmp.Or(s.Sample, defaultSample)); t.failure != nil && o == named {
			return gate.Step{}, t.failure
		}
		if s.Apply && t.failure == nil {
			if err := tags.AuthorizeTag(ctx, r, o,
				catalog.Tag{Place: catalog.Place{Object: o.ID}, Name: catalog.TagPII}, false); err != nil {
				return gate.Step{}, err
			}
		}
	}
	var matching *source
	var ids *identities
	if s.Matching != nil {
		matching, err = matchingSource(ctx, r, s.Matching)
		ids = &identities{bound: []*source{matching}}
	} else {
		ids, err = findIdentities(ctx, r, named, tables)
	}
	if err != nil {
		return gate.Step{}, err
	}
	patterns, err := Patterns(ctx, r.DB())
	return gate.Run(func(ctx context.Context, p *gate.Permit) (err error) {
		var known *knownValues
		if s.Matching != nil {
			if known, err = readKnownValues(ctx, p, matching); err != nil {
				return err
			}
		}
		for _, t := range tables {
			if t.known = known; t.failure == nil {
				t.failure = t.examine(ctx, p, patterns, s.MinConfidence)
			}
			if t.failure != nil && (t.Object == named || ctx.Err() != nil) {
				return t.failure
			}
		}
		failed, err := findHashes(ctx, p, tables, ids, s.MinConfidence)
		if err != nil {
			return err
		}
		for _, t := range tables {
			t.suggestSubject()
			p.Count("findings", int64(len(t.findings)))
		}
		err = p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			for _, t := range tables {
				if err := t.settle(ctx, p, tx, s); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		return r.Send(findingColumns, report(tables, failed)...)
	}), err
}

func (t *scanned) prepare(ctx context.Context, r *statements.Request, rows int64) (err error) {
	if err := r.Require(ctx, acl.Select, t.Object); err != nil {
		return err
	}
	sql := fmt.Sprintf("SELECT * FROM %s ORDER BY rand() LIMIT %d", syntax.Name(t.Path()), rows)
	if t.sample, err = r.PlanSQL(ctx, r.Resolver(), sql); err != nil {
		return err
	}
	t.Shape, err = statements.ShapeOf(ctx, r.Request, t.Object)
	return err
}

func (t *scanned) examine(ctx context.Context, p *gate.Permit, patterns []detect.Pattern, minConfidence float64) error {
	fields := t.sample.Fields()
	profiles := make([]*profile, len(fields))
	for i, f := range fields {
		profiles[i] = newProfile(t.Name, f, patterns)
		profiles[i].lookFor(t.known)
	}
	var rows int64
	err := p.EachRow(ctx, t.sample, func(row []any) error {
		if rows++; t.compared != nil {
			t.compared.Add(row)
		}
		for i, value := range row {
			profiles[i].Add(value)
		}
		return nil
	})
	if p.Count("rows_sampled", rows); err != nil {
		return err
	}
	for _, profile := range profiles {
		if err := t.note(profile.name, profile.Findings(), minConfidence); err != nil {
			return err
		}
		hasDigests := false
		if profile.eachDigest(func(digest) { hasDigests = true }); hasDigests {
			t.withDigests = append(t.withDigests, profile)
		}
	}
	return nil
}

// note adds a column's findings. Each takes the place of a weaker one of the same type at the same place.
func (t *scanned) note(name string, found []detect.Finding, minConfidence float64) error {
	column, err := t.Find(name)
	if err != nil {
		return err
	}
	for _, f := range found {
		next := &finding{Finding: f, column: strings.Join(append([]string{name}, f.Path...), "."),
			place: catalog.Place{Object: t.ID, Column: t.Keys[column]}.Down(strings.ToLower(strings.Join(f.Path, ".")))}
		i := slices.IndexFunc(t.findings, func(g *finding) bool { return g.place == next.place && g.Type == f.Type })
		if i < 0 && f.Confidence >= minConfidence {
			t.findings = append(t.findings, next)
		} else if i >= 0 && f.Confidence > t.findings[i].Confidence {
			t.findings[i] = next
		}
	}
	return nil
}

// suggestSubject picks at most one column, since a second email may be someone else's.
func (t *scanned) suggestSubject() {
	for _, kind := range []string{detect.Email, detect.NationalID, detect.Phone} {
		if i := slices.IndexFunc(t.findings, func(f *finding) bool { return f.Type == kind && f.Identifies }); i >= 0 &&
			t.Kind == acl.Table {
			t.findings[i].subject = true
			return
		}
	}
}

// settle compares the findings with the table's tags and, for APPLY, adds the missing tags. It never changes an
// existing tag.
func (t *scanned) settle(ctx context.Context, p *gate.Permit, tx *metastore.Tx, s *syntax.ScanForPII) error {
	tags, err := catalog.Tags(ctx, tx, t.ID)
	if err != nil {
		return err
	}
	set := func(f *finding, name string) error {
		tags = append(tags, catalog.Tag{Place: f.place, Name: name, Value: f.Type})
		p.Count(name+"_tags", 1)
		return catalog.SetTag(ctx, tx, f.place, name, f.Type)
	}
	for _, f := range t.findings {
		covering := slices.IndexFunc(tags, func(tag catalog.Tag) bool {
			_, within := f.place.Within(tag.Place)
			return within && tag.Name == catalog.TagPII
		})
		switch f.status = "suggested"; {
		case covering >= 0:
			f.status = "tagged as " + tags[covering].Value
		case slices.ContainsFunc(tags, func(tag catalog.Tag) bool {
			return tag.Place == f.place && tag.Name == catalog.TagRejected && tag.Value == f.Type
		}):
			f.status = "rejected"
			continue
		case s.Apply:
			f.status, err = "applied", set(f, catalog.TagPII)
		}
		if err == nil && s.Subjects && f.subject &&
			!slices.ContainsFunc(tags, func(tag catalog.Tag) bool { return tag.Name == catalog.TagSubject }) {
			err = set(f, catalog.TagSubject)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// report returns the result rows. A table that could not be read gets a row too, or it would look free of personal
// data.
func report(tables []*scanned, failed []unread) (rows [][]any) {
	for _, t := range tables {
		if t.failure != nil {
			rows = append(rows, []any{t.FullName(), nil, nil, nil, nil, nil, nil, nil, notScanned(t.failure)})
		}
		for _, f := range t.findings {
			var subject any
			if f.subject {
				subject = f.Type
			}
			rows = append(rows, []any{t.FullName(), f.column, f.Type, f.Confidence,
				int64(f.Matched), int64(f.Sampled), f.Evidence, subject, f.status})
		}
	}
	for _, u := range failed {
		rows = append(rows, []any{u.table, nil, nil, nil, nil, nil, nil, nil, u.String()})
	}
	return rows
}

func notScanned(cause error) string { return "not scanned: " + fault.From(cause).Error() }
