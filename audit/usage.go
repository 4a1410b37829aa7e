package audit

import (
	"context"
	"strings"
	"time"

	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/internal/accesshistory"
)

// Usage says when grants were last used, over a stretch of the log.
type Usage struct {
	// Last is by accesshistory.GrantKey.
	Last map[string]time.Time
	// Since is the time of the stretch's oldest event, and Through the seq of its newest.
	Since   time.Time
	Through int64
}

// UsageAfter finds each grant's last use among the events that follow a seq. A refused request uses nothing.
func (l *Log) UsageAfter(ctx context.Context, seq int64) (Usage, error) {
	type use struct {
		Seq      int64             `parquet:"seq"`
		Time     time.Time         `parquet:"event_time,timestamp(microsecond)"`
		Decision string            `parquet:"decision,optional"`
		Params   map[string]string `parquet:"request_params"`
	}
	u := Usage{Last: map[string]time.Time{}, Through: seq}
	s, err := l.flushed(ctx)
	if err != nil {
		return u, err
	}
	visit := func(e use) {
		if u.Through = max(u.Through, e.Seq); u.Since.IsZero() || e.Time.Before(u.Since) {
			u.Since = e.Time
		}
		for key := range strings.SplitSeq(e.Params[accesshistory.GrantsUsed], ",") {
			if key != "" && e.Decision != Deny && e.Time.After(u.Last[key]) {
				u.Last[strings.Clone(key)] = e.Time
			}
		}
	}
	for _, f := range table.Files(s) {
		if f.Last <= seq {
			continue
		}
		for rows, err := range table.Read[use](ctx, l.table, f) {
			if err != nil {
				return u, err
			}
			for _, e := range rows {
				if e.Seq > seq {
					visit(e)
				}
			}
		}
	}
	return u, nil
}
