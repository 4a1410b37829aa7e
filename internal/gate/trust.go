package gate

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
)

// Stored SQL finds its sources by name. Without the checks in this file, anyone could reuse the name of a dropped or
// renamed source, and so supply a view's rows or decide what a filter lets through.

// trusted reports whether definer, a view, function or dataset, may use o. The creator of o must be in
// definer.Trusts, or must be able to manage definer and so could redefine it anyway.
func (r *Request) trusted(ctx context.Context, definer, o *catalog.Object) (bool, error) {
	// A share finds its tables by id.
	if definer.Parent == nil || definer.Kind == acl.Share || o.Creator == "" || slices.Contains(definer.Trusts, o.Creator) {
		return true, nil
	}
	return r.Manages(ctx, o.Creator, definer)
}

func (r *Request) requireTrusted(ctx context.Context, definer, o *catalog.Object) error {
	if trusted, err := r.trusted(ctx, definer, o); trusted || err != nil {
		return err
	}
	return r.refuse("a view or function that this statement needs names an object that someone else has made since; " +
		"its owner must define it again")
}

// RequireTrusted refuses unless the dataset trusts every object that the queries bound so far name directly.
func (r *Request) RequireTrusted(ctx context.Context, dataset *catalog.Object) error {
	for _, o := range r.direct {
		if trusted, err := r.trusted(ctx, dataset, o); err != nil {
			return err
		} else if !trusted {
			return r.refuse("%s names %v, which someone else has made since; its owner must declare it again, or replace its pipeline",
				dataset.FullName(), o)
		}
	}
	return nil
}

// Trusts lists the caller and the creators of the objects that the queries bound so far name. Store it with a
// definition, as catalog.Details.Trusts.
func (r *Request) Trusts() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(r.creators), r.who.ID))))
}
