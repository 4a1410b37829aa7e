package rules

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// containerRule says that a catalog, schema, share or recipient exists. No file drops one, since it may hold data or
// have tokens. The comment is used only to create it.
func containerRule(o *catalog.Object, text string) *rule {
	return &rule{on: o, slot: "exists", put: func(s spelling) string {
		create := "CREATE " + string(o.Kind) + " IF NOT EXISTS " + s.path(o)
		if s.comparing {
			return create
		}
		return create + comment(text)
	}}
}

func storedContainer(_ context.Context, _ *state, o *catalog.Object) ([]*rule, error) {
	if !slices.Contains([]acl.Kind{acl.Catalog, acl.Schema, acl.Share, acl.Recipient}, o.Kind) || o.System() {
		return nil, nil
	}
	return one(containerRule(o, ""))
}

func declaredContainer(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.CreateContainer)
	if !ok || acl.Kind(s.Kind) == acl.ExternalLocation {
		return nil, nil
	}
	if s.Properties != nil && acl.Kind(s.Kind) != acl.Recipient {
		return nil, fault.New(fault.Invalid, "in a governance file, set a catalog's %s with ALTER CATALOG; other properties are no rules",
			catalog.PropertyRequireApproval)
	}
	o, err := r.object(ctx, policy.See, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return nil, err
	}
	if s.Properties == nil {
		return one(containerRule(o, s.Comment))
	}
	properties, err := declaredRecipientProperties(ctx, r, &syntax.SetProperties{Securable: s.Securable, Properties: s.Properties})
	return append([]*rule{containerRule(o, s.Comment)}, properties...), err
}
