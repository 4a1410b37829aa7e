package api

import "time"

// Identity is one way to know a person, as OpenDSR spells it.
type Identity struct {
	Type   string `json:"identity_type" doc:"The value of a subject tag, such as email"`
	Value  string `json:"identity_value"`
	Format string `json:"identity_format,omitempty" enum:"raw" doc:"govd hashes identities itself"`
}

// SubjectRequest is a person's request, with OpenDSR's field names.
type SubjectRequest struct {
	ID            string         `json:"subject_request_id,omitempty" doc:"Makes the call safe to repeat"`
	Type          string         `json:"subject_request_type" doc:"erasure, access, portability, rectification, restriction or objection" minLength:"1"`
	Case          string         `json:"case_reference,omitempty" doc:"Your own name for the request. It is kept for good, so it must not identify the person"`
	Regulation    string         `json:"regulation,omitempty" doc:"gdpr (the default) or ccpa"`
	Submitted     time.Time      `json:"submitted_time,omitzero" required:"false" doc:"When the request was received"`
	Identities    []Identity     `json:"subject_identities"`
	Purpose       string         `json:"purpose,omitempty" doc:"What an objection is to, or a restriction is limited to"`
	Corrections   []Correction   `json:"corrections,omitempty" doc:"For a rectification"`
	IdentityCheck string         `json:"identity_check,omitempty" doc:"How the person proved who they are"`
	AwaitApproval bool           `json:"await_approval,omitempty" doc:"Start the clock, and nothing else"`
	ReadAll       bool           `json:"read_all,omitempty" doc:"Read every file, whatever the index says"`
	APIVersion    string         `json:"api_version,omitempty" doc:"Ignored"`
	Callbacks     []string       `json:"status_callback_urls,omitempty" maxItems:"20" doc:"Each is called only if it is the url of a configured notice endpoint"`
	Extensions    map[string]any `json:"extensions,omitempty" doc:"Ignored, and not stored"`
}

// Correction is the right value for a column of the person's rows.
type Correction struct {
	Column string  `json:"column" doc:"The table's name and the column's, as in shop.customer.Email, and then any path in the column"`
	Value  *string `json:"value" doc:"As text, or null"`
	Old    *string `json:"old_value,omitempty" doc:"Correct only the values that equal this. A list needs it"`
}

// Steering is the body for changing a privacy request: extending it, refusing it, recording an identity check, or
// deciding on rows in doubt.
type Steering struct {
	Reason string `json:"reason,omitempty"`
	Method string `json:"method,omitempty"`
	Table  string `json:"table,omitempty"`
}

// Redaction names a column whose mentions of people hold up their erasures.
type Redaction struct {
	Column string `json:"column" doc:"The table's name and the column's, as in shop.visits.url"`
}

// IdentityTypes lists the types of identity by which a request can name a person.
type IdentityTypes struct {
	Types []string `json:"identity_types"`
}

// SubjectRequests is a batch of requests. Either all of them are filed, or none.
type SubjectRequests struct {
	Requests []SubjectRequest `json:"requests"`
}

// Subject is a person.
type Subject struct {
	Identities []Identity `json:"subject_identities"`
}

// Lifted lists the requests whose person may be written again.
type Lifted struct {
	Requests []string `json:"subject_request_ids"`
}

// Rechecked counts the erased people who were found again.
type Rechecked struct {
	Filed int `json:"requests_filed"`
}

// PublicKey is a key in PEM.
type PublicKey struct {
	PEM string `json:"public_key"`
}
