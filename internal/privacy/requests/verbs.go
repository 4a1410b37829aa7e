package requests

import (
	"context"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
)

// Verb is an action on a filed request, such as approve or cancel.
type Verb struct {
	Name, Summary string
	// Takes names the text that must come with it, if any.
	Takes string

	// byFiler is set if the verb needs only the privilege needed to file the request, rather than MANAGE PRIVACY.
	byFiler bool
	// apply changes the request, unless it gives a reason not to.
	apply func(request *store.Request, r *gate.Request, n *store.Note) (refusal string)
}

// Verbs lists every action that Steer accepts.
var Verbs = []Verb{
	{Name: "approve", Summary: "Let a request that awaits approval go ahead", apply: approve},
	{Name: "cancel", Summary: "Withdraw a pending request", apply: cancel, byFiler: true},
	{Name: "retry", Summary: "Run a partial request again", apply: retry, byFiler: true},
	{Name: "include", Summary: "Say that a table's rows in doubt are the person's, and run the request again",
		Takes: "table", apply: retry},
	{Name: "exclude", Summary: "Say that a table's rows in doubt are not the person's, and run the request again",
		Takes: "table", apply: retry},
	{Name: "close", Summary: "Accept an outcome as final, and forget the identities and any archive", apply: closeOut},
	{Name: "lift", Summary: "End a restriction or an objection", apply: lift},
	{Name: "verify", Summary: "Record how the person proved who they are", Takes: "method", apply: verify},
	{Name: "extend", Summary: "Put off the deadline, once", Takes: "reason", apply: extend},
	{Name: "refuse", Summary: "Refuse a request that has not begun", Takes: "reason", apply: refuse},
}

func approve(request *store.Request, r *gate.Request, _ *store.Note) string {
	switch {
	case !Describe(request).AwaitsApproval():
		return "it does not await approval"
	case request.NotApprover == r.Who().ID:
		return "someone other than its filer must approve it"
	}
	request.ApprovedBy, request.Step, request.Report = r.Who().Name, "", nil
	return ""
}

func cancel(request *store.Request, _ *gate.Request, _ *store.Note) string {
	if request.Status != store.Pending {
		return "only a pending request can be cancelled"
	}
	request.Status, request.Step, request.Open, request.Report = store.Cancelled, "", false, nil
	return ""
}

func retry(request *store.Request, _ *gate.Request, _ *store.Note) string {
	if !request.Unfinished() {
		return "only a request that ended partial, and has not been closed, can be run again"
	}
	request.Reopen()
	return ""
}

func closeOut(request *store.Request, _ *gate.Request, _ *store.Note) string {
	switch {
	case request.Restricts():
		return "a restriction is not closed, but lifted"
	case request.Status != store.Completed || !request.Open:
		return "only a request that ended partial, or has an archive, can be closed, once"
	}
	request.Open = false
	return ""
}

func lift(request *store.Request, _ *gate.Request, _ *store.Note) string {
	if !request.InForce() || request.Status != store.Completed {
		return "only a completed restriction or objection that is in force can be lifted"
	}
	request.Open = false
	return ""
}

func verify(request *store.Request, _ *gate.Request, n *store.Note) string {
	if !request.Open {
		return "it has been closed"
	}
	request.IdentityCheck = n
	return ""
}

func extend(request *store.Request, r *gate.Request, n *store.Note) string {
	switch {
	case !outstanding(request):
		return "its clock has stopped"
	case optsOut(request):
		return "the CCPA allows no extension of an opt-out, or of a request to limit"
	case request.Extension != nil:
		return "it has been extended already"
	case lapsed(request.Due, r.Now()):
		return "an extension must come before the first deadline has passed"
	}
	request.Extension, request.Due, request.Reminded = n, deadline(request, true), ""
	return ""
}

func refuse(request *store.Request, _ *gate.Request, n *store.Note) string {
	if request.Status != store.Pending {
		return "only a pending request can be refused; file one to await approval if it needs a decision"
	}
	request.Refusal, request.Report, request.Open = n, nil, false
	request.Complete(report.Refused)
	return ""
}

// note validates an officer's text. The text is kept permanently, so it must not contain the person's identities.
func note(r *gate.Request, about *subjects.Person, text string) (*store.Note, error) {
	if text = strings.TrimSpace(text); text == "" || !isText(text) {
		return nil, fault.New(fault.Invalid, "a reason or a method is text of 1 to %d bytes", maxValueBytes)
	}
	if about.NamedIn(text) {
		return nil, fault.New(fault.Invalid, "a reason or a method is kept for good, so it must not hold the person's identities")
	}
	return &store.Note{Text: text, By: r.Who().Name, Time: r.Now().Truncate(time.Second)}, nil
}

// Act applies one of the Verbs to a request. Most verbs require the MANAGE PRIVACY privilege.
func (s *Service) Act(ctx context.Context, caller gate.Caller, id, verb, text string) (Request, error) {
	changed, err := s.do(ctx, caller, "alterRequest", func(ctx context.Context, r *gate.Request) (Change, error) {
		return s.PrepareAction(ctx, r, id, verb, text)
	})
	if err != nil {
		return Request{}, err
	}
	return changed[0], nil
}

// PrepareAction authorizes Steer, and returns the Change that applies the verb.
func (s *Service) PrepareAction(ctx context.Context, r *gate.Request, id, name, text string) (_ Change, err error) {
	var verb Verb
	for _, v := range Verbs {
		if v.Name == name {
			verb = v
		}
	}
	if verb.apply == nil {
		return nil, fault.New(fault.Invalid, "that is not something that can be done to a request")
	}
	if r.SetAction(name + "Request"); verb.byFiler {
		_, err = visible(ctx, r, []string{id})
	} else {
		err = r.Require(ctx, acl.ManagePrivacy, catalog.Root())
	}
	return func(ctx context.Context, tx *metastore.Tx) ([]Request, error) {
		request, err := store.Get(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		r.Note("requests", request.ID)
		var n *store.Note
		var decided *store.SubjectRecord
		if verb.Takes != "" && request.Open {
			record, err := s.Store.SubjectRecord(ctx, tx, id)
			if err == nil && verb.Takes != "table" {
				n, err = note(r, record.Person, text)
			} else if err == nil && request.Unfinished() {
				var table string
				if table, err = decide(record, text, name == "include"); !record.Person.NamedIn(table) {
					r.Note("table", table)
				}
				decided = record
			}
			if err != nil {
				return nil, err
			}
		}
		if refusal := verb.apply(request, r, n); refusal != "" {
			return nil, fault.New(fault.Conflict, "the request is %s; %s", request.Status, refusal)
		}
		if err := store.SaveOfficerNotes(ctx, tx, request); err != nil {
			return nil, err
		}
		return []Request{Describe(request)}, s.Store.Save(ctx, tx, request, decided)
	}, err
}
