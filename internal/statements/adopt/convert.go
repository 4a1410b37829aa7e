package adopt

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// maxConverted bounds the files of one table, which all go into one commit.
const maxConverted = 1_000_000

var convertColumns = statements.Columns("status STRING, num_files BIGINT")

// convertToDelta writes the first commit of a log for the Parquet files in a folder, and changes none of them. The
// folder belongs to no table of the catalog, so this takes what registering it would take on its location.
func convertToDelta(ctx context.Context, r *statements.Request, s *syntax.ConvertToDelta) (gate.Step, error) {
	root, err := r.TablesFolder(ctx, s.Path)
	if err != nil {
		return gate.Step{}, err
	}
	store, err := r.Layout().Stores.At(root)
	if err != nil {
		return gate.Step{}, err
	}
	unchanged := [][]any{{"already a Delta table", nil}}
	if isDelta, err := hasLog(ctx, store); isDelta || err != nil {
		return r.Reply(convertColumns, unchanged), err
	}
	if err := r.TableFolder(ctx, catalog.New(catalog.Root(), acl.Table, ""), root); err != nil {
		return gate.Step{}, err
	}
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		if err := refuseEnclosingTable(ctx, r, root); err != nil {
			return err
		}
		commit, err := describeFolder(ctx, store, s.Partitions)
		if err != nil {
			return err
		}
		if err := tables.StartLog(ctx, p, store, commit); errors.Is(err, lakehouse.ErrConflict) {
			return r.Send(convertColumns, unchanged...)
		} else if err != nil {
			return err
		}
		p.Count("files_converted", int64(len(commit.Adds)))
		return r.Send(convertColumns, []any{"converted", int64(len(commit.Adds))})
	}), nil
}

func hasLog(ctx context.Context, store storage.Store) (bool, error) {
	files, err := store.List(ctx, "_delta_log", "")
	return slices.ContainsFunc(files, func(f storage.Info) bool { return path.Base(f.Name)[0] != '.' }), err
}

// refuseEnclosingTable refuses a part of a Delta table, whose files include those of rows that it has deleted.
func refuseEnclosingTable(ctx context.Context, r *statements.Request, folder string) error {
	area, _, err := location.Enclosing(ctx, r.DB(), folder)
	for err == nil && area != nil && len(folder) > len(area.Location) {
		folder = folder[:strings.LastIndex(folder, "/")]
		var store storage.Store
		var isDelta bool
		if store, err = r.Layout().Stores.At(folder); err == nil {
			isDelta, err = hasLog(ctx, store)
		}
		if isDelta {
			return fault.New(fault.Invalid, "the folder lies in the Delta table at %s; register that", personal.Of(folder))
		}
	}
	return err
}

// describeFolder makes the commit. Its statistics are counts of rows alone: no column is tagged yet, so any minimum or
// maximum may be personal.
func describeFolder(ctx context.Context, store storage.Store, partitions []types.Field) (c lakehouse.Commit, err error) {
	files, err := dataFiles(ctx, store)
	if err != nil {
		return c, err
	}
	for _, f := range files {
		values, err := partitionValues(f.Name, partitions)
		if err != nil {
			return c, err
		}
		c.Adds = append(c.Adds, &lakehouse.Add{Path: uriOf(f.Name), PartitionValues: values, Size: f.Size,
			ModificationTime: f.Modified.UnixMilli()})
	}
	columns, rows, err := readFooters(ctx, store, files, partitions)
	if err != nil {
		return c, err
	}
	for i, add := range c.Adds {
		add.Stats = lakehouse.Stats{NumRecords: &rows[i]}.String()
	}
	var d lakehouse.Definition
	for _, column := range slices.Concat(columns, partitions) {
		field, err := tables.NewField(tables.Loosened(column))
		if err != nil {
			return c, err
		}
		d.Schema = append(d.Schema, field)
	}
	for _, column := range partitions {
		d.PartitionColumns = append(d.PartitionColumns, column.Name)
	}
	c.Operation, c.Metrics = "CONVERT", map[string]int64{"numConvertedFiles": int64(len(files))}
	c.Redefined, err = lakehouse.Define(nil, d)
	return c, err
}

// otherLogs are the folders in which a writer says which of its files count. The rest hold old or repeated rows.
var otherLogs = map[string]string{"_delta_log": "another Delta table", "_spark_metadata": "the output of a Spark stream",
	".hoodie": "a Hudi table"}

// dataFiles lists the files that Spark would read: those that are neither hidden nor empty.
func dataFiles(ctx context.Context, store storage.Store) (files []storage.Info, err error) {
	all, err := store.Walk(ctx, "")
	for _, f := range all {
		hidden := false
		for i, part := range strings.Split(f.Name, "/") {
			if what := otherLogs[part]; what != "" && (i > 0 || part != "_delta_log") {
				return nil, fault.New(fault.Unsupported, "the folder holds %s, so not all of its files are rows of one table", what)
			}
			hidden = hidden || part[0] == '.' || part[0] == '_' && !strings.Contains(part, "=")
		}
		if f.Irregular && !hidden {
			return nil, fault.New(fault.Unsupported, "%s is a link or a special file; move it away", personal.Of(f.Name))
		} else if !hidden && f.Size > 0 {
			files = append(files, f)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0:
		return nil, fault.New(fault.NotFound, "there is no Parquet file at %s", personal.Of(store.Location()))
	case len(files) > maxConverted:
		return nil, fault.New(fault.LimitExceeded, "the folder has more than %d files", maxConverted)
	}
	return files, nil
}

// partitionValues reads the folders on the way to a file, which must be the declared columns, in their order.
func partitionValues(name string, partitions []types.Field) (map[string]string, error) {
	folders := strings.Split(name, "/")
	folders = folders[:len(folders)-1]
	var columns, texts []string
	for _, folder := range folders {
		column, text, ok := strings.Cut(folder, "=")
		if !ok {
			return nil, fault.New(fault.Invalid, "the folder %s is not named column=value, so it may be another table; "+
				"convert it by itself, or move it away", personal.Of(folder))
		}
		columns, texts = append(columns, unescape(column)), append(texts, unescape(text))
	}
	if !slices.EqualFunc(columns, partitions, func(column string, f types.Field) bool { return strings.EqualFold(column, f.Name) }) {
		return nil, fault.New(fault.Invalid, "%s lies in folders for the columns (%s); PARTITIONED BY must give just those, "+
			"with their types", personal.Of(name), personal.Of(strings.Join(columns, ", ")))
	}
	values := map[string]string{}
	for i, f := range partitions {
		var ok bool
		if texts[i] == "__HIVE_DEFAULT_PARTITION__" {
			texts[i] = ""
		}
		if values[f.Name], ok = tables.PartitionText(texts[i], f.Type); !ok {
			return nil, fault.New(fault.Data, "the folder %s does not give a value that fits the type %s", personal.Of(folders[i]), f.Type)
		}
	}
	return values, nil
}

// unescape leaves a name as it is if a percent sign in it starts no escape.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return name
}

// uriOf spells a file's name as the log has it. A bare colon would read as the end of a scheme.
func uriOf(name string) string {
	return strings.NewReplacer("%2F", "/", ":", "%3A", "+", "%2B").Replace(url.PathEscape(name))
}
