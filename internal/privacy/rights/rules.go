package rights

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Rule says how long the rows of a table, or of a schema's tables, are kept.
type Rule struct {
	Object string
	// Amount is the number of Units to keep rows for. 0 keeps them for ever, overriding any inherited rule.
	Amount int64
	// Unit is DAY, MONTH or YEAR.
	Unit string
	// Column is the date column: its key in a table's rule, or its lower-case name in a schema's rule.
	Column string
}

// SetRule stores a rule, in place of the object's last.
func SetRule(ctx context.Context, tx *metastore.Tx, r Rule) error {
	if err := UnsetRule(ctx, tx, r.Object); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "INSERT INTO retention_rules VALUES (?, ?, ?, ?)", r.Object, r.Amount, r.Unit, r.Column)
	return err
}

// UnsetRule removes an object's rule, if it has one.
func UnsetRule(ctx context.Context, tx *metastore.Tx, object string) error {
	tx.Touch(metastore.Securable, object)
	_, err := tx.Exec(ctx, "DELETE FROM retention_rules WHERE object = ?", object)
	return err
}

// StoredRules lists the rules that are set on tables and schemas.
func StoredRules(ctx context.Context, q metastore.Querier) ([]Rule, error) {
	return metastore.Select(ctx, q, func(r *Rule) []any { return []any{&r.Object, &r.Amount, &r.Unit, &r.Column} },
		"SELECT object, amount, unit, column_key FROM retention_rules")
}

// before is the first day whose rows are still kept.
func (r Rule) before(now time.Time) string {
	if r.Unit == "DAY" {
		return now.UTC().AddDate(0, 0, -int(r.Amount)).Format(time.DateOnly)
	}
	months := map[string]int{"MONTH": 1, "YEAR": 12}[r.Unit]
	return requests.AddMonths(now.UTC(), -months*int(r.Amount)).Format(time.DateOnly)
}

func (r Rule) period() string {
	if r.Amount == 1 {
		return "1 " + strings.ToLower(r.Unit)
	}
	return fmt.Sprintf("%d %ss", r.Amount, strings.ToLower(r.Unit))
}

// applied is the rule that binds one table, with the table's own column.
type applied struct {
	Rule
	// from is where the rule was set.
	from *catalog.Object
	name string // of the column
	// problem, if set, says why the rule cannot be enforced.
	problem string
}

func (a *applied) enforced() bool { return a != nil && a.Amount > 0 && a.problem == "" }

// ruling works out which rule binds each table.
type ruling struct {
	*Service
	graph *graph.Graph
	now   time.Time
	set   map[string]Rule
	found map[string]*applied
}

// rules gives, by table, its own rule, or else its schema's, or else its sources'.
func (s *Service) rules(ctx context.Context, g *graph.Graph, now time.Time) (map[string]*applied, error) {
	stored, err := StoredRules(ctx, s.gate.DB)
	if len(stored) == 0 {
		return nil, err
	}
	r := ruling{s, g, now, map[string]Rule{}, map[string]*applied{}}
	for _, rule := range stored {
		r.set[rule.Object] = rule
	}
	for _, t := range g.Tables {
		r.of(ctx, t)
	}
	return r.found, nil
}

func (r ruling) of(ctx context.Context, t *graph.Table) *applied {
	if a, known := r.found[t.ID]; known {
		return a
	}
	r.found[t.ID] = nil // while it is worked out, for a cycle
	var schema []lakehouse.Field
	var unreadable error
	if t.Location != "" {
		var latest tables.Outline
		latest, unreadable = r.holds.Tables.Outline(ctx, t.Object)
		schema = latest.Schema
	}
	var a *applied
	if rule, own := r.set[t.ID]; own {
		a = &applied{Rule: rule, from: t.Object}
	} else if rule, wide := r.set[t.Parent.ID]; wide && rule.Amount > 0 {
		a = &applied{Rule: rule, from: t.Parent}
		if i := slices.IndexFunc(schema, func(f lakehouse.Field) bool { return strings.EqualFold(f.Name, rule.Column) }); i >= 0 {
			a.Column = tables.Key(schema[i])
		} else if inherited := r.inherit(ctx, t); inherited != nil {
			a = inherited
		}
	} else if !wide {
		a = r.inherit(ctx, t)
	}
	if a != nil && a.enforced() && t.Location != "" {
		switch i := slices.IndexFunc(schema, func(f lakehouse.Field) bool { return tables.Key(f) == a.Column }); {
		case unreadable != nil:
			a.problem = "it cannot be read: " + fault.From(unreadable).Error()
		case i < 0 || !IsDated(tables.SQLType(schema[i].Type)):
			a.problem = "it has no such column of dates or timestamps"
		default:
			a.name = schema[i].Name
		}
	}
	r.found[t.ID] = a
	return a
}

