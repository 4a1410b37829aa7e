package requests

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/webhooks"
)

func summary(r *store.Request) map[string]any {
	described := Describe(r)
	data := map[string]any{"subject_request_id": r.ID, "subject_request_type": r.Type, "request_status": r.Status,
		"expected_completion_time": r.Due, "awaits_approval": described.AwaitsApproval()}
	if r.Case != "" {
		data["case_reference"] = r.Case
	}
	if described.Outcome != "" {
		data["outcome"] = described.Outcome
	}
	if r.Restricts() {
		data["purpose"], data["in_force"] = r.Purpose, described.InForce
	}
	return data
}

// announce queues the webhooks for a request's change of status. It must run before the request's key is destroyed,
// since it may read the subject record.
func (s *Service) announce(ctx context.Context, tx *metastore.Tx, r *store.Request) error {
	if err := s.Notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.RequestStatus, Data: summary(r)}); err != nil {
		return err
	}
	callback := map[string]any{"controller_id": "govd", "subject_request_id": r.ID, "request_status": r.Status,
		"expected_completion_time": r.Due}
	if err := s.Notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.Callback, Data: callback, To: r.Callbacks}); err != nil {
		return err
	}
	if r.Status != store.Completed || r.Exports() || r.Type == store.Retention || !didAnything(r) {
		return nil
	}
	for name, seen := range r.Audience {
		if err := s.tellRecipient(ctx, tx, r, name, seen); err != nil {
			return err
		}
	}
	data := summary(r)
	if len(r.Report.Recipients) > 0 {
		data["recipients"] = r.Report.Recipients
	}
	return s.Notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.RequestRecipients, Data: data,
		Personal: func() (map[string]any, error) {
			record, err := s.Store.SubjectRecord(ctx, tx, r.ID)
			if err != nil {
				return nil, err
			}
			personal := map[string]any{"subject_identities": record.Given}
			if record.Corrected != nil {
				personal["corrections"] = record.Corrected
			}
			return personal, nil
		}})
}

// tellRecipient queues the notice for a recipient of a share. It tells them nothing about the person that they have not
// fetched: no correction, and only the identities at the positions in seen.
func (s *Service) tellRecipient(ctx context.Context, tx *metastore.Tx, r *store.Request, name string, seen []int) error {
	data := map[string]any{"subject_request_id": r.ID, "subject_request_type": r.Type}
	if r.Restricts() {
		data["purpose"], data["in_force"] = r.Purpose, r.InForce()
	}
	return s.Notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.RequestRecipients, Recipient: name, Data: data,
		Personal: func() (map[string]any, error) {
			record, err := s.Store.SubjectRecord(ctx, tx, r.ID)
			if err != nil {
				return nil, err
			}
			identities := []store.Identity{}
			for i, given := range record.Given {
				if slices.Contains(seen, i) {
					identities = append(identities, given)
				}
			}
			return map[string]any{"subject_identities": identities}, nil
		}})
}

// didAnything reports whether a completed request erased, corrected or restricted anything,
// which is what recipients are to be told of (GDPR article 19).
func didAnything(r *store.Request) bool {
	return r.Report != nil && (r.Report.VaultEntries > 0 || slices.ContainsFunc(r.Report.Tables, func(t report.Table) bool {
		return t.Rows != report.Rows{} && r.Purges() || t.Corrected > 0 || t.Found > 0 && r.Restricts()
	}))
}
