package recipients

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects"
)

// Ledger reads the record of fetches for one search or one set of reports. It reads each table's part once.
type Ledger struct {
	q metastore.Querier
	// recipients has every recipient that there has been, by id.
	recipients map[string]*catalog.Object
	// fetches are by table, and then by Content.Source.
	fetches map[string]map[string][]fetch
	// lost has, by table, the recipients who fetched files that its folder no longer has.
	lost map[string]subjects.Strings
	// feedReaders has a table and a recipient who has fetched from its change feed.
	feedReaders map[[2]string]bool
}

type fetch struct {
	Content
	recipient string
}

// Read opens a Ledger.
func Read(ctx context.Context, q metastore.Querier) (*Ledger, error) {
	l := &Ledger{q, map[string]*catalog.Object{}, map[string]map[string][]fetch{}, map[string]subjects.Strings{}, map[[2]string]bool{}}
	all, err := catalog.OfKind(ctx, q, acl.Recipient)
	for _, o := range all {
		l.recipients[o.ID] = o
	}
	return l, err
}

func (l *Ledger) fetchesOf(ctx context.Context, table string) (map[string][]fetch, error) {
	if bySource, known := l.fetches[table]; known {
		return bySource, nil
	}
	type row struct {
		fetch
		positions []byte
		clear     string
		feed      int64
	}
	rows, err := metastore.Select(ctx, l.q, func(r *row) []any { return []any{&r.recipient, &r.Source, &r.positions, &r.clear, &r.feed} },
		"SELECT recipient, source, positions, clear, feed FROM recipient_fetches WHERE object = ?", table)
	bySource := map[string][]fetch{}
	for _, r := range rows {
		if err = errors.Join(err, json.Unmarshal([]byte(r.clear), &r.Clear)); len(r.positions) > 0 {
			r.Rows = roaring64.New()
			err = errors.Join(err, r.Rows.UnmarshalBinary(r.positions))
		}
		if r.feed != 0 {
			l.feedReaders[[2]string{table, r.recipient}] = true
		}
		bySource[r.Source] = append(bySource[r.Source], r.fetch)
	}
	if err != nil {
		return nil, err
	}
	l.fetches[table] = bySource
	return bySource, nil
}

// lostIn lists the recipients who fetched rows of files that can no longer be searched.
func (l *Ledger) lostIn(ctx context.Context, f *subjects.Folder) (subjects.Strings, error) {
	if lost, known := l.lost[f.ID]; known {
		return lost, nil
	}
	bySource, err := l.fetchesOf(ctx, f.ID)
	if len(bySource) == 0 {
		return nil, err
	}
	there := map[string]bool{"": true}
	for _, file := range f.Files {
		there[SourceOf(f.ID, file.Name)] = true
	}
	var lost subjects.Strings
	for source, fetches := range bySource {
		for _, fetched := range fetches {
			if !there[source] {
				lost = lost.Add(fetched.recipient)
			}
		}
	}
	l.lost[f.ID] = lost
	return lost, nil
}

// Label is a recipient's name, and says if it was dropped.
func (l *Ledger) Label(id string) string {
	switch o := l.recipients[id]; {
	case o == nil: // it was created after the Ledger was opened
		return id
	case o.State != catalog.Live:
		return o.Name + " (dropped)"
	default:
		return o.Name
	}
}

// address is the name under which a recipient gets notices. It is "" if a later recipient has had that name, since an
// endpoint for the name may now be that one's.
func (l *Ledger) address(id string) string {
	o := l.recipients[id]
	if o == nil {
		return ""
	}
	for _, other := range l.recipients {
		if o.State != catalog.Live && other != o && strings.EqualFold(other.Name, o.Name) &&
			(other.State == catalog.Live || !other.Created.Before(o.Created)) {
			return ""
		}
	}
	return strings.ToLower(o.Name)
}

// Fetchers names the recipients who have ever fetched rows of a table, from it or through a view.
func (l *Ledger) Fetchers(ctx context.Context, table string) ([]string, error) {
	if len(l.recipients) == 0 {
		return nil, nil
	}
	names, err := metastore.Column[string](ctx, l.q, "SELECT DISTINCT recipient FROM recipient_fetches WHERE object = ?", table)
	for i, id := range names {
		names[i] = l.Label(id)
	}
	slices.Sort(names)
	return names, err
}
