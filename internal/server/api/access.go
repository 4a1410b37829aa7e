package api

import "time"

// Securable names an object that privileges are granted on.
type Securable struct {
	Type string `json:"object_type" enum:"METASTORE,CATALOG,SCHEMA,TABLE,VIEW,FUNCTION,SECRET,PIPELINE,VAULT,EXTERNAL LOCATION"`
	Name string `json:"object_name" doc:"As in SQL; empty for the metastore"`
}

// NewAccessRequest asks for privileges for the caller.
type NewAccessRequest struct {
	Privileges []string `json:"privileges" maxItems:"32"`
	Securable
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
}

// AccessApproval approves an access request.
type AccessApproval struct {
	Until time.Time `json:"until,omitzero" required:"false" doc:"An earlier end than was asked for"`
}

// AccessRefusal refuses an access request.
type AccessRefusal struct {
	Reason string `json:"reason,omitempty"`
}

// AccessDecision keeps or revokes grants in a review. It has either Items or Rest.
type AccessDecision struct {
	Decision string  `json:"decision" enum:"keep,revoke"`
	Items    []int64 `json:"items,omitempty"`
	Rest     bool    `json:"rest,omitempty" doc:"All the undecided items that you manage"`
}
