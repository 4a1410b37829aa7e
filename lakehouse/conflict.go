package lakehouse

import (
	"slices"

	"github.com/govd/govd/lakehouse/internal/action"
)

// paths is the data files that c adds, removes or restates.
func (c *Commit) paths() map[string]bool {
	paths := map[string]bool{}
	for _, f := range slices.Concat(c.Adds, c.Removes, c.Restated) {
		paths[action.Decoded(f.Path)] = true
	}
	return paths
}

// clash returns why c conflicts with winner, a commit that another writer made first, or "" if it does not.
// touched is c.paths(), and before is the snapshot that winner was applied to.
func (c *Commit) clash(winner []Action, touched map[string]bool, before *Snapshot) string {
	removed := map[string]bool{}
	for _, a := range winner {
		switch {
		case a.Metadata != nil || a.Protocol != nil:
			return "changed its schema, properties or protocol"
		case a.Txn != nil && slices.ContainsFunc(c.Txns, func(own Txn) bool { return own.AppID == a.Txn.AppID }):
			return "was written by the same application"
		case a.Domain != nil && slices.ContainsFunc(c.Domains, func(own Domain) bool { return own.Domain == a.Domain.Domain }):
			return "changed the same metadata domain"
		case a.Add != nil && touched[action.Decoded(a.Add.Path)], a.Remove != nil && touched[action.Decoded(a.Remove.Path)]:
			return "changed the same files"
		case a.Add != nil && a.Add.DataChange && c.Reads != nil && c.Reads(a.Add):
			return "added rows that this change should have seen"
		case a.Remove != nil && a.Remove.DataChange && c.Reads != nil:
			removed[action.Decoded(a.Remove.Path)] = true
		}
	}
	// A remove carries no statistics, so c.Reads is asked about the add that the remove cancels.
	if len(removed) > 0 && slices.ContainsFunc(before.Files(), func(f *Add) bool { return removed[action.Decoded(f.Path)] && c.Reads(f) }) {
		return "removed rows that this change read"
	}
	return ""
}
