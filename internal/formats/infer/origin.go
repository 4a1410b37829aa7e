package infer

import (
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
)

// Origin is the ID, in a plan's lineage, of a column that comes from files.
type Origin struct {
	Column string
	// HoldsRescued marks the column that rescuedDataColumn names.
	HoldsRescued bool

	rescuing bool
	reader   Reader
}

// MayBeRescued reports whether some of the column's values may go to the rescued column instead.
func (o *Origin) MayBeRescued() bool { return o.rescuing && !o.reader.protects(o.Column) }

func (r Reader) markOrigins(relation *bind.Relation, o *options) {
	for i, c := range relation.Columns {
		// No value is rescued from a STRING.
		rescuing := o.rescued != "" && !c.ByNameOnly && c.Type.Kind != types.KindString
		relation.Columns[i].Origin = &Origin{Column: c.Name, HoldsRescued: c.Name == o.rescued, rescuing: rescuing, reader: r}
	}
}
