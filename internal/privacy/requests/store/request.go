package store

import (
	"encoding/json"
	"regexp"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/report"
)

// The types of request. A retention is one that govd files itself, for rows
// that have outlived a rule.
const (
	Erasure       = "erasure"
	Access        = "access"
	Portability   = "portability"
	Rectification = "rectification"
	Restriction   = "restriction"
	Objection     = "objection"
	Retention     = "retention"
)

// The statuses, which are OpenDSR's.
const (
	Pending    = "pending"
	InProgress = "in_progress"
	Completed  = "completed"
	Cancelled  = "cancelled"
)

// The steps at which a request waits for something other than its turn.
const (
	AwaitingApproval  = "awaiting_approval"
	AwaitingConsumers = "awaiting_consumers"
)

// Request is the part of a request that identifies nobody.
type Request struct {
	Format     int       `json:"format"`
	ID         string    `json:"id"`
	Type       string    `json:"type"`
	Status     string    `json:"status"`
	Step       string    `json:"step,omitempty"`
	Regulation string    `json:"regulation"`
	Purpose    string    `json:"purpose,omitempty"`
	Received   time.Time `json:"received"`
	Completed  time.Time `json:"completed,omitzero"`
	FiledBy    string    `json:"filed_by"`
	ApprovedBy string    `json:"approved_by,omitempty"`
	// NeedsApproval, if set, is a reason for approval that no search would find.
	NeedsApproval string `json:"needs_approval,omitempty"`
	// Planned is how many people and rows the plan put up for approval would affect.
	Planned Extent `json:"planned,omitzero"`
	// NotApprover is the id of a principal who may not approve the request.
	NotApprover string `json:"not_approver,omitempty"`
	// ReadAll keeps the request from using the index.
	ReadAll bool `json:"read_all,omitempty"`
	// Fingerprinted is set once the person is suppressed in new writes. If the suppression is later lifted, running
	// the request again then does not restore it.
	Fingerprinted bool `json:"fingerprinted,omitempty"`
	// Callbacks are the names of the endpoints that the filer asked to have told of each change of status.
	Callbacks        []string `json:"callbacks,omitempty"`
	IgnoredCallbacks int      `json:"ignored_callbacks,omitempty"`
	// Digest is a keyed hash of what was filed, to recognize a repeat.
	Digest []byte `json:"digest,omitempty"`
	// IdentityTypes counts the identities given, by type.
	IdentityTypes map[string]int `json:"identity_types"`
	OfficerNotes  `json:"-"`

	Outcome string         `json:"outcome,omitempty"`
	Report  *report.Report `json:"report,omitempty"`
	// Held is set if a legal hold may be why the outcome is partial.
	Held bool `json:"held,omitempty"`
	// Open is set until the request's key is destroyed, which happens at Expires if that is set.
	Open    bool      `json:"open"`
	Expires time.Time `json:"expires,omitzero"`
	// Event is the audit event that certifies the outcome.
	Event string `json:"event,omitempty"`

	Failures  int       `json:"failures,omitempty"`
	LastError string    `json:"last_error,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
	// Awaited has, by table, the version that its consumers must reach before GraceEnds.
	Awaited   map[string]int64 `json:"awaited,omitempty"`
	GraceEnds time.Time        `json:"grace_ends,omitzero"`
	// AwaitedFetches are what recipients have yet to fetch of the erasure's deletes, until GraceEnds.
	AwaitedFetches []recipients.Awaited `json:"awaited_fetches,omitempty"`
	// Audience is set with the Report, for the notices to recipients.
	Audience recipients.Audience `json:"audience,omitempty"`
}

// Extent is how many people and rows a request affects.
type Extent struct {
	People int `json:"people"`
	// Rows counts the affected rows of the latest version, by table id.
	Rows map[string]int64 `json:"rows"`
}

// Exceeds reports whether it has more people, tables or rows than another.
func (e Extent) Exceeds(other Extent) bool {
	for table, rows := range e.Rows {
		if before, known := other.Rows[table]; !known || rows > before {
			return true
		}
	}
	return e.People > max(other.People, 1)
}

// OfficerNotes are what officers record on a request. It is stored separately, since they may change it while a worker
// is running the request.
type OfficerNotes struct {
	Due time.Time `json:"due"`
	// Case is the request's reference in the officers' own records.
	Case          string `json:"case,omitempty"`
	IdentityCheck *Note  `json:"identity_check,omitempty"`
	Extension     *Note  `json:"extension,omitempty"`
	Refusal       *Note  `json:"refusal,omitempty"`
	// Reminded is the last notice sent about the deadline.
	Reminded string `json:"reminded,omitempty"`
}

// Note is something that an officer wrote.
type Note struct {
	Text string    `json:"text"`
	By   string    `json:"by"`
	Time time.Time `json:"time"`
}

// Purges reports whether package erasure carries the request out.
func (r *Request) Purges() bool { return r.Type == Erasure || r.Type == Retention }

// Exports reports whether the request makes an archive.
func (r *Request) Exports() bool { return r.Type == Access || r.Type == Portability }

// Restricts reports whether the request hides rows.
func (r *Request) Restricts() bool { return r.Type == Restriction || r.Type == Objection }

// Protects reports whether the request's latest state must survive a restore of the metastore: either it hides
// rows, or it was cancelled or refused and must not run.
func (r *Request) Protects() bool { return r.Restricts() || r.Status == Cancelled || r.Refusal != nil }

// InForce reports whether the request is a restriction or an objection that hides rows now.
func (r *Request) InForce() bool { return r.Restricts() && r.Open && r.Status != Pending }

// Ended reports whether nobody is to work on the request.
func (r *Request) Ended() bool { return r.Status == Completed || r.Status == Cancelled }

// Unfinished reports whether the request ended partial, and can be run again.
func (r *Request) Unfinished() bool {
	return r.Status == Completed && r.Open && r.Outcome == report.Partial
}

// Complete gives the request its outcome.
func (r *Request) Complete(outcome string) {
	r.Status, r.Step, r.Outcome, r.Completed = Completed, "", outcome, time.Now().UTC().Truncate(time.Second)
	r.Failures, r.LastError, r.Awaited, r.AwaitedFetches, r.GraceEnds = 0, "", nil, nil, time.Time{}
}

// Reopen has an unfinished request run again.
func (r *Request) Reopen() { r.Status, r.Report, r.Held = InProgress, nil, false }

// Case is a request with its subject record.
type Case struct {
	*Request
	Record *SubjectRecord
}

// storedRequest is a Request as the metastore keeps it.
type storedRequest struct {
	*Request
	// Codes has the Code of each of the report's obstacles, which the report's own JSON leaves out.
	Codes []report.Code `json:"obstacle_codes,omitempty"`
}

func encode(r *Request) ([]byte, error) {
	stored := storedRequest{Request: r}
	if r.Report != nil {
		for _, o := range r.Report.Obstacles {
			stored.Codes = append(stored.Codes, o.Code)
		}
	}
	return json.Marshal(stored)
}

// releasedMentions matches the causes of the code report.Mentions in a report that was stored without codes.
var releasedMentions = regexp.MustCompile(`mention the person|mentions the person$`)

func decode(request, notes string) (*Request, error) {
	r := storedRequest{Request: &Request{}}
	if json.Unmarshal([]byte(request), &r) != nil || r.Format != format || json.Unmarshal([]byte(notes), &r.OfficerNotes) != nil {
		return nil, fault.New(fault.Corrupt, "the record of a request is damaged, or from a newer govd")
	}
	for i := 0; r.Report != nil && i < len(r.Report.Obstacles); i++ {
		if o := &r.Report.Obstacles[i]; i < len(r.Codes) {
			o.Code = r.Codes[i]
		} else if releasedMentions.MatchString(o.Cause) {
			o.Code = report.Mentions
		}
	}
	return r.Request, nil
}
