package rights

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// follower keeps what is known of the restricted people up to date with the tables.
type follower struct {
	sync.Mutex
	// search remembers the files that it has read, for as long as the restrictions are at this revision.
	search   *subjects.Search
	revision int64
}

// follow searches again for the restricted people if a table that can lead to more of
// their rows has changed. Once it returns, their stored keys and identities cover every
// commit made before it was called, so a line on a new order of theirs is never shown.
func (s *Service) follow(ctx context.Context, g *graph.Graph) error {
	f := &s.follower
	f.Lock()
	defer f.Unlock()
	restrictions, err := s.restrictionsInForce(ctx)
	if err != nil || len(restrictions.purposes) == 0 {
		return err
	}
	var followed string
	if err := s.gate.DB.QueryRowContext(ctx, "SELECT followed FROM restriction_progress").Scan(&followed); err != nil {
		return err
	}
	leading := s.leadingState(ctx, g)
	if followed == restrictions.digest+leading {
		return nil
	}
	var cases []*store.Case
	var revision int64
	err = s.gate.DB.View(ctx, func(q metastore.Querier) (err error) {
		if revision, err = store.RestrictionsRevision(ctx, q); err == nil {
			cases, err = s.requests.Store.Restrictions(ctx, q)
		}
		return err
	})
	if err != nil || len(cases) == 0 {
		return err
	}
	if f.search == nil || f.revision != revision {
		f.search, f.revision = s.newSearch(), revision
	}
	f.search.People = nil
	ids, learned := make([]string, len(cases)), make(map[string]*subjects.Person, len(cases))
	for i, c := range cases {
		f.search.People = append(f.search.People, c.Record.Person)
		ids[i], learned[c.ID] = c.ID, c.Record.Person
	}
	call := gate.Call{Service: "privacy", Action: "restriction.follow"}
	err = s.gate.Unattended(ctx, call, nil, func(ctx context.Context, p *gate.Permit) error {
		if _, err := f.search.Run(ctx, p.Raw(), g); err != nil {
			return err
		}
		f.search.DropShared()
		return p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			return s.saveFollowed(ctx, tx, digestOf(ids)+leading, learned)
		})
	})
	if err != nil {
		f.search = nil
	}
	return err
}

// saveFollowed adds what the follower has learned, by request, to the stored restrictions.
func (s *Service) saveFollowed(ctx context.Context, tx *metastore.Tx, state string, learned map[string]*subjects.Person) error {
	if _, err := tx.Exec(ctx, "UPDATE restriction_progress SET followed = ?", state); err != nil {
		return err
	}
	before, err := store.RestrictionsRevision(ctx, tx)
	if err != nil {
		return err
	}
	err = s.amendRestrictions(ctx, tx, func(c *store.Case) {
		if p := learned[c.ID]; p != nil {
			c.Record.Person = subjects.Merge([]*subjects.Person{c.Record.Person, p})
		}
	})
	if err == nil && before == s.follower.revision { // its own changes do not outdate its search
		s.follower.revision, err = store.RestrictionsRevision(ctx, tx)
	}
	return err
}

// forgetOutdated drops the search unless it is for the restrictions at a revision. It does not wait for a search that
// is running, which a later call drops.
func (f *follower) forgetOutdated(revision int64) {
	if !f.TryLock() {
		return
	}
	defer f.Unlock()
	if f.revision != revision {
		f.search = nil
	}
}

// leadingState returns a digest that changes when a table changes that can lead from one of a person's rows to
// another.
func (s *Service) leadingState(ctx context.Context, g *graph.Graph) string {
	state := sha256.New()
	for _, t := range g.Tables {
		if t.State != catalog.Live || !t.AboutPeople() {
			continue
		}
		fmt.Fprintln(state, t.ID, t.Links())
		if !t.LeadsFurther() {
			continue
		}
		// A table that cannot be read leads nowhere until it can.
		if latest, err := s.holds.Tables.Outline(ctx, t.Object); err == nil {
			fmt.Fprintln(state, latest.Version)
		}
	}
	return hex.EncodeToString(state.Sum(nil))
}

// followInBackground runs follow ahead of time, so that a query seldom has to wait for it.
func (s *Service) followInBackground(ctx context.Context) error {
	if restrictions, err := s.restrictionsInForce(ctx); err != nil || len(restrictions.purposes) == 0 {
		return err
	}
	g, err := graph.Load(ctx, s.gate.DB)
	if err != nil {
		return err
	}
	return s.follow(ctx, g)
}

// amendRestrictions calls change on each restriction in force, and saves the subject records that it has changed.
func (s *Service) amendRestrictions(ctx context.Context, tx *metastore.Tx, change func(*store.Case)) error {
	cases, err := s.requests.Store.Restrictions(ctx, tx)
	if err != nil {
		return err
	}
	for _, c := range cases {
		before, err := json.Marshal(c.Record)
		if err != nil {
			return err
		}
		change(c)
		after, err := json.Marshal(c.Record)
		if err == nil && !bytes.Equal(before, after) {
			err = s.requests.Store.Save(ctx, tx, c.Request, c.Record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
