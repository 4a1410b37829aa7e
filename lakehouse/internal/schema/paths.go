package schema

import (
	"regexp"
	"slices"
	"strings"
)

// A path names a column, or a field inside structs: address.city is {"address", "city"}.

var (
	// pathStep is a name, bare or in backticks, and what follows it.
	pathStep = regexp.MustCompile("^\\s*(?:`((?:[^`]|``)+)`|([^`.,\\s]+))\\s*([.,]|$)")
	bareName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// ParsePaths reads a list such as "id, address.`post code`". If the list is malformed, it returns false and
// the paths that precede the error.
func ParsePaths(list string) (paths [][]string, ok bool) {
	var path []string
	for more := strings.TrimSpace(list) != ""; more; {
		step := pathStep.FindStringSubmatch(list)
		if step == nil {
			return paths, false
		}
		path = append(path, strings.ReplaceAll(step[1], "``", "`")+step[2])
		if step[3] != "." {
			paths, path = append(paths, path), nil
		}
		list, more = list[len(step[0]):], step[3] != ""
	}
	return paths, true
}

// ByName matches a step of a path as SQL does.
func ByName(f Field, name string) bool { return strings.EqualFold(f.Name, name) }

// ByPhysicalName matches a step of a path as the log does.
func ByPhysicalName(f Field, name string) bool { return f.Physical == name }

// Resolve gives the field at each step of a path, or nil if there is no such path.
func Resolve(fields []Field, path []string, matches func(Field, string) bool) (found []Field) {
	for _, name := range path {
		i := slices.IndexFunc(fields, func(f Field) bool { return matches(f, name) })
		if i < 0 {
			return nil
		}
		found, fields = append(found, fields[i]), fields[i].Type.Fields
	}
	return found
}

// PhysicalPath gives the physical names of resolved fields.
func PhysicalPath(found []Field) (path []string) {
	for _, f := range found {
		path = append(path, f.Physical)
	}
	return path
}

// FormatPath spells resolved fields for ParsePaths.
func FormatPath(found []Field) string {
	names := make([]string, len(found))
	for i, f := range found {
		if names[i] = f.Name; !bareName.MatchString(f.Name) {
			names[i] = "`" + strings.ReplaceAll(f.Name, "`", "``") + "`"
		}
	}
	return strings.Join(names, ".")
}

// Select keeps the fields at some physical paths, with all that is inside them.
func Select(fields []Field, paths [][]string) (kept []Field) {
	for _, f := range fields {
		var inside [][]string
		whole := false
		for _, path := range paths {
			if len(path) > 0 && path[0] == f.Physical {
				inside, whole = append(inside, path[1:]), whole || len(path) == 1
			}
		}
		if !whole {
			f.Type.Fields = Select(f.Type.Fields, inside)
		}
		if whole || f.Type.Fields != nil {
			kept = append(kept, f)
		}
	}
	return kept
}
