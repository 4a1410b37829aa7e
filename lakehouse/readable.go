package lakehouse

import (
	"context"
	"slices"
)

// presence tells which of the files that a log names can still be read, themselves or through stand-ins.
type presence struct {
	table  *Table
	record *HistoryRecord
	stored map[string]bool
}

func (t *Table) presence(ctx context.Context) (*presence, error) {
	files, err := t.store.Walk(ctx, "")
	if err != nil {
		return nil, err
	}
	p := &presence{table: t, stored: make(map[string]bool, len(files))}
	for _, f := range files {
		p.stored[f.Name] = true
	}
	p.record, err = t.HistoryRecord(ctx)
	return p, err
}

func (p *presence) has(uri string, vector *DeletionVector) bool {
	standIns, replaced := p.table.StandInsFor(p.record, uri)
	if replaced && len(standIns) == 0 {
		return true
	}
	if name, _ := p.table.vectorName(vector); name != "" && !p.stored[name] {
		return false
	}
	if replaced {
		return !slices.ContainsFunc(standIns, func(s StandIn) bool { return !p.stored[s.Name] })
	}
	name, _ := p.table.FileName(uri)
	return p.stored[name]
}

// FirstReadable returns the earliest version such that it and all later versions have all their files. It
// lists the table's folder and may read the whole log, so use it only to explain a failure.
func (h *History) FirstReadable(ctx context.Context) (int64, error) {
	// A file that is gone was last needed by the version before the commit that removed it.
	last, err := h.lastLacking(ctx, func(p *presence, e Entry) bool {
		return slices.ContainsFunc(e.Actions, func(a Action) bool {
			return a.Remove != nil && !p.has(a.Remove.Path, a.Remove.DeletionVector)
		})
	})
	return max(last, h.Earliest()), err
}

// FirstReadableChange is FirstReadable for the files that the change data feed reads.
func (h *History) FirstReadableChange(ctx context.Context) (int64, error) {
	last, err := h.lastLacking(ctx, func(p *presence, e Entry) bool {
		explicit := slices.ContainsFunc(e.Actions, func(a Action) bool { return a.ChangeFile != nil })
		return slices.ContainsFunc(e.Actions, func(a Action) bool {
			if explicit {
				return a.ChangeFile != nil && !p.has(a.ChangeFile.Path, nil)
			}
			return a.Add != nil && a.Add.DataChange && !p.has(a.Add.Path, a.Add.DeletionVector) ||
				a.Remove != nil && a.Remove.DataChange && !p.has(a.Remove.Path, a.Remove.DeletionVector)
		})
	})
	return max(last+1, h.Oldest()), err
}

// lastLacking returns the version of the newest commit for which lacks returns true, or -1.
func (h *History) lastLacking(ctx context.Context, lacks func(*presence, Entry) bool) (int64, error) {
	p, err := h.table.presence(ctx)
	if err != nil {
		return 0, err
	}
	for version := h.Latest(); version >= h.Oldest(); version-- {
		if e, err := h.Entry(ctx, version); err != nil || lacks(p, e) {
			return version, err
		}
	}
	return -1, nil
}
