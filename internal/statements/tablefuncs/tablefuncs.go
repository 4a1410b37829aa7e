// Package tablefuncs supplies the gate's sources of rows: Delta tables, their change feeds (table_changes), and plain
// files (read_files).
package tablefuncs

import (
	"context"
	"maps"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// Table returns the gate's way to open a Delta table.
func Table(ts *tables.Tables) gate.OpenTable {
	return func(ctx context.Context, table gate.Access, asOf *bind.AsOf) (*dynamicviews.Table, error) {
		s, err := ts.Snapshot(ctx, table, asOf)
		if err != nil {
			return nil, err
		}
		return tablewrite.Keyed(s, s.Relation()), nil
	}
}

// Register adds the package's table functions to the gate.
func Register(g *gate.Gate, ts *tables.Tables) {
	maps.Copy(g.Sources.Functions, map[string]gate.TableFunction{"read_files": readFiles,
		"table_changes": feeds{ts}.changes, syntax.StreamTable: strayStream, syntax.StreamFiles: strayStream})
}

func strayStream(context.Context, *gate.Request, *dynamicviews.Resolver, bind.Arguments) (*bind.Relation, error) {
	return nil, fault.New(fault.Invalid, "STREAM belongs in the query of a streaming table or a flow")
}

func firstString(function, what string, args bind.Arguments) (string, error) {
	if len(args.Positional) > 0 {
		if text, ok := args.Positional[0].Value.(string); ok {
			return text, nil
		}
	}
	return "", fault.New(fault.Invalid, "the first argument of %s is %s, in quotes", function, what)
}

func readFiles(ctx context.Context, r *gate.Request, in *dynamicviews.Resolver, args bind.Arguments) (*bind.Relation, error) {
	pattern, err := firstString("read_files", "a path", args)
	if err != nil {
		return nil, err
	}
	if len(args.Positional) > 1 {
		return nil, fault.New(fault.Invalid, "the options of read_files are named, as in format => 'csv'")
	}
	files, err := List(ctx, r, in.Via(), pattern, func(string, int64) bool { return true })
	if err != nil {
		return nil, err
	}
	rows, err := infer.Reader{Scratch: r.Scratch()}.Files(ctx, files, args.Named)
	return rows.Relation, err
}

// List authorizes reading the files that a pattern names, and gives those that are wanted.
func List(ctx context.Context, r *gate.Request, via dynamicviews.Via,
	pattern string, wanted gate.FileFilter) (files infer.Listing, err error) {
	files.Pattern = pattern
	files.Paths, err = r.Files(ctx, via, pattern, func(origin string, size int64) bool {
		if !wanted(origin, size) {
			return false
		}
		files.Origins = append(files.Origins, origin)
		return true
	})
	return files, err
}

type feeds struct{ *tables.Tables }

func (f feeds) changes(ctx context.Context, r *gate.Request, in *dynamicviews.Resolver, args bind.Arguments) (*bind.Relation, error) {
	text, err := firstString("table_changes", "a table's name", args)
	if err != nil {
		return nil, err
	}
	name, err := syntax.ParseName(text)
	if err != nil || len(args.Named) > 0 {
		return nil, fault.New(fault.Invalid, "table_changes takes a table's name and no named argument; %s will not do", personal.Of(text))
	}
	bounds, err := tables.FeedRange(args.Positional[1:])
	if err != nil {
		return nil, err
	}
	table, err := in.Authorize(ctx, acl.Select, acl.Table, name)
	if err != nil {
		return nil, err
	}
	if table.Location == "" {
		return nil, fault.New(fault.Invalid, "%v has no change data feed; only Delta tables do", table)
	}
	s, feed, err := f.Changes(ctx, r.Access(table), bounds)
	if err != nil {
		return nil, err
	}
	protected, _, err := in.Protect(ctx, table, tablewrite.Keyed(s, feed))
	return protected, err
}
