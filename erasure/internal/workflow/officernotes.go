package workflow

import (
	"context"

	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
)

// redactOfficerNotes removes the people from the free text of all requests, those for privileges too: case
// references, methods and reasons. When that text was written, it could be checked only against the identities known
// then. The text of the erasures themselves, and of the requests that they end, loses unsure mentions too.
func (p *Pass) redactOfficerNotes(ctx context.Context, tx *metastore.Tx, lasting map[string]*subjects.Person) error {
	if p.expires() {
		return nil
	}
	ending, err := p.related(ctx, tx, lasting)
	if err != nil {
		return err
	}
	theirs := map[string]bool{}
	for _, r := range ending {
		theirs[r.ID] = true
	}
	for _, c := range p.cases {
		theirs[c.ID] = true
	}
	strict, lenient := p.needles.Data.Finder(), p.needles.Unsure.Finder()
	lenient.Lenient, lenient.Loose = true, true
	everyone := func(int) bool { return true }
	redact := func(request, text string) string {
		left := strict.Redact([]byte(text), everyone)
		if theirs[request] {
			left = lenient.Redact(left, everyone)
		}
		if strict.Any(left) {
			return "[erased]"
		}
		return string(left)
	}
	if err := access.RewriteReasons(ctx, tx, func(text string) string { return redact("", text) }); err != nil {
		return err
	}
	return store.RewriteOfficerNotes(ctx, tx, redact)
}
