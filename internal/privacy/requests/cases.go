package requests

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/pii/identifier"
)

const maxCaseBytes = 200

// caseReference validates the reference that a request has in the officer's own records. The reference is kept
// after the person's identities are destroyed, so it must contain none of them, in any spelling.
func caseReference(f Filing, about *subjects.Person) (string, error) {
	text := strings.TrimSpace(f.Case)
	if len(text) > maxCaseBytes || !isText(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fault.New(fault.Invalid, "a case reference is one line of at most %d bytes", maxCaseBytes)
	}
	if text == "" {
		return "", nil
	}
	identities := textsearch.New()
	for _, id := range f.Identities {
		identities.AddIdentity(word(id.Type), id.Value.Reveal(), 0)
	}
	finder := identities.Finder()
	finder.Loose = true
	isIdentity := func(id Identity) bool { return identifier.Same(word(id.Type), id.Value.Reveal(), text) }
	if about.NamedIn(text) || finder.Any([]byte(text)) || slices.ContainsFunc(f.Identities, isIdentity) {
		return "", fault.New(fault.Invalid, "a case reference is kept for good, so it must not hold the person's identities")
	}
	return text, nil
}

// IdentityTypes lists the types by which a request can name a person. It requires the ERASE privilege.
func (s *Service) IdentityTypes(ctx context.Context, caller gate.Caller) (types []string, err error) {
	err = s.Gate.Do(ctx, caller, gate.Call{Service: "privacy", Action: "listIdentityTypes"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			if err := authorize(ctx, r, store.Erasure); err != nil {
				return gate.Step{}, err
			}
			types, err = (&Intake{Request: r}).identityTypes(ctx)
			return gate.Nothing(), err
		})
	return types, err
}
