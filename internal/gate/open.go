package gate

import "github.com/govd/govd/internal/fault"

// errPolicyNotAsked refuses a request whose Prepare neither asked the policy about the caller nor called OpenToAll.
// That is a mistake in govd, whoever the caller is.
var errPolicyNotAsked = fault.New(fault.Internal, "the request was refused, because govd did not check it against the policy")

// OpenToAll declares that whoever can sign in may make this request. Without it, the gate refuses a request that has
// asked the policy nothing else, so a forgotten check cannot let anyone in. Say why at each call.
func (r *Request) OpenToAll() { r.checked = true }
