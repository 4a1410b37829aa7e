// Package datasets declares and refreshes streaming tables and materialized views.
//
// A refresh is one gate request, made as whoever declared the dataset, and one Delta commit. The commit's txn actions
// record how far the sources were read, so a crash at any point neither loses nor duplicates rows.
package datasets

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
)

// Service keeps one warehouse's datasets.
type Service struct {
	Gate  *gate.Gate
	Store *tablewrite.Store
	// Ended is told of each refresh that did something, or failed.
	Ended func(ctx context.Context, dataset *catalog.Object, o Outcome, failure error) error
}

// Migrate creates or upgrades the package's tables.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "datasets",
		`CREATE TABLE dataset_sources (dataset TEXT NOT NULL, source TEXT NOT NULL, PRIMARY KEY (dataset, source))`)
}

// The ways in which a refresh can go.
const (
	Incremental = "incremental"
	Full        = "full"
	Unchanged   = "unchanged"
)

// Outcome is what a refresh did. It holds no value from a row.
type Outcome struct {
	Mode, Reason                  string
	Inserted, Deleted, Suppressed int64
	Expectations                  []Tally
}

// Tally counts the rows that passed and failed one expectation.
type Tally struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	Passed int64  `json:"passed"`
	Failed int64  `json:"failed"`
}

// asOwner makes a request as whoever declared an object.
func (s *Service) asOwner(ctx context.Context, o *catalog.Object, action string,
	prepare func(context.Context, *statements.Request) (gate.Step, error)) error {
	call := gate.Call{Service: "pipelines", Action: action, Catalog: o.Scope[0], Schema: o.Scope[1]}
	err := s.Gate.Do(ctx, Caller(o), call, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		return prepare(ctx, &statements.Request{Request: r})
	})
	if fault.Is(err, fault.Unauthenticated) {
		return fault.New(fault.PermissionDenied,
			"%s runs as a user who is no longer active; give it a new owner, who must declare it again", o.FullName())
	}
	return err
}

// Caller is whoever declared a dataset or a pipeline.
func Caller(o *catalog.Object) gate.Caller {
	return gate.Caller{ID: o.RunAs, UserAgent: "govd pipelines"}
}

// RequireOwner refuses unless the caller is an object's owner, or a member of the owning group. So stored SQL never
// runs with the privileges of someone who did not accept it.
func RequireOwner(ctx context.Context, r *gate.Request, o *catalog.Object) error {
	owner, err := statements.OwnerOf(ctx, r, o)
	if err == nil && !r.ActsAs(owner.ID) {
		return fault.New(fault.PermissionDenied,
			"%s runs with the rights of its owner, `%s`, who must be the one to declare it", o.FullName(), owner.Name)
	}
	return err
}

// Lease returns the name of the lease that is held while a dataset or a pipeline is refreshed.
func Lease(id string) string { return "refresh/" + id }

// RedactError removes personal values from a refresh's error, unless the caller is the one that the refresh ran as. Only
// that principal is known to be allowed to read them.
func RedactError(err error, o *catalog.Object, r *gate.Request) error {
	if err == nil || r.Who().ID == o.RunAs {
		return err
	}
	return fault.New(fault.From(err).Code, "%s", fault.From(err).Error())
}

// digest hashes values to a positive number, which fits in the version of a txn action.
func digest(values ...any) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", values))
	return int64(binary.BigEndian.Uint64(sum[:])>>12) + 1
}
