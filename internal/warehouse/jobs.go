package warehouse

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/jobs"
)

// jobs lists the background work, but for that of StartServerJobs.
func (w *Warehouse) jobs() []jobs.Job {
	changed := &w.Requests.Changed
	return append(w.Audit.Jobs(), []jobs.Job{
		{Name: "carry out erasures", Every: time.Second, Wake: changed, Do: w.Erasure.Work},
		{Name: "carry out privacy requests", Every: time.Second, Wake: changed, Do: w.Privacy.Work},
		{Name: "send notices", Every: time.Second, Wake: changed, Do: w.Notices.Work},
		{Name: "check recent commits", Every: time.Second, Do: w.Erasure.WatchCommits},
		{Name: "record protections", Every: time.Second, Do: w.Protections.Flush},
		{Name: "end access requests and sign reviews", Every: 10 * time.Second, Do: w.Access.Work},
		{Name: "do privacy upkeep", Every: 30 * time.Second,
			Do: func(ctx context.Context) error { return w.Privacy.Maintain(ctx, time.Now()) }},
	}...)
}

// Start does the background work until stop is called. stop waits for it, and then writes out the last audit events.
func (w *Warehouse) Start(ctx context.Context) (stop func()) {
	if err := w.Protections.Closed(ctx); err != nil {
		slog.Warn(fault.From(err).Error())
	}
	stopJobs := jobs.Start(ctx, w.jobs()...)
	return func() {
		stopJobs()
		w.Audit.Stop(ctx)
	}
}

// StartServerJobs runs the schedules, follows other engines' commits and keeps up the index, until stop is called.
// Only a server does so: a command that waits for an erasure must not begin such long work, and cut it short.
func (w *Warehouse) StartServerJobs(ctx context.Context) (stop func()) {
	return jobs.Start(ctx, append(slices.Concat(w.Pipelines.Jobs(), w.Follow.Jobs()),
		jobs.Job{Name: "look for erased people in new files", Every: 10 * time.Second, PausesFirst: true, Do: w.Erasure.FollowCommits},
		jobs.Job{Name: "sweep the governed files", Every: 10 * time.Minute, Do: w.Files.Sweep},
		jobs.Job{Name: "build the index", Every: 30 * time.Second, PausesFirst: true, Do: w.Erasure.BuildIndex},
		jobs.Job{Name: "check the index", Every: 10 * time.Minute, PausesFirst: true, Do: w.Erasure.CheckIndex})...)
}
