package access

import (
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim"
)

// names finds objects and principals by id, dropped and deleted ones too, and each only once. After a failure it
// gives blanks, and err has the cause.
type names struct {
	db         metastore.Querier
	directory  *scim.Directory
	objects    map[string]*catalog.Object
	principals map[string]scim.Principal
	err        error
}

func (s *Service) names(db metastore.Querier) *names {
	return &names{db: db, directory: s.gate.Directory, objects: map[string]*catalog.Object{},
		principals: map[string]scim.Principal{"": {}}}
}

func (n *names) object(ctx context.Context, id string) *catalog.Object {
	if n.objects[id] == nil && n.err == nil {
		n.objects[id], n.err = catalog.ByID(ctx, n.db, id)
	}
	if n.err != nil {
		return &catalog.Object{}
	}
	return n.objects[id]
}

func (n *names) principal(ctx context.Context, id string) scim.Principal {
	if _, known := n.principals[id]; !known && n.err == nil {
		n.principals[id], n.err = n.directory.ByID(ctx, n.db, id)
	}
	return n.principals[id]
}
