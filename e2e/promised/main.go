// Command promised lists the Go API that govd promises to keep: what a program in another module can call.
// Each line has a package, a declaration, and for a type its fields and methods.
//
//	go run ./e2e/promised [SOURCE_FOLDER]
package main

import (
	"flag"
	"fmt"
	"go/types"
	"log"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

var public = strings.Fields("./acl ./audit ./cdf ./dynamicviews ./erasure ./lakehouse ./pii ./policies ./policy ./scim")

const module = "github.com/govd/govd/"

var (
	// aliased has the internal types that are public through an alias, and the types of their fields.
	aliased = map[*types.Named]bool{}
	// promised gives the members of each promised declaration.
	promised = map[string][]string{}
)

func main() {
	flag.Parse()
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedTypes, Dir: flag.Arg(0)}, public...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		log.Fatal("cannot load the packages: ", err)
	}
	var exported []types.Object
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if o := p.Types.Scope().Lookup(name); o.Exported() {
				exported = append(exported, o)
				if _, isAlias := o.Type().(*types.Alias); isAlias && isStruct(o.Type()) {
					expose(types.Unalias(o.Type()).(*types.Named))
				}
			}
		}
	}
	for _, o := range exported {
		if isEntryPoint(o) {
			promise(o)
		}
	}
	for _, o := range exported {
		if t, isNamed := types.Unalias(o.Type()).(*types.Named); isNamed && aliased[t] && promised[nameOf(t.Obj())] != nil {
			promise(o)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(promised)) {
		fmt.Println(strings.Join(append([]string{name}, promised[name]...), " "))
	}
}

// isEntryPoint reports whether a program can begin with a declaration. Other types count once an entry point leads
// to them: audit.Log has methods that anyone could call, but only govd can make one.
func isEntryPoint(o types.Object) bool {
	if _, isType := o.(*types.TypeName); !isType {
		return usable(o.Type())
	}
	t, isNamed := types.Unalias(o.Type()).(*types.Named)
	return isNamed && isStruct(t) &&
		!slices.ContainsFunc(fields(t), func(f *types.Var) bool { return !f.Exported() || !usable(f.Type()) }) &&
		slices.ContainsFunc(members(t), func(m types.Object) bool { _, isMethod := m.(*types.Func); return isMethod })
}

// promise adds a declaration, and the types that it leads to.
func promise(o types.Object) {
	name := nameOf(o)
	if promised[name] != nil {
		return
	}
	promised[name] = []string{}
	reached := namedIn(o.Type())
	if t, isNamed := o.Type().(*types.Named); isNamed && t.Obj() == o {
		for _, m := range members(t) {
			promised[name], reached = append(promised[name], m.Name()), append(reached, namedIn(m.Type())...)
		}
	}
	for _, t := range reached {
		if !hidden(t) {
			promise(t.Obj())
		}
	}
}

func nameOf(o types.Object) string {
	return strings.TrimPrefix(o.Pkg().Path(), module) + " " + o.Name()
}

func expose(t *types.Named) {
	aliased[t] = true
	for _, f := range fields(t) {
		for _, inner := range namedIn(f.Type()) {
			if f.Exported() && inner.Obj().Pkg() == t.Obj().Pkg() && !aliased[inner] {
				expose(inner)
			}
		}
	}
}

// hidden reports whether a program can neither name a type nor, if it is an interface, implement it.
func hidden(t *types.Named) bool {
	if face, ok := t.Underlying().(*types.Interface); ok &&
		slices.ContainsFunc(slices.Collect(face.Methods()), func(m *types.Func) bool { return !usable(m.Type()) }) {
		return true
	}
	return strings.Contains(t.Obj().Pkg().Path(), "/internal/") && !aliased[t]
}

// usable reports whether a program can write a value of a type or, for a function, its arguments.
func usable(t types.Type) bool {
	if signature, ok := t.(*types.Signature); ok {
		t = signature.Params()
	}
	return !slices.ContainsFunc(namedIn(t), hidden)
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}

func fields(t types.Type) []*types.Var {
	if !isStruct(t) {
		return nil
	}
	return slices.Collect(t.Underlying().(*types.Struct).Fields())
}

// members lists the fields and methods of a type that a program can use.
func members(t *types.Named) (all []types.Object) {
	for _, f := range fields(t) {
		all = append(all, f)
	}
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		all = append(all, m.Obj())
	}
	slices.SortFunc(all, func(a, b types.Object) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.DeleteFunc(all, func(m types.Object) bool { return !m.Exported() || !usable(m.Type()) })
}

// namedIn lists the types of govd's that a type is written with.
func namedIn(t types.Type) (found []*types.Named) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if t.Obj().Pkg() != nil && strings.HasPrefix(t.Obj().Pkg().Path(), module) {
			found = append(found, t)
		}
		for argument := range t.TypeArgs().Types() {
			found = append(found, namedIn(argument)...)
		}
	case *types.Signature:
		return append(namedIn(t.Params()), namedIn(t.Results())...)
	case *types.Tuple:
		for v := range t.Variables() {
			found = append(found, namedIn(v.Type())...)
		}
	case interface{ Elem() types.Type }:
		return namedIn(t.Elem())
	}
	return found
}
