package event

import (
	"maps"
	"slices"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"
)

// Leaf is the row's hash in the Merkle tree. It covers every column but Hash
// and Checkpoint, as netstrings in the order that docs/reference/audit.md gives.
func (r *Row) Leaf() tlog.Hash {
	b := make([]byte, 0, 1024)
	text := func(values ...string) {
		for _, s := range values {
			b = append(append(append(strconv.AppendInt(b, int64(len(s)), 10), ':'), s...), ',')
		}
	}
	number := func(values ...int64) {
		for _, n := range values {
			text(strconv.FormatInt(n, 10))
		}
	}
	number(int64(r.Format), r.Seq, r.Time.UnixMicro(), r.Start.UnixMicro(), int64(r.Response.Status))
	text(r.ID, r.User.Email, r.User.ID, r.Service, r.Action, r.RequestID, r.Response.Error,
		r.SourceIP, r.UserAgent, r.Decision, r.Statement, r.PolicyVersion)
	number(int64(len(r.Params)))
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		text(name, r.Params[name])
	}
	number(int64(len(r.Objects)))
	text(r.Objects...)
	number(int64(len(r.Changes)))
	for _, c := range r.Changes {
		text(string(c.Relation), strconv.FormatBool(c.Removed), c.SubjectID, c.Subject, c.ObjectID, c.Object, c.Detail, c.Until)
	}
	number(int64(len(r.Commits)))
	for _, c := range r.Commits {
		text(c.TableID, c.Table, c.Location, strconv.FormatInt(c.Version, 10), c.ID)
	}
	number(int64(len(r.Files)))
	for _, f := range r.Files {
		text(f.TableID, f.PathSHA256, f.SHA256, f.CommitID)
	}
	return tlog.RecordHash(b)
}
