package datasets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/cdf"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// The names of a materialized view's marks; see refresh.mark.
const (
	// inputsMark is a digest of the definition and of the version of every source.
	inputsMark = "inputs"
	// planMark is a digest of the plan that produced the rows, or 0 if they cannot be updated incrementally.
	planMark = "plan"
	// nextMark is the first version of the source that the rows do not reflect.
	nextMark = "next"
	// ownMark is the view's first version after the one that the last refresh read.
	ownMark = "own"
)

// volatileWords are the SQL words that can make a query's result change although its tables have not.
var volatileWords = strings.Fields(`RAND RANDN RANDOM UUID SHUFFLE NOW GETDATE CURRENT_TIMESTAMP CURRENT_DATE CURDATE LOCALTIMESTAMP UNIX_TIMESTAMP
	AGE_BAND IS_MEMBER IS_ACCOUNT_GROUP_MEMBER USER_ATTRIBUTE SALTED_HASH TOKENIZE DETOKENIZE DETECT_PII READ_FILES INFORMATION_SCHEMA TABLE_HISTORY HISTORY`)

// prepareView decides how to refresh a materialized view. Its result is nil if
// the view is up to date.
func (r *refresh) prepareView(ctx context.Context) (tablewrite.Action, error) {
	earlier := len(r.request.Tables()) // tables bound by an earlier attempt that lost a commit conflict
	if _, err := r.bindAll(ctx); err != nil {
		return nil, err
	}
	f, text := r.bound[0], r.Text+"\n;"+r.request.Definitions()
	inputs, deterministic, why := []any{text, r.request.Who().ID}, !syntax.HasWord(text, volatileWords...), ""
	sources := r.request.Tables()[earlier:]
	for _, read := range sources {
		if read.Table.ID == r.table.Object.ID {
			return nil, fault.New(fault.Invalid, "%s reads itself", r.table.Object.FullName())
		}
		if read.Any() {
			why = "a row filter, a mask or a restriction of processing binds " + read.Table.FullName()
		}
		inputs, deterministic = append(inputs, read.Table.ID, read.Version), deterministic && !read.Any() && read.Table.Location != ""
	}
	edited, err := r.edited(ctx)
	if err != nil {
		return nil, err
	}
	if deterministic && !edited && !r.Full && r.mark(inputsMark) == digest(inputs...) {
		r.outcome.Mode = Unchanged
		return nil, nil
	}
	if !deterministic {
		inputs = nil
	}
	r.setMark(inputsMark, digest(inputs...))
	r.setMark(ownMark, r.table.Version()+1)
	var m *maintained
	if why == "" {
		m, why = r.analyze(ctx, f, sources)
	}
	if r.outcome = (Outcome{Mode: Full, Reason: why}); m != nil {
		return r.prepareMaintained(ctx, f, m, sources[0], digest(text, sources[0].Table.ID, m.signature), edited)
	}
	r.setMark(planMark, 0)
	if err := r.reshape(ctx, f.fields); err != nil {
		return nil, err
	}
	return r.prepareRows(ctx)
}

// edited reports whether anything but a refresh may have changed the view's rows.
func (r *refresh) edited(ctx context.Context) (bool, error) {
	return anyCommit(ctx, r.table.Table, r.mark(ownMark), r.table.Version(), func(e lakehouse.Entry) bool {
		added, removes := dataChanges(e)
		return e.Info.Operation != operation && (removes || len(added) > 0)
	})
}

// anyCommit reports whether any commit in a range of versions passes test. It is also true if part of the range is no
// longer in the log.
func anyCommit(ctx context.Context, t *lakehouse.Table, from, through int64, test func(lakehouse.Entry) bool) (bool, error) {
	history, err := t.History(ctx)
	if err != nil || from < history.Oldest() {
		return true, err
	}
	for e, err := range history.Entries(ctx, from, through) {
		if err != nil || test(e) {
			return true, err
		}
	}
	return false, nil
}

