// Package pastaccess works out who could read a table at a past time, by evaluating the built-in policy on the
// grants, owners and memberships of that time.
//
// The result is an upper bound: the operator's rules, filters, masks and approvals could only reduce it.
package pastaccess

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

const maxReaders = 1_000_000

// Reader is one way in which one principal could read one table.
type Reader struct {
	TableID, Table         string
	PrincipalID, Principal string
	// View is empty if they could read the table itself.
	View string
	// Through is the grant or ownership, and Groups the memberships that led to it.
	Through string
	Groups  []string
}

// accessAt is the access facts of one time, indexed for lookup.
type accessAt struct {
	*accesshistory.Facts
	rules   *policy.Set
	at      time.Time
	byName  map[string]string                 // tables and views, by name in lower case
	about   map[string][]accesshistory.Change // grants, denials, owners and sources, by object
	active  map[string]bool
	groups  map[string][]string // by member
	members map[string][]string // by group
	reached map[string][]string // the tables behind each view
}

// Readers lists who could read each table at a time. wanted selects the tables, by their id and their name at that
// time.
func Readers(ctx context.Context, facts *accesshistory.Facts, rules *policy.Set,
	at time.Time, wanted func(id, name string) bool) ([]Reader, error) {
	w := index(facts, rules, at)
	var all []Reader
	for _, name := range slices.Sorted(maps.Keys(w.byName)) {
		id := w.byName[name]
		tables, err := w.tablesBehind(ctx, id)
		if err != nil {
			return nil, err
		}
		tables = slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return !wanted(table, w.name(table)) })
		if len(tables) == 0 {
			continue
		}
		readers, err := w.readers(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			for _, r := range readers {
				if r.TableID, r.Table = table, w.name(table); table != id {
					r.View = w.name(id)
				}
				all = append(all, r)
			}
		}
		if len(all) > maxReaders {
			return nil, fault.New(fault.LimitExceeded,
				"there are more than %d readers; ask about one table with readers_at(table, time)", maxReaders)
		}
	}
	return all, nil
}

func index(facts *accesshistory.Facts, rules *policy.Set, at time.Time) *accessAt {
	w := &accessAt{Facts: facts, rules: rules, at: at, byName: map[string]string{}, about: map[string][]accesshistory.Change{},
		active: map[string]bool{}, groups: map[string][]string{}, members: map[string][]string{}, reached: map[string][]string{}}
	join := func(member, group string) {
		w.groups[member], w.members[group] = append(w.groups[member], group), append(w.members[group], member)
	}
	for _, c := range facts.Changes() {
		subject, exists := facts.Principal(c.SubjectID)
		switch c.Relation {
		case accesshistory.Principal:
		case accesshistory.Securable:
			if (c.Detail == string(acl.Table) || c.Detail == string(acl.View)) && w.chain(c.ObjectID) != nil {
				w.byName[strings.ToLower(c.Object)] = c.ObjectID
			}
		case accesshistory.Active:
			if w.active[c.SubjectID] = exists; exists && subject.Detail != string(scim.Group) {
				join(c.SubjectID, scim.EveryoneID)
			}
		case accesshistory.Member:
			if _, groupExists := facts.Principal(c.ObjectID); exists && groupExists {
				join(c.SubjectID, c.ObjectID)
			}
		default:
			w.about[c.ObjectID] = append(w.about[c.ObjectID], c)
		}
	}
	return w
}

func (w *accessAt) name(securable string) string {
	c, _ := w.Securable(securable)
	return c.Object
}

func (w *accessAt) principalName(id string) string {
	if id == scim.EveryoneID {
		return "users"
	}
	c, _ := w.Principal(id)
	return c.Subject
}

// chain runs from the metastore down to a securable, or is nil if any of it is gone.
func (w *accessAt) chain(id string) []accesshistory.Change {
	var chain []accesshistory.Change
	for id != "" {
		c, ok := w.Securable(id)
		if !ok || len(chain) > 8 {
			return nil
		}
		chain, id = append([]accesshistory.Change{c}, chain...), c.SubjectID
	}
	return chain
}

