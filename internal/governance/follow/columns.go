package follow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/scan"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii/detect"
)

// A field is new until one scan has seen enoughValues different values in it, or until newFor after its first value.
// Its first values say little: they are often a placeholder that fills the old rows.
const (
	enoughValues = 1000
	newFor       = 7 * 24 * time.Hour
)

// ScanNewColumns returns once the new columns among some rows of a table have been scanned, and the personal ones
// tagged. It must be called before the table's tags are read.
func (s *Service) ScanNewColumns(ctx context.Context, table *catalog.Object, rows *dynamicviews.Table) error {
	if table.Managed || table.Location == "" || table.State != catalog.Live {
		return nil
	}
	var fields []field
	for i, key := range rows.Keys {
		if c := rows.Relation.Columns[i]; key != "" {
			fields = append(fields, fieldsOf(i, key, types.Field{Name: c.Name, Type: c.Type})...)
		}
	}
	return s.catchUp(ctx, table, fields, rows.Version)
}

// ScanAllNewColumns does the same for the latest version of every external table, so that a reader seldom has to
// wait, and a column that nobody reads is reported too.
func (s *Service) ScanAllNewColumns(ctx context.Context) error {
	all, failures := location.ExternalTables(ctx, s.gate.DB)
	for _, table := range all {
		if table.State != catalog.Live || ctx.Err() != nil {
			continue
		}
		err := s.retries.Try(table.ID, func() error {
			latest, err := s.tables.Outline(ctx, table)
			if err != nil {
				return err
			}
			return s.catchUp(ctx, table, fieldsIn(latest.Schema), latest.Version)
		})
		if err != nil {
			failures = errors.Join(failures, fault.New(fault.From(err).Code, "%v: %w", table, err))
		}
	}
	return failures
}

// catchUp scans a version of a table, unless none of the given fields needs it.
func (s *Service) catchUp(ctx context.Context, table *catalog.Object, fields []field, version int64) error {
	known, err := loadFields(ctx, s.gate.DB, table)
	if err != nil || !slices.ContainsFunc(fields, func(f field) bool { return !known[f.id()].Known }) {
		return err
	}
	turn, _ := s.scanning.LoadOrStore(table.ID, make(chan struct{}, 1))
	select {
	case turn.(chan struct{}) <- struct{}{}:
		defer func() { <-turn.(chan struct{}) }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	latest, err := s.tables.Outline(ctx, table)
	if err != nil {
		return err
	}
	if known, err = loadFields(ctx, s.gate.DB, table); err != nil || len(known.unscanned(fields, latest.ID, version)) == 0 {
		return err
	}
	return s.gate.Unattended(ctx, gate.Call{Service: "sql", Action: "scanNewColumns"}, func(r *gate.Request) { r.NoteObject(table) },
		func(ctx context.Context, p *gate.Permit) (err error) {
			c := &columnScan{Service: s, permit: p, table: table, known: known}
			if c.snapshot, err = s.tables.Snapshot(ctx, p.Raw().Access(table), nil); err == nil && c.snapshot.Version() != version {
				c.snapshot, err = s.tables.Snapshot(ctx, p.Raw().Access(table), &bind.AsOf{Version: &version})
			}
			if err != nil {
				return err
			}
			return c.run(ctx)
		})
}

// columnScan is the scan of the new fields in one version of a table.
type columnScan struct {
	*Service
	permit   *gate.Permit
	table    *catalog.Object
	snapshot *tables.Snapshot
	known    knownFields

	// scanned has the fields whose progress is to be stored.
	scanned knownFields
	found   []foundAt
}

type foundAt struct {
	finding
	place catalog.Place
}

func (c *columnScan) run(ctx context.Context) (err error) {
	if c.scanned = (knownFields{}); c.known == nil {
		if c.known, err = firstFields(ctx, c.table, c.snapshot.Table); err != nil {
			return err
		}
		maps.Copy(c.scanned, c.known)
	}
	patterns, err := scan.Patterns(ctx, c.gate.DB)
	if err != nil {
		return err
	}
	tags, err := catalog.Tags(ctx, c.gate.DB, c.table.ID)
	if err != nil {
		return err
	}
	id, version := c.snapshot.Metadata().ID, c.snapshot.Version()
	samples := newSampler(c.permit, c.snapshot)
	for _, f := range c.known.unscanned(fieldsIn(c.snapshot.Schema()), id, version) {
		at, since := c.known[f.id()], int64(-1)
		if at.Table == id {
			since = at.Version
		}
		if at.Table, at.Version, at.Known = id, version, isTagged(tags, f.place(c.table)); !at.Known {
			column := scan.NewColumn(append([]string{c.table.Name}, f.names...)[len(f.names)-1],
				types.Field{Name: f.names[len(f.names)-1], Type: f.typ}, patterns)
			values, err := samples.feed(ctx, f, since, column)
			if err != nil {
				return err
			}
			if values > 0 && at.Filled.IsZero() {
				at.Filled = time.Now().UTC()
			}
			c.note(f, column.Findings())
			at.Known = !mayIdentify(f.typ) || values >= enoughValues || values > 0 && time.Since(at.Filled) > newFor
		}
		if at.Known {
			at = progress{Known: true}
		}
		c.scanned[f.id()] = at
		c.permit.Count("columns", 1)
	}
	return c.permit.Conclude(ctx, c.store)
}

func (c *columnScan) note(f field, findings []detect.Finding) {
	for _, found := range findings {
		c.found = append(c.found, foundAt{
			finding{c.table, strings.Join(slices.Concat(f.names, found.Path), "."), found.Type, "applied"},
			f.place(c.table).Down(strings.ToLower(strings.Join(found.Path, ".")))})
	}
}

// store sets the tags in the transaction that marks the fields as scanned. As APPLY does, it changes no tag, and
// passes over what an officer has rejected.
func (c *columnScan) store(ctx context.Context, tx *metastore.Tx) error {
	tags, err := catalog.Tags(ctx, tx, c.table.ID)
	if err != nil {
		return err
	}
	var applied []finding
	for _, f := range c.found {
		if isTagged(tags, f.place) || slices.ContainsFunc(tags, func(t catalog.Tag) bool {
			return t.Place == f.place && t.Name == catalog.TagRejected && t.Value == f.piiType
		}) {
			continue
		}
		if err := catalog.SetTag(ctx, tx, f.place, catalog.TagPII, f.piiType); err != nil {
			return err
		}
		tags, applied = append(tags, catalog.Tag{Place: f.place, Name: catalog.TagPII}), append(applied, f.finding)
		c.permit.Count("pii_tags", 1)
	}
	for _, f := range fieldsIn(c.snapshot.Schema()) {
		if isTagged(tags, f.place(c.table)) {
			c.scanned[f.id()] = progress{Known: true}
		}
	}
	if err := c.report(ctx, tx, newColumn, applied); err != nil {
		return err
	}
	// Another process may have scanned other fields meanwhile.
	stored, err := loadFields(ctx, tx, c.table)
	if err != nil {
		return err
	}
	for id, at := range stored {
		if _, scanned := c.scanned[id]; !scanned || at.Known {
			c.scanned[id] = at
		}
	}
	return c.scanned.save(ctx, tx, c.table)
}

func isTagged(tags []catalog.Tag, place catalog.Place) bool {
	return slices.ContainsFunc(tags, func(t catalog.Tag) bool {
		_, within := place.Within(t.Place)
		return within && t.Name == catalog.TagPII
	})
}
