package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// Verdict is the policy's answer on one action, with the facts that it was given.
type Verdict struct {
	Input policy.Input
	policy.Decision
	// Denials are the messages of the operator's rules that refuse it.
	Denials []string
}

// Allowed reports whether the action may be taken.
func (v Verdict) Allowed() bool { return v.Allow && len(v.Denials) == 0 }

// Ask returns the policy's verdict on an action by any principal. It neither refuses the request nor audits anything.
func (r *Request) Ask(ctx context.Context, who *scim.Identity, action acl.Privilege, o *catalog.Object) (Verdict, error) {
	r.checked = r.checked || who == &r.who && action != policy.SignIn
	v, err := r.askBuiltIn(ctx, who, action, o)
	if err != nil || !v.Allow {
		return v, err
	}
	restrictions, err := r.rules.Restrict(ctx, v.Input)
	if v.Denials = restrictions.Deny; err == nil && v.Allowed() && who == &r.who {
		r.relyOn(nil, action, o)
	}
	return v, err
}

func (r *Request) askBuiltIn(ctx context.Context, who *scim.Identity, action acl.Privilege, o *catalog.Object) (v Verdict, err error) {
	if v.Input, err = r.input(ctx, who, action, o); err == nil {
		v.Decision, err = r.decide(ctx, v.Input)
	}
	return v, err
}

// May reports whether the caller may take an action: a privilege, or one of the
// actions of package policy.
func (r *Request) May(ctx context.Context, action acl.Privilege, o *catalog.Object) (bool, error) {
	v, err := r.Ask(ctx, &r.who, action, o)
	return err == nil && v.Allowed(), err
}

// Require refuses unless the caller may take an action on an object. Its error names the object, so the caller must
// already be allowed to see it. For a name that the caller typed, call Use.
func (r *Request) Require(ctx context.Context, action acl.Privilege, o *catalog.Object) error {
	v, err := r.Ask(ctx, &r.who, action, o)
	if err != nil {
		return err
	}
	return r.enforce(ctx, v, o)
}

func (r *Request) enforce(ctx context.Context, v Verdict, o *catalog.Object) error {
	if v.Input.Action != policy.SignIn && v.Input.Action != policy.Provision {
		r.NoteObject(o)
	}
	if v.Allowed() {
		r.provisions = r.provisions || v.Input.Action == policy.Provision
		r.noteGrants(v)
		r.authorize(acl.Privilege(v.Input.Action), o)
		return nil
	}
	switch {
	case r.caller.Provisioner && v.Input.Action != policy.Provision:
		return r.refuse("a SCIM token can only provision users and groups")
	case v.Input.Action == policy.Provision && !v.Allow:
		return r.refuse("provisioning takes a SCIM token; make one with `govd token create --scim`")
	case len(v.Denials) > 0:
		return r.refuse("the operator's policy refuses this: %s", strings.Join(v.Denials, "; "))
	case len(v.Missing) == 0:
		return r.refuse("the policy refuses this")
	}
	need := slices.MinFunc(v.Missing, func(a, b policy.Reason) int { return cmp.Or(a.Level-b.Level, len(a.Cause)-len(b.Cause)) })
	on := o.Chain()[need.Level]
	switch {
	case o.System() && slices.ContainsFunc(v.Missing, func(m policy.Reason) bool { return m.Cause == "system" }):
		return r.refuse("%v belongs to govd, and nobody can change it", o)
	case need.Cause == "approval":
		return r.refuse("%v holds personal data from other tables, "+
			"and only its owner can read it until a steward runs ALTER %[1]v APPROVE SHARING", o)
	}
	owner, err := r.gate.Directory.ByID(ctx, r.DB(), v.Input.Chain[need.Level].Owner)
	if err != nil {
		return err
	}
	lack := "lacks"
	if slices.ContainsFunc(v.Reasons, func(why policy.Reason) bool {
		return why.Privilege == need.Privilege && why.Grant != nil && why.Grant.Deny
	}) {
		lack = "is denied"
	}
	return r.refuse("`%s` %s %s on %v; ask its owner, `%s`", r.who.Name, lack, need.Privilege, on, owner.Name)
}

func (r *Request) noteGrants(v Verdict) {
	for _, why := range v.Reasons {
		if g := why.Grant; g != nil {
			r.Note(accesshistory.GrantsUsed, accesshistory.GrantKey(g.Principal, v.Input.Chain[g.Level].ID, g.Privilege))
		}
	}
}

func (r *Request) refuse(format string, args ...any) error {
	r.denied = true
	return fault.New(fault.PermissionDenied, format, args...)
}

// restrict applies the operator's rules to the caller's use of an object, even behind a view or function, so that
// neither can be used to get around those rules.
func (r *Request) restrict(ctx context.Context, via dynamicviews.Via, in policy.Input) (policy.Restrictions, error) {
	for _, o := range via {
		in.Via = append(in.Via, o.FullName())
	}
	restrictions, err := r.rules.Restrict(ctx, in)
	if err == nil && len(restrictions.Deny) > 0 {
		err = r.refuse("the operator's policy refuses this: %s", strings.Join(restrictions.Deny, "; "))
	}
	return restrictions, err
}
