package policy

import "time"

// InputVersion is the version of the input document. Fields may be added within
// a version; none is removed or changes its meaning.
const InputVersion = 1

// The actions that are not privileges.
const (
	// See is knowing that an object exists.
	See = "SEE"
	// Describe is reading an object's schema, tags and comment.
	Describe = "DESCRIBE"
	// SeeAllInside is knowing which names in a container are free.
	SeeAllInside = "SEE ALL INSIDE"
	// Share is granting, denying or revoking on an object. It takes MANAGE.
	Share = "GRANT"
	// SignIn is doing what needs no privilege.
	SignIn = "SIGN IN"
	// Provision is changing the directory by SCIM.
	Provision = "PROVISION"
)

// Input is everything that a decision may depend on.
type Input struct {
	// Action is a privilege, or one of the constants above.
	Action string `json:"action"`
	Caller Caller `json:"caller"`
	// Chain runs from the metastore down to the object.
	Chain []Securable `json:"chain"`
	// Grants are those on the chain to the caller and their groups.
	Grants []Grant `json:"grants"`
	// Policies are the tag policies on the chain.
	Policies []TagPolicy `json:"policies"`
	// Columns are those of the table or view being read.
	Columns []Column `json:"columns"`
	// Via names the views and functions through which it is read, outermost first.
	Via     []string `json:"via"`
	Context Context  `json:"context"`
}

// Caller is who asks.
type Caller struct {
	ID         string            `json:"id"`
	Name       string            `json:"name"`
	Kind       string            `json:"kind"`
	Active     bool              `json:"active"`
	Groups     []Group           `json:"groups"`
	Attributes map[string]string `json:"attributes"`
}

// Group is one that the caller belongs to, directly or not.
type Group struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Securable is one link of the chain.
type Securable struct {
	ID             string              `json:"id"`
	Type           string              `json:"type"`
	Name           string              `json:"name"`
	Owner          string              `json:"owner"`
	Tags           map[string][]string `json:"tags"`
	System         bool                `json:"system"`
	AwaitsApproval bool                `json:"awaits_approval"`
	// DirectGrantsOnly keeps grants on the object's containers from reaching it.
	DirectGrantsOnly bool `json:"direct_grants_only,omitempty"`
}

// Grant is a grant or denial on the securable at Level of the chain.
type Grant struct {
	Level     int    `json:"level"`
	Principal string `json:"principal"`
	Privilege string `json:"privilege"`
	Deny      bool   `json:"deny"`
	UntilMS   int64  `json:"until_ms,omitempty"`
}

// TagPolicy says whom a CREATE POLICY is for.
type TagPolicy struct {
	ID     string   `json:"id"`
	To     []string `json:"to"`
	Except []string `json:"except"`
}

// Column is a column with its tags, including the tags on its nested fields.
type Column struct {
	Name string              `json:"name"`
	Type string              `json:"type"`
	Tags map[string][]string `json:"tags"`
}

// Context is the circumstances of the request.
type Context struct {
	Time    time.Time `json:"time"`
	Address string    `json:"address"`
	Purpose string    `json:"purpose"`
}

// document is the input as Rego sees it: no list or object is ever null.
func (in Input) document() any {
	type context struct {
		Context
		TimeMS int64 `json:"time_ms"`
	}
	in.Grants, in.Policies, in.Columns, in.Via = filled(in.Grants), filled(in.Policies), filled(in.Columns), filled(in.Via)
	in.Caller.Groups = filled(in.Caller.Groups)
	if in.Caller.Attributes == nil {
		in.Caller.Attributes = map[string]string{}
	}
	return struct {
		Input
		Version int       `json:"version"`
		Object  Securable `json:"object"`
		Context context   `json:"context"`
	}{in, InputVersion, in.Chain[len(in.Chain)-1], context{in.Context, in.Context.Time.UnixMilli()}}
}

func filled[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
