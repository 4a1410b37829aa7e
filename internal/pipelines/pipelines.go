// Package pipelines runs scripts of streaming tables, materialized views and
// views in the order in which they depend on each other: on demand, on a
// schedule or continuously, always as whoever declared the pipeline.
package pipelines

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/pipelines/datasets"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/webhooks"
	"github.com/govd/govd/policy"
)

const (
	maxScript      = 1 << 20
	maxRetries     = 10
	defaultRetries = 2
)

// The properties of a pipeline.
const (
	scheduleProperty = "schedule"
	retriesProperty  = "retries"
	maintainProperty = "maintain"
)

// Service keeps one warehouse's pipelines.
type Service struct {
	Datasets *datasets.Service

	gate    *gate.Gate
	runner  *statements.Runner
	notices *webhooks.Outbox
}

// Open prepares the service, and adds its statements to the runner. Nothing is
// scheduled until its Jobs run.
func Open(ctx context.Context, g *gate.Gate, runner *statements.Runner,
	store *tablewrite.Store, outbox *webhooks.Outbox) (*Service, error) {
	s := &Service{gate: g, runner: runner, notices: outbox}
	s.Datasets = &datasets.Service{Gate: g, Store: store, Ended: s.refreshed}
	s.Datasets.Register(runner)
	statements.Handle(runner, "createPipeline", s.create)
	statements.Handle(runner, "refresh", s.refresh)
	statements.Handle(runner, "showPipelines", s.show)
	g.Sources.Functions["event_log"] = eventLog
	if err := datasets.Migrate(ctx, g.DB); err != nil {
		return nil, err
	}
	return s, g.DB.Migrate(ctx, "pipelines", `
		CREATE TABLE pipeline_states (
			pipeline TEXT PRIMARY KEY, next_run BIGINT NOT NULL, next_upkeep BIGINT NOT NULL, failures BIGINT NOT NULL,
			last_run BIGINT NOT NULL, last_error TEXT NOT NULL);
		CREATE TABLE pipeline_steps (pipeline TEXT NOT NULL, step TEXT NOT NULL, PRIMARY KEY (pipeline, step));
		CREATE TABLE pipeline_events (
			seq BIGINT PRIMARY KEY, holder TEXT NOT NULL, dataset TEXT NOT NULL, created BIGINT NOT NULL, details TEXT NOT NULL);
		CREATE INDEX pipeline_events_by_holder ON pipeline_events (holder, seq);`)
}

// Dropping removes what is kept for a pipeline or a dataset that is being dropped.
func Dropping(ctx context.Context, tx *metastore.Tx, o *catalog.Object) error {
	if o.RunAs == "" {
		return nil
	}
	for _, where := range []string{"pipeline_states WHERE pipeline", "pipeline_steps WHERE pipeline", "pipeline_events WHERE holder"} {
		if _, err := tx.Exec(ctx, "DELETE FROM "+where+" = ?", o.ID); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) create(ctx context.Context, r *statements.Request, c *syntax.CreatePipeline) (gate.Step, error) {
	o, exists, err := r.AuthorizeCreate(ctx, acl.Pipeline, c.Name, gate.WhenTaken(c.OrReplace, false))
	if err != nil {
		return gate.Step{}, err
	}
	script, err := r.Binder().Constant(ctx, c.Script)
	if o.Definition, _ = script.Value.(string); err != nil {
		return gate.Step{}, err
	} else if o.Definition == "" || len(o.Definition) > maxScript {
		return gate.Step{}, fault.New(fault.Invalid, "a pipeline's script is a string of up to %d MiB", maxScript>>20)
	}
	o.RunAs, o.Scope = r.Who().ID, [2]string(o.Parent.Path())
	if o.Properties, err = settings(c); err != nil {
		return gate.Step{}, err
	}
	if _, err := readScript(o); err != nil {
		return gate.Step{}, err
	}
	nameable, err := catalog.AllNameable(ctx, r.DB())
	if err != nil {
		return gate.Step{}, err
	}
	o.Trusts = nameable.CreatorsIn(o.Definition, o.Scope, o.RunAs)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if err := securable.Save(ctx, tx, o, exists, r.Who()); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "DELETE FROM pipeline_states WHERE pipeline = ?", o.ID); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "INSERT INTO pipeline_states VALUES (?, ?, ?, 0, 0, '')",
			o.ID, scheduleOf(o).First(r.Now()), nextUpkeep(o, r.Now()))
		return err
	}), nil
}

