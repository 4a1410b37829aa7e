package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server/api"
)

const (
	tailPage = 1000
	// tailPause is the wait between a follower's requests, each of which adds an audit event itself.
	tailPause = time.Second
)

// cursor is the last event printed. Its hash shows whether the log still has it.
type cursor struct {
	Format int    `json:"format"`
	Seq    int64  `json:"seq"`
	Hash   string `json:"event_hash,omitempty"`
}

type tail struct {
	cursor
	file   string
	follow bool
	// checked says that the log was seen to hold the cursor's event.
	checked bool
}

func auditTail() *cobra.Command {
	t := &tail{cursor: cursor{Format: 1}}
	cmd := new(target).command(&cobra.Command{Use: "tail", Short: "Print events as JSON lines"}, t.run)
	cmd.Flags().BoolVar(&t.follow, "follow", false, "keep waiting for more, also while the server is down")
	cmd.Flags().Int64Var(&t.Seq, "after", 0, "start after this `seq`")
	cmd.Flags().StringVar(&t.file, "cursor", "", "a `file` in which to keep the place, and from which to resume")
	return cmd
}

func (t *tail) run(cmd *cobra.Command, c *client.Client, _ []string) error {
	if content, err := os.ReadFile(t.file); err == nil {
		if json.Unmarshal(content, &t.cursor) != nil || t.Format != 1 {
			return fmt.Errorf("%s is not a cursor that this govd wrote", t.file)
		}
	} else if t.file != "" && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for ctx := cmd.Context(); ; {
		more, err := t.page(cmd, c)
		if t.follow && ctx.Err() != nil {
			return nil //nolint:nilerr // an interrupt is the usual way to end --follow
		}
		problem := (*api.Problem)(nil)
		switch down := fault.Is(err, fault.Unavailable) || errors.As(err, &problem) && problem.Code == fault.Unavailable; {
		case t.follow && down:
			reportFailure(cmd.ErrOrStderr(), err)
		case err != nil || !t.follow && !more:
			return err
		case more:
			continue
		}
		time.Sleep(tailPause)
	}
}

// page prints the next events and then moves the cursor, so a crash can repeat
// events and never skips one.
func (t *tail) page(cmd *cobra.Command, c *client.Client) (more bool, _ error) {
	if t.Hash != "" && !t.checked {
		if err := t.checkPlace(cmd, c); err != nil {
			return false, err
		}
	}
	wait := 0
	if t.follow {
		wait = 50
	}
	events, err := fetchEvents(cmd, c, t.Seq, tailPage, wait)
	// After a failure the server may come back with an older state.
	if t.checked = err == nil; err != nil {
		return false, err
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	for _, e := range events {
		if e.Seq != t.Seq+1 && t.Seq > 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "govd: warning: seq %d is followed by %d; "+
				"retention dropped the rest, or `govd audit verify` will say more\n", t.Seq, e.Seq)
		}
		if err := encoder.Encode(e); err != nil {
			return false, err
		}
		t.Seq, t.Hash = e.Seq, e.Hash
	}
	return len(events) >= tailPage, t.save()
}

func (t *tail) checkPlace(cmd *cobra.Command, c *client.Client) error {
	events, err := fetchEvents(cmd, c, t.Seq-1, 1, 0)
	if err != nil {
		return err
	}
	if len(events) == 0 || events[0].Seq == t.Seq && events[0].Hash != t.Hash {
		return fmt.Errorf("the log no longer has the event last printed, seq %d: it was rolled back, or is another log", t.Seq)
	}
	return nil
}

func (t *tail) save() error {
	if t.file == "" {
		return nil
	}
	content, err := json.Marshal(t.cursor)
	if err == nil {
		err = os.WriteFile(t.file+".new", content, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(t.file+".new", t.file)
}

func fetchEvents(cmd *cobra.Command, c *client.Client, after int64, limit, wait int) ([]audit.Record, error) {
	var page api.Events
	err := c.Call(cmd.Context(), http.MethodGet,
		fmt.Sprintf("/api/v1/audit/events?after=%d&limit=%d&wait=%d", after, limit, wait), nil, &page)
	return page.Events, err
}
