package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/load"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// stream is the resolver for one flow. It resolves the flow's STREAM to the rows that have not been read yet.
type stream struct {
	bind.Resolver
	*refresh
	flow     *syntax.CreateFlow
	relation *bind.Relation

	files *load.Batch

	source                                        *tablewrite.Table
	ignoreDeletes, skipChangeCommits, ignoreRules bool
	// adds are the files to read. rules is a digest of the filters and masks that apply to the reader, or 0.
	adds  []*lakehouse.Add
	rules int64
	// gap is why the stream cannot continue from its last position. reread is why it reads its source from the start
	// instead.
	gap, reread string
}

// name returns the prefix of the stream's marks, which differs for each flow and each full refresh.
func (s *stream) name() string {
	g := s.mark(generation)
	if s.outcome.Mode == Full {
		g++
	}
	return fmt.Sprintf("%d/%x", g, digest(strings.ToLower(s.flow.Name)))
}

func (s *stream) skips() bool { return s.ignoreDeletes || s.skipChangeCommits }

func (s *stream) due() bool { return len(s.adds) > 0 || s.files != nil && s.files.New > 0 }

// TableFunction implements bind.Resolver.
func (s *stream) TableFunction(ctx context.Context, name syntax.Name, args bind.Arguments) (_ *bind.Relation, err error) {
	switch {
	case s.Materialized || len(name) != 1 || name[0] != syntax.StreamTable && name[0] != syntax.StreamFiles:
		return s.Resolver.TableFunction(ctx, name, args)
	case s.relation != nil:
		return nil, fault.New(fault.Unsupported,
			"a flow reads one STREAM; to unite streams give each a flow, and to join them use a materialized view")
	case name[0] == syntax.StreamTable:
		s.relation, err = s.openTable(ctx, args)
	case s.tablesOnly:
		s.files, err = &load.Batch{}, load.ErrNoFiles
	default:
		s.files = &load.Batch{Name: s.name(), Streaming: true, Reader: infer.Reader{Scratch: s.request.Scratch()}}
		s.relation, err = s.files.Open(ctx, s.request, s.table, args)
	}
	return s.relation, err
}

func (s *stream) takeOptions(named map[string]bind.Constant) error {
	flags := map[string]*bool{"ignoredeletes": &s.ignoreDeletes, "skipchangecommits": &s.skipChangeCommits, "ignorerules": &s.ignoreRules}
	for name, c := range named {
		if flags[name] == nil || c.Value != "true" && c.Value != "false" {
			return fault.New(fault.Unsupported, "a stream has no option %s with that value; "+
				"ignoreDeletes, skipChangeCommits and ignoreRules are each true or false", personal.Of(name))
		}
		*flags[name] = c.Value == "true"
	}
	return nil
}

func (s *stream) openTable(ctx context.Context, args bind.Arguments) (*bind.Relation, error) {
	var text string
	if len(args.Positional) > 0 {
		text, _ = args.Positional[0].Value.(string)
	}
	name, err := syntax.ParseName(text)
	if err = cmp.Or(err, s.takeOptions(args.Named)); err != nil {
		return nil, err
	}
	o, err := s.request.Resolver().Authorize(ctx, acl.Select, acl.Table, name)
	if err != nil {
		return nil, err
	}
	if o.Location == "" || o.ID == s.table.Object.ID {
		return nil, fault.New(fault.Invalid, "STREAM reads another Delta table, which %v is not", o)
	}
	if s.source, err = s.Store.Open(ctx, s.request, o); err != nil {
		return nil, err
	}
	_, protection, err := s.source.Visible(ctx)
	if protection.Any() && !s.ignoreRules {
		s.rules = digest(protection.Filters, protection.Masks)
	}
	if err == nil {
		err = s.chooseFiles(ctx)
	}
	if err != nil {
		return nil, err
	}
	relation, _, err := s.request.Resolver().Protect(ctx, o, tablewrite.Keyed(s.source.Snapshot, s.source.AddedRelation(s.adds)))
	return relation, err
}

func (s *stream) chooseFiles(ctx context.Context) (err error) {
	next, source, rules := s.mark(s.name()+"/next"), s.source.Object.FullName(), s.mark(s.name()+"/rules")
	switch {
	case next == 0 || s.trial:
		s.adds = s.source.Files()
	case s.mark(s.name()+"/source") != digest(s.source.Metadata().ID) || next > s.source.Version()+1:
		s.gap = source + " is not the table that it was reading"
	case next > s.source.Version() && rules == s.rules:
	case s.rules != 0 || rules != 0 && !s.ignoreRules:
		s.gap = "a row filter, a mask or a restriction of processing binds or bound " + source +
			", so rows that were passed over may be due (unless the stream has the option ignoreRules)"
	default:
		s.adds, s.gap, err = s.addedSince(ctx, next)
	}
	if s.gap != "" && s.repeatable(s.flow) {
		s.adds, s.gap, s.reread = s.source.Files(), "", s.gap
	}
	return err
}

