package warehouse

import (
	"context"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/governance/follow"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/index"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/statements/gdpr"
	"github.com/govd/govd/internal/statements/system"
	"github.com/govd/govd/internal/webhooks"
)

// openRequests opens the records of data subject requests and of legal holds.
func (w *Warehouse) openRequests(ctx context.Context) (err error) {
	if w.Notices, err = webhooks.Open(ctx, w.Gate, w.Ring, w.options.Notices); err != nil {
		return err
	}
	if w.Requests, err = requests.Open(ctx, w.Gate, w.Ring, w.Notices); err != nil {
		return err
	}
	if err := recipients.Migrate(ctx, w.Gate.DB); err != nil {
		return err
	}
	w.Requests.SecondApproval = w.options.SecondApproval
	store, err := w.layout.Stores.At(w.layout.Own(indexFolder))
	if err != nil {
		return err
	}
	files, err := index.Open(ctx, store, w.Ring, w.options.SmallestIndexed, w.spark)
	if err != nil {
		return err
	}
	w.Holds = &holds.Store{Index: files, Requests: w.Requests.Store, Tables: w.Tables, PII: w.PII, Gate: w.Gate}
	return w.Holds.Migrate(ctx)
}

// openRights opens the services that carry out the requests.
func (w *Warehouse) openRights(ctx context.Context, erased *erasure.Guards) (err error) {
	refresh := wrap[erasure.Refresher](w.Pipelines.Datasets.Propagate, w.options.Wrap.Refresher)
	if w.Erasure, err = erasure.Open(ctx, w.Requests, w.Holds, erased, refresh, w.options.Erasure); err != nil {
		return err
	}
	if w.Privacy, err = rights.Open(ctx, w.Requests, w.Holds, refresh, w.options.Privacy); err != nil {
		return err
	}
	return nil
}

func (w *Warehouse) rights() gdpr.Handlers {
	return gdpr.Handlers{Requests: w.Requests, Holds: w.Holds, Privacy: w.Privacy}
}

func (w *Warehouse) privacyTables() []system.Table {
	return []system.Table{
		{Schema: "privacy", Name: "coverage", Comment: "Each personal column, and whether erasure can reach it",
			Columns: erasure.CoverageColumns, Rows: w.Erasure.Coverage},
		{Schema: "privacy", Name: "findings", Comment: "The personal columns and the new tables that govd has found unasked",
			Columns: follow.FindingColumns, Rows: follow.Findings},
		{Schema: "privacy", Name: "requests", Comment: "People's requests, and when they are due",
			Columns: requests.Columns, Rows: requests.Rows},
		{Schema: "privacy", Name: "holds", Comment: "The legal holds in force", Columns: gdpr.HoldColumns, Rows: w.rights().HoldRows},
		{Schema: "privacy", Name: "retention", Comment: "How long each table keeps its rows",
			Columns: rights.RetentionColumns, Rows: w.Privacy.RetentionRows},
		{Schema: "privacy", Name: "processing", Comment: "The record of processing activities",
			Columns: rights.ProcessingColumns, Rows: w.Privacy.ProcessingRows},
		{Schema: "privacy", Name: "notices", Comment: "The webhooks that have yet to arrive",
			Columns: webhooks.Columns, Rows: w.Notices.Rows},
	}
}
