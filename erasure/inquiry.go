package erasure

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/erasure/internal/workflow"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Mention is a place that mentions a person, with a count of the values that do.
type Mention = workflow.Mention

// Plan says what filing a request would do, and changes nothing. It requires the ERASE privilege.
func (s *Service) Plan(ctx context.Context, caller gate.Caller, f Filing) (plan *Report, err error) {
	err = s.inquire(ctx, caller, "planErasure", acl.Erase, f, func(ctx context.Context, p *workflow.Pass) error {
		c, err := p.Plan(ctx)
		if err == nil {
			plan = c.Report
		}
		return err
	})
	return plan, err
}

// Find searches every file of every table for mentions of a person, whatever the tags say. It requires the MANAGE
// PRIVACY privilege.
func (s *Service) Find(ctx context.Context, caller gate.Caller, identities []Identity) (found []Mention, err error) {
	err = s.inquire(ctx, caller, "findPerson", acl.ManagePrivacy, Filing{Identities: identities},
		func(ctx context.Context, p *workflow.Pass) (err error) {
			found, err = p.Find(ctx)
			return err
		})
	return found, err
}

func (s *Service) inquire(ctx context.Context, caller gate.Caller, action string, privilege acl.Privilege, f Filing,
	run func(context.Context, *workflow.Pass) error) error {
	return s.call(ctx, caller, action, privilege, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		if f.Type != "" && f.Type != store.Erasure {
			return gate.Step{}, fault.New(fault.Unsupported,
				"only an erasure has a plan; file any other request to await approval, and it shows what it found")
		}
		c, err := s.requests.Draft(ctx, &requests.Intake{Request: r}, f)
		return gate.Run(func(ctx context.Context, permit *gate.Permit) error {
			return run(ctx, workflow.NewInquiry(&s.env, permit.Raw(), c))
		}), err
	})
}

// CoverageColumns declares the columns of Coverage's rows.
const CoverageColumns = "table_name STRING, column_name STRING, pii_type STRING, status STRING, found_by ARRAY<STRING>, detail STRING"

// Coverage lists each personal column, and whether erasure can reach it.
func (s *Service) Coverage(ctx context.Context, _ *gate.Request) (rows [][]any, err error) {
	g, err := graph.Load(ctx, s.env.Gate.DB)
	if err != nil {
		return nil, err
	}
	for _, t := range g.Tables {
		if len(t.Personal) == 0 || t.State == catalog.Pending {
			continue
		}
		f := &subjects.Folder{Table: t}
		outline, _ := s.env.Tables.Outline(ctx, t.Object) // without it, columns go by their keys
		foundBy := []any{}
		for _, kind := range g.IdentityTypes(t) {
			foundBy = append(foundBy, kind)
		}
		for _, place := range t.Personal {
			row := []any{f.Label(), subjects.NameIn(outline.Schema, place), t.Holds(place), "reachable", foundBy, nil}
			switch reason := t.ExemptReason(place); {
			case reason != "":
				row[3], row[5] = "exempt", reason
			case !t.Reachable(place) && findings.IsText(t.Holds(place)) && outline.Writable:
				row[3], row[4], row[5] = "mentions", []any{}, "nothing says whose the row is; erasure replaces the person's identities in the text"
			case !t.Reachable(place):
				row[3], row[4], row[5] = "unreachable", []any{}, "no subject column or key with ON ERASE says whose it is"
			case !outline.Writable:
				row[3], row[5] = "unreachable", "govd cannot read or change the table"
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}
