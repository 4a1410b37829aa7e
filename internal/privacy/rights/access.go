package rights

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/outside"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/rights/archive"
	"github.com/govd/govd/internal/privacy/rows"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
)

// The limits of one archive.
const (
	maxArchiveRows  = 200_000
	maxArchiveBytes = 64 << 20
)

func (j *job) export(ctx context.Context, p *gate.Permit) error {
	records, err := j.records(ctx, j.graph)
	if err != nil {
		return err
	}
	a := archive.New(j.ID, j.Type)
	room, w := maxArchiveBytes, j.withholder()
	for _, f := range j.folders {
		theirs, earlier := theirRows(f), j.earlier[f.ID]
		var parts []archive.Table
		if len(theirs) > 0 && len(theirs) <= maxArchiveRows {
			parts = append(parts, archive.Table{Name: f.FullName()})
			if err := readInto(ctx, p, &parts[0], f, theirs, w, &room); err != nil {
				return err
			}
		}
		if len(earlier) > 0 && len(earlier) <= maxArchiveRows {
			parts = append(parts, earlierTable(f, earlier, w, &room))
		}
		if room < 0 && parts != nil || max(len(theirs), len(earlier)) > maxArchiveRows {
			j.addObstacles(report.Finding{Place: f.Label(), Code: report.TooManyRows,
				Cause: "the person's rows are too many for the archive", Remedy: "export them with SELECT"})
			continue
		}
		for _, t := range parts {
			t.About = records[f.ID].About
			t.Recipients = append(slices.Clip(t.Recipients), j.recipientsOf(f)...)
			a.Tables = append(a.Tables, t)
			p.Count("rows", int64(len(t.Rows)))
		}
	}
	a.HeldBack = w.held()
	if err := j.reportOutside(ctx); err != nil {
		return err
	}
	a.Disclose(j.Report)
	j.Record.Archive, err = json.Marshal(a)
	return err
}

// reportOutside names the uploads that fed the person's tables, and the Delta tables that are not registered.
func (j *job) reportOutside(ctx context.Context) error {
	sources, err := catalog.Sources(ctx, j.gate.DB)
	if err != nil {
		return err
	}
	unregistered, err := outside.Unregistered(ctx, j.gate.DB, j.gate.Layout, j.folders)
	if err != nil {
		return err
	}
	var theirs []string
	for _, f := range j.folders {
		if len(theirRows(f))+len(j.earlier[f.ID]) > 0 {
			theirs = append(theirs, f.ID)
		}
	}
	j.addKept(outside.Uploads(j.graph, outside.Feeding(j.graph, theirs, sources))...)
	j.addKept(unregistered...)
	return nil
}

// readInto reads the person's rows into an archive table. It leaves out each value that may be another person's,
// and each column that has only such values.
func readInto(ctx context.Context, p *gate.Permit, t *archive.Table, f *subjects.Folder,
	theirs map[rows.Address]subjects.Verdict, w *withholder, room *int) error {
	var columns []int
	schema, verdicts := f.Snapshot.Schema(), slices.Collect(maps.Values(theirs))
	fields := tables.SQLFields(schema)
	for i, field := range schema {
		if slices.ContainsFunc(verdicts, func(v subjects.Verdict) bool { return f.Shows(v, tables.Key(field)) }) {
			columns, t.Columns = append(columns, i), append(t.Columns, archive.Column{Name: field.Name, Type: fields[i].Type.String()})
		} else {
			t.Withheld = true
		}
	}
	return rows.Read(ctx, p, f, slices.Collect(maps.Keys(theirs)), columns, func(at rows.Address, values []any) {
		row := make([]json.RawMessage, len(columns))
		for n, i := range columns {
			value := values[n]
			if !f.Shows(theirs[at], tables.Key(schema[i])) {
				value, t.Withheld = nil, true
			}
			row[n] = w.clean(catalog.Place{Object: f.ID, Column: tables.Key(schema[i])}, types.AppendJSON(nil, value, fields[i].Type))
			*room -= len(row[n])
		}
		if *room >= 0 {
			t.Rows = append(t.Rows, row)
		}
	})
}

// Export returns an access request's archive, as a zip file. It requires the MANAGE PRIVACY privilege.
func (s *Service) Export(ctx context.Context, caller gate.Caller, id string) (zipped []byte, err error) {
	err = s.gate.Do(ctx, caller, gate.Call{Service: "privacy", Action: "getExport"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
				return gate.Step{}, err
			}
			request, err := store.Get(ctx, r.DB(), id)
			if err != nil {
				return gate.Step{}, err
			}
			switch r.Note("requests", request.ID); {
			case !request.Exports() || !request.Ended():
				return gate.Step{}, fault.New(fault.Conflict, "only a completed access or portability request has an archive")
			case !request.Open || r.Now().After(request.Expires):
				return gate.Step{}, fault.New(fault.NotFound,
					"the request has no archive: nothing was found, or it expired, was closed, or went with an erasure")
			}
			return gate.Run(func(ctx context.Context, _ *gate.Permit) error {
				record, err := s.requests.Store.SubjectRecord(ctx, r.DB(), id)
				if err == nil {
					zipped, err = archive.Zip(record.Archive)
				}
				return err
			}), nil
		})
	return zipped, err
}

func (s *Service) expireArchives(ctx context.Context, now time.Time) error {
	expired := func(r *store.Request) bool { return r.Open && r.Ended() && now.After(r.Expires) }
	open, err := store.Opened(ctx, s.gate.DB, store.Access, store.Portability)
	if !slices.ContainsFunc(open, expired) {
		return err
	}
	err = s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		open, err := store.Opened(ctx, tx, store.Access, store.Portability)
		for _, r := range open {
			if err == nil && expired(r) {
				r.Open = false
				err = errors.Join(s.requests.Store.Save(ctx, tx, r, nil),
					s.gate.Audit.RecordIn(ctx, tx, audit.Event{Service: "privacy", Action: r.Type + ".expire",
						ActorName: "govd", Params: map[string]string{"requests": r.ID}}))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.gate.DB.Scrub(ctx)
}
