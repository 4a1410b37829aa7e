package bind

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/pii/detect"
)

// The functions in this file expand to queries. They read tables just as the surrounding statement would, so
// privileges, row filters and masks all apply.
var privacyFunctions = []string{"generalize", "k_anonymize", "anonymity_report"}

func (e env) discover(x *syntax.Call, name string, s *scope) plan.Expr {
	var patterns []detect.Pattern
	var err error
	if e.session.Patterns != nil {
		patterns, err = e.session.Patterns(e.ctx)
		e.check(x, err)
	}
	result, err := functions.Discover(name, patterns, e.exprs(x.Args, s))
	e.check(x, err)
	return result
}

// ageBand takes an age, or a date of birth.
func (e env) ageBand(x *syntax.Call, args []plan.Expr) plan.Expr {
	if len(args) > 0 && args[0].Type().IsDatetime() {
		e.readClock(true)
		// As yyyymmdd, two dates are 10,000 apart for each full year.
		today, _ := strconv.ParseInt(e.session.Now.Format("20060102"), 10, 64)
		born := e.cast(x, e.apply(x, "date_format", args[0], literal("yyyyMMdd", types.String)), types.BigInt)
		args[0] = e.apply(x, "/", e.apply(x, "-", literal(today, types.BigInt), born), literal(int64(10000), types.BigInt))
	}
	return e.apply(x, "age_band", args...)
}

// nameIn reads an argument that is a name, bare or in a string.
func (e env) nameIn(arg syntax.Expr) syntax.Name {
	if bare, ok := arg.(*syntax.Ident); ok {
		return bare.Name
	}
	name, err := syntax.ParseName(e.constantAs(arg, nil, types.String, "a name").(string))
	if err != nil {
		e.invalid(arg, "this argument must name a table or a column")
	}
	return name
}

// generalize looks a value up in the first column of a hierarchy, and gives a
// later column. A value that is missing there, or is ambiguous, gives NULL.
func (e env) generalize(x *syntax.Call, s *scope) plan.Expr {
	if len(x.Args) != 3 {
		e.invalid(x, "generalize takes a value, the name of a hierarchy table, and a level")
	}
	table := e.nameIn(x.Args[1])
	columns := visible(e.inside(x, e.names).relation(&syntax.Table{Pos: x.Pos, Name: table}, nil).bindings, nil)
	asked, level, aliases := e.constant(x.Args[2], nil).Value, 0, make([]string, len(columns))
	for i, c := range columns {
		if name, _ := asked.(string); asked == int64(i) || strings.EqualFold(name, c.name) {
			level = i
		}
		aliases[i] = fmt.Sprint("level", i)
	}
	if level == 0 {
		e.invalid(x.Args[2], "the level is a number from 1 to %d, or the name of a column of the hierarchy after its first", len(columns)-1)
	}
	body, err := syntax.ParseExpr(fmt.Sprintf("(SELECT if(min(%[1]s) = max(%[1]s), min(%[1]s), NULL) FROM %s AS h "+
		"(%s) WHERE level0 = value)",
		aliases[level], table, strings.Join(aliases, ", ")))
	e.check(x, err)
	f := &Function{Resolver: e.names, Params: []Param{{Name: "value", Type: e.expr(x.Args[0], s).Type()}}, Body: body}
	return e.inline(x, fmt.Sprint("generalize ", table, level), f, x.Args[:1], s)
}

// quasi is the arguments of k_anonymize and anonymity_report.
type quasi struct {
	table     *syntax.Table
	columns   []syntax.Expr
	sensitive syntax.Expr
	k         int64
}

func (e env) quasi(x *syntax.TableFunction) (q quasi) {
	for i, arg := range x.Args {
		switch n, named := arg.(*syntax.Named); {
		case named && strings.EqualFold(n.Name, "k") && q.k == 0:
			if q.k = e.count(n.Value, nil, "k"); q.k < 2 {
				e.invalid(n, "k is at least 2")
			}
		case named && strings.EqualFold(n.Name, "sensitive") && q.sensitive == nil:
			q.sensitive = &syntax.Ident{Pos: n.Pos, Name: e.nameIn(n.Value)}
		case named:
			e.invalid(n, "%s has no parameter %s that is still free", x.Name, personal.Of(n.Name))
		case i == 0:
			q.table = &syntax.Table{Pos: arg.Position(), Name: e.nameIn(arg)}
		default:
			q.columns = append(q.columns, &syntax.Ident{Pos: arg.Position(), Name: e.nameIn(arg)})
		}
	}
	if q.table == nil || q.columns == nil {
		e.invalid(x, "%s takes a table, a view or a CTE, and then the columns that could identify someone", x.Name)
	}
	return q
}

func countOf(at syntax.Pos, arg syntax.Expr) *syntax.Call {
	return &syntax.Call{Pos: at, Name: syntax.Name{"count"}, Args: []syntax.Expr{arg}}
}

// kAnonymize withholds the rows of groups smaller than k. NULL is a value like any other.
func (e env) kAnonymize(x *syntax.TableFunction) source {
	q := e.quasi(x)
	if q.k == 0 || q.sensitive != nil {
		e.invalid(x, "k_anonymize takes a table, its columns, and k => 5 or the like")
	}
	size := countOf(x.Pos, &syntax.Star{})
	size.Over = &syntax.Window{Pos: x.Pos, Partition: q.columns}
	bound := e.query(&syntax.Query{Pos: x.Pos,
		Body: &syntax.Select{Pos: x.Pos, Items: []syntax.Item{{Expr: &syntax.Star{Pos: x.Pos}}}, From: q.table,
			Qualify: &syntax.Operator{Pos: x.Pos, Op: ">=",
				Args: []syntax.Expr{size, &syntax.Literal{Value: q.k, Type: types.BigInt}}}}}, nil)
	return sourceOf(bound.Root, x.Name, bound.Columns)
}

const defaultK = 5

func (e env) anonymityReport(x *syntax.TableFunction) source {
	q := e.quasi(x)
	if q.k == 0 {
		q.k = defaultK
	}
	var diversity syntax.Expr = &syntax.Literal{Type: types.BigInt}
	if q.sensitive != nil {
		distinct := countOf(x.Pos, q.sensitive)
		distinct.Distinct, diversity = true, distinct
	}
	groups := &syntax.Select{Pos: x.Pos, From: q.table, Group: &syntax.Group{Keys: q.columns},
		Items: []syntax.Item{{Expr: countOf(x.Pos, &syntax.Star{}), Alias: "group size"}, {Expr: diversity, Alias: "group diversity"}}}
	report, err := syntax.ParseQuery(fmt.Sprintf(`SELECT coalesce(sum(n), 0) AS row_count, count(*) AS group_count, min(n) AS k_anonymity,
		min(l) AS l_diversity, count_if(n = 1) AS unique_rows, coalesce(sum(if(n < %d, n, 0)), 0) AS rows_under_k`, q.k))
	e.check(x, err)
	report.Body.(*syntax.Select).From = &syntax.Aliased{Pos: x.Pos, Alias: "g", Columns: []string{"n", "l"},
		Input: &syntax.Derived{Pos: x.Pos, Query: &syntax.Query{Pos: x.Pos, Body: groups}}}
	bound := e.query(report, nil)
	return sourceOf(bound.Root, x.Name, bound.Columns)
}
