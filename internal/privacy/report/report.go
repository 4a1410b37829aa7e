// Package report defines the report of a data subject request. A report has counts and places, never a personal
// value. It is part of the API and of certificates, so fields may be added but not changed.
package report

import (
	"fmt"
	"slices"
	"strings"
)

// The outcomes.
const (
	Erased    = "erased"
	NotFound  = "not_found"
	Partial   = "partial"
	Fulfilled = "fulfilled"
	Refused   = "refused"
)

// Report is a plan, or an account of what was done.
type Report struct {
	// Tables are those in which the person was found.
	Tables []Table `json:"tables"`
	// Obstacles are why the outcome is, or would be, partial.
	Obstacles []Finding `json:"obstacles"`
	// Kept says what stays on purpose, or was not looked at, and why.
	Kept []Finding `json:"kept"`
	// OutOfReach are files that the person's tables were loaded from.
	OutOfReach   []string `json:"out_of_reach"`
	VaultEntries int64    `json:"vault_entries"`
	// Recipients have fetched the person's rows through a share, or may have. What they fetched is out of reach.
	Recipients []Recipient `json:"recipients,omitempty"`
	// Verified has every table that was searched in full, at which version.
	Verified []Version `json:"verified,omitempty"`
	// ReadsEveryFile is set in a plan if the request asks for that, or the index cannot answer for the person.
	ReadsEveryFile bool `json:"reads_every_file,omitempty"`
	// Approval, if set, says why the request must be approved first.
	Approval string `json:"approval,omitempty"`
	// IdentitiesFound counts, by type, the identities found in the person's rows that the request did not give.
	IdentitiesFound map[string]int `json:"identities_found,omitempty"`
	// Expected is the outcome that a plan would have.
	Expected string `json:"expected_outcome,omitempty"`
	// Ends are the other requests that a plan would end.
	Ends []Ending `json:"ends,omitempty"`
}

// Recipient is a recipient of a share, and a table that has the person.
type Recipient struct {
	Name  string `json:"recipient"`
	Table string `json:"table"`
	// Sure is set if they fetched one of the person's rows. Otherwise it cannot be told whether they got the person.
	Sure bool `json:"sure"`
}

func (r Recipient) String() string {
	if r.Sure {
		return r.Name + " has fetched the person's rows of " + r.Table
	}
	return r.Name + " may have fetched the person's data from " + r.Table
}

// Ending is an open request that an erasure ends.
type Ending struct {
	ID   string `json:"subject_request_id"`
	Type string `json:"subject_request_type"`
	// Archive is set if the request has an export archive that has not been closed as delivered.
	Archive bool `json:"archive,omitempty"`
}

// New returns an empty report, whose lists are [] in JSON.
func New() *Report {
	return &Report{Tables: []Table{}, Obstacles: []Finding{}, Kept: []Finding{}, OutOfReach: []string{}}
}

// Rows counts rows by what is done to them.
type Rows struct {
	Deleted  int64 `json:"rows_deleted"`
	Redacted int64 `json:"rows_redacted"`
	// Shared rows are also someone else's, and lose only the person's columns.
	Shared int64 `json:"rows_shared"`
	// Unlinked rows are someone else's, and lose only their key to the person.
	Unlinked int64 `json:"rows_unlinked"`
	// Edited rows are not the person's, and lose only a mention of them, or their element of a list.
	Edited int64 `json:"rows_edited,omitempty"`
	// Old rows were only in older versions, change files or stray files.
	Old int64 `json:"rows_old"`
}

// Add adds to the counts.
func (r *Rows) Add(more Rows) {
	*r = Rows{r.Deleted + more.Deleted, r.Redacted + more.Redacted, r.Shared + more.Shared, r.Unlinked + more.Unlinked,
		r.Edited + more.Edited, r.Old + more.Old}
}