// IsDated reports whether a rule can go by a column of a type.
func IsDated(t types.Type) bool {
	return slices.Contains([]types.Kind{types.KindDate, types.KindTimestamp, types.KindTimestampNTZ}, t.Kind)
}

// inherit gives a table the rule of a source table whose date column it copies. If the copy also holds dates from
// elsewhere, the rule is not enforced, since it would delete rows that it was never meant for.
func (r ruling) inherit(ctx context.Context, t *graph.Table) (best *applied) {
	longest, mixed := map[string]*applied{}, map[string]bool{}
	var columns []string
	var undated *applied
	for _, e := range t.Lineage {
		var rule *applied
		source := r.graph.Table(e.Source.Object)
		if source == t && e.Source == e.Target {
			continue
		} else if source != nil && source != t {
			rule = r.of(ctx, source)
		}
		column := e.Target.Column
		if !rule.enforced() || rule.Column != e.Source.Column || e.Relation != catalog.Copied || e.Steps != "" || e.Target.Path != "" {
			mixed[column] = true
			if rule != nil && rule.Amount > 0 && e.Relation != catalog.Anonymized &&
				slices.ContainsFunc(t.Personal, func(p catalog.Place) bool { return p.Column == column }) {
				undated = &applied{Rule: rule.Rule, from: rule.from,
					problem: "it holds personal data from a table with a rule, and no copy of that rule's column"}
			}
		} else if other := longest[column]; other == nil || rule.before(r.now) < other.before(r.now) {
			longest[column], columns = &applied{Rule: rule.Rule, from: rule.from}, append(columns, column)
		}
	}
	for _, column := range columns {
		a := longest[column]
		if a.Column = column; mixed[column] {
			a.problem = "it has rows of its own, or its copy of the rule's column was also filled from elsewhere"
		}
		if best == nil || a.enforced() && (!best.enforced() || a.before(r.now) > best.before(r.now)) {
			best = a
		}
	}
	return cmp.Or(best, undated)
}

// RetentionColumns declares the columns of RetentionRows.
const RetentionColumns = "table_name STRING, column_name STRING, retention STRING, keeps_from DATE, set_on STRING, " +
	"status STRING, detail STRING"

// RetentionRows lists each table that a rule reaches, and whether it is enforced.
func (s *Service) RetentionRows(ctx context.Context, r *gate.Request) (rows [][]any, err error) {
	g, err := graph.Load(ctx, s.gate.DB)
	if err != nil {
		return nil, err
	}
	rules, err := s.rules(ctx, g, r.Now())
	for _, t := range g.Tables {
		switch a := rules[t.ID]; {
		case a == nil:
		case a.Amount == 0:
			rows = append(rows, []any{t.FullName(), nil, nil, nil, a.from.FullName(), "exempt", nil})
		case a.problem != "":
			rows = append(rows, []any{t.FullName(), nil, a.period(), nil, a.from.FullName(), "unenforceable", a.problem})
		default:
			from, _ := time.Parse(time.DateOnly, a.before(r.Now())) // it was formatted so
			rows = append(rows, []any{t.FullName(), a.name, a.period(), from, a.from.FullName(), "enforced", nil})
		}
	}
	return rows, err
}
