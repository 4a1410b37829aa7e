package tables

import (
	"context"
	"errors"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// versionGone adds the earliest readable version to an error that reports a missing old version or a missing
// file of that version. It returns any other error unchanged.
func versionGone(ctx context.Context, table *lakehouse.Table, err error) error {
	return explainGone(ctx, table, err, (*lakehouse.History).FirstReadable, (*lakehouse.History).Earliest,
		"that version can no longer be read, as it was vacuumed, erased or lost; the earliest available is %d: %w")
}

// changesGone is versionGone for the change data feed.
func changesGone(ctx context.Context, table *lakehouse.Table, err error) error {
	return explainGone(ctx, table, err, (*lakehouse.History).FirstReadableChange, (*lakehouse.History).Oldest,
		"some of those changes can no longer be read, as they were vacuumed, erased or lost; read the table afresh, "+
			"or start from version %d: %w")
}

func explainGone(ctx context.Context, table *lakehouse.Table, cause error,
	firstReadable func(*lakehouse.History, context.Context) (int64, error), firstInLog func(*lakehouse.History) int64,
	format string) error {
	leftLog := errors.Is(cause, lakehouse.ErrVersionGone)
	if !leftLog && !errors.Is(cause, storage.ErrNotFound) || !fault.Is(cause, fault.NotFound) {
		return cause
	}
	history, err := table.History(ctx)
	if err != nil {
		return err
	}
	first, err := firstReadable(history, ctx)
	switch {
	case err != nil:
		return err
	case leftLog && first == firstInLog(history):
		return cause // it names that version already
	case leftLog:
		cause = lakehouse.ErrVersionGone
	}
	return fault.New(fault.NotFound, format, first, cause)
}

// missingIsDamage turns a not-found error into a corruption error. Use it for files of the latest version,
// which must all exist.
func missingIsDamage(err error) error {
	if fault.Is(err, fault.NotFound) {
		return fault.New(fault.Corrupt, "%w; the table's log names it, so it was vacuumed, erased or lost", err)
	}
	return err
}
