package rights

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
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
	// search remembers the files that it has read, for as long as it is for the same requests.
	search   *subjects.Search
	requests []string
}

// follow searches again for the restricted people if a table that can lead to more of
// their rows has changed. Once it returns, their stored keys and identities cover every
// commit made before it was called, so a line on a new order of theirs is never shown.
func (s *Service) follow(ctx context.Context, g *graph.Graph) error {
	f := &s.follower
	f.Lock()
	defer f.Unlock()
	var cases []*store.Case
	var followed string
	err := s.gate.DB.View(ctx, func(q metastore.Querier) (err error) {
		if cases, err = s.requests.Store.Restrictions(ctx, q); err != nil {
			return err
		}
		return q.QueryRowContext(ctx, "SELECT followed FROM restriction_progress").Scan(&followed)
	})
	var ids []string
	for _, c := range cases {
		ids = append(ids, c.ID)
	}
	if f.search == nil || !slices.Equal(ids, f.requests) {
		f.search, f.requests = s.newSearch(), ids
	}
	if err != nil || len(cases) == 0 {
		return err
	}
	state := s.leadingState(ctx, g, ids)
	if state == followed {
		return nil
	}
	f.search.People = nil
	for _, c := range cases {
		f.search.People = append(f.search.People, c.Record.Person)
	}
	call := gate.Call{Service: "privacy", Action: "restriction.follow"}
	return s.gate.Unattended(ctx, call, nil, func(ctx context.Context, p *gate.Permit) error {
		if _, err := f.search.Run(ctx, p.Raw(), g); err != nil {
			return err
		}
		f.search.DropShared()
		return p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			if _, err := tx.Exec(ctx, "UPDATE restriction_progress SET followed = ?", state); err != nil {
				return err
			}
			return s.amendRestrictions(ctx, tx, func(c *store.Case) {
				if i := slices.Index(ids, c.ID); i >= 0 {
					c.Record.Person = subjects.Merge([]*subjects.Person{c.Record.Person, cases[i].Record.Person})
				}
			})
		})
	})
}

// leadingState returns a digest that changes when the restrictions change, or when a table changes that can lead
// from one of a person's rows to another.
func (s *Service) leadingState(ctx context.Context, g *graph.Graph, requests []string) string {
	state := sha256.New()
	fmt.Fprintln(state, requests)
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
	if open, err := store.Opened(ctx, s.gate.DB, store.Restriction, store.Objection); len(open) == 0 {
		s.follower.Lock()
		defer s.follower.Unlock()
		s.follower.search = nil
		return err
	}
	g, err := graph.Load(ctx, s.gate.DB)
	if err != nil {
		return err
	}
	return s.follow(ctx, g)
}

// amendRestrictions calls change on each restriction in force, and saves its subject record.
func (s *Service) amendRestrictions(ctx context.Context, tx *metastore.Tx, change func(*store.Case)) error {
	cases, err := s.requests.Store.Restrictions(ctx, tx)
	for _, c := range cases {
		if err == nil {
			change(c)
			err = s.requests.Store.Save(ctx, tx, c.Request, c.Record)
		}
	}
	return err
}
