package infer

import (
	"github.com/valyala/fastjson"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/types"
)

// notRescued ends the error for a protected column's value that does not fit.
const notRescued = "does not fit, and is not rescued: it would lose the tag, mask, key or hashing of its column; " +
	"correct the file, or convert the value in a query"

func rescuedNameTaken(path string, o *options) error {
	return fault.New(fault.Invalid, "%s has a column %s of its own; give rescuedDataColumn another name", nameOf(path),
		personal.Of(o.rescued))
}

func (r Reader) protects(column string) bool { return r.Protected != nil && r.Protected(column) }

// rescuesNewColumns reports whether a column that the table lacks is rescued, and not added or refused.
func (r Reader) rescuesNewColumns(o *options) bool {
	return o.rescued != "" && r.Known != nil && !r.Evolve
}

// rescuer moves values to the rescued column, for one file: those that do not fit their column's type, and
// those that have no column.
type rescuer struct {
	file *textFile
	// targets has an entry for each of the file's columns.
	targets []target
	parser  fastjson.Parser
	rescued []byte
}

// target is the result column for one of a file's columns. Its type is types.Null if there is none.
type target struct {
	types.Type
	asked, protected bool
}

func (s *textSource) newRescuer(f *textFile) *rescuer {
	r, all := &rescuer{file: f, targets: make([]target, len(f.columns))}, types.StructOf(s.fields...)
	for i, c := range f.columns {
		if at := all.FieldIndex(c.name); at >= 0 {
			r.targets[i].Type = all.Fields[at].Type
		}
		_, r.targets[i].asked = s.options.asked(c.name)
		r.targets[i].protected = s.reader.protects(c.name)
	}
	return r
}

// rescue makes the misfits NULL, and returns them as a JSON object by column, or nil if there are none.
func (r *rescuer) rescue(in row) ([]byte, error) {
	r.rescued = r.rescued[:0]
	for i, value := range in.fields {
		c, to, isJSON := r.file.columns[i], r.targets[i], in.isJSON != nil && in.isJSON[i]
		if value == nil || to.Kind == types.KindString {
			continue
		}
		fits, whole := r.fit(c, value, isJSON, to)
		if whole {
			continue
		} else if to.protected {
			return nil, fault.New(fault.Data, "the value of %s in row %d of %s "+notRescued, personal.Of(c.name),
				in.number, nameOf(r.file.path))
		} else if !fits {
			in.fields[i] = nil
		}
		if r.rescued = append(types.AppendQuoted(append(r.rescued, ','), c.name), ':'); isJSON {
			r.rescued = append(r.rescued, value...)
		} else {
			r.rescued = types.AppendQuoted(r.rescued, string(value))
		}
	}
	if len(r.rescued) == 0 {
		return nil, nil
	}
	r.rescued[0] = '{'
	return append(r.rescued, '}'), nil
}

// fit reports whether a value fits its target's type, and whether all of it does. An object with members that
// the struct lacks fits, but not whole.
func (r *rescuer) fit(c *column, value []byte, isJSON bool, to target) (fits, whole bool) {
	if to.Kind == types.KindNull {
		return false, false
	}
	one := shape{guess: guess{mode: c.mode}}
	if !isJSON {
		if one.see(value, 0); r.file.format == formatJSON {
			one.seen |= asQuoted
		}
	} else if parsed, err := r.parser.ParseBytes(value); err == nil {
		one.seeJSON(parsed, 0, 0)
	} else {
		return false, false
	}
	one.apply(c.reading, r.file.options)
	fits = one.takes(to.Type, leeway{zeros: to.asked, members: true})
	if fits && to.Kind == types.KindVariant {
		fits = fastjson.ValidateBytes(value) == nil
	} else if fits && isExact(to.Type) && one.seen&^asQuoted != 0 {
		// The survey leaves the range of a number to the engine, which would fail.
		fits = types.TryCast(string(c.respell(value, to.Type)), types.String, to.Type) != nil
	}
	return fits, fits && one.takes(to.Type, leeway{zeros: to.asked})
}
