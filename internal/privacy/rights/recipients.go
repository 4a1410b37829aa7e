package rights

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/subjects"
)

// reportRecipients names those who have fetched the person's rows through a share.
func (j *job) reportRecipients(ctx context.Context, ledger *recipients.Ledger) (err error) {
	if err := ledger.Follow(ctx, j.folders, func(int) recipients.Subject { return j.Record.Subject() }); err != nil {
		return err
	}
	j.Report.Recipients, j.Audience, err = ledger.Name(ctx, j.Record.Trail)
	for i := range j.Report.Recipients {
		r := &j.Report.Recipients[i]
		r.Name, r.Table = j.orWithheld(r.Name), j.orWithheld(r.Table)
	}
	return err
}

// recipientsOf tells a person who has fetched their rows of a table.
func (j *job) recipientsOf(f *subjects.Folder) (names []string) {
	for _, r := range j.Report.Recipients {
		switch {
		case r.Table != j.orWithheld(f.Label()):
		case r.Sure:
			names = append(names, r.Name)
		default:
			names = append(names, "possibly "+r.Name)
		}
	}
	return names
}

// sharesByObject lists the live shares that have each table or view, by its id.
func (s *Service) sharesByObject(ctx context.Context) (map[string][]string, error) {
	all, err := catalog.OfKind(ctx, s.gate.DB, acl.Share)
	shares := map[string][]string{}
	for _, share := range all {
		for _, shared := range share.Shared {
			if share.State == catalog.Live {
				shares[shared.Object] = append(shares[shared.Object], share.ID)
			}
		}
	}
	return shares, err
}
