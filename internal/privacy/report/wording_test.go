package report

import "testing"

func TestOneThingIsSingular(t *testing.T) {
	for got, want := range map[string]string{
		Articles(Counted(1, "rows hold a email that rows list")): "1 row holds an email that rows list",
		Articles(Counted(2, "rows hold a username")):             "2 rows hold a username",
		Counted(1, "rows of the person's are still there"):       "1 row of the person's is still there",
		Uncounted("1 stored value mentions the person"):          "1 stored values mention the person",
		Counted(1, "texts may mention the person"):               "1 text may mention the person",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
