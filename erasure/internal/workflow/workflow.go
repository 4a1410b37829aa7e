// Package workflow runs the steps of an erasure for a batch of people.
//
// One attempt, a Pass, is a loop: search, do the most urgent thing that is left, and search again. Nothing records
// which steps have run, so an interrupted pass is simply run again, and the next search finds whatever other
// writers commit meanwhile. The pass ends only when a search made after every older statement has ended finds
// nothing to do, and verification has searched (swept) every file.
package workflow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/erasure/internal/deletion"
	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/erasure/internal/verify"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii"
)

// maxRounds bounds the searches of one pass. A request that needs more is retried.
const maxRounds = 60

// Settings are the limits and waits of erasure.
type Settings struct {
	// ApprovalAbove is how many people one identity may match without approval.
	ApprovalAbove int
	// ConsumerGrace is how long consumers of a change feed get to read the delete.
	ConsumerGrace time.Duration
	// StatementWait is how long older statements get to end before they are aborted.
	StatementWait time.Duration
	// StrayWait is how long another engine gets to commit a file that holds the person.
	StrayWait time.Duration
}

// Env is what a pass works with.
type Env struct {
	Settings
	Gate         *gate.Gate
	Tables       *tables.Tables
	PII          *pii.Store
	Requests     store.Store
	Fingerprints *suppression.Registry
	Holds        *holds.Store
	// BeforePurge runs before change files are removed, for govd's own consumers.
	BeforePurge func(context.Context)
	// ForgetCopies empties the caches of stored objects, except for objects that this process has seen since the
	// given time.
	ForgetCopies func(ctx context.Context, since time.Time) error
	Derived      DerivedFiles
	// Refresh runs before each purge and before verification.
	Refresh Refresher
	// Stepping, if set, is called before each step. Its error ends the pass.
	Stepping func(step string) error
}

// Case is a request together with its subject record: the encrypted record of who the person is and what was found.
type Case = store.Case

// Pass is one attempt at some cases.
type Pass struct {
	*Env
	cases []*Case
	// raw is the permit of the inquiry, or of the latest search step.
	raw gate.RawPermit

	search  subjects.Search
	sweeper verify.Sweeper
	graph   *graph.Graph
	folders []*subjects.Folder
	needles *verify.Needles

	// matched remembers Folder.Matched until the next search.
	matched map[*subjects.Folder]map[int]map[string]int
	// swept has what the last sweep found, by table.
	swept map[string][]verify.File
	// redactions has what is known of each table's mentions.
	redactions map[string]*redaction
	// others has the addresses in tagged columns that contain one of the people's, and are someone else's.
	others map[string]bool
	// stuck has why a table cannot be changed.
	stuck map[string]error
	// holds says what is under legal hold. held gives, by table id, the hold that keeps a table from being changed.
	holds *holds.Survey
	held  map[string]*holds.Hold
	// purges and refreshes count, by table id, the purges and the rewrites of stale files. noKeeping marks the
	// tables where keeping history failed.
	purges    map[string]int
	refreshes map[string]int
	noKeeping map[string]bool
	// copies has, by name, the files that deletions have written by taking rows out of others.
	copies map[string]tables.Digest
	// uploads counts, by table, the unfinished uploads that were too young to abort.
	uploads map[string]int
	// strays has when each file that no commit names was first seen to hold someone.
	strays map[[2]string]time.Time
	// tokenDoubts lists, by case, the places whose values may or may not be tokens. The matching vault entries were not
	// deleted.
	tokenDoubts map[*Case][]catalog.Place
	// orphans are the rows that had no parent row when the pass began. They are valid once orphansFound is set.
	orphans      []subjects.Orphans
	orphansFound bool
	// drained is when the last wait for older statements began; zero after a change.
	drained time.Time
	// unpruned says why the index still has entries of files that are gone.
	unpruned error
	// verified is when the last verification began.
	verified time.Time
	// refreshed is set once Refresh has run after the last drain. stale says, by table id, why a refresh failed.
	refreshed bool
	stale     map[string]error
	// announced is when progress was last stored. saved has a digest of each case as last saved, to skip unchanged
	// cases.
	announced time.Time
	saved     map[*Case][sha256.Size]byte
}

