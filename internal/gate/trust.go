package gate

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/catalog"
)

// Stored SQL finds its sources by name. A stranger who took the name of one that was dropped or
// renamed would feed a view, or decide what a filter lets through.

// trusted reports whether an object was made by someone who had made one of the definer's sources
// when it was defined, or who could define it anew.
func (r *Request) trusted(ctx context.Context, definer, o *catalog.Object) (bool, error) {
	if definer.Parent == nil || o.Creator == "" || slices.Contains(definer.Trusts, o.Creator) {
		return true, nil
	}
	return r.Manages(ctx, o.Creator, definer)
}

func (r *Request) requireTrusted(ctx context.Context, definer, o *catalog.Object) error {
	if trusted, err := r.trusted(ctx, definer, o); trusted || err != nil {
		return err
	}
	return r.refuse("a view or function that this statement needs names an object that someone else has made since; its owner must define it again")
}

// RequireTrusted refuses unless a dataset trusts all that the queries bound so far name themselves.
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

// Trusts lists the caller, and who made the objects that queries bound so far name.
func (r *Request) Trusts() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(r.creators), r.who.ID))))
}
