// Package follow keeps a lake governed while other engines write it. It scans each new column before anyone reads
// it, looks for new tables in synced paths, runs scheduled scans, and reports what they find.
package follow

import (
	"context"
	"sync"
	"time"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/internal/webhooks"
)

// Service follows one metastore's external tables.
type Service struct {
	gate    *gate.Gate
	tables  *tables.Tables
	runner  *statements.Runner
	notices *webhooks.Outbox

	// scanning has a channel for each table id, which is full during a scan. Readers who arrive together share one.
	scanning sync.Map
	retries  jobs.Retries
	// unsynced has the folders of the new tables that FindNewTables last saw. Their names may be personal, so they
	// are not stored.
	unsynced map[string]bool
}

// Open creates or upgrades the package's tables, and adds its statements to the runner.
func Open(ctx context.Context, g *gate.Gate, ts *tables.Tables, runner *statements.Runner, notices *webhooks.Outbox) (*Service, error) {
	statements.Handle(runner, "scheduleScan", scheduleScan)
	statements.Handle(runner, "dropScanSchedule", dropSchedule)
	statements.Handle(runner, "showScanSchedules", showSchedules)
	return &Service{gate: g, tables: ts, runner: runner, notices: notices}, g.DB.Migrate(ctx, "follow", `
		CREATE TABLE known_fields (object TEXT PRIMARY KEY, fields TEXT NOT NULL);
		CREATE TABLE scan_schedules (
			object TEXT PRIMARY KEY, options TEXT NOT NULL, schedule TEXT NOT NULL, run_as TEXT NOT NULL,
			next_run BIGINT NOT NULL, last_run BIGINT NOT NULL, last_error TEXT NOT NULL);
		CREATE TABLE findings (
			object TEXT NOT NULL, place TEXT NOT NULL, pii_type TEXT NOT NULL, source TEXT NOT NULL, status TEXT NOT NULL,
			found BIGINT NOT NULL, PRIMARY KEY (object, place, pii_type));
		CREATE TABLE unsynced_tables (
			object TEXT NOT NULL, path TEXT NOT NULL, tables BIGINT NOT NULL, found BIGINT NOT NULL, PRIMARY KEY (object, path));`)
}

// Jobs lists the background work of a server.
func (s *Service) Jobs() []jobs.Job {
	return []jobs.Job{
		{Name: "scan new columns", Every: 10 * time.Second, PausesFirst: true, Do: s.ScanAllNewColumns},
		{Name: "look for new tables", Every: time.Minute, PausesFirst: true, Do: s.FindNewTables},
		{Name: "run scheduled scans", Every: time.Second, Do: func(ctx context.Context) error { return s.RunScans(ctx, time.Now()) }},
	}
}
