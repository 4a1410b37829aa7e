package audit

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

// Table is a table that govd governs.
type Table struct {
	ID, Name, Location string
	// Since is when govd began to govern the table. Earlier commits need no audit event.
	Since time.Time
}

// Registered names the parameter of the event that registers an existing table. Its value is the table's id and
// version, as ID@VERSION. Every later version needs an audit event whatever its timestamp, since the writer chooses
// the timestamp.
const Registered = "registered"

// TableProblem is a change to a table that no event accounts for.
type TableProblem struct {
	Table string `json:"table"`
	// Message names a file without its folders, which can hold partition values.
	Message string `json:"message"`
}

// tableCheck compares one table with what the events say of it.
type tableCheck struct {
	Table
	table   *lakehouse.Table
	history *lakehouse.History
	// commits holds, by version, the commit ids that govd may have written there. first is the lowest version that
	// needs an event.
	commits map[int64][]string
	first   int64
	// registered is set if the table's registration event was found, so that first is the version after it.
	registered bool
	// newest is the last version known to have landed before history was listed.
	newest int64
	// contents holds the digests that each file may have, by the digest of its path.
	contents map[string][]string
	// attempted holds the digests that a file may have been given before its content was first recorded.
	attempted map[string][]string
	// landed has the versions at which govd is known to have made a commit.
	landed map[int64]bool
	// summaries has the names of the checkpoints and compacted files, which are checked apart.
	summaries map[string]bool
	// seen are the files whose digest no event had recorded.
	seen     []File
	problems []TableProblem
}

// VerifyTables reports commits that govd did not make, Delta checkpoints that disagree with the commits, and files
// that have changed since govd wrote or first saw them. It records the digests of files that it sees for the first
// time. It trusts the audit events, so run Verify first.
func (l *Log) VerifyTables(ctx context.Context, tables []Table) ([]TableProblem, error) {
	// The logs are listed first: an event is durable before its commit is tried.
	listed, checks := time.Now(), map[string]*tableCheck{}
	for _, t := range tables {
		g := &tableCheck{Table: t, commits: map[int64][]string{}, contents: map[string][]string{}, first: math.MaxInt64, newest: -1,
			attempted: map[string][]string{}, landed: map[int64]bool{}, summaries: map[string]bool{}}
		store, err := l.options.Stores(t.Location)
		if err == nil {
			g.table = lakehouse.Open(store)
			g.history, err = g.table.History(ctx)
		}
		g.fail(err)
		checks[t.ID] = g
	}
	horizon, err := l.readEvents(ctx, checks, listed)
	if err != nil {
		return nil, err
	}
	var problems []TableProblem
	for _, t := range tables {
		g := checks[t.ID]
		if g.history != nil {
			g.fail(g.checkCommits(ctx, horizon))
			g.fail(g.checkSummaries(ctx))
			g.fail(g.checkLiveFiles(ctx))
			g.fail(g.checkContents(ctx, horizon))
		}
		if err := l.recordSeen(ctx, g); err != nil {
			return nil, err
		}
		problems = append(problems, g.problems...)
	}
	return problems, ctx.Err()
}

// readEvents fills each table's check from the finished and the running events. Retention has dropped no event
// since horizon.
func (l *Log) readEvents(ctx context.Context, checks map[string]*tableCheck, listed time.Time) (horizon time.Time, err error) {
	type wrote struct {
		Seq      int64             `parquet:"seq"`
		Time     time.Time         `parquet:"event_time,timestamp(microsecond)"`
		Response event.Response    `parquet:"response"`
		Params   map[string]string `parquet:"request_params"`
		Commits  []event.Commit    `parquet:"commits,list"`
		Files    []event.File      `parquet:"files,list"`
	}
	enter := func(commits []event.Commit, files []event.File, certain bool) {
		for _, c := range commits {
			if g := checks[c.TableID]; g != nil {
				g.commits[c.Version], g.first = append(g.commits[c.Version], c.ID), min(g.first, c.Version)
				if certain {
					g.newest, g.landed[c.Version] = max(g.newest, c.Version), true
				}
			}
		}
		for _, f := range files {
			if g := checks[f.TableID]; g != nil {
				g.enterFile(f, certain)
			}
		}
	}
	ids, _, err := outbox.Begun(ctx, l.db)
	var running []*event.Row
	for _, id := range ids {
		if row, err := outbox.Load(ctx, l.db, id); err != nil {
			return horizon, err
		} else if row != nil {
			running = append(running, row)
		}
	}
	if err != nil {
		return horizon, err
	}
	s, err := l.flushed(ctx)
	if err != nil {
		return horizon, err
	}
	first := true
	err = scan(ctx, l, s, func(e *wrote) {
		if first && e.Seq > 1 {
			horizon = e.Time
		}
		first = false
		id, at, _ := strings.Cut(e.Params[Registered], "@")
		if g := checks[id]; g != nil {
			version, _ := strconv.ParseInt(at, 10, 64)
			g.first, g.newest, g.registered = min(g.first, version+1), max(g.newest, version), true
		}
		enter(e.Commits, e.Files, e.Response.Status < http.StatusBadRequest && e.Time.Before(listed))
	})
	for _, row := range running {
		enter(row.Commits, row.Files, false)
	}
	return horizon, err
}

// enterFile records a digest that a file may have. certain is true if the event that gives the digest succeeded.
func (g *tableCheck) enterFile(f event.File, certain bool) {
	known := g.contents[f.PathSHA256]
	switch {
	case f.CommitID == firstSeen:
		g.contents[f.PathSHA256] = slices.Concat(known, g.attempted[f.PathSHA256], []string{f.SHA256})
	case certain:
		g.contents[f.PathSHA256] = []string{f.SHA256}
	case f.CommitID != "" || known != nil:
		g.contents[f.PathSHA256] = append(known, f.SHA256)
	default:
		g.attempted[f.PathSHA256] = append(g.attempted[f.PathSHA256], f.SHA256)
	}
}

func (g *tableCheck) report(format string, args ...any) {
	g.problems = append(g.problems, TableProblem{g.Name, fmt.Sprintf(format, args...)})
}

func (g *tableCheck) fail(err error) {
	if err != nil {
		g.report("cannot be checked: %s", fault.From(err))
	}
}

func (g *tableCheck) checkCommits(ctx context.Context, horizon time.Time) error {
	if latest := g.history.Latest(); latest < g.newest {
		g.report("govd knew version %d, but the log ends at %d", g.newest, latest)
	}
	for version := g.first; version < g.history.Oldest(); version++ {
		if g.commits[version] == nil {
			g.report("version %d, which has since left the log, was not committed by govd", version)
		}
	}
	for e, err := range g.history.Entries(ctx, g.history.Oldest(), g.history.Latest()) {
		if err != nil {
			return err
		}
		watched := e.Version >= g.first || !g.registered && e.Time.After(g.Since) && e.Time.After(horizon)
		if !watched || slices.Contains(g.commits[e.Version], e.Info.ID) {
			continue
		}
		lost := ""
		if g.landed[e.Version] {
			lost = ", and has overwritten the commit that govd made"
		}
		g.report("version %d (%.40q, at %s) was not committed by govd%s", e.Version, e.Info.Operation, e.Time.Format(time.RFC3339), lost)
	}
	return nil
}
