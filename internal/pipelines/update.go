package pipelines

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/pipelines/datasets"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

// update runs a pipeline once, under its lease. A node that fails holds back
// only those that read it. It returns a row for each dataset, and the first failure.
func (s *Service) update(ctx context.Context, pipeline *catalog.Object, options datasets.Options) (rows [][]any, failure error) {
	script, err := readScript(pipeline)
	if err == nil {
		err = s.admit(ctx, pipeline)
	}
	if err != nil {
		return nil, err
	}
	var failed []*node
	for _, n := range script.order {
		if slices.ContainsFunc(n.reads, func(key string) bool { return slices.Contains(failed, script.nodes[key]) }) {
			failed = append(failed, n)
			continue
		}
		o, err := s.declare(ctx, pipeline, n)
		if err == nil && !n.view {
			var outcome datasets.Outcome
			outcome, err = s.Datasets.Refresh(ctx, o, options)
			rows = append(rows, outcome.Row(o.FullName()))
		}
		if err != nil {
			failed, failure = append(failed, n), cmp.Or(failure, error(fault.New(fault.From(err).Code, "%s: %w", n.name, err)))
		}
	}
	return rows, failure
}

// admit refuses a run unless whoever declared the pipeline is still its owner.
func (s *Service) admit(ctx context.Context, pipeline *catalog.Object) error {
	err := s.gate.Do(ctx, datasets.Caller(pipeline), gate.Call{Service: "pipelines", Action: "startUpdate"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			r.OpenToAll() // this only checks ownership; each dataset's refresh is authorized by itself
			r.NoteObject(pipeline)
			return gate.Nothing(), datasets.RequireOwner(ctx, r, pipeline)
		})
	if fault.Is(err, fault.Unauthenticated) {
		return fault.New(fault.PermissionDenied,
			"%s runs as a user who is no longer active; someone else must replace it", pipeline.FullName())
	}
	return err
}

// declare makes a node's table or view what the script says, tags included.
func (s *Service) declare(ctx context.Context, pipeline *catalog.Object, n *node) (o *catalog.Object, err error) {
	texts := n.labels
	if n.view {
		texts = slices.Concat(n.texts, n.labels)
		o, err = s.lookUp(ctx, pipeline, n.name)
	} else {
		o, err = s.Datasets.Declare(ctx, pipeline, n.name, n.texts)
	}
	for i := 0; i < len(texts) && err == nil; i++ {
		text := texts[i]
		if n.view && i == 0 && o != nil && (o.Kind != acl.View || !strings.HasSuffix(text, o.Definition)) {
			o = nil // it has been replaced, or the script has gone back to an earlier query
		}
		var done []string
		if o != nil {
			done, err = metastore.Column[string](ctx, s.gate.DB,
				"SELECT step FROM pipeline_steps WHERE pipeline = ? AND step = ?", pipeline.ID, stepOf(o, text))
		}
		if len(done) > 0 || err != nil {
			continue
		}
		if err = s.execute(ctx, pipeline, text); fault.Is(err, fault.NotFound) && !n.view {
			// The column may be new in the script, or in the files.
			if err = s.Datasets.AddColumns(ctx, o); err == nil {
				err = s.execute(ctx, pipeline, text)
			}
		}
		// The key exists already if a crash came between adding it and recording the step.
		if fault.Is(err, fault.AlreadyExists) && (!n.view || i > 0) {
			err = nil
		}
		if err == nil && o == nil {
			o, err = s.lookUp(ctx, pipeline, n.name)
		}
		if err == nil && o != nil {
			err = s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
				tx.Touch(metastore.Securable, pipeline.ID)
				_, err := tx.Exec(ctx, "INSERT INTO pipeline_steps VALUES (?, ?) ON CONFLICT DO NOTHING", pipeline.ID, stepOf(o, text))
				return err
			})
		}
	}
	return o, err
}

// stepOf returns the id under which pipeline_steps records that a statement was run on an object.
func stepOf(o *catalog.Object, text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(o.ID+text)))
}

// lookUp finds a table or view by its name in a script, or returns nil.
func (s *Service) lookUp(ctx context.Context, pipeline *catalog.Object, name syntax.Name) (o *catalog.Object, err error) {
	path := slices.Concat(pipeline.Scope[:max(3-len(name), 0)], name)
	o = catalog.Root()
	for i, kind := range []acl.Kind{acl.Catalog, acl.Schema, acl.Table} {
		if o != nil && err == nil {
			o, err = catalog.Child(ctx, s.gate.DB, o, kind, path[i])
		}
	}
	return o, err
}

type discard struct{}

func (discard) Columns([]types.Field) error { return nil }
func (discard) Row([]any) error             { return nil }

func (s *Service) execute(ctx context.Context, pipeline *catalog.Object, sql string) error {
	return s.runner.Execute(ctx, datasets.Caller(pipeline),
		&statements.Session{Catalog: pipeline.Scope[0], Schema: pipeline.Scope[1]}, sql, nil, discard{})
}

// maintain runs OPTIMIZE and VACUUM on the pipeline's tables.
func (s *Service) maintain(ctx context.Context, pipeline *catalog.Object) (failure error) {
	script, err := readScript(pipeline)
	if err == nil {
		err = s.admit(ctx, pipeline)
	}
	if err != nil {
		return err
	}
	for _, n := range script.order {
		o, err := s.lookUp(ctx, pipeline, n.name)
		if failure = cmp.Or(failure, err); o == nil || o.Dataset == nil {
			continue
		}
		companions, err := catalog.Companions(ctx, s.gate.DB, o)
		for _, table := range append(companions, o) {
			name := syntax.Name(table.Path()).String()
			failure = cmp.Or(failure, err, s.execute(ctx, pipeline, "OPTIMIZE "+name), s.execute(ctx, pipeline, "VACUUM "+name))
		}
	}
	return failure
}
