// Package erasure carries out the right to erasure (GDPR Article 17). It removes a person from every table, old
// data file and Delta log, verifies that by reading them all, and signs a certificate.
//
// A request is a durable job: any process that calls Work may work on it, and it resumes after a crash. Its outcome
// is "erased" only if verification found nothing. Every call on a user's behalf is authorized and audited by the
// gate.
package erasure

import (
	"cmp"
	"context"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/erasure/internal/overwrite"
	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/erasure/internal/triggers"
	"github.com/govd/govd/erasure/internal/workflow"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests"
)

// Report describes what an erasure would do (a plan) or has done. It holds no personal value.
type Report = report.Report

// Filing asks for one person's erasure.
type Filing = requests.Filing

// Identity is a value that identifies a person, such as an email address, together with its type.
type Identity = requests.Identity

// Options are the limits and waits of erasure. A zero field takes its default.
type Options struct {
	// Ledger is the path of the append-only file that records the fingerprints (keyed hashes) of erased identities.
	Ledger string
	// LedgerFolder is used when Ledger is empty. It is a storage location that gets a new file for each addition.
	LedgerFolder string
	// ForgetCopies must return only when no process still caches a file that it last saw in storage before since.
	ForgetCopies func(ctx context.Context, since time.Time) error
	// ApprovalAbove is how many people one identity, or one delete on an erasure source, may match before the
	// request must be approved. The default is 100.
	ApprovalAbove int
	// ConsumerGrace is how long a change feed's consumers get to read a delete. The default is an hour.
	ConsumerGrace time.Duration
	// StatementWait is how long statements that began earlier may run before they are aborted. The default is ten
	// minutes.
	StatementWait time.Duration
	// StrayWait is how old an uncommitted file that holds the person must be before it is deleted, since its writer
	// may be about to commit it. The default is five seconds.
	StrayWait time.Duration
}

// Service erases people from one metastore's tables.
type Service struct {
	env     workflow.Env
	watcher triggers.Watcher
	commits overwrite.Watcher
	signer  *keys.Key
	desk    *requests.Desk
}

// Open prepares the service. No request is worked on until Work is called.
func Open(ctx context.Context, desk *requests.Desk, held *holds.Store, o Options) (_ *Service, err error) {
	g, ring, ts := desk.Gate, desk.Docket.Ring, held.Tables
	s := &Service{desk: desk, env: workflow.Env{
		Gate: g, Tables: ts, PII: held.PII, Docket: desk.Docket, Holds: held, ForgetCopies: o.ForgetCopies,
		Settings: workflow.Settings{
			ApprovalAbove: cmp.Or(o.ApprovalAbove, 100), ConsumerGrace: cmp.Or(o.ConsumerGrace, time.Hour),
			StatementWait: cmp.Or(o.StatementWait, 10*time.Minute), StrayWait: cmp.Or(o.StrayWait, 5*time.Second),
		},
	}}
	s.watcher = triggers.Watcher{Gate: g, Tables: ts, ApprovalAbove: s.env.ApprovalAbove, File: s.fileFound}
	s.env.BeforePurge = func(ctx context.Context) { _ = s.watcher.Sources(ctx) } // Work reports any error
	s.commits = overwrite.Watcher{Gate: g, Tables: ts, Notices: desk.Notices}
	if err := s.commits.Migrate(ctx); err != nil {
		return nil, err
	}
	ts.Committed = s.commits.Committed
	if s.signer, err = ring.Ensure(ctx, "erasure.certificate"); err != nil {
		return nil, err
	}
	var ledger suppression.Journal = suppression.File(o.Ledger)
	if o.Ledger == "" {
		store, err := g.Layout.Stores.At(o.LedgerFolder)
		if err != nil {
			return nil, err
		}
		ledger = suppression.Pieces{Store: store}
	}
	s.env.Prints, err = suppression.Open(ctx, g.DB, ring, ledger)
	return s, err
}

// Suppression gives the filter that keeps erased people out of a table, or nil.
func (s *Service) Suppression(ctx context.Context, table *catalog.Object) (suppression.Filter, error) {
	return s.env.Prints.Filter(ctx, table)
}

// Reloading is Suppression for rows that are read again from a source. It also applies the
// table's ON ERASE keys to the rows that point to an erased person.
func (s *Service) Reloading(ctx context.Context, table *catalog.Object) (suppression.Filter, error) {
	return s.env.Prints.Reloading(ctx, table)
}

// Refresher refreshes the tables that are computed from the given ones, such as materialized views.
type Refresher = workflow.Refresher

// SetRefresher sets how derived tables are refreshed during an erasure. Call it before Work.
func (s *Service) SetRefresher(r Refresher) { s.env.Refresh = r }

// Configured must be called when a privacy officer sets or unsets (value "") a table property. version is the
// table's version after that change. If the property marks an erasure source, Configured starts or stops following
// the table's deletes.
func (s *Service) Configured(ctx context.Context, tx *metastore.Tx, table *catalog.Object, property, value string, version int64) error {
	if property != triggers.SourceProperty {
		return nil
	}
	return triggers.Mark(ctx, tx, table, value == "true", version+1)
}

// call runs an audited action through the gate, and requires the caller to hold a privilege on the metastore.
func (s *Service) call(ctx context.Context, caller gate.Caller, action string, privilege acl.Privilege, prepare gate.Prepare) error {
	return s.env.Gate.Do(ctx, caller, gate.Call{Service: "erasure", Action: action},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			if err := r.Require(ctx, privilege, catalog.Root()); err != nil {
				return gate.Step{}, err
			}
			return prepare(ctx, r)
		})
}