func settings(c *syntax.CreatePipeline) (map[string]string, error) {
	properties := map[string]string{retriesProperty: strconv.Itoa(defaultRetries)}
	if c.Retries != nil {
		if *c.Retries < 0 || *c.Retries > maxRetries {
			return nil, fault.New(fault.Invalid, "RETRIES takes 0 to %d", maxRetries)
		}
		properties[retriesProperty] = strconv.FormatInt(*c.Retries, 10)
	}
	if c.Maintain > 0 {
		properties[maintainProperty] = c.Maintain.String()
	}
	switch {
	case c.Continuous:
		properties[scheduleProperty] = continuous
	case c.Every > 0:
		properties[scheduleProperty] = string(jobs.Every(c.Every))
	case c.Cron != "":
		schedule, err := jobs.Cron(c.Cron)
		if err != nil {
			return nil, err
		}
		properties[scheduleProperty] = string(schedule)
	}
	return properties, nil
}

func (s *Service) refresh(ctx context.Context, r *statements.Request, c *syntax.Refresh) (gate.Step, error) {
	options := datasets.Options{Full: c.Full}
	if !c.Pipeline {
		o, err := datasets.Find(ctx, r, c.Name)
		return gate.Run(func(ctx context.Context, _ *gate.Permit) error { return s.Datasets.Reply(ctx, r, o, options) }), err
	}
	r.SetAction("runPipeline")
	o, err := r.Use(ctx, acl.Manage, acl.Pipeline, c.Name)
	return gate.Run(func(ctx context.Context, _ *gate.Permit) error {
		var rows [][]any
		err := jobs.WhenFree(ctx, s.gate.DB, datasets.Lease(o.ID), func(ctx context.Context) (err error) {
			rows, err = s.update(ctx, o, options)
			return cmp.Or(err, s.conclude(ctx, o, err, false))
		})
		if err != nil {
			return datasets.RedactError(err, o, r.Request)
		}
		return r.Send(datasets.Columns, rows...)
	}), err
}

var listColumns = statements.Columns(
	"name STRING, owner STRING, schedule STRING, next_run TIMESTAMP, last_run TIMESTAMP, last_error STRING")

func (s *Service) show(ctx context.Context, r *statements.Request, _ *syntax.ShowPipelines) (gate.Step, error) {
	all, err := states(ctx, r.DB(), "1 = 1")
	if err != nil {
		return gate.Step{}, err
	}
	if len(all) == 0 {
		r.OpenToAll() // there is no pipeline to ask the policy about
	}
	var rows [][]any
	for _, state := range all {
		o, err := catalog.ByID(ctx, r.DB(), state.pipeline)
		if err != nil {
			return gate.Step{}, err
		}
		if may, err := r.May(ctx, policy.Describe, o); err != nil {
			return gate.Step{}, err
		} else if !may {
			continue
		}
		owner, err := statements.OwnerOf(ctx, r.Request, o)
		if err != nil {
			return gate.Step{}, err
		}
		if manages, _ := r.May(ctx, acl.Manage, o); !manages && state.lastError != "" {
			state.lastError = "it failed"
		}
		rows = append(rows, []any{o.FullName(), owner.Name, statements.OrNull(o.Properties[scheduleProperty]),
			instant(state.nextRun), instant(state.lastRun), statements.OrNull(state.lastError)})
	}
	slices.SortFunc(rows, func(a, b []any) int { return strings.Compare(a[0].(string), b[0].(string)) })
	return r.Reply(listColumns, rows), nil
}

func instant(milliseconds int64) any {
	if milliseconds == 0 {
		return nil
	}
	return time.UnixMilli(milliseconds).UTC()
}
