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
	"github.com/govd/govd/erasure/internal/indexer"
	"github.com/govd/govd/erasure/internal/overwrite"
	"github.com/govd/govd/erasure/internal/triggers"
	"github.com/govd/govd/erasure/internal/workflow"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/certify"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/keys"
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
	// Derived is the cache of files that govd has made for other engines. It is required.
	Derived DerivedFiles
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
	env      workflow.Env
	watcher  triggers.Watcher
	commits  overwrite.Watcher
	retries  jobs.Retries // of erasure sources by id, of overwritten commits by location, and of the recheck
	unread   jobs.Retries // of external tables, by id
	indexer  indexer.Indexer
	signer   *keys.Key
	requests *requests.Service
}

// Open prepares the service. No request is worked on until Work is called.
func Open(ctx context.Context, filing *requests.Service, held *holds.Store, guards *Guards, refresh Refresher,
	o Options) (_ *Service, err error) {
	g, ring, ts := filing.Gate, filing.Store.Ring, held.Tables
	s := &Service{requests: filing, env: workflow.Env{
		Gate: g, Tables: ts, PII: held.PII, Requests: filing.Store, Holds: held, ForgetCopies: o.ForgetCopies,
		Derived:      o.Derived,
		Fingerprints: guards.registry, Refresh: refresh,
		Settings: workflow.Settings{
			ApprovalAbove: cmp.Or(o.ApprovalAbove, 100), ConsumerGrace: cmp.Or(o.ConsumerGrace, time.Hour),
			StatementWait: cmp.Or(o.StatementWait, 10*time.Minute), StrayWait: cmp.Or(o.StrayWait, 5*time.Second),
		},
	}}
	s.watcher = triggers.Watcher{Gate: g, Tables: ts, Requests: filing.Store, ApprovalAbove: s.env.ApprovalAbove, File: s.fileFound}
	// A purge may remove changes that were not read yet, so every source is tried first. Work reports any error.
	s.env.BeforePurge = func(ctx context.Context) { _ = s.watcher.Sources(ctx, nil) }
	s.commits = overwrite.Watcher{Gate: g, Tables: ts, Notices: filing.Notices}
	s.indexer = indexer.Indexer{Gate: g, Tables: ts, Notices: filing.Notices, Index: held.Index}
	s.signer, err = ring.Ensure(ctx, certify.KeyName)
	return s, err
}

// DerivedFiles are files that were made from the tables' rows, and are kept outside their folders.
type DerivedFiles = workflow.DerivedFiles

// Refresher refreshes the tables that are computed from the given ones, such as materialized views.
type Refresher = workflow.Refresher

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