// tablesBehind returns the tables that reading an object reaches: a table itself, or those behind a view if its owner
// could still read all its sources.
func (w *accessAt) tablesBehind(ctx context.Context, id string) ([]string, error) {
	if c, _ := w.Securable(id); c.Detail == string(acl.Table) {
		return []string{id}, nil
	}
	if tables, known := w.reached[id]; known {
		return tables, nil
	}
	w.reached[id] = nil
	var owner string
	var sources, tables []string
	for _, c := range w.about[id] {
		if c.Relation == accesshistory.Owner {
			owner = c.SubjectID
		} else if c.Relation == accesshistory.Reads && c.Detail != "" {
			sources = strings.Split(strings.ToLower(c.Detail), "\n")
		}
	}
	for _, name := range sources {
		source, exists := w.byName[name]
		if !exists {
			return nil, nil
		}
		if d, err := w.rules.Decide(ctx, w.input(source, owner, w.paths(owner))); err != nil || !d.Allow {
			return nil, err
		}
		behind, err := w.tablesBehind(ctx, source)
		if err != nil {
			return nil, err
		}
		tables = append(tables, behind...)
	}
	slices.Sort(tables)
	w.reached[id] = slices.Compact(tables)
	return w.reached[id], nil
}

// paths maps a principal and each of its groups to the chain of group names that leads to it.
func (w *accessAt) paths(id string) map[string][]string {
	paths := map[string][]string{id: nil}
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		for _, group := range w.groups[queue[0]] {
			if _, seen := paths[group]; !seen {
				paths[group], queue = append(slices.Clip(paths[queue[0]]), w.principalName(group)), append(queue, group)
			}
		}
	}
	return paths
}

// input builds the policy's input from only the facts that concern the object. The principal's id appears only if
// such a fact names it, so members of the same groups get the same input and can share one decision.
func (w *accessAt) input(object, principal string, paths map[string][]string) policy.Input {
	who, _ := w.Principal(principal)
	group := who.Detail == string(scim.Group) || principal == scim.EveryoneID
	in := policy.Input{Action: string(acl.Select), Context: policy.Context{Time: w.at},
		Caller: policy.Caller{ID: "anyone", Kind: string(scim.User), Active: w.active[principal] || group}}
	for level, c := range w.chain(object) {
		link := policy.Securable{ID: c.ObjectID, Type: c.Detail, Name: c.Object}
		for _, fact := range w.about[c.ObjectID] {
			if _, held := paths[fact.SubjectID]; !held && (!group || fact.SubjectID != scim.EveryoneID) {
				continue
			}
			if in.Caller.Groups = append(in.Caller.Groups, policy.Group{ID: fact.SubjectID}); fact.Relation == accesshistory.Owner {
				link.Owner = fact.SubjectID
				continue
			}
			grant := policy.Grant{Level: level, Principal: fact.SubjectID,
				Privilege: fact.Detail, Deny: fact.Relation == accesshistory.Deny}
			if until, err := time.Parse(time.RFC3339, fact.Until); err == nil {
				grant.UntilMS = until.UnixMilli()
			}
			in.Grants = append(in.Grants, grant)
		}
		in.Chain = append(in.Chain, link)
	}
	return in
}

// candidates are the active principals whom a grant or ownership on the chain could reach.
func (w *accessAt) candidates(object string) []string {
	var queue []string
	for _, link := range w.chain(object) {
		for _, c := range w.about[link.ObjectID] {
			if c.Relation == accesshistory.Owner ||
				c.Relation == accesshistory.Grant && (c.Detail == string(acl.Select) || c.Detail == string(acl.All)) {
				queue = append(queue, c.SubjectID)
			}
		}
	}
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]], queue = true, append(queue, w.members[queue[0]]...)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(seen)), func(id string) bool { return !w.active[id] })
}

func (w *accessAt) readers(ctx context.Context, object string) ([]Reader, error) {
	var all []Reader
	decided := map[string]policy.Decision{}
	for _, id := range w.candidates(object) {
		paths := w.paths(id)
		in := w.input(object, id, paths)
		question := fmt.Sprint(in.Caller.Groups)
		d, known := decided[question]
		if !known {
			var err error
			if d, err = w.rules.Decide(ctx, in); err != nil {
				return nil, err
			}
			decided[question] = d
		}
		for _, why := range d.Reasons {
			if !d.Allow || why.Privilege != string(acl.Select) {
				continue
			}
			r := Reader{PrincipalID: id, Principal: w.principalName(id)}
			if g := why.Grant; g != nil {
				on := in.Chain[g.Level]
				r.Through, r.Groups = fmt.Sprintf("GRANT %s ON %s %s", g.Privilege, on.Type, on.Name), paths[g.Principal]
			} else {
				on := in.Chain[*why.Owns]
				r.Through, r.Groups = fmt.Sprintf("OWNER OF %s %s", on.Type, on.Name), paths[on.Owner]
			}
			all = append(all, r)
		}
	}
	return all, nil
}
