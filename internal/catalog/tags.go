package catalog

import (
	"context"
	"strings"

	"github.com/govd/govd/internal/metastore"
)

// The tags that govd acts on.
const (
	// TagPII says what kind of personal data a column holds.
	TagPII = "pii"
	// TagSubject marks a column that identifies the person a row is about. Its value is the identity type, such as
	// email.
	TagSubject = "subject"
	// TagRole groups the columns about one person, where a row names several.
	TagRole = "subject_role"
	// TagList says whether a list in a subject column names several people or one: ListOfPeople or ListOfOne.
	TagList = "subject_list"
	// TagUnique, "true" or "false", says whether each person has only one value of a subject column's identity type.
	TagUnique = "subject_unique"
	// TagTokenized, "true" or "false", says whether a personal column holds tokens that came from outside.
	TagTokenized = "subject_tokens"
	// TagExempt gives the reason why erasure need not reach a column.
	TagExempt = "erasure_exempt"
	// TagRejected is the type of personal data that a scan wrongly takes a column to hold.
	TagRejected = "pii_rejected"
	// TagPurpose lists what a table, or the tables of a schema or catalog, are for.
	TagPurpose = "purpose"
)

// The values of TagList.
const (
	ListOfPeople = "people"
	ListOfOne    = "one_person"
)

// SubjectTags are the tags that say which person a row is about.
var SubjectTags = []string{TagSubject, TagRole, TagList, TagUnique, TagTokenized}

// Place is an object, one of its columns, or something inside a column.
type Place struct {
	Object string
	// Column is the column's key, or "" for the object itself.
	Column string
	// Path leads through struct fields and JSON members, in lower case and
	// joined by dots. Arrays are passed through without a step.
	Path string
}

// Whole is the column that p lies in.
func (p Place) Whole() Place { return Place{Object: p.Object, Column: p.Column} }

// Within reports whether p is outer or lies inside it, and the path from there.
func (p Place) Within(outer Place) (rest string, ok bool) {
	if p.Whole() != outer.Whole() {
		return "", false
	}
	if outer.Path == "" || outer.Path == p.Path {
		return p.Path[len(outer.Path):], true
	}
	return strings.CutPrefix(p.Path, outer.Path+".")
}

// Down follows a path from p.
func (p Place) Down(path string) Place {
	p.Path = strings.Trim(p.Path+"."+path, ".")
	return p
}

// Tag is a label on a place. A place can inherit several values of one tag.
type Tag struct {
	Place
	Name, Value string
	// Inherited is true if the tag came through lineage.
	Inherited bool
}

// Tags lists the tags on the objects and on their columns.
func Tags(ctx context.Context, q metastore.Querier, objects ...string) ([]Tag, error) {
	list, args := metastore.In(objects)
	return selectTags(ctx, q, "WHERE object IN "+list, args...)
}

// TagValues groups the values of tags by name. It is never nil.
func TagValues(tags []Tag) map[string][]string {
	values := map[string][]string{}
	for _, t := range tags {
		values[t.Name] = append(values[t.Name], t.Value)
	}
	return values
}

// AllTags lists every tag.
func AllTags(ctx context.Context, q metastore.Querier) ([]Tag, error) { return selectTags(ctx, q, "") }

func selectTags(ctx context.Context, q metastore.Querier, where string, args ...any) ([]Tag, error) {
	return metastore.Select(ctx, q, func(t *Tag) []any {
		return []any{&t.Object, &t.Column, &t.Path, &t.Name, &t.Value, &t.Inherited}
	}, "SELECT object, column_key, path, name, value, inherited FROM tags "+where+" ORDER BY 1, 2, 3, 4, 5", args...)
}

// SetTag gives a place one value for a tag, and passes it down the lineage.
func SetTag(ctx context.Context, tx *metastore.Tx, at Place, name, value string) error {
	if err := UnsetTag(ctx, tx, at, name); err != nil {
		return err
	}
	tag := Tag{Place: at, Name: name, Value: value}
	if _, err := insertNew(ctx, tx, []Tag{tag}); err != nil {
		return err
	}
	return spread(ctx, tx, []Tag{tag})
}

// UnsetTag removes a tag from one place. Copies keep theirs.
func UnsetTag(ctx context.Context, tx *metastore.Tx, at Place, name string) error {
	return change(ctx, tx, at.Object, "DELETE FROM tags WHERE object = ? AND column_key = ? AND path = ? AND name = ?",
		at.Object, at.Column, at.Path, name)
}

func insertTag(ctx context.Context, tx *metastore.Tx, t Tag) (added bool, err error) {
	inherited := 0
	if t.Inherited {
		inherited = 1
	}
	return insertOnce(ctx, tx, t.Object, "tags", t.Object, t.Column, t.Path, t.Name, t.Value, inherited)
}
