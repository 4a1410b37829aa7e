// Package event is the stored form of an audit event: its columns, and the bytes
// that the Merkle tree commits to.
package event

import (
	"time"

	"github.com/govd/govd/internal/accesshistory"
)

// Format is the version of a row, and of its encoding as a leaf.
const Format = 1

// Row is one event, as the outbox (JSON) and the table (Parquet) hold it. The
// table's partition column, event_date, follows from Time.
type Row struct {
	Seq           int64                  `json:"seq" parquet:"seq,delta"`
	ID            string                 `json:"event_id" parquet:"event_id,optional"`
	Time          time.Time              `json:"event_time" parquet:"event_time,timestamp(microsecond)"`
	Start         time.Time              `json:"start_time" parquet:"start_time,timestamp(microsecond)"`
	User          User                   `json:"user_identity" parquet:"user_identity"`
	Service       string                 `json:"service_name" parquet:"service_name,optional,dict"`
	Action        string                 `json:"action_name" parquet:"action_name,optional,dict"`
	RequestID     string                 `json:"request_id,omitempty" parquet:"request_id,optional"`
	Params        map[string]string      `json:"request_params,omitempty" parquet:"request_params"`
	Response      Response               `json:"response" parquet:"response"`
	SourceIP      string                 `json:"source_ip_address,omitempty" parquet:"source_ip_address,optional,dict"`
	UserAgent     string                 `json:"user_agent,omitempty" parquet:"user_agent,optional,dict"`
	Decision      string                 `json:"decision" parquet:"decision,optional,dict"`
	Objects       []string               `json:"objects,omitempty" parquet:"objects,list"`
	Statement     string                 `json:"statement,omitempty" parquet:"statement,optional"`
	PolicyVersion string                 `json:"policy_version,omitempty" parquet:"policy_version,optional,dict"`
	Changes       []accesshistory.Change `json:"changes,omitempty" parquet:"changes,list"`
	Commits       []Commit               `json:"commits,omitempty" parquet:"commits,list"`
	Files         []File                 `json:"files,omitempty" parquet:"files,list"`
	Format        int32                  `json:"format" parquet:"format"`

	// Hash is the leaf hash of all the above, in base64.
	Hash string `json:"event_hash,omitempty" parquet:"event_hash,optional"`
	// Checkpoint, on the last event of each batch, signs the log up to it.
	Checkpoint string `json:"checkpoint,omitempty" parquet:"checkpoint,optional"`
}

// User is who acted.
type User struct {
	Email string `json:"email,omitempty" parquet:"email,optional,dict"`
	ID    string `json:"id,omitempty" parquet:"id,optional,dict"`
}

// Response is how a request ended.
type Response struct {
	Status int32  `json:"status_code" parquet:"status_code"`
	Error  string `json:"error_message,omitempty" parquet:"error_message,optional"`
}

// Commit is a commit that govd made to a table.
type Commit struct {
	TableID  string `json:"table_id" parquet:"table_id,optional"`
	Table    string `json:"table_name" parquet:"table_name,optional"`
	Location string `json:"location" parquet:"location,optional"`
	Version  int64  `json:"version" parquet:"version"`
	ID       string `json:"commit_id" parquet:"commit_id,optional"`
}

// File is the content that govd gave a file of a table. A path can hold
// partition values, so only its digest is kept.
type File struct {
	TableID    string `json:"table_id" parquet:"table_id,optional"`
	PathSHA256 string `json:"path_sha256" parquet:"path_sha256,optional"`
	// SHA256 is empty for a file that govd removed.
	SHA256 string `json:"sha256,omitempty" parquet:"sha256,optional"`
	// CommitID is empty for a file that was changed outside any commit.
	CommitID string `json:"commit_id,omitempty" parquet:"commit_id,optional"`
}

// Date is the row's partition.
func (r *Row) Date() string { return r.Time.UTC().Format(time.DateOnly) }

// Now is the time at the precision that the table keeps.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
