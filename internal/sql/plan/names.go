package plan

import "strconv"

// Names makes up the names in the SQL that an engine renders from one plan. Each is unique in the statement, so
// none has to be qualified or quoted. The zero value is ready to use.
type Names struct {
	columns map[*Column]string
	serial  int
}

// Fresh returns a name that nothing else in the statement has.
func (n *Names) Fresh(prefix string) string {
	n.serial++
	return prefix + strconv.Itoa(n.serial)
}

// Name returns a column's name, which is the same at every call.
func (n *Names) Name(c *Column) string {
	if n.columns[c] == "" {
		n.Rename(c, n.Fresh("c"))
	}
	return n.columns[c]
}

// Rename makes sql stand for a column from now on.
func (n *Names) Rename(c *Column, sql string) {
	if n.columns == nil {
		n.columns = map[*Column]string{}
	}
	n.columns[c] = sql
}

// List returns the Name of each column.
func (n *Names) List(columns []*Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = n.Name(c)
	}
	return names
}
