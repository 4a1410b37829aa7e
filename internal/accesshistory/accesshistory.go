// Package accesshistory defines the records of changes to who may access what, and replays them.
//
// The code that changes a fact, such as a grant, notes the change on its transaction, and the audit event
// written in that transaction carries the notes. Replaying them gives the facts at any past time.
package accesshistory

import "github.com/govd/govd/internal/metastore"

// Relation is a kind of fact about a subject and, for most, an object.
type Relation string

// The relations.
const (
	// Principal says that the subject exists under its name; Detail is its kind.
	// Adding it again renames it. Removing it ends every fact about it.
	Principal Relation = "principal"
	// Active says that the subject may sign in.
	Active Relation = "active"
	// Member says that the subject belongs to the object, a group.
	Member Relation = "member"
	// Securable says that the object exists under its full name, inside the
	// subject; Detail is its type. Adding it again renames or moves it.
	// Removing it ends every fact about it and what it contains.
	Securable Relation = "securable"
	// Owner says that the subject owns the object, in place of any other.
	Owner Relation = "owner"
	// Reads says which tables and views the object, a view, names; Detail has a
	// full name on each line. Adding it again replaces them.
	Reads Relation = "reads"
	// Grant says that the subject is granted the privilege Detail on the object.
	Grant Relation = "grant"
	// Deny says that the subject is denied the privilege Detail on the object.
	Deny Relation = "deny"
)

// Change is a fact that began to hold, or with Removed, ceased to.
type Change struct {
	Relation  Relation `json:"relation" parquet:"relation,optional"`
	Removed   bool     `json:"removed,omitempty" parquet:"removed"`
	SubjectID string   `json:"subject_id,omitempty" parquet:"subject_id,optional"`
	Subject   string   `json:"subject,omitempty" parquet:"subject,optional"`
	ObjectID  string   `json:"object_id,omitempty" parquet:"object_id,optional"`
	Object    string   `json:"object,omitempty" parquet:"object,optional"`
	Detail    string   `json:"detail,omitempty" parquet:"detail,optional"`
	// Until, in RFC 3339, is when a grant or denial lapses by itself.
	Until string `json:"until,omitempty" parquet:"until,optional"`
}

// Note attaches a change to the transaction that makes it.
func Note(tx *metastore.Tx, c Change) { tx.Notes = append(tx.Notes, c) }

// Take returns the changes noted so far, and detaches them.
func Take(tx *metastore.Tx) []Change {
	var changes []Change
	var others []any
	for _, note := range tx.Notes {
		if c, ok := note.(Change); ok {
			changes = append(changes, c)
		} else {
			others = append(others, note)
		}
	}
	tx.Notes = others
	return changes
}
