package erasure

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/erasure/internal/triggers"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/pii/identifier"
)

// Lift lets an erased person's data be written again, as when they sign up again. It ends the suppression of every
// request that had any of the identities, and returns those requests' ids. It requires the MANAGE PRIVACY
// privilege.
func (s *Service) Lift(ctx context.Context, caller gate.Caller, identities []Identity) (lifted []string, err error) {
	err = s.call(ctx, caller, "liftSuppression", acl.ManagePrivacy, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		p, err := (&requests.Intake{Request: r}).Person(ctx, identities)
		if err != nil {
			return gate.Step{}, err
		}
		matcher, err := s.env.Fingerprints.Matcher(ctx)
		if err != nil {
			return gate.Step{}, err
		}
		for kind, spellings := range p.Identities {
			// Use only the specific spellings: a phone's national form would also lift the same number in another
			// country.
			for _, value := range identifier.Specific(kind, spellings.List()) {
				lifted = append(lifted, matcher.Match(kind, value).Requests...)
			}
			for _, spelling := range spellings.List() {
				lifted = append(lifted, matcher.Spelled(kind, spelling)...)
			}
		}
		slices.Sort(lifted)
		lifted = slices.Compact(lifted)
		return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
			for _, id := range lifted {
				// An unfinished request would go on to erase the person's new rows too.
				if request, err := store.Get(ctx, tx, id); err == nil && request.Open {
					return fault.New(fault.Conflict, "the request %s is not finished; wait for it, or close it", id)
				}
				r.Note("requests", id)
			}
			return s.env.Fingerprints.Lift(ctx, tx, lifted)
		}), nil
	})
	return lifted, err
}

// Recheck searches the tables for the fingerprints of everyone erased, and files a request for each person who is
// back. It requires the MANAGE PRIVACY privilege.
func (s *Service) Recheck(ctx context.Context, caller gate.Caller) (filed int, err error) {
	err = s.call(ctx, caller, "recheckErasures", acl.ManagePrivacy, func(context.Context, *gate.Request) (gate.Step, error) {
		return gate.Run(func(ctx context.Context, p *gate.Permit) (err error) {
			if err = s.commits.CheckAll(ctx); err == nil {
				filed, err = s.recheck(ctx, p.Raw())
			}
			return err
		}), nil
	})
	s.requests.Changed.Send()
	return filed, err
}

func (s *Service) recheck(ctx context.Context, p gate.RawPermit) (int, error) {
	found, err := s.watcher.Returned(ctx, p, s.env.Fingerprints)
	if err == nil {
		err = s.watcher.ClearVaults(ctx, s.env.Fingerprints, s.env.PII)
	}
	if err != nil {
		return 0, err
	}
	return len(found), s.env.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		if err := suppression.SetRecheck(ctx, tx, false); err != nil {
			return err
		}
		return s.fileFound(ctx, tx, found)
	})
}

func (s *Service) fileFound(ctx context.Context, tx *metastore.Tx, found []triggers.Found) error {
	for _, f := range found {
		request := &store.Request{Type: store.Erasure, FiledBy: f.Origin, NeedsApproval: f.Approval}
		if err := s.requests.FileOwn(ctx, tx, request, store.NewSubjectRecord(f.Person)); err != nil {
			return err
		}
	}
	return nil
}
