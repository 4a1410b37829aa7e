package pipelines

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/pipelines/datasets"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
)

// maxEvents is how many events are kept for a pipeline, or for a dataset outside any pipeline.
const maxEvents = 10_000

// event is an entry of the event log. It holds no value from a row or a file.
type event struct {
	Type         string           `json:"type"`
	Mode         string           `json:"mode,omitempty"`
	Message      string           `json:"message,omitempty"`
	Inserted     int64            `json:"inserted,omitempty"`
	Deleted      int64            `json:"deleted,omitempty"`
	Suppressed   int64            `json:"suppressed,omitempty"`
	Expectations []datasets.Tally `json:"expectations,omitempty"`
}

func ended(what string, failure error) event {
	if failure != nil {
		return event{Type: what + "_failed", Message: fault.From(failure).Error()}
	}
	return event{Type: what + "_completed"}
}

func record(ctx context.Context, tx *metastore.Tx, holder, dataset string, e event) error {
	details, _ := json.Marshal(e) // strings and numbers cannot fail
	seq, err := tx.Bump(ctx, "pipelines.events")
	if err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO pipeline_events VALUES (?, ?, ?, ?, ?)",
			seq, holder, dataset, time.Now().UnixMilli(), string(details))
	}
	if err == nil {
		_, err = tx.Exec(ctx, "DELETE FROM pipeline_events WHERE holder = ? "+
			"AND seq <= (SELECT seq FROM pipeline_events WHERE holder = ? ORDER BY seq DESC LIMIT 1 OFFSET ?)",
			holder, holder, maxEvents)
	}
	return err
}

func (s *Service) refreshed(ctx context.Context, o *catalog.Object, outcome datasets.Outcome, failure error) error {
	e := ended("refresh", failure)
	e.Mode, e.Message, e.Expectations = outcome.Mode, cmp.Or(e.Message, outcome.Reason), outcome.Expectations
	e.Inserted, e.Deleted, e.Suppressed = outcome.Inserted, outcome.Deleted, outcome.Suppressed
	return s.gate.DB.UpdateUnsynced(ctx, func(tx *metastore.Tx) error { return record(ctx, tx, cmp.Or(o.Dataset.Pipeline, o.ID), o.ID, e) })
}

// EventColumns declares the columns of the event log.
const EventColumns = "seq BIGINT, event_time TIMESTAMP, pipeline STRING, " +
	"table_name STRING, event_type STRING, mode STRING, message STRING, " +
	"num_inserted_rows BIGINT, num_deleted_rows BIGINT, num_suppressed_rows BIGINT, expectations ARRAY<STRUCT<name: " +
	"STRING, action: STRING, passed: BIGINT, failed: BIGINT>>"

// Events lists the events of every pipeline and dataset.
func Events(ctx context.Context, r *gate.Request) ([][]any, error) {
	return events(ctx, r.DB(), "1 = 1")
}

func events(ctx context.Context, q metastore.Querier, where string, args ...any) (rows [][]any, err error) {
	type stored struct {
		seq, created             int64
		holder, dataset, details string
	}
	all, err := metastore.Select(ctx, q, func(s *stored) []any { return []any{&s.seq, &s.holder, &s.dataset, &s.created, &s.details} },
		"SELECT seq, holder, dataset, created, details FROM pipeline_events WHERE "+where+" ORDER BY seq", args...)
	names := map[string]any{"": nil}
	for _, s := range all {
		var e event
		if json.Unmarshal([]byte(s.details), &e) != nil {
			return nil, fault.New(fault.Corrupt, "an entry of the event log is damaged")
		}
		if s.holder == s.dataset {
			s.holder = ""
		}
		for _, id := range []string{s.holder, s.dataset} {
			if _, known := names[id]; !known {
				o, err := catalog.ByID(ctx, q, id)
				if err != nil {
					return nil, err
				}
				names[id] = o.FullName()
			}
		}
		tallies := []any{}
		for _, t := range e.Expectations {
			tallies = append(tallies, []any{t.Name, t.Action, t.Passed, t.Failed})
		}
		rows = append(rows, []any{s.seq, instant(s.created), names[s.holder],
			names[s.dataset], e.Type, statements.OrNull(e.Mode), statements.OrNull(e.Message),
			e.Inserted, e.Deleted, e.Suppressed, tallies})
	}
	return rows, err
}

// eventLog is event_log('pipeline') and event_log(table => 'dataset').
func eventLog(ctx context.Context, r *gate.Request, in *dynamicviews.Resolver, args bind.Arguments) (*bind.Relation, error) {
	given, kind, where := args.Named["table"], acl.Table, "dataset = ?"
	if len(args.Positional) > 0 {
		given, kind, where = args.Positional[0], acl.Pipeline, "holder = ?"
	}
	text, _ := given.Value.(string)
	name, err := syntax.ParseName(text)
	if err != nil || len(args.Positional)+len(args.Named) != 1 {
		return nil, fault.New(fault.Invalid, "event_log takes a pipeline's name in quotes, or table => and a table's")
	}
	o, err := in.Authorize(ctx, acl.Manage, kind, name)
	if err != nil {
		return nil, err
	}
	relation := &bind.Relation{}
	for _, f := range statements.Columns(EventColumns) {
		relation.Columns = append(relation.Columns, bind.Column{Name: f.Name, Type: f.Type})
	}
	relation.Rows, err = events(ctx, r.DB(), where, o.ID)
	return relation, err
}