// NewInquiry prepares a pass that changes nothing, for Plan or Find.
func NewInquiry(env *Env, permit gate.RawPermit, c *Case) *Pass {
	p := New(env, []*Case{c})
	p.raw = permit
	return p
}

// New prepares a pass for Run.
func New(env *Env, cases []*Case) *Pass {
	p := &Pass{Env: env, cases: cases, swept: map[string][]verify.File{}, stuck: map[string]error{},
		purges: map[string]int{}, uploads: map[string]int{}, refreshes: map[string]int{}, noKeeping: map[string]bool{},
		strays: map[[2]string]time.Time{}}
	p.redactions, p.copies = map[string]*redaction{}, map[string]tables.Digest{}
	p.holds, p.held = env.Holds.Survey(p.expires()), map[string]*holds.Hold{}
	p.search = env.Holds.Search()
	for _, c := range cases {
		p.search.People = append(p.search.People, c.Record.Person)
	}
	p.search.ReadAll = slices.ContainsFunc(cases, func(c *Case) bool { return c.ReadAll })
	p.sweeper.ReadAll = p.search.ReadAll
	return p
}

// Run takes the cases as far as they can go. If any case must wait, Run returns, and the other cases are left for a
// later pass without that case.
func (p *Pass) Run(ctx context.Context) error {
	for range maxRounds {
		// Each round lists the folders first, which shows what has changed.
		ctx := storage.SinceNow(ctx)
		err := p.step(ctx, "search", func(ctx context.Context, permit *gate.Permit) error {
			p.raw = permit.Raw()
			return p.find(ctx)
		})
		if err != nil {
			return err
		}
		proceed, err := p.prepare(ctx)
		done := !proceed
		if proceed {
			done, err = p.advance(ctx)
		}
		if errors.Is(err, errHoldsChanged) {
			return nil // the cases are left for a new pass
		} else if err != nil || done {
			return err
		}
	}
	return fault.New(fault.Unavailable, "the tables keep changing faster than the erasure can finish")
}

// advance does the next thing, and reports whether the pass is over.
func (p *Pass) advance(ctx context.Context) (done bool, err error) {
	if slices.ContainsFunc(p.folders, p.deletable) {
		return false, p.step(ctx, "delete", p.delete)
	}
	plans, err := p.plans(ctx)
	if err != nil {
		return false, err
	}
	if p.drained.IsZero() || p.strayIsYoung(plans) {
		return false, p.drain(ctx, plans)
	}
	if !p.refreshed {
		if changed, err := p.refresh(ctx); changed || err != nil {
			return false, err
		}
	}
	if len(plans) > 0 {
		if waiting, err := p.awaitConsumers(ctx, plans); err != nil || waiting {
			return waiting, err
		}
		return false, p.step(ctx, "purge", func(ctx context.Context, permit *gate.Permit) error { return p.purge(ctx, permit, plans) })
	}
	if err := p.step(ctx, "purgeVaults", p.purgeVaults); err != nil {
		return false, err
	}
	if len(p.versioned()) > 0 {
		if err := p.step(ctx, "purgeVersions", p.purgeObjectVersions); err != nil {
			return false, err
		}
	}
	var settled bool
	err = p.step(ctx, "verify", func(ctx context.Context, _ *gate.Permit) (err error) {
		settled, err = p.verify(ctx)
		return err
	})
	if err != nil || !settled {
		return false, err
	}
	return true, p.complete(ctx)
}

func (p *Pass) find(ctx context.Context) (err error) {
	p.matched = map[*subjects.Folder]map[int]map[string]int{}
	if p.graph, err = graph.Load(ctx, p.Gate.DB); err != nil {
		return err
	}
	if p.expires() {
		p.folders, err = p.search.Expire(ctx, p.raw, p.graph, p.cases[0].Record.Expiry)
	} else {
		p.folders, err = p.search.Run(ctx, p.raw, p.graph)
	}
	if err == nil {
		err = errors.Join(p.survey(ctx), p.findOrphans(ctx))
	}
	if err != nil {
		return err
	}
	if p.needles, err = verify.NeedlesOf(ctx, p.graph, &p.search.Encoder, p.search.People, p.needles); err != nil {
		return err
	}
	for _, f := range p.folders {
		p.markStale(f)
		if err := f.Note(errors.Join(p.claimChangeFiles(ctx, f), p.redact(ctx, f), p.recordHits(ctx, f))); err != nil {
			return err
		}
	}
	return p.followToRecipients(ctx)
}

