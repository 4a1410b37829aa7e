// Package table reads and writes the Delta table of events. Each file that it
// writes holds a run of consecutive events of one date.
package table

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

const (
	// appID names the txn action whose version is the last seq written.
	appID        = "govd-audit"
	rowGroupRows = 8192
	// rowGroupBytes ends a row group of unusually large events early.
	rowGroupBytes = 32 << 20
)

// Table is the audit table.
type Table struct{ *lakehouse.Table }

// Create makes the table, unless there is one.
func (t Table) Create(ctx context.Context) error {
	if _, err := t.Latest(ctx); !errors.Is(err, lakehouse.ErrNoTable) {
		return err
	}
	defined, err := lakehouse.Define(nil, lakehouse.Definition{
		Schema: Schema(), PartitionColumns: []string{dateColumn}, Description: "Everything that govd did, or refused to do",
		Properties: map[string]string{
			// Keep little history: an old version is only a prefix of the newest, and there is a commit every
			// second.
			"delta.checkpointInterval": "50", "delta.logRetentionDuration": "interval 2 hours",
			"delta.deletedFileRetentionDuration": "interval 2 hours",
			// Declare which columns have statistics. Otherwise the deltalake library finds no rows when it filters
			// on another column.
			"delta.dataSkippingStatsColumns": "seq,event_time",
		},
	})
	if err != nil {
		return err
	}
	_, err = t.Commit(ctx, nil, lakehouse.Commit{Operation: "CREATE TABLE", Redefined: defined})
	if fault.Is(err, fault.AlreadyExists) || errors.Is(err, lakehouse.ErrConflict) {
		return nil
	}
	return err
}

// Written is the last seq that a snapshot says govd appended.
func Written(s *lakehouse.Snapshot) int64 {
	n, _ := s.Txn(appID)
	return n
}

// Append commits numbered events of one date, unless another drainer has committed since base.
func (t Table) Append(ctx context.Context, base *lakehouse.Snapshot, rows []event.Row) error {
	add, err := t.write(ctx, rows[0].Date(), func(yield func([]event.Row, error) bool) { yield(rows, nil) })
	if err == nil {
		_, err = t.Commit(ctx, base, lakehouse.Commit{Operation: "WRITE", Adds: []*lakehouse.Add{add},
			Txns: []lakehouse.Txn{{AppID: appID, Version: rows[len(rows)-1].Seq}}})
	}
	return err
}

func (t Table) write(ctx context.Context, date string, chunks iter.Seq2[[]event.Row, error]) (*lakehouse.Add, error) {
	var content bytes.Buffer
	w := parquet.NewGenericWriter[event.Row](&content, parquet.Compression(&parquet.Zstd),
		parquet.MaxRowsPerRowGroup(rowGroupRows), parquet.PageBufferSize(64<<10), parquet.DataPageVersion(1),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))
	var count, lastSeq, lastTime, flushed int64
	firstSeq, firstTime := int64(math.MaxInt64), int64(math.MaxInt64)
	for rows, err := range chunks {
		if err == nil {
			_, err = w.Write(rows)
		}
		if err == nil && w.Size()-flushed > rowGroupBytes {
			err, flushed = w.Flush(), w.Size()
		}
		if err != nil {
			return nil, err
		}
		for i := range rows {
			seq, at := rows[i].Seq, rows[i].Time.UnixMilli()
			count, firstSeq, lastSeq, firstTime, lastTime = count+1, min(firstSeq, seq), max(lastSeq, seq),
				min(firstTime, at), max(lastTime, at+1)
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	bounds := func(seq, at int64) map[string]any {
		return map[string]any{"seq": json.Number(strconv.FormatInt(seq, 10)),
			"event_time": time.UnixMilli(at).UTC().Format("2006-01-02T15:04:05.000Z")}
	}
	add := &lakehouse.Add{Path: dateColumn + "=" + date + "/" + lakehouse.NewFileName(false), Size: int64(content.Len()),
		PartitionValues: map[string]string{dateColumn: date}, ModificationTime: time.Now().UnixMilli(),
		Stats: lakehouse.Stats{NumRecords: &count, MinValues: bounds(firstSeq, firstTime), MaxValues: bounds(lastSeq, lastTime),
			NullCount: map[string]any{"seq": json.Number("0"), "event_time": json.Number("0")}}.String()}
	return add, t.Store().Create(ctx, add.Path, &content)
}