func (r *refresh) prepareMaintained(ctx context.Context, f *flow, m *maintained, source gate.Protected,
	signature int64, edited bool) (_ tablewrite.Action, err error) {
	fields := slices.Concat(f.fields, m.state())
	var feed *bind.Relation
	switch {
	case r.Full:
		r.outcome.Reason = "it was asked for"
	case r.recompute != "":
		r.outcome.Reason = r.recompute
	case r.mark(ownMark) == 0:
		r.outcome.Reason = "it is the first"
	case r.mark(planMark) != signature || !r.hasExactly(fields):
		r.outcome.Reason = "its query, its columns, a rule on its source or a value such as current_date has changed"
	case edited:
		r.outcome.Reason = "an erasure or another writer has changed its rows"
	default:
		if feed, r.outcome.Reason, err = r.feed(ctx, source); err != nil {
			return nil, err
		} else if feed != nil {
			r.outcome.Mode = Incremental
		}
	}
	r.setMark(planMark, signature)
	r.setMark(nextMark, source.Version+1)
	if err := r.reshape(ctx, fields); err != nil {
		return nil, err
	}
	r.noteLineage(f)
	places := placesOf(r.schema, fields)
	return func(ctx context.Context, p *gate.Permit, w *tables.Writer) error {
		b := &batch{refresh: r, composer: compose(ctx), permit: p, writer: w, places: places}
		if m.aggregate != nil {
			return b.updateGroups(ctx, m, feed)
		} else if feed != nil {
			return b.updateRows(m, feed)
		}
		return w.Insert(ctx, f.rows, places)
	}, nil
}

func (r *refresh) hasExactly(fields []types.Field) bool {
	all := types.StructOf(tables.SQLFields(r.table.Schema())...)
	return !slices.ContainsFunc(fields, func(f types.Field) bool {
		i := all.FieldIndex(f.Name)
		return i < 0 || !all.Fields[i].Type.Equal(f.Type)
	})
}

// feed gives the source's changes since the last refresh, or why it cannot.
func (r *refresh) feed(ctx context.Context, source gate.Protected) (_ *bind.Relation, why string, err error) {
	next, access, name := r.mark(nextMark), r.request.Access(source.Table), source.Table.FullName()
	opened, err := r.Store.Tables.Open(access)
	if err != nil {
		return nil, "", err
	}
	table := opened.Table
	if next > source.Version+1 {
		return nil, name + " is read at an older version than before", nil
	}
	// An erasure removes or blanks the person's rows in the change feed, so the feed cannot remove them from the
	// view.
	broken, err := anyCommit(ctx, table, next, source.Version, func(e lakehouse.Entry) bool {
		return e.Info.Operation == "ERASE" || slices.ContainsFunc(e.Actions, func(a lakehouse.Action) bool { return a.Metadata != nil })
	})
	if broken || err != nil {
		return nil, "since the last refresh, " + name + " has had an erasure, a new definition or a cut in its log", err
	}
	bounds := cdf.Range{From: cdf.Bound{Version: &next}, Through: cdf.Bound{Version: &source.Version}}
	if next > source.Version {
		return &bind.Relation{}, "", nil
	}
	changes, err := cdf.Read(ctx, table, bounds)
	if fault.Is(err, fault.Invalid) || fault.Is(err, fault.NotFound) || fault.Is(err, fault.Unsupported) {
		return nil, fmt.Sprintf("the change data feed of %s is off or incomplete", name), nil
	} else if err != nil {
		return nil, "", err
	}
	blanked, err := tables.Blanked(ctx, table)
	if err != nil || changes.Erased || slices.ContainsFunc(changes.Files, func(f cdf.File) bool {
		file, _ := table.FileName(f.Path)
		return blanked[file] != nil
	}) {
		return nil, "an erasure has blanked rows in the change data feed of " + name, err
	}
	_, feed, err := r.Store.Tables.Changes(ctx, access, bounds)
	return feed, "", err
}
