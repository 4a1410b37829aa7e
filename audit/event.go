package audit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/govd/govd/audit/internal/event"
)

// The decisions.
const (
	Allow = "allow"
	Deny  = "deny"
)

// Longer text is truncated, so that no caller can fill the log with one request.
const (
	maxHeaderBytes = 256
	maxTextBytes   = 64 << 10
)

// Event is something that happened. No field may hold a value from a table or a
// statement's literals: nothing can be erased from the log.
type Event struct {
	// ID is generated if empty. To ask for a proof later, set it with NewID.
	ID                 string
	Service, Action    string
	ActorID, ActorName string
	RequestID          string
	SourceIP           string
	UserAgent          string
	Params             map[string]string
	Objects            []string
	Statement          string
	Decision           string // Allow if empty
	Status             int    // an HTTP status; 200 if zero
	Error              string
	PolicyVersion      string
}

// TableCommit is a commit to a Delta table.
type TableCommit struct {
	TableID, Name, Location string
	// Version is the table version that the commit is about to try.
	Version int64
	// CommitID is the txnId in the commit's commitInfo.
	CommitID string
	Files    []File
}

// File records the digest of a file in a table's folder.
type File struct {
	// Path is relative to the folder, as storage spells it (not URL-encoded).
	Path string
	// SHA256 is in hex, or empty for a file that is removed.
	SHA256 string
}

// NewID returns an id for an event.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

func (e Event) row() event.Row {
	if e.ID == "" {
		e.ID = NewID()
	}
	return event.Row{
		Format: event.Format, ID: e.ID, Start: event.Now(),
		User:    event.User{Email: e.ActorName, ID: e.ActorID},
		Service: e.Service, Action: e.Action,
		RequestID: cut(e.RequestID, maxHeaderBytes), SourceIP: e.SourceIP, UserAgent: cut(e.UserAgent, maxHeaderBytes),
		Params: maps.Clone(e.Params), Objects: slices.Clone(e.Objects), Statement: cut(e.Statement, maxTextBytes),
		Decision: cmp.Or(e.Decision, Allow), PolicyVersion: e.PolicyVersion,
		Response: response(e.Status, e.Error),
	}
}

func response(status int, message string) event.Response {
	return event.Response{Status: int32(cmp.Or(status, http.StatusOK)), Error: cut(message, maxTextBytes)}
}

func cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

func storedFiles(tableID, commitID string, files []File) []event.File {
	stored := make([]event.File, len(files))
	for i, f := range files {
		stored[i] = event.File{TableID: tableID, PathSHA256: digest([]byte(f.Path)), SHA256: f.SHA256, CommitID: commitID}
	}
	return stored
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