// Table is one table's part.
type Table struct {
	Name string `json:"table"`
	Rows
	// Kept rows are the person's, and stay by ON ERASE KEEP.
	Kept int64 `json:"rows_kept"`
	// Held rows are the person's, and stay under a legal hold.
	Held int64 `json:"rows_held,omitempty"`
	// Found counts the person's rows, and Corrected the values changed, for requests that erase nothing.
	Found     int64 `json:"rows_found,omitempty"`
	Corrected int64 `json:"values_corrected,omitempty"`
	// Files counts the files that held the person and are removed or blanked.
	Files int `json:"files"`
	History
}

// History is what becomes of a table's older versions.
type History struct {
	// Mode is "stand-ins", "vacuum" or "keep".
	Mode string `json:"history"`
	// VersionsLost could be read before and cannot afterwards; ChangesLost are the
	// versions whose changes have left the feed.
	VersionsLost Spans    `json:"versions_lost"`
	ChangesLost  Spans    `json:"changes_lost"`
	Notes        []string `json:"notes,omitempty"`
}

// Note adds a note once.
func (h *History) Note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(h.Notes, note) {
			h.Notes = append(h.Notes, note)
		}
	}
}

// Version is one version of a table. It is -1 for a folder with no log.
type Version struct {
	Table   string `json:"table"`
	Version int64  `json:"version"`
	// FilesRead counts the files that verification read. FilesCleared counts those that it did not: by the index they
	// had none of the person's identifiers when they were read earlier, and they have not changed since.
	FilesRead    int `json:"files_read,omitempty"`
	FilesCleared int `json:"files_cleared,omitempty"`
}

// Span is a run of versions, both ends included.
type Span struct {
	From    int64 `json:"from"`
	Through int64 `json:"through"`
}

// Spans is a set of versions, as runs in order.
type Spans []Span

// With adds a run, which may be empty.
func (s Spans) With(from, through int64) Spans {
	if from > through {
		return s
	}
	merged := Spans{}
	for _, span := range s {
		if span.Through < from-1 || span.From > through+1 {
			merged = append(merged, span)
		} else {
			from, through = min(from, span.From), max(through, span.Through)
		}
	}
	merged = append(merged, Span{from, through})
	slices.SortFunc(merged, func(a, b Span) int { return int(a.From - b.From) })
	return merged
}

// Union adds another set.
func (s Spans) Union(more Spans) Spans {
	for _, span := range more {
		s = s.With(span.From, span.Through)
	}
	return s
}

// Without takes a run away.
func (s Spans) Without(from, through int64) (rest Spans) {
	for _, span := range s {
		rest = rest.With(span.From, min(span.Through, from-1)).With(max(span.From, through+1), span.Through)
	}
	return rest
}

func (s Spans) String() string {
	if len(s) == 0 {
		return "none"
	}
	parts := make([]string, len(s))
	for i, span := range s {
		if parts[i] = fmt.Sprint(span.From); span.Through > span.From {
			parts[i] += fmt.Sprintf("-%d", span.Through)
		}
	}
	return strings.Join(parts, ", ")
}

// Outcome returns the outcome of an erasure that has this report.
func (r *Report) Outcome() string {
	switch {
	case len(r.Obstacles) > 0:
		return Partial
	case len(r.Tables) == 0 && r.VaultEntries == 0:
		return NotFound
	}
	return Erased
}

// Limits is what no erasure reaches. Every certificate says so.
var Limits = []string{
	"Backups, snapshots and replicas of the storage or of the state folder.",
	"Exports: query results that were saved, and copies that other tools made outside these tables.",
	"Disk blocks: deleted files are unlinked, not overwritten.",
	"A PostgreSQL metastore's dead rows and log, which keep encrypted values until the keys are rotated, and the " +
		"cache of a replica that crashed and has not been started again.",
	"Text that names the person other than by their identities, such as a name in a comment.",
	"The directory of users and the audit log, which keep the names of the principals who acted.",
}

// Withheld replaces, in a report, the name of a file or an object that would identify the person.
const Withheld = "[a name that identifies the person]"

// FilesCleared counts the files that verification did not read.
func (r Report) FilesCleared() (n int) {
	for _, v := range r.Verified {
		n += v.FilesCleared
	}
	return n
}
