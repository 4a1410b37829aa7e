package storage

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
)

// Pattern names files by the parts of their paths. A part may hold the wildcards of path.Match. A pattern that names
// a folder names everything under it.
type Pattern []string

// ParsePattern splits a path at its slashes.
func ParsePattern(text string) Pattern {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '/' })
}

// Split returns the folder that the parts before the first wildcard name, and the remaining parts.
func (p Pattern) Split() (folder string, rest Pattern) {
	fixed := slices.IndexFunc(p, func(part string) bool { return strings.ContainsAny(part, "*?[") })
	if fixed < 0 {
		fixed = len(p)
	}
	return path.Join(p[:fixed]...), p[fixed:]
}

// Next returns the part that a folder's entries must match, and the pattern for what is under them.
func (p Pattern) Next() (part string, rest Pattern) {
	if len(p) == 0 {
		return "*", nil
	}
	return p[0], p[1:]
}

// MatchPart reports whether one part of a pattern names an entry. No wildcard matches a name that starts with "." or
// "_", since engines keep their bookkeeping under such names.
func MatchPart(part, name string) bool {
	matched, _ := path.Match(part, name)
	return name == part || matched && strings.IndexAny(name, "._") != 0
}

// Files lists the regular files of a store that the pattern names.
func (p Pattern) Files(ctx context.Context, store Store) ([]Info, error) {
	if _, _, old := ParseOldVersion(path.Join(p...)); len(p) > 0 && !old {
		if info, err := store.Stat(ctx, path.Join(p...)); !errors.Is(err, ErrNotFound) {
			return []Info{info}, err
		}
	}
	folder, _ := p.Split()
	files, err := store.Walk(ctx, folder)
	return slices.DeleteFunc(files, func(f Info) bool { return f.Irregular || !p.matches(f.Name) }), err
}

func (p Pattern) matches(name string) bool {
	for step := range strings.SplitSeq(name, "/") {
		var part string
		if part, p = p.Next(); !MatchPart(part, step) {
			return false
		}
	}
	return len(p) == 0
}
