package scim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim/internal/store"
)

// Membership is a group that a principal belongs to, directly or not.
type Membership struct {
	ID   string
	Name string
	// Path is the chain of group names through which the principal belongs, ending with this group.
	Path []string
}

// Identity is everything that an access decision may use about a principal.
type Identity struct {
	Principal
	Groups []Membership
	// Attributes holds the provider's values under lower-case names such as
	// "department" and "name.givenname". A multi-valued attribute gives its
	// primary value, or else its first.
	Attributes map[string]string
}

// Identity describes a principal, active or not. A deleted one is NOT_FOUND.
func (*Directory) Identity(ctx context.Context, q metastore.Querier, id string) (Identity, error) {
	row, err := store.Live(ctx, q, id)
	if err != nil {
		return Identity{}, err
	}
	groups, err := store.Groups(ctx, q, row)
	if err != nil {
		return Identity{}, err
	}
	var attributes map[string]any
	if err := json.Unmarshal([]byte(row.Attributes), &attributes); err != nil {
		return Identity{}, fault.New(fault.Corrupt, "the stored attributes of `%s` are damaged", row.Name)
	}
	who := Identity{Principal: principal(row), Attributes: map[string]string{"username": row.Name}}
	flatten(who.Attributes, "", attributes)
	if email, ok := who.Attributes["emails"]; ok {
		who.Attributes["email"] = email
	}
	for _, g := range groups {
		who.Groups = append(who.Groups, Membership{ID: g.ID, Name: g.Name, Path: g.Path})
	}
	return who, nil
}

// IsMember reports whether the principal belongs to the named group.
func (i Identity) IsMember(group string) bool {
	group = store.Fold(group)
	return slices.ContainsFunc(i.Groups, func(m Membership) bool { return store.Fold(m.Name) == group })
}

// Attribute looks up one of Attributes without regard to case.
func (i Identity) Attribute(name string) (string, bool) {
	value, ok := i.Attributes[strings.ToLower(name)]
	return value, ok
}

func flatten(into map[string]string, path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			switch {
			case strings.HasPrefix(name, "urn:"):
				flatten(into, "", inner)
			case path == "":
				flatten(into, strings.ToLower(name), inner)
			default:
				flatten(into, path+"."+strings.ToLower(name), inner)
				if name == "value" {
					flatten(into, path, inner)
				}
			}
		}
	case []any:
		primary := slices.IndexFunc(v, func(item any) bool {
			fields, _ := item.(map[string]any)
			return fields["primary"] == true
		})
		if len(v) > 0 {
			flatten(into, path, v[max(primary, 0)])
		}
	default:
		into[path] = fmt.Sprint(v)
	}
}
