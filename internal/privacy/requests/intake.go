package requests

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/pii/identifier"
)

// Intake validates the identities that one call files.
type Intake struct {
	*gate.Request
	types []string
}

// identityTypes lists the known types, and those of the subject columns.
func (in *Intake) identityTypes(ctx context.Context) ([]string, error) {
	if in.types != nil {
		return in.types, nil
	}
	tags, err := catalog.AllTags(ctx, in.DB())
	if err != nil {
		return nil, err
	}
	in.types = slices.Clone(KnownIdentityTypes)
	for _, t := range tags {
		if t.Name == catalog.TagSubject && !slices.Contains(in.types, t.Value) {
			in.types = append(in.types, t.Value)
		}
	}
	return in.types, nil
}

// Person validates identities and returns the person they name. It refuses an unknown type, or a value that is
// invalid for its type, since such a typo would otherwise end as a false "not found".
func (in *Intake) Person(ctx context.Context, identities []Identity) (*subjects.Person, error) {
	if _, err := in.identityTypes(ctx); err != nil {
		return nil, err
	}
	if len(identities) == 0 || len(identities) > maxIdentities {
		return nil, fault.New(fault.Invalid, "name the person by 1 to %d identities", maxIdentities)
	}
	p := subjects.NewPerson()
	for _, id := range identities {
		kind, value := word(id.Type), id.Value.Reveal()
		switch {
		case !slices.Contains(in.types, kind):
			return nil, fault.New(fault.Invalid, "no column is tagged as a subject of the type %q; the types are %s",
				personal.Of(id.Type), strings.Join(in.types, ", "))
		case strings.TrimSpace(value) == "" || !isText(value):
			return nil, fault.New(fault.Invalid, "the %s is empty, is not text, or has more than %d bytes", kind, maxValueBytes)
		}
		cleaned, err := identifier.Clean(kind, value)
		if err != nil {
			return nil, fault.New(fault.Invalid, "the %s %w", kind, err)
		}
		p.Identify(kind, cleaned)
		// Keep the value as given too: a stored hash may have been made from it, stray characters included.
		p.Identify(kind, value)
	}
	return p, nil
}
