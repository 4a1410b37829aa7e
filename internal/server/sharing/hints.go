package sharing

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/lakehouse"
)

// Hints are best effort: one that is not understood is left out, and the client gets more files.

const maxHints = 100

var (
	// mirrored has the comparison that results when its sides are swapped.
	mirrored = map[string]string{"in": "in", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
	jsonOps  = map[string]string{"equal": "in", "lessThan": "<", "lessThanOrEqual": "<=", "greaterThan": ">", "greaterThanOrEqual": ">="}
	sqlHint  = regexp.MustCompile("(?i)^\\(?\\s*`?(\\w+)`?\\s*(?:(=|<=?|>=?)\\s*(?:(?:DATE\\s*)?'([^'\\\\]*)'|(-?\\d+))|(IS (?:NOT )?NULL))\\s*\\)?$")
)

// predicate is a node of jsonPredicateHints.
type predicate struct {
	Op        string      `json:"op"`
	Children  []predicate `json:"children"`
	Name      string      `json:"name"`
	Value     string      `json:"value"`
	ValueType string      `json:"valueType"`
}

func hints(sql []string, tree string) (all []governedfiles.Hint) {
	for _, text := range sql {
		switch m := sqlHint.FindStringSubmatch(strings.TrimSpace(text)); {
		case m == nil:
		case m[5] != "":
			all = append(all, hint(m[1], strings.ToLower(m[5]), ""))
		case m[4] != "":
			all = append(all, hint(m[1], m[2], "long", m[4]))
		default:
			all = append(all, hint(m[1], m[2], "string", m[3]))
		}
	}
	var root predicate
	if json.Unmarshal([]byte(tree), &root) == nil {
		all = append(all, root.hints()...)
	}
	return all[:min(len(all), maxHints)]
}

func hint(column, op, valueType string, values ...string) governedfiles.Hint {
	if op == "=" {
		op = "in"
	}
	return governedfiles.Hint{Condition: lakehouse.Condition{Column: column, Op: op, Values: values}, ValueType: valueType}
}

// hints lists conditions that every row which meets the predicate meets too.
func (p predicate) hints() (all []governedfiles.Hint) {
	switch c := p.Children; {
	case p.Op == "and":
		for _, child := range c {
			all = append(all, child.hints()...)
		}
	case p.Op == "isNull" && len(c) == 1 && c[0].Op == "column":
		all = append(all, hint(c[0].Name, "is null", ""))
	case p.Op == "not" && len(c) == 1 && c[0].Op == "isNull":
		for _, h := range c[0].hints() {
			all = append(all, hint(h.Column, "is not null", ""))
		}
	case jsonOps[p.Op] == "" || len(c) != 2 || c[0].ValueType != c[1].ValueType:
	case c[0].Op == "column" && c[1].Op == "literal":
		all = append(all, hint(c[0].Name, jsonOps[p.Op], c[1].ValueType, c[1].Value))
	case c[0].Op == "literal" && c[1].Op == "column":
		all = append(all, hint(c[1].Name, mirrored[jsonOps[p.Op]], c[0].ValueType, c[0].Value))
	}
	return all
}
