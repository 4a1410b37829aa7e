package values

import (
	"slices"
	"testing"
)

func TestTheProtocolsExamplesOfZ85Decode(t *testing.T) {
	for _, text := range []string{"0S&u501fk+ze0(tB98CpzF6vU0rJl95HpNdvjbtatpi(cu0wW^cTu", "0S&u501fz*ze0(tB98CpzF61K0SSog3i"} {
		var scalars []string
		eachInBound(text, Bound{}, func(b Bound) { scalars = append(scalars, b.Text) })
		if !slices.Contains(scalars, "min-string") {
			t.Errorf("%s has %q", text, scalars)
		}
	}
}

func TestACutBoundLeadsToItsValue(t *testing.T) {
	var values Uncut
	values.Add("Elm Road 21", 1)
	values.Add("東京都港区六本木", 2)
	for bound, want := range map[string][]int{
		"Elm Road 2": {1}, "ELM ROAD": {1}, "Elm Roae": {1}, "Elm Road 21\U0010FFFF": {1}, "東京都\uFFFD": {2}, "東京都渰": {2},
		"Elm Road 22": nil, "Elm Road 4": nil, "Elm R": nil, "Elm Road 210": nil, "東京都渱": nil,
	} {
		if got := slices.Compact(values.Owners(bound, 6)); !slices.Equal(got, want) {
			t.Errorf("%q is a cut of %v, want %v", bound, got, want)
		}
	}
}
