package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/govd/govd/internal/metastore"
)

// ForgetFolder records that a dropped table has no files of its own any more.
func ForgetFolder(ctx context.Context, tx *metastore.Tx, id string) error {
	o, err := ByID(ctx, tx, id)
	if err != nil {
		return err
	}
	o.Location, o.Managed = "", false
	return change(ctx, tx, id, "UPDATE objects SET details = ? WHERE id = ?", o.detailsJSON(), id)
}

// TransferFolder passes a dropped table's folder to heir, the table now registered there. The files are the same, so
// heir takes over what is known of their content: column tags, keys, lineage, source files and inherited rules. It does
// not get the dropped table's grants, or the filters and masks that were set on that table.
func TransferFolder(ctx context.Context, tx *metastore.Tx, dropped, heir *Object) error {
	tx.Touch(metastore.Securable, heir.ID)
	for _, move := range []string{
		`INSERT INTO tags SELECT ?, column_key, path, name, value, inherited FROM tags
			WHERE object = ? AND column_key <> '' ON CONFLICT DO NOTHING`,
		`INSERT INTO lineage SELECT ?, target_column, target_path, source, source_column, source_path, scan, relation, steps
			FROM lineage WHERE target = ? ON CONFLICT DO NOTHING`,
		`INSERT INTO copies SELECT ?, target_column, source, source_column, batch, likeness, masked_for, source_path FROM copies
			WHERE target = ? AND source <> target ON CONFLICT DO NOTHING`,
		`INSERT INTO copies SELECT target, target_column, ?, source_column, batch, likeness, masked_for, source_path FROM copies
			WHERE source = ? ON CONFLICT DO NOTHING`,
		"INSERT INTO sources SELECT ?, path FROM sources WHERE target = ? ON CONFLICT DO NOTHING",
		"UPDATE lineage SET source = ? WHERE source = ?",
	} {
		if _, err := tx.Exec(ctx, move, heir.ID, dropped.ID); err != nil {
			return err
		}
	}
	keys, err := Keys(ctx, tx, "")
	if err != nil {
		return err
	}
	for _, k := range keys {
		if k.Table != dropped.ID && k.Parent != dropped.ID {
			continue
		}
		if err := DropKey(ctx, tx, k.Table, k.Name); err != nil {
			return err
		}
		for _, id := range []*string{&k.Table, &k.Parent} {
			if *id == dropped.ID {
				*id = heir.ID
			}
		}
		if err := AddKey(ctx, tx, k); err != nil {
			return err
		}
	}
	return ForgetFolder(ctx, tx, dropped.ID)
}

// Anonymize removes user-chosen text, such as the name, from the record of a dropped object. It keeps only what
// erasure needs while the object's files remain, and what its copies inherit.
func Anonymize(ctx context.Context, tx *metastore.Tx, o *Object) error {
	err := change(ctx, tx, o.ID, "UPDATE objects SET name = ?, details = ? WHERE id = ? AND state = ?",
		"dropped_"+o.ID[:8], Details{Location: o.Location, Managed: o.Managed}.detailsJSON(), o.ID, Dropped)
	if err != nil {
		return err
	}
	// Users also chose the text in a policy's tag tests and in column keys, so these stay only if a copy may need
	// them.
	copied, err := metastore.Column[string](ctx, tx, `SELECT c.source FROM copies c JOIN objects t ON t.id = c.source
		JOIN objects s ON s.id = t.parent WHERE ? IN (t.id, s.id, s.parent) AND c.source <> c.target LIMIT 1`, o.ID)
	if err != nil {
		return err
	}
	if err := anonymizeRules(ctx, tx, o, len(copied) > 0); err != nil {
		return err
	}
	return anonymizeTags(ctx, tx, o, len(copied) > 0)
}

// anonymizeRules keeps a dropped object's rules only if it has copies, and strips their names, comments and constant
// arguments. A stripped constant then counts as missing, like an argument whose column a copy lacks.
func anonymizeRules(ctx context.Context, tx *metastore.Tx, o *Object, hasCopies bool) error {
	rules, err := Rules(ctx, tx, o.ID)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, "DELETE FROM rules WHERE object = ?", o.ID); err != nil || !hasCopies {
		return err
	}
	for i, rule := range rules {
		if rule.Comment = ""; rule.Name != "" {
			rule.Name = fmt.Sprint("dropped_", i)
		}
		for n := range rule.Using {
			rule.Using[n].Constant = ""
		}
		if err := PutRule(ctx, tx, rule); err != nil {
			return err
		}
	}
	return nil
}

// anonymizeTags keeps the tags that erasure needs, and the tags that make a policy apply to copies. The latter keep
// their value only if a policy tests for that value.
func anonymizeTags(ctx context.Context, tx *metastore.Tx, o *Object, hasCopies bool) error {
	tags, err := Tags(ctx, tx, o.ID)
	if err != nil {
		return err
	}
	needed, names := metastore.In(append([]string{TagPII}, SubjectTags...))
	_, err = tx.Exec(ctx, "DELETE FROM tags WHERE name NOT IN "+needed+" AND object = ?", append(names, o.ID)...)
	if err != nil || !hasCopies {
		return err
	}
	rules, err := selectJSON[Rule](ctx, tx, "SELECT definition FROM rules")
	if err != nil {
		return err
	}
	for _, rule := range rules {
		for _, test := range rule.singleTests() {
			for _, tag := range tags {
				if !test.Holds([]Tag{tag}) || tag.Name == TagPII || slices.Contains(SubjectTags, tag.Name) {
					continue
				}
				if test.Value == nil {
					tag.Value = ""
				}
				_, err := tx.Exec(ctx, "INSERT INTO tags VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING",
					o.ID, tag.Column, tag.Path, tag.Name, tag.Value)
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
