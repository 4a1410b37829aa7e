package plan

import (
	"slices"
	"strings"
)

// Origin is one stored column that a value comes from, and how.
type Origin struct {
	// ID is what the resolver put on the table's column.
	ID any
	// Path leads to a part of that column through struct fields and JSON keys.
	Path []string
	// Masked is set if the value passed through a column mask. Flow then describes what the mask did for this
	// caller.
	Masked bool
	// Altered is set if that mask may give this caller something other than the stored value.
	Altered bool
	// MaskedAt, if set, lists the only paths in the column that masks have altered.
	MaskedAt [][]string
	// InPlace is set for a field that an update writes back where it was.
	InPlace bool
	// Scan tells apart the readings of a table in one statement: two origins
	// with the same Scan come from the same row.
	Scan int
	Flow Flow
	// Summed is set if the value is a count, sum or average, and Hashed if it went through a hash with no key.
	Summed, Hashed bool
	// OtherRow is set if a window function may have taken it from another row of that Scan.
	OtherRow bool
	// Steps are the keyed functions applied, first to last. They are kept under
	// every Flow.
	Steps []Step
}

// Flow is how much of its origin a value keeps, apart from keyed functions.
type Flow uint8

// The flows, from the one that keeps the most to the one that keeps the least. A chain of expressions has the flow
// that comes last in this list.
const (
	Copied     Flow = iota
	Normalized      // lower, upper, trim, a cast that loses nothing
	Derived         // any other expression
	Anonymized      // counts, and functions that are declared so
)

func (f Flow) String() string { return [...]string{"copy", "normalized", "derived", "anonymized"}[f] }

// Step is one use of a keyed function.
type Step struct {
	// Function is "salted_hash", "tokenize" or "detokenize".
	Function string
	// Object is the id of the secret or the vault.
	Object string
	// IdentityType is the third argument of salted_hash, or "".
	IdentityType string
	// Version is that of the secret, or 0 for the newest.
	Version int
}

// Lineage is the origins of an expression's value.
func Lineage(e Expr) []Origin {
	switch e := e.(type) {
	case *Ref:
		return e.Column.Lineage
	case *Keyed:
		return Trace(Lineage(e.Arg), func(o *Origin) { o.Steps = append(slices.Clip(o.Steps), e.Step) })
	case *GoCall:
		return weaken(lineageOfAll(e.Args), Derived)
	case *Call:
		if e.Name == Let {
			return weaken(Lineage(e.Args[1]), e.Flow)
		}
		return Trace(lineageOfAll(e.Args), func(o *Origin) {
			o.Hashed = o.Hashed || slices.Contains(hashes, e.Name)
			o.InPlace = o.InPlace || e.Name == KeptInPlace
			switch {
			case e.Path == nil:
				o.Flow = max(o.Flow, e.Flow)
			case o.Flow == Copied && len(o.Steps) == 0:
				o.Path, o.Flow = slices.Concat(o.Path, e.Path), e.Flow
				if o.MaskedAt != nil && !slices.ContainsFunc(o.MaskedAt, o.touches) {
					o.Masked, o.Altered, o.MaskedAt = false, false, nil
				}
			default:
				o.Flow = max(o.Flow, Derived)
			}
		})
	case *Subquery:
		if e.Exists {
			return weaken(lineageOfAll(refs(e.Outer)), Derived)
		}
		if e.In == nil {
			return e.Query.Columns[0].Lineage
		}
		return weaken(lineageOfAll(slices.Concat(e.In, refs(e.Query.Columns))), Derived)
	case *AggregateCall:
		if e.Filter != nil {
			return summed(e.Call, Merge(Lineage(e.Call), weaken(Lineage(e.Filter), max(e.Call.Flow, Derived))))
		}
		return summed(e.Call, Lineage(e.Call))
	case *WindowCall:
		return Trace(summed(e.Call, Lineage(e.Call)), func(o *Origin) { o.OtherRow = true })
	case *Lambda:
		return Lineage(e.Body)
	}
	return nil
}

// KeptInPlace names the operator that sets Origin.InPlace.
const KeptInPlace = "kept in place"

// Overlap reports whether two paths in a value are the same, or one leads on from the other. Case does not count.
func Overlap(a, b []string) bool {
	n := min(len(a), len(b))
	return slices.EqualFunc(a[:n], b[:n], strings.EqualFold)
}

// touches takes a key with dots for several steps, as masks do.
func (o Origin) touches(path []string) bool {
	return len(o.Path) == 0 || Overlap(strings.Split(strings.Join(o.Path, "."), "."), path)
}

var hashes = []string{"md5", "sha", "sha1", "sha2", "crc32", "hash", "xxhash64"}

// summed marks the origins of an aggregate that counts, sums or averages.
func summed(aggregate *Call, origins []Origin) []Origin {
	if aggregate.Flow != Anonymized && !slices.Contains([]string{"sum", "avg", "mean"}, aggregate.Name) {
		return origins
	}
	return Trace(origins, func(o *Origin) { o.Summed = true })
}

func refs(columns []*Column) []Expr {
	exprs := make([]Expr, len(columns))
	for i, c := range columns {
		exprs[i] = &Ref{c}
	}
	return exprs
}

func lineageOfAll(exprs []Expr) (all []Origin) {
	for _, e := range exprs {
		all = Merge(all, Lineage(e))
	}
	return all
}

func weaken(origins []Origin, flow Flow) []Origin {
	return Trace(origins, func(o *Origin) { o.Flow = max(o.Flow, flow) })
}

// Trace returns a copy of origins with change applied to each.
func Trace(origins []Origin, change func(*Origin)) []Origin {
	changed := slices.Clone(origins)
	for i := range changed {
		change(&changed[i])
	}
	return Merge(nil, changed)
}

// Merge is the union of two sets of origins.
func Merge(a, b []Origin) []Origin {
	a = slices.Clip(a)
	for _, o := range b {
		if !slices.ContainsFunc(a, o.same) {
			a = append(a, o)
		}
	}
	return a
}

func (o Origin) same(p Origin) bool {
	return o.Scan == p.Scan && o.Flow == p.Flow && o.Masked == p.Masked && o.Altered == p.Altered && o.ID == p.ID &&
		o.Summed == p.Summed && o.Hashed == p.Hashed && o.OtherRow == p.OtherRow && slices.Equal(o.Path, p.Path) &&
		slices.Equal(o.Steps, p.Steps) && o.InPlace == p.InPlace && slices.EqualFunc(o.MaskedAt, p.MaskedAt, slices.Equal)
}
