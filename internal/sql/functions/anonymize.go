package functions

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Functions that coarsen a value. Each counts as anonymizing, and so stops a `pii` tag from following the
// lineage, only if its arguments do lose information. None quotes a value in an error.
func init() {
	add(
		Function{Names: "mask_partial", Build: maskPartial,
			Sig: "str:string, keepFirst:const int=0, keepLast:const int=4, char:const string='*' -> string"},
		Function{Names: "mask_email", Sig: "string -> string", Lineage: Anonymizes, Go: maskEmail},
		Function{Names: "ip_truncate", Sig: "ip:string, v4:const int=24, v6:const int=48 -> string", Build: ipTruncate},
		Function{Names: "round_to", Sig: "numeric, const numeric -> $1", Build: roundTo},
		Function{Names: "bin_range", Sig: "numeric, const numeric -> string", Build: binByWidth},
		Function{Names: "bin_range", Sig: "numeric, const numeric, const numeric, const numeric... -> string", Build: binByEdges},
		Function{Names: "cap", Sig: "T, T, T -> T", Macro: "if(isnull(_1), _1, least(greatest(_1, _2), _3))"},
		Function{Names: "age_band", Sig: "numeric, const int=10, const int=90 -> string", Build: ageBand},
		Function{Names: "truncate_date", Sig: "date, const string='year' -> date", Build: truncateDate},
		Function{Names: "truncate_date", Sig: "timestamp, const string='year' -> timestamp", Build: truncateDate},
		Function{Names: "truncate_date", Sig: "timestamp_ntz, const string='year' -> timestamp_ntz", Build: truncateDate},
	)
}

func coarsen(c *plan.Call, anonymizes bool, row func(Values) any) plan.Expr {
	if anonymizes {
		c.Flow = plan.Anonymized
	}
	return implement(c, row)
}

func intBetween(c *plan.Call, i, low, high int) int {
	n, ok := ValueOf(c.Args[i]).(int64)
	if !ok || n < int64(low) || n > int64(high) {
		invalid("argument %d of %s must be from %d to %d", i+1, c.Name, low, high)
	}
	return int(n)
}

func maskPartial(c *plan.Call) plan.Expr {
	first, last := intBetween(c, 1, 0, 1000), intBetween(c, 2, 0, 1000)
	char, _ := ValueOf(c.Args[3]).(string)
	with := []rune(char)
	if len(with) != 1 {
		invalid("mask_partial masks with one character")
	}
	return coarsen(c, first+last <= 4, func(a Values) any {
		text := a.runes(0)
		for i := range text {
			if len(text) <= first+last || first <= i && i < len(text)-last {
				text[i] = with[0]
			}
		}
		return string(text)
	})
}

func maskEmail(a Values) any {
	text := strings.TrimSpace(a.str(0))
	local, domain, ok := strings.Cut(text, "@")
	if !ok || local == "" || strings.ContainsAny(domain, "@ \t\r\n,;") {
		return "***"
	}
	if letters := []rune(local); len(letters) > 1 {
		return string(letters[0]) + "***@" + domain
	}
	return "***@" + domain
}

func ipTruncate(c *plan.Call) plan.Expr {
	v4, v6 := intBetween(c, 1, 0, 32), intBetween(c, 2, 0, 128)
	return coarsen(c, v4 <= 24 && v6 <= 48, func(a Values) any {
		address, err := netip.ParseAddr(strings.TrimSpace(a.str(0)))
		if err != nil {
			return nil
		}
		if address = address.Unmap(); address.Is4() {
			return must(address.Prefix(v4)).String()
		}
		return must(address.Prefix(v6)).String()
	})
}

// exact reads any number as a decimal. It fails for NULL, NaN and the infinities.
func exact(v any) (types.Decimal, bool) {
	switch v := v.(type) {
	case int64:
		return types.NewDecimal(v, 0), true
	case float64:
		return types.DecimalFromFloat(v)
	}
	d, ok := v.(types.Decimal)
	return d, ok
}

// stepOf reads the width of a bin. coarse is set if the width is above 1, so that neighbouring whole numbers
// can share a bin.
func stepOf(c *plan.Call) (step types.Decimal, coarse bool) {
	step, ok := exact(ValueOf(c.Args[1]))
	if !ok || step.Unscaled.Sign() <= 0 {
		invalid("the second argument of %s must be above zero", c.Name)
	}
	return step, step.Cmp(types.NewDecimal(1, 0)) > 0
}

func roundTo(c *plan.Call) plan.Expr {
	step, coarse := stepOf(c)
	to := c.Of
	return coarsen(c, coarse, func(a Values) any {
		n, ok := exact(a[0])
		if !ok {
			return a[0]
		}
		rounded := n.Div(step, 0, types.HalfUp).Mul(step)
		result := types.TryCast(rounded, rounded.Type(), to)
		if result == nil {
			fail("round_to gives a number that does not fit %s; cast its argument to a wider type", to)
		}
		return result
	})
}

func binByWidth(c *plan.Call) plan.Expr {
	step, coarse := stepOf(c)
	return coarsen(c, coarse, func(a Values) any {
		n, ok := exact(a[0])
		if !ok {
			return nil
		}
		low := n.Div(step, 0, types.Floor).Mul(step)
		return fmt.Sprintf("[%s, %s)", low, low.Add(step))
	})
}

func binByEdges(c *plan.Call) plan.Expr {
	var edges []types.Decimal
	for i, arg := range c.Args[1:] {
		edge, ok := exact(ValueOf(arg))
		if !ok || i > 0 && edge.Cmp(edges[i-1]) <= 0 {
			invalid("the edges of bin_range must rise")
		}
		edges = append(edges, edge)
	}
	return coarsen(c, true, func(a Values) any {
		n, ok := exact(a[0])
		if !ok {
			return nil
		}
		switch above := slices.IndexFunc(edges, func(edge types.Decimal) bool { return edge.Cmp(n) > 0 }); above {
		case 0:
			return fmt.Sprintf("< %s", edges[0])
		case -1:
			return fmt.Sprintf(">= %s", edges[len(edges)-1])
		default:
			return fmt.Sprintf("[%s, %s)", edges[above-1], edges[above])
		}
	})
}

func ageBand(c *plan.Call) plan.Expr {
	width, top := intBetween(c, 1, 1, 200), intBetween(c, 2, 1, 200)
	c.Args[0] = cast(c.Args[0], types.Double)
	return coarsen(c, true, func(a Values) any {
		switch age := a.float(0); {
		case age >= float64(top):
			return fmt.Sprintf("%d+", top)
		case age >= 0:
			low := int(age) / width * width
			return fmt.Sprintf("%d-%d", low, min(low+width, top)-1)
		}
		return nil
	})
}

func truncateDate(c *plan.Call) plan.Expr {
	unit, _ := ValueOf(c.Args[1]).(string)
	months := map[string]int{"decade": 120, "year": 12, "quarter": 3, "month": 1}[strings.ToLower(unit)]
	if months == 0 {
		invalid("truncate_date takes 'decade', 'year', 'quarter' or 'month'")
	}
	return coarsen(c, true, func(a Values) any {
		elapsed := a.time(0).Year()*12 + int(a.time(0).Month()) - 1
		return time.Date(0, time.Month(elapsed-(elapsed%months+months)%months+1), 1, 0, 0, 0, 0, time.UTC)
	})
}
