package rules

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
)

// maxRounds is well above what the stages and the statements' side effects need.
const maxRounds = 12

// comparison is a file's rules beside those in force, in one state of the metastore.
type comparison struct {
	*state
	file             *parsed
	declared, stored []*rule
}

// compare reads the metastore, and the file against it. With authorize, it refuses a caller who may not see the rules
// that are compared.
func compare(ctx context.Context, r *gate.Request, file *parsed, authorize bool) (*comparison, error) {
	s, err := load(ctx, r)
	if err != nil {
		return nil, err
	}
	objects := s.within(file.scope)
	if authorize {
		if err := s.requireAll(ctx, objects); err != nil {
			return nil, err
		}
	}
	c := &comparison{state: s, file: file}
	if c.declared, err = s.declare(ctx, file, authorize); err != nil {
		return nil, err
	}
	if len(file.scope) == 0 {
		named := map[string]bool{}
		for _, d := range c.declared {
			named[d.on.ID] = true
		}
		objects = slices.DeleteFunc(slices.Clone(s.objects), func(o *catalog.Object) bool { return !named[o.ID] })
	}
	c.stored, err = s.rulesOn(ctx, objects)
	return c, err
}

func bySlot(all []*rule) map[string]*rule {
	slots := make(map[string]*rule, len(all))
	for _, r := range all {
		slots[r.key()] = r
	}
	return slots
}

// step is a statement that brings the metastore closer to the file.
type step struct {
	rule    *rule
	removes bool
	stage   stage
}

func (s step) sql() string {
	if s.removes {
		return s.rule.remove(spelling{})
	}
	return s.rule.put(spelling{})
}

// explain says which statement of the file an error is about, or which removal.
func (s step) explain(err error) error {
	if !s.removes {
		return located(err, s.rule.at)
	}
	cause := fault.From(err).At(0, 0)
	return fault.New(cause.Code, "the file calls for %s, which fails: %w", personal.Of(s.sql()), cause)
}

