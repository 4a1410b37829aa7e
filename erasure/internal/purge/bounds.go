package purge

import (
	"strings"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/lakehouse"
)

// A truncated min/max statistic counts as the person's only if it keeps at least this many bytes of their value: in
// a column tagged as personal, and in any other column. A shorter prefix is too often someone else's to justify
// changing the table's history.
const (
	shortestPersonalCut = 6
	shortestOtherCut    = 16
)

// valueSet holds values to recognize in statistics, whole or truncated.
type valueSet struct {
	whole subjects.Strings
	uncut values.Uncut
}

func (v *valueSet) add(value string) {
	v.whole = v.whole.Add(value)
	v.uncut.Add(value, 0)
}

// boundTest recognizes the min/max statistics (bounds) that come from the erased people's rows.
type boundTest struct {
	// values are the texts of the people's rows. scalars are the values inside the texts that are JSON, since a
	// variant column has bounds for each of its paths.
	values, scalars valueSet
	identifiers     *values.Uncut
}

func newBoundTest(e Evidence) *boundTest {
	t := &boundTest{identifiers: e.Uncut}
	for _, value := range e.Values.List() {
		if t.values.add(value); strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[") {
			values.InJSON([]byte(value), nil, t.scalars.add)
		}
	}
	return t
}

// reveals reports whether a bound is one of the values, or the start of one.
func (t *boundTest) reveals(b values.Bound, personal bool) bool {
	if b.String && len(t.identifiers.Owners(b.Text, textsearch.ShortestCut)) > 0 {
		return true
	}
	return t.values.has(b, personal) || b.InVariant && t.scalars.has(b, personal)
}

func (v *valueSet) has(b values.Bound, personal bool) bool {
	if !b.String {
		return personal && v.whole[subjects.Key(b.Text)]
	}
	if !personal {
		return v.whole[subjects.Key(b.Text)] || len(v.uncut.Owners(b.Text, shortestOtherCut)) > 0
	}
	// The log writes a timestamp's bound in another format, truncated to the millisecond.
	asTimestamp := values.FromLog(lakehouse.Type{Name: "timestamp"}, b.Text)
	return v.whole[subjects.Key(b.Text)] || v.whole[subjects.Key(asTimestamp)] || len(v.uncut.Owners(b.Text, shortestPersonalCut)) > 0
}
