package follow

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

// schedule is the scheduled scan of one object. Its times are in milliseconds, with 0 for never.
type schedule struct {
	object string
	// options is the SQL that follows FOR PII.
	options          string
	when             jobs.Schedule
	runAs            string
	nextRun, lastRun int64
	lastError        string
}

func schedules(ctx context.Context, q metastore.Querier, where string, args ...any) ([]schedule, error) {
	return metastore.Select(ctx, q, func(s *schedule) []any {
		return []any{&s.object, &s.options, &s.when, &s.runAs, &s.nextRun, &s.lastRun, &s.lastError}
	}, "SELECT object, options, schedule, run_as, next_run, last_run, last_error FROM scan_schedules WHERE "+where+
		" ORDER BY next_run", args...)
}

func (s schedule) statement(o *catalog.Object) string {
	return fmt.Sprintf("SCAN %s %s FOR PII%s", o.Kind, syntax.Name(o.Path()), s.options)
}

// scheduled finds the object of a schedule, which a privacy officer or whoever manages the object may change.
func scheduled(ctx context.Context, r *statements.Request, on syntax.Securable) (*catalog.Object, error) {
	o, err := r.Use(ctx, policy.Describe, acl.Kind(on.Kind), on.Name)
	if err != nil {
		return nil, err
	}
	if officer, err := r.May(ctx, acl.ManagePrivacy, catalog.Root()); officer || err != nil {
		return o, err
	}
	return o, r.Require(ctx, acl.Manage, o)
}

// scheduleScan replaces the object's schedule. Each run is authorized as the statement would be.
func scheduleScan(ctx context.Context, r *statements.Request, c *syntax.ScheduleScan) (gate.Step, error) {
	o, err := scheduled(ctx, r, c.Scan.Securable)
	if err != nil {
		return gate.Step{}, err
	}
	if c.Scan.Matching != nil || c.Scan.Subjects {
		return gate.Step{}, fault.New(fault.Unsupported, "a scan with MATCHING or WITH SUBJECTS needs someone to read its result, "+
			"and cannot be scheduled")
	}
	s := schedule{object: o.ID, when: jobs.Every(c.Every), runAs: r.Who().ID}
	if c.Every == 0 {
		if s.when, err = jobs.Cron(c.Cron); err != nil {
			return gate.Step{}, err
		}
	}
	if c.Scan.Sample > 0 {
		s.options += fmt.Sprintf(" SAMPLE %d ROWS", c.Scan.Sample)
	}
	if c.Scan.MinConfidence > 0 {
		s.options += " MIN CONFIDENCE " + strconv.FormatFloat(c.Scan.MinConfidence, 'f', -1, 64)
	}
	if c.Scan.Apply {
		s.options += " APPLY"
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		_, err := tx.Exec(ctx, "DELETE FROM scan_schedules WHERE object = ?", o.ID)
		if err == nil {
			_, err = tx.Exec(ctx, "INSERT INTO scan_schedules VALUES (?, ?, ?, ?, ?, 0, '')",
				s.object, s.options, string(s.when), s.runAs, s.when.First(r.Now()))
		}
		return err
	}), nil
}

func dropSchedule(ctx context.Context, r *statements.Request, c *syntax.DropScanSchedule) (gate.Step, error) {
	o, err := scheduled(ctx, r, c.Securable)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		n, err := tx.Exec(ctx, "DELETE FROM scan_schedules WHERE object = ?", o.ID)
		if err == nil && n == 0 {
			return fault.New(fault.NotFound, "%v has no scheduled scan", o)
		}
		return err
	}), err
}

var scheduleColumns = statements.Columns(
	"statement STRING, schedule STRING, run_as STRING, next_run TIMESTAMP, last_run TIMESTAMP, last_error STRING")

// showSchedules lists the schedules that the caller may change.
func showSchedules(ctx context.Context, r *statements.Request, _ *syntax.ShowScanSchedules) (gate.Step, error) {
	officer, err := r.May(ctx, acl.ManagePrivacy, catalog.Root())
	if err != nil {
		return gate.Step{}, err
	}
	all, err := schedules(ctx, r.DB(), "1 = 1")
	var rows [][]any
	for _, s := range all {
		o, err := catalog.ByID(ctx, r.DB(), s.object)
		may := officer
		if err == nil && !may {
			may, err = r.May(ctx, acl.Manage, o)
		}
		if err != nil {
			return gate.Step{}, err
		}
		if !may || o.State != catalog.Live {
			continue
		}
		who, err := r.IdentityOf(ctx, s.runAs)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return gate.Step{}, err
		}
		rows = append(rows, []any{s.statement(o), string(s.when), statements.OrNull(who.Name), timeOrNull(s.nextRun),
			timeOrNull(s.lastRun), statements.OrNull(s.lastError)})
	}
	return r.Reply(scheduleColumns, rows), err
}

func timeOrNull(milliseconds int64) any {
	if milliseconds == 0 {
		return nil
	}
	return time.UnixMilli(milliseconds).UTC()
}
