package pipelines

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/pipelines/datasets"
	"github.com/govd/govd/internal/webhooks"
)

// continuous stands in the place of a jobs.Schedule.
const continuous = "continuous"

const (
	tick = 500 * time.Millisecond
	// pause is the wait between two runs of a continuous pipeline.
	pause = 2 * time.Second
	// maxBackoff bounds the wait before a retry, which doubles from a second.
	maxBackoff = time.Minute
	// maxRunning bounds the pipelines that one process runs at once.
	maxRunning = 4
)

// scheduleOf is empty for a pipeline that runs only on demand.
func scheduleOf(o *catalog.Object) jobs.Schedule {
	if o.Properties[scheduleProperty] == continuous {
		return jobs.Every(pause)
	}
	return jobs.Schedule(o.Properties[scheduleProperty])
}

func nextUpkeep(o *catalog.Object, now time.Time) int64 {
	period, err := time.ParseDuration(o.Properties[maintainProperty])
	if err != nil {
		return 0
	}
	return now.Add(period).UnixMilli()
}

// state is where a pipeline stands. Its times are in milliseconds, with 0 for never.
type state struct {
	pipeline, lastError                    string
	nextRun, nextUpkeep, failures, lastRun int64
}

func states(ctx context.Context, q metastore.Querier, where string, args ...any) ([]state, error) {
	return metastore.Select(ctx, q, func(s *state) []any {
		return []any{&s.pipeline, &s.nextRun, &s.nextUpkeep, &s.failures, &s.lastRun, &s.lastError}
	}, "SELECT pipeline, next_run, next_upkeep, failures, last_run, last_error FROM pipeline_states WHERE "+
		where+" ORDER BY next_run", args...)
}

const isDue = "(next_run BETWEEN 1 AND ? OR next_upkeep BETWEEN 1 AND ?)"

// Jobs lists the workers that run the pipelines. Each passes over a pipeline that another, in any process, is running.
func (s *Service) Jobs() []jobs.Job {
	worker := jobs.Job{Name: "schedule pipelines", Every: tick,
		Do: func(ctx context.Context) error { return s.Work(ctx, time.Now()) }}
	return slices.Repeat([]jobs.Job{worker}, maxRunning)
}

// Work does all that is due at a time, and returns.
func (s *Service) Work(ctx context.Context, now time.Time) error {
	due, err := states(ctx, s.gate.DB, isDue, now.UnixMilli(), now.UnixMilli())
	for _, state := range due {
		if failure := s.work(ctx, state.pipeline, now); failure != nil && err == nil {
			err = fault.New(fault.From(failure).Code, "pipeline %s: %w", state.pipeline, failure)
		}
	}
	return err
}

func (s *Service) work(ctx context.Context, id string, now time.Time) error {
	return jobs.IfFree(ctx, s.gate.DB, datasets.Lease(id), func(ctx context.Context) error {
		due, err := states(ctx, s.gate.DB, isDue+" AND pipeline = ?", now.UnixMilli(), now.UnixMilli(), id)
		if len(due) == 0 {
			return err // another process was first
		}
		o, err := catalog.ByID(ctx, s.gate.DB, id)
		if err != nil {
			return err
		}
		if at := due[0].nextRun; at > 0 && at <= now.UnixMilli() {
			_, failure := s.update(ctx, o, datasets.Options{})
			if err := cmp.Or(ctx.Err(), s.conclude(ctx, o, failure, true)); err != nil {
				return err
			}
		}
		if at := due[0].nextUpkeep; at == 0 || at > now.UnixMilli() {
			return nil
		}
		e := ended("maintenance", s.maintain(ctx, o))
		return s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
			if _, err := tx.Exec(ctx, "UPDATE pipeline_states SET next_upkeep = ? WHERE pipeline = ?",
				nextUpkeep(o, time.Now()), id); err != nil {
				return err
			}
			return record(ctx, tx, id, "", e)
		})
	})
}

// conclude records how a run ended. A failed scheduled run is retried. A notice is sent when its retries are used up,
// or when a run on demand fails.
func (s *Service) conclude(ctx context.Context, o *catalog.Object, failure error, scheduled bool) error {
	return s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		found, err := states(ctx, tx, "pipeline = ?", o.ID)
		if len(found) == 0 {
			return err // it was dropped meanwhile
		}
		// The schedule may have been replaced meanwhile.
		if o, err = catalog.ByID(ctx, tx, o.ID); err != nil {
			return err
		}
		now, st, e := time.Now(), found[0], ended("update", failure)
		retries, _ := strconv.ParseInt(o.Properties[retriesProperty], 10, 64)
		endless := scheduled && o.Properties[scheduleProperty] == continuous
		// A continuous pipeline logs and notifies only when its status changes, not on every run.
		quiet, notify := endless && st.lastError == e.Message && (failure == nil || st.failures > retries),
			failure != nil && (!scheduled || st.failures == retries)
		switch {
		case !scheduled:
		case failure != nil && (st.failures < retries || endless):
			if st.failures < retries {
				e.Type = "update_retrying"
			}
			st.nextRun, st.failures = now.Add(jobs.Backoff(st.failures, maxBackoff)).UnixMilli(), st.failures+1
		default:
			st.nextRun, st.failures = scheduleOf(o).Next(now), 0
		}
		_, err = tx.Exec(ctx, "UPDATE pipeline_states SET next_run = ?, failures = ?, last_run = ?, last_error = ? "+
			"WHERE pipeline = ?", st.nextRun, st.failures, now.UnixMilli(), e.Message, o.ID)
		if err == nil && notify {
			err = s.notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.PipelineFailed,
				Data: map[string]any{"pipeline": o.FullName(), "code": fault.From(failure).Code, "error": e.Message}})
		}
		if err != nil || quiet {
			return err
		}
		return record(ctx, tx, o.ID, "", e)
	})
}