// steps lists what is left to do in the earliest stage that has anything.
func (c *comparison) steps() (all []step, err error) {
	stored, declared := bySlot(c.stored), bySlot(c.declared)
	for _, wanted := range c.declared {
		now := stored[wanted.key()]
		if now != nil && now.secret {
			return nil, errPartial
		}
		if wanted.met || !wanted.unmet && now != nil && now.sameAs(wanted) {
			continue
		}
		if now != nil && wanted.removeFirst {
			all = append(all, step{now, true, wanted.putStage})
		}
		if inTheWay := stored[(&rule{on: wanted.on, slot: wanted.clears}).key()]; inTheWay != nil && declared[inTheWay.key()] != nil {
			all = append(all, step{inTheWay, true, wanted.putStage})
		}
		all = append(all, step{wanted, false, wanted.putStage})
	}
	dropped := map[string]bool{}
	for _, now := range c.stored {
		switch {
		case len(c.file.scope) == 0:
		case now.secret:
			return nil, errPartial
		case declared[now.key()] == nil && now.remove != nil && !now.kept && !dropped[now.on.ID]:
			all, dropped[now.on.ID] = append(all, step{now, true, now.removeStage}), now.definition != ""
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	first := slices.MinFunc(all, func(a, b step) int { return int(a.stage - b.stage) }).stage
	return inOrder(slices.DeleteFunc(all, func(s step) bool { return s.stage != first })), nil
}

// inOrder puts steps in an order in which most can run at the first try.
func inOrder(steps []step) []step {
	depths := definitionDepths(steps)
	// rank is 0 for what clears the way, 1 for what is added, and 2 for views and functions that nothing uses by then.
	rank := func(s step) int {
		switch {
		case !s.removes:
			return 1
		case s.rule.definition != "" || s.stage == handover:
			return 2
		}
		return 0
	}
	slices.SortStableFunc(steps, func(a, b step) int {
		x, y := a.rule, b.rule
		if a.stage == handover { // from the inside out, since privileges on a container reach its contents
			return cmp.Or(len(y.on.Chain())-len(x.on.Chain()), rank(a)-rank(b), y.order-x.order)
		}
		// A copy is newer than its source. Its tags are set first, so that they do not replace those that it inherits.
		return cmp.Or(rank(a)-rank(b), x.order-y.order, len(x.on.Chain())-len(y.on.Chain()), depths[x]-depths[y],
			y.on.Created.Compare(x.on.Created), strings.Compare(x.key(), y.key()))
	})
	return steps
}

// definitionDepths gives each view and function that is to be defined a greater depth than those whose names it has.
func definitionDepths(steps []step) map[*rule]int {
	named, depths := map[string][]*rule{}, map[*rule]int{}
	for _, s := range steps {
		if name := strings.ToLower(s.rule.on.Name); s.rule.definition != "" && !s.removes {
			named[name] = append(named[name], s.rule)
		}
	}
	var depth func(*rule) int
	depth = func(r *rule) int {
		if _, known := depths[r]; !known {
			depths[r] = 0 // while it is worked out, since a column may share a name with its view
			for _, word := range syntax.Words(r.definition) {
				for _, used := range named[word] {
					depths[r] = max(depths[r], depth(used)+1)
				}
			}
		}
		return depths[r]
	}
	for _, s := range steps {
		if s.rule.definition != "" && !s.removes {
			depth(s.rule)
		}
	}
	return depths
}

// converge changes the metastore until it agrees with the file, and returns the first comparison and the last.
//
// It compares again after each round of statements, because they have side effects: a tag reaches copies, a replaced
// function changes hands. So if it succeeds, a second plan is empty.
func converge(ctx context.Context, runner *statements.Runner, batch *gate.Batch, file *parsed) (before, after *comparison, err error) {
	for round := 0; ; round++ {
		if after, err = compare(ctx, batch.Reader(), file, round == 0); err != nil {
			return nil, nil, err
		}
		before = cmp.Or(before, after)
		steps, err := after.steps()
		switch {
		case err != nil:
			return nil, nil, err
		case len(steps) == 0:
			return before, after, requireDefined(ctx, before, after)
		case round == maxRounds:
			return nil, nil, steps[0].explain(fault.New(fault.Invalid, "this cannot hold together with the file's other rules"))
		}
		if err := run(ctx, runner, batch, steps); err != nil {
			return nil, nil, err
		}
	}
}

// run runs steps in order. One that is refused is tried again after the others, which may supply what it lacks. Steps
// that are still refused wait for the next round if any other has run, and otherwise the first one's refusal is returned.
func run(ctx context.Context, runner *statements.Runner, batch *gate.Batch, steps []step) error {
	for progress := false; ; progress = true {
		var refused []step
		var first error
		for _, s := range steps {
			session := statements.Session{Catalog: s.rule.session[0], Schema: s.rule.session[1]}
			refusal, failure := runner.RunIn(ctx, batch, session, s.sql())
			switch {
			case first != nil && (fault.Is(failure, fault.Invalid) || fault.Is(failure, fault.AlreadyExists)):
				return first // such as a key that could not be dropped to make room for this one
			case failure != nil:
				return s.explain(failure)
			}
			if refusal != nil {
				refused, first = append(refused, s), cmp.Or(first, s.explain(refusal))
			}
		}
		switch {
		case len(refused) == 0, len(refused) == len(steps) && progress:
			return nil
		case len(refused) == len(steps):
			return first
		}
		steps = refused
	}
}

// requireDefined refuses to leave a view or function of the file without one that it needs. Nothing else would, since
// stored SQL finds its sources by name.
func requireDefined(ctx context.Context, before, after *comparison) error {
	dropped := map[string]*catalog.Object{}
	for _, r := range before.stored {
		if r.definition != "" && after.byID[r.on.ID] == nil {
			dropped[strings.ToLower(r.on.Name)] = r.on
		}
	}
	for _, r := range after.declared {
		if r.definition == "" || len(dropped) == 0 {
			continue
		}
		for _, word := range syntax.Words(r.definition) {
			if dropped[word] != nil && !after.binds(ctx, r.on) {
				return located(fault.New(fault.Invalid, "%v needs %v, which the file does not define and would drop", r.on, dropped[word]), r.at)
			}
		}
	}
	return nil
}
