package plan

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/types"
)

// neverFail are the functions that have a result for every argument. Any other is taken to fail on some.
var neverFail = strings.Fields(`= != < <= > >= <=> equal_null in and or not isnull isnotnull case coalesce greatest least
	let . transform named_struct struct array size cardinality array_size array_contains get map_keys map_values
	concat concat_ws length len char_length character_length octet_length upper ucase lower lcase trim ltrim rtrim
	substring substr left right replace contains startswith endswith instr reverse translate substring_index like
	md5 sha1 sha crc32 hash xxhash64 mask mask_email mask_partial get_json_object :
	year quarter month day dayofmonth dayofweek hour minute second datediff date_diff
	count min max first last any_value bool_and bool_or row_number rank dense_rank`)

// mayFail reports whether computing e from its operands may be an error.
func mayFail(e Expr) bool {
	switch e := e.(type) {
	case *Call:
		return callMayFail(e)
	case *AggregateCall:
		return callMayFail(e.Call)
	case *WindowCall:
		return callMayFail(e.Call)
	case *Keyed:
		return e.Digest == nil // a vault may refuse a value
	case *GoCall:
		return true
	case *Subquery:
		return !e.Exists && e.In == nil && !atMostOneRow(e.Query.Root)
	}
	return false
}

func callMayFail(c *Call) bool {
	// constant gives an argument's value if it is one.
	constant := func(i int) any {
		if l, ok := c.Args[i].(*Literal); ok {
			return l.Value
		}
		return nil
	}
	switch c.Name {
	case "cast":
		return castMayFail(c)
	case "%", "mod", "pmod", "div":
		divisor, _ := constant(1).(int64)
		return divisor <= 0
	case "try_element_at": // an array has no element 0
		index, _ := constant(1).(int64)
		return c.Args[0].Type().Kind != types.KindMap && index == 0
	case "rlike", "regexp", "regexp_like", "regexp_replace", "sha2":
		return c.DuckDB == "" || constant(1) == nil
	case "[]":
		return c.Args[0].Type().Kind != types.KindMap
	case "json members", "with json members", KeptInPlace:
		return false
	case "fold case", "try_cast", "try_add", "try_subtract", "try_multiply", "try_divide", "try_mod":
		return false
	}
	return !slices.Contains(neverFail, c.Name)
}

func castMayFail(c *Call) bool {
	from, to := c.Args[0].Type(), c.Of
	switch {
	case from.Equal(to), c.Flow == Copied:
		return false
	case to.Kind == types.KindString:
		return !from.IsNumeric() && !from.IsDatetime() && from.Kind != types.KindBoolean
	case to.Kind == types.KindDouble:
		return !from.IsNumeric()
	case to.Kind == types.KindDate:
		return !from.IsDatetime()
	}
	return true
}

func atMostOneRow(n Node) bool {
	switch n := n.(type) {
	case *Project:
		return atMostOneRow(n.Input)
	case *Aggregate:
		return len(n.Keys) == 0 && n.Sets == nil
	case *Limit:
		return n.Count == 0 || n.Count == 1
	case *Rows:
		return len(n.Values) <= 1
	}
	return false
}

// CanFail reports whether some values could make e, or a subquery in it, end in an error.
func CanFail(e Expr) bool { return failures{}.in(&Filter{Input: OneRow(), Cond: e}) }

// failures remembers which shared queries can fail.
type failures map[*Shared]bool

func (f failures) in(root Node) (found bool) {
	visitor{
		node: func(n Node) {
			if use, ok := n.(*Use); ok {
				found = found || f.inShared(use.Shared)
			}
		},
		expr: func(e Expr) { found = found || mayFail(e) },
	}.walk(root)
	return found
}

func (f failures) inShared(s *Shared) bool {
	if _, known := f[s]; !known {
		f[s] = s.Step != nil || f.in(s.Query.Root) // a recursive query may run out of rounds
	}
	return f[s]
}
