package stats

import (
	"testing"

	"github.com/govd/govd/lakehouse/internal/schema"
)

func TestPublishedBoundsHoldNoPersonalValueAndMisleadNoReader(t *testing.T) {
	file := func(low, high, nulls string) string {
		return `{"numRecords":3,"minValues":{"k":1,"p":` + low + `},"maxValues":{"k":2,"p":` + high + `},"nullCount":{"k":0,"p":` + nulls + `}}`
	}
	private := func(nulls string) string {
		return `{"numRecords":3,"nullCount":{"k":0,"p":` + nulls + `},"govdMinValues":{"k":1},"govdMaxValues":{"k":2}}`
	}
	for name, c := range map[string]struct{ typ, stats, want string }{
		"text gets its whole range": {"string", file(`"ann"`, `"zoe"`, "1"),
			`{"numRecords":3,"minValues":{"k":1,"p":""},"maxValues":{"k":2,"p":"` + highest + `"},"nullCount":{"k":0,"p":1},"tightBounds":false}`},
		"without a count of nulls, Spark does not answer MIN from the range": {"short", file("5", "7", "0"),
			`{"numRecords":3,"minValues":{"k":1,"p":-32768},"maxValues":{"k":2,"p":32767},"nullCount":{"k":0},"tightBounds":false}`},
		"deltalake needs that count if there are nulls": {"long", file("5", "7", "1"), private("1")},
		"a value outside the range":                     {"long", file("-9223372036854775808", "7", "0"), private("0")},
		"no range covers NaN":                           {"double", file("5", "7", "0"), private("0")},
		"nothing but nulls": {"date", file("null", "null", "3"),
			`{"numRecords":3,"minValues":{"k":1},"maxValues":{"k":2},"nullCount":{"k":0,"p":3}}`},
	} {
		fields := []schema.Field{{Physical: "k", Type: schema.Type{Name: "long"}}, {Physical: "p", Type: schema.Type{Name: c.typ}}}
		text := c.stats
		for range 2 { // RESTORE publishes them again
			s := Parse(text)
			s.Publish(fields, func(f schema.Field) bool { return f.Physical == "p" })
			if text = s.String(); text != c.want || s.Misleads(fields) {
				t.Errorf("%s:\n got %s\nwant %s", name, text, c.want)
			}
		}
		if Compile(Condition{Column: "k", Op: In, Values: []string{"9"}}, fields[0].Type).File(Parse(text)) {
			t.Errorf("%s: govd no longer skips the file by its other column", name)
		}
	}
}
