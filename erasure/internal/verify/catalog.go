package verify

import (
	"context"
	"encoding/json"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
)

// Text is a piece of the catalog that mentions a person.
type Text struct {
	Person int
	Object *catalog.Object
	// What is "name, comment or definition", "tags", "PII patterns" or "filters, masks or policies".
	What string
}

// Catalog searches what users have written into the catalog.
func Catalog(ctx context.Context, q metastore.Querier, n *Needles) (found []Text, err error) {
	finder := n.Data.Finder()
	look := func(o *catalog.Object, what string, content any) {
		text, _ := json.Marshal(content) // plain strings cannot fail
		seen := map[int]bool{}
		finder.Each(text, func(person int) {
			if !seen[person] {
				seen[person], found = true, append(found, Text{person, o, what})
			}
		})
	}
	tags, err := catalog.AllTags(ctx, q)
	if err != nil {
		return nil, err
	}
	patterns, err := catalog.Patterns(ctx, q)
	if err != nil {
		return nil, err
	}
	look(catalog.Root(), "PII patterns", patterns)
	tagsOf := map[string][]catalog.Tag{}
	for _, t := range tags {
		tagsOf[t.Object] = append(tagsOf[t.Object], t)
	}
	for _, kind := range []acl.Kind{acl.Catalog, acl.Schema, acl.Table, acl.View, acl.Function, acl.Secret, acl.Vault,
		acl.Pipeline, acl.ExternalLocation, acl.Share, acl.Recipient} {
		objects, err := catalog.OfKind(ctx, q, kind)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			rules, err := catalog.Rules(ctx, q, o.ID)
			if err != nil {
				return nil, err
			}
			look(o, "name, comment or definition", []any{o.Name, o.Details})
			look(o, "tags", tagsOf[o.ID])
			look(o, "filters, masks or policies", rules)
		}
	}
	return found, nil
}
