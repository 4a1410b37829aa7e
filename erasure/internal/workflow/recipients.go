package workflow

import (
	"context"

	"github.com/govd/govd/internal/privacy/recipients"
)

// followToRecipients adds the last search to the cases' trails.
func (p *Pass) followToRecipients(ctx context.Context) error {
	if p.expires() {
		return nil
	}
	ledger, err := recipients.Read(ctx, p.Gate.DB)
	if err != nil {
		return err
	}
	return ledger.Follow(ctx, p.folders, func(person int) recipients.Subject { return p.cases[person].Record.Subject() })
}