// addedSince lists the files that appends have added from a version on.
func (s *stream) addedSince(ctx context.Context, next int64) (adds []*lakehouse.Add, gap string, err error) {
	table, source := s.source.Table, s.source.Object.FullName()
	gone := "an erasure or a VACUUM has removed parts of " + source + " that it had not read"
	history, err := table.History(ctx)
	if err != nil || next < history.Oldest() {
		return nil, gone, err
	}
	for e, err := range history.Entries(ctx, next, s.source.Version()) {
		if err != nil {
			return nil, "", err
		}
		added, removes := dataChanges(e)
		switch {
		case !removes:
			adds = append(adds, added...)
		case e.Info.Operation == "RECTIFY" && len(adds) > 0:
			return nil, "rows of " + source + " were rectified before it read them", nil
		case e.Info.Operation == "ERASE", e.Info.Operation == "RECTIFY": // these are applied to every copy directly
		case s.skipChangeCommits, s.ignoreDeletes && (len(added) == 0 || e.Info.Operation == "DELETE"):
		case e.Info.Operation == operation && e.Info.Parameters["mode"] == Full:
			return nil, source + " was refreshed in full", nil
		default:
			return nil, "", fault.New(fault.Conflict, "version %d of %s changed or deleted rows, and a stream "+
				"takes only appends; give it the option ignoreDeletes or skipChangeCommits, or refresh %s with FULL",
				e.Version, source, s.table.Object.FullName())
		}
	}
	if adds, err = table.WithStandIns(ctx, adds); errors.Is(err, storage.ErrNotFound) {
		return nil, gone, nil
	} else if err != nil {
		return nil, "", err
	}
	// A row that erasure blanked may survive, redacted, in a file that no append added, so the stream would miss it.
	if purged, err := tables.AnyPurged(ctx, table, adds); purged || err != nil {
		return nil, gone, err
	}
	return adds, "", nil
}

func dataChanges(e lakehouse.Entry) (added []*lakehouse.Add, removes bool) {
	for _, a := range e.Actions {
		if a.Add != nil && a.Add.DataChange {
			added = append(added, a.Add)
		}
		removes = removes || a.Remove != nil && a.Remove.DataChange
	}
	return added, removes
}

// advance sets the marks that record, in the refresh's commit, how far the stream has read.
func (s *stream) advance() error {
	if s.source != nil {
		s.setMark(s.name()+"/next", s.source.Version()+1)
		s.setMark(s.name()+"/source", digest(s.source.Metadata().ID))
		s.setMark(s.name()+"/rules", s.rules)
	} else if s.outcome.Mode == Full && s.files.Found == 0 && len(s.table.Files()) > 0 {
		return fault.New(fault.NotFound,
			"a stream's path holds no file, so a full refresh would only lose rows; use TRUNCATE if that is meant")
	}
	return nil
}

func (s *stream) notes() (notes []string) {
	switch {
	case s.reread != "":
		return []string{"a source was read again in full, since " + s.reread}
	case s.files == nil || s.tablesOnly:
	case s.files.Found == 0:
		return []string{"a stream's path holds no file"}
	case s.files.Changed > 0:
		return []string{fmt.Sprintf("%d files have changed since they were loaded, and are not loaded again", s.files.Changed)}
	}
	return nil
}

// check refuses a flow in which a new row could change what earlier rows gave.
func (s *stream) check(rows *plan.Query) error {
	if s.Materialized {
		return nil
	}
	var obstacle string
	switch found := s.reaches(rows.Root, distinct(s.flow), &obstacle); {
	case !found:
		return fault.New(fault.Invalid,
			"a streaming table's query reads FROM STREAM a table or read_files; without one, use a materialized view")
	case obstacle != "":
		return fault.New(fault.Unsupported, "a stream cannot pass through %s; use a materialized view", obstacle)
	}
	return nil
}

// reaches reports whether the stream's rows come out of a node, and notes any
// obstacle on their way.
func (s *stream) reaches(n plan.Node, mayBeDistinct bool, obstacle *string) (found bool) {
	problem := ""
	switch n := n.(type) {
	case *plan.Scan:
		return s.relation != nil && n.Source == s.relation.Source
	case *plan.Use:
		return s.relation != nil && n.Shared.Query == s.relation.Plan || s.reaches(n.Shared.Query.Root, false, obstacle)
	case *plan.Join:
		left, right := s.reaches(n.Left, false, obstacle), s.reaches(n.Right, false, obstacle)
		if found = left || right; left && (right || n.Kind == "RIGHT" || n.Kind == "FULL") ||
			right && n.Kind != "INNER" && n.Kind != "RIGHT" {
			problem = "a join with itself, or one that keeps the rows of the static side"
		}
	case *plan.SetOp:
		found, problem = slices.ContainsFunc(n.Inputs, func(q *plan.Query) bool { return s.reaches(q.Root, false, obstacle) }), n.Op
	default:
		_, isDistinct := n.(*plan.Distinct)
		if input := plan.InputOf(n); input != nil {
			found = s.reaches(input, mayBeDistinct && !isDistinct, obstacle)
		}
		if !isDistinct || !mayBeDistinct {
			problem = notRowByRow(n)
		}
	}
	if found && problem != "" {
		*obstacle = problem
	}
	return found
}

// notRowByRow names a node whose result for a row depends on other rows.
func notRowByRow(n plan.Node) string {
	switch n := n.(type) {
	case *plan.Aggregate:
		return "an aggregate"
	case *plan.Windows:
		return "a window function"
	case *plan.Limit:
		return "LIMIT"
	case *plan.Distinct:
		return "DISTINCT"
	case *plan.Join:
		return "a join"
	case *plan.SetOp:
		return n.Op
	}
	return ""
}
