package service

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim/internal/resource"
	"github.com/govd/govd/scim/internal/store"
)

const (
	// MaxResults is the largest page.
	MaxResults   = 1000
	defaultCount = 100

	ofKind = "WHERE p.kind = ? AND p.is_local = 0 AND p.deleted = 0"
)

// page gathers one page from a sequence of matches.
type page struct {
	skip, count, total int
	rows               []store.Row
}

// Search lists resources in the order of their creation, users before groups.
func (r *Request) Search(ctx context.Context, q metastore.Querier) (Reply, error) {
	p := &page{skip: max(r.StartIndex, 1) - 1, count: defaultCount}
	if r.Count != nil {
		p.count = min(max(*r.Count, 0), MaxResults)
	}
	if err := r.gather(ctx, q, p); err != nil {
		return Reply{}, err
	}
	resources := make([]any, len(p.rows))
	for i, row := range p.rows {
		var err error
		if resources[i], err = r.show(ctx, q, row); err != nil {
			return Reply{}, err
		}
	}
	r.Facts["rows"] = strconv.Itoa(len(resources))
	return Reply{Status: http.StatusOK, Body: resource.Document{
		"schemas":      []string{"urn:ietf:params:scim:api:messages:2.0:ListResponse"},
		"totalResults": p.total, "startIndex": p.skip + 1, "itemsPerPage": len(resources), "Resources": resources}}, nil
}

func (r *Request) gather(ctx context.Context, q metastore.Querier, p *page) error {
	types := []*resource.Type{resource.User, resource.Group}
	if r.Type != nil {
		types = []*resource.Type{r.Type}
	}
	unfit := 0
	for _, t := range types {
		if strings.TrimSpace(r.Filter) == "" {
			if err := p.addAll(ctx, q, t); err != nil {
				return err
			}
			continue
		}
		filter, err := t.Filter(r.Filter)
		if err == nil {
			err = r.addMatches(ctx, q, p, t, filter)
		} else if unfit++; unfit < len(types) {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *page) addAll(ctx context.Context, q metastore.Querier, t *resource.Type) error {
	var n int
	if err := q.QueryRowContext(ctx, "SELECT count(*) FROM principals p "+ofKind, kindOf(t)).Scan(&n); err != nil {
		return err
	}
	rows, err := store.Select(ctx, q, ofKind+" ORDER BY p.id LIMIT ? OFFSET ?", kindOf(t), p.count-len(p.rows), max(p.skip-p.total, 0))
	p.rows, p.total = append(p.rows, rows...), p.total+n
	return err
}

func (r *Request) addMatches(ctx context.Context, q metastore.Querier, p *page, t *resource.Type, filter *resource.Filter) error {
	some, all := filter.Needs(relation(t))
	consider := func(rows []store.Row) error {
		for _, row := range rows {
			doc, err := r.render(ctx, q, row, some, all)
			if err != nil {
				return err
			}
			if filter.Matches(doc) {
				if p.total++; p.total > p.skip && len(p.rows) < p.count {
					p.rows = append(p.rows, row)
				}
			}
		}
		return nil
	}
	if known := filter.Narrow("id", t.NameAttribute, "externalId", "emails.value", relation(t)+".value"); known != nil {
		rows, err := candidates(ctx, q, t, known)
		if err != nil {
			return err
		}
		return consider(rows)
	}
	for after := ""; ; {
		rows, err := store.Select(ctx, q, ofKind+" AND p.id > ? ORDER BY p.id LIMIT 1000", kindOf(t), after)
		if err != nil || len(rows) == 0 {
			return err
		}
		if err := consider(rows); err != nil {
			return err
		}
		after = rows[len(rows)-1].ID
	}
}

// candidates finds, by index, the resources for which any of the equalities may hold.
func candidates(ctx context.Context, q metastore.Querier, t *resource.Type, known []resource.Equality) ([]store.Row, error) {
	var all []store.Row
	for _, e := range known {
		var rows []store.Row
		var err error
		switch e.Path {
		case "id":
			rows, err = store.Select(ctx, q, "WHERE p.id = ?", e.Value)
		case t.NameAttribute:
			rows, err = store.Select(ctx, q, "WHERE p.folded = ?", e.Value)
		case "members.value":
			rows, err = store.Related(ctx, q, store.Row{ID: e.Value}, nil, true)
		case "groups.value":
			rows, err = store.Members(ctx, q, e.Value)
		default:
			rows, err = store.ByKey(ctx, q, store.Key{Attribute: e.Path, Value: e.Value})
		}
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	all = slices.DeleteFunc(all, func(row store.Row) bool { return row.Local || row.Deleted != 0 || typeOf(row) != t })
	slices.SortFunc(all, func(a, b store.Row) int { return strings.Compare(a.ID, b.ID) })
	return slices.Compact(all), nil
}

// Match finds the provisioned users whose indexed attribute is exactly value. For a case-insensitive
// attribute, only the case of ASCII letters is ignored: folding other letters would let a look-alike such as
// the Kelvin sign pass for someone else's name.
func Match(ctx context.Context, q metastore.Querier, attribute, value string) ([]store.Row, error) {
	rows, err := candidates(ctx, q, resource.User, []resource.Equality{{Path: attribute, Value: strings.ToLower(value)}})
	return slices.DeleteFunc(rows, func(row store.Row) bool {
		doc, _ := writable(row)
		if doc == nil {
			return true
		}
		if doc["id"] = row.ID; attribute == "id" || attribute == "externalId" {
			return doc[attribute] != value
		}
		emails, _ := doc["emails"].([]any)
		if attribute == "userName" {
			return lowerASCII(row.Name) != lowerASCII(value)
		}
		return !slices.ContainsFunc(emails, func(email any) bool {
			address, _ := email.(resource.Document)["value"].(string)
			return lowerASCII(address) == lowerASCII(value)
		})
	}), err
}

func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}
