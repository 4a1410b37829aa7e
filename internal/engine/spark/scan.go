package spark

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
)

// layout is a group of files that Spark can read together, using the schema of any one of them.
type layout struct {
	folder  string
	root    *fileschema.Node
	marked  plan.Marked
	indexes []int
	rows    int64
}

func (r *renderer) scan(n *plan.Scan) string {
	sized, ok := n.Source.(plan.Sized)
	if !ok {
		return r.refuse("files that are no table's")
	}
	if r.bytes += sized.Bytes(n.Conditions); r.job == nil {
		return r.nothing(n.Columns)
	}
	set, err := n.Source.Files(r.job.ctx, plan.Request{Columns: n.Ordinals, Conditions: n.Conditions})
	var layouts []*layout
	if err == nil {
		if set.Release != nil {
			r.job.releases = append(r.job.releases, set.Release)
		}
		layouts, err = r.job.arrange(set)
	}
	marks := r.job.newFolder()
	if err == nil && set.Marks != "" {
		err = r.job.shareMarks(set.Marks, marks)
	}
	if r.fail(err); len(layouts) == 0 {
		return r.nothing(n.Columns)
	}
	selects := make([]string, len(layouts))
	for i, l := range layouts {
		selects[i] = r.scanLayout(set, n.Columns, l, marks)
	}
	return strings.Join(selects, " UNION ALL ")
}

func (r *renderer) nothing(columns []*plan.Column) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = r.cast("NULL", c.Type) + " AS " + r.Name(c)
	}
	return clauses{from: "range(0)"}.selecting(items)
}

func readFooter(path string) (*fileschema.Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.Corrupt, "the file %s is missing", personal.Of(filepath.Base(path)))
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return fileschema.Read(f, info.Size(), filepath.Base(path))
}

func (j *job) arrange(set *plan.FileSet) (layouts []*layout, err error) {
	byKind := map[string]*layout{}
	for index, f := range set.Files {
		root, err := readFooter(f.Path)
		if err != nil {
			return nil, err
		}
		kind := fmt.Sprint(f.Marked)
		for _, field := range root.Fields {
			kind += fmt.Sprintf(" %q %d", field.Name, field.ID)
			if field.Leaf != nil {
				kind += fmt.Sprint(field.Leaf, field.Leaf.Kind())
			}
		}
		l := byKind[kind]
		if l == nil {
			l = &layout{folder: j.newFolder(), root: root, marked: f.Marked}
			byKind[kind], layouts = l, append(layouts, l)
		}
		l.indexes, l.rows = append(l.indexes, index), l.rows+root.Rows
		if err := j.share(f.Path, l.folder, index); err != nil {
			return nil, err
		}
	}
	for _, l := range layouts {
		j.expect(l.folder, l.rows)
	}
	return layouts, nil
}

func (j *job) shareMarks(path, folder string) error {
	root, err := readFooter(path)
	if err != nil {
		return err
	}
	j.expect(folder, root.Rows)
	return j.share(path, folder, 0)
}

func (r *renderer) scanLayout(set *plan.FileSet, columns []*plan.Column, l *layout, marks string) string {
	const file, row = "CAST(substring_index(_metadata.file_name, '.', 1) AS INT)", "_metadata.row_index"
	if slices.ContainsFunc(l.root.Fields, func(f *fileschema.Node) bool { return f.Name == "_metadata" }) {
		return r.refuse("a column named _metadata")
	}
	items := []string{file + " AS file", row + " AS position"}
	for i, c := range columns {
		var sources []string
		column := set.Columns[i]
		if column.Constant != nil {
			values := slices.Repeat([]string{"NULL"}, len(set.Files))
			for _, index := range l.indexes {
				values[index] = r.literal(set.Files[index].Constants[*column.Constant], c.Type)
			}
			sources = append(sources, r.cast("array("+strings.Join(values, ", ")+")["+file+"]", c.Type))
		}
		if stored := column.Stored; stored != nil {
			at := slices.IndexFunc(l.root.Fields, func(f *fileschema.Node) bool {
				return set.ByID && f.ID == stored.ID || !set.ByID && strings.EqualFold(f.Name, stored.Name)
			})
			if at >= 0 {
				sources = append(sources, r.cast(identifier(l.root.Fields[at].Name), c.Type))
			} else if set.ByID && !slices.ContainsFunc(l.root.Fields, func(f *fileschema.Node) bool { return f.ID != 0 }) {
				return r.refuse("a file without field ids")
			}
		} else if column.Position {
			sources = append(sources, row)
		}
		items = append(items, r.cast("coalesce("+strings.Join(append(sources, "NULL"), ", ")+")", c.Type)+" AS "+r.Name(c))
	}
	from := r.subquery(clauses{from: files(l.folder)}.selecting(items))
	if l.marked != plan.NoMarks {
		join := map[plan.Marked]string{plan.SkipMarked: "ANTI", plan.OnlyMarked: "SEMI"}[l.marked]
		from.from += " LEFT " + join + " JOIN (SELECT file AS marked_file, `row` AS marked_row FROM " + files(marks) +
			") ON marked_file = file AND marked_row = position"
	}
	return from.selecting(r.List(columns))
}
