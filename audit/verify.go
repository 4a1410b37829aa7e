package audit

import (
	"context"
	"time"

	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/audit/internal/verify"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// Problem is a finding of verification, with the events that it concerns.
type Problem = verify.Problem

// Report is the outcome of verification. The log is intact if there are no Problems.
type Report struct {
	// Events counts those read; Size is the last seq that a checkpoint signs,
	// and Retired the last that retention dropped.
	Events  int64 `json:"events"`
	Size    int64 `json:"size"`
	Retired int64 `json:"retired"`
	// Checkpoints counts those from outside that the log was checked against.
	Checkpoints int `json:"checkpoints"`
	// Problems holds the first hundred.
	Problems []Problem `json:"problems"`
}

// Verify checks an audit table, or a copy of one, using only the public key. It also checks that the table extends
// each earlier checkpoint. With no earlier checkpoint, it cannot tell whether the newest events were removed.
func Verify(ctx context.Context, location, publicKey string, earlier ...string) (Report, error) {
	return verifyAt(ctx, storage.At, location, publicKey, earlier)
}

func verifyAt(ctx context.Context, stores storage.Opener, location, publicKey string, earlier []string) (Report, error) {
	key, err := tree.ParseKey(publicKey)
	if err != nil {
		return Report{}, err
	}
	checkpoints := make([]tree.Checkpoint, len(earlier))
	for i, signed := range earlier {
		if checkpoints[i], err = key.Open(signed); err != nil {
			return Report{}, err
		}
	}
	store, err := stores(location)
	if err != nil {
		return Report{}, err
	}
	t := table.Table{Table: lakehouse.Open(store)}
	s, err := t.Latest(ctx)
	if err != nil {
		return Report{}, err
	}
	result, err := verify.Run(ctx, t, s, table.Files(s), key, checkpoints)
	if err != nil {
		return Report{}, err
	}
	defer result.Close()
	return Report{Events: result.Events, Size: result.Head.Size, Retired: result.Retired, Checkpoints: len(earlier),
		Problems: result.Problems}, nil
}

// Verify checks the log's own table. The table must extend the given checkpoints, the metastore's latest
// checkpoint, and those published to Options.Checkpoints. LastVerification gives the outcome afterwards.
func (l *Log) Verify(ctx context.Context, earlier ...string) (Report, error) {
	for _, signed := range earlier { // the caller's mistake says nothing about the log, and is not remembered
		if _, err := l.drainer.Signer.Open(signed); err != nil {
			return Report{}, err
		}
	}
	began := time.Now()
	report, err := l.verify(ctx, earlier)
	outcome := &PastVerification{Time: began, Log: report}
	if err != nil {
		outcome.Log.Problems = []Problem{{Message: "the log could not be checked: " + fault.From(err).Error()}}
	}
	if err == nil || ctx.Err() == nil {
		l.remember(outcome)
	}
	return report, err
}

func (l *Log) verify(ctx context.Context, earlier []string) (Report, error) {
	if l.options.Checkpoints != "" {
		sent, err := readCheckpoints(ctx, l.options.Stores, l.options.Checkpoints)
		if err != nil {
			return Report{}, err
		}
		earlier = append(sent, earlier...)
	}
	// Verify even if the flush fails: the damage that stops the drainer is what verification should find.
	stuck := l.Flush(ctx)
	head, err := l.drainer.Head(ctx)
	if err != nil {
		return Report{}, err
	}
	outside := len(earlier)
	if head.Size > 0 {
		earlier = append([]string{head.Checkpoint}, earlier...)
	}
	report, err := verifyAt(ctx, l.options.Stores, l.options.Location, l.PublicKey(), earlier)
	if report.Checkpoints = outside; stuck != nil {
		report.Problems = append(report.Problems, Problem{Message: "new events cannot reach the table: " + fault.From(stuck).Error()})
	}
	return report, err
}