func (p *Pass) deletable(f *subjects.Folder) bool { return deletion.Pending(f) && !p.blocked(f.ID) }

// step runs one step between two records in the audit log: its start and its outcome.
func (p *Pass) step(ctx context.Context, name string, run func(context.Context, *gate.Permit) error) error {
	if err := p.announce(ctx, name); err != nil {
		return err
	}
	return p.Gate.Unattended(ctx, gate.Call{Service: "erasure", Action: "erasure." + name}, func(r *gate.Request) {
		ids := make([]string, len(p.cases))
		for i, c := range p.cases {
			ids[i] = c.ID
		}
		r.Note("requests", strings.Join(ids, ","))
		for _, f := range p.folders {
			if (name == "delete" || name == "purge") &&
				slices.ContainsFunc(f.Files, func(file *subjects.File) bool { return len(file.Hits) > 0 }) {
				r.NoteObject(f.Object)
			}
		}
	}, func(ctx context.Context, permit *gate.Permit) error {
		if name != "search" {
			if err := p.checkHolds(ctx, p.Gate.DB); err != nil {
				return err
			}
		}
		return run(ctx, permit)
	})
}

// announce shows a step as the requests' progress.
func (p *Pass) announce(ctx context.Context, name string) error {
	if p.Stepping != nil {
		if err := p.Stepping(name); err != nil {
			return err
		}
	}
	// Store progress less often for a large batch, where storing it takes longer than some steps do.
	if time.Since(p.announced) < time.Duration(len(p.cases)-1)*5*time.Millisecond {
		return nil
	}
	p.announced = time.Now()
	return p.Gate.DB.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
		for _, c := range p.cases {
			// A pending request may be cancelled at any moment, so it is not overwritten.
			if c.Status == store.InProgress {
				c.Step = name
				if err := p.Requests.Save(ctx, tx, c.Request, nil); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// save stores the cases that have changed. If more is not nil, it runs first in the same transaction.
func (p *Pass) save(ctx context.Context, more func(*metastore.Tx) error) error {
	saved := make(map[*Case][sha256.Size]byte, len(p.cases))
	err := p.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		if more != nil {
			if err := more(tx); err != nil {
				return err
			}
		}
		for _, c := range p.cases {
			state, err := json.Marshal(c)
			if saved[c] = sha256.Sum256(state); err == nil && saved[c] != p.saved[c] {
				err = p.Requests.Save(ctx, tx, c.Request, c.Record)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		p.saved = saved
	}
	return err
}

// Plan says what erasing one person would do. It changes nothing.
func (p *Pass) Plan(ctx context.Context) (*Case, error) {
	ctx = storage.SinceNow(ctx)
	if err := p.find(ctx); err != nil {
		return nil, err
	}
	c := p.cases[0]
	c.Planned = findings.Extents(&p.search, p.folders)[0]
	if held := p.heldReport(0); held != nil {
		c.Report = held
		held.Approval, held.Expected = cmp.Or(p.question(0), c.NeedsApproval), held.Outcome()
		return c, nil
	}
	if err := p.sweep(ctx); err != nil {
		return nil, err
	}
	for _, f := range p.folders {
		if deletion.Pending(f) {
			if err := deletion.Check(f); err != nil {
				p.stuck[f.ID] = err
			}
		}
	}
	plans, err := p.plans(ctx)
	if err != nil {
		return nil, err
	}
	p.noteLosses(plans)
	doomed, err := p.vaultDeletions(ctx)
	for _, entry := range doomed {
		c.Record.VaultEntries += int64(len(entry.tokens))
	}
	if err == nil {
		err = p.report(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	c.Report.Approval, c.Report.Expected = cmp.Or(p.question(0), c.NeedsApproval), c.Report.Outcome()
	return c, p.planEndings(ctx, c.Report)
}
