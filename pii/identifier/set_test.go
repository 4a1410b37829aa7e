package identifier

import (
	"strings"
	"testing"
)

func TestASetHasWhatWasAddedAndNoMore(t *testing.T) {
	var s Set
	for n := range 40 {
		s.Add(strings.Repeat("a", n))
	}
	for n := range 40 {
		value := []byte(strings.Repeat("a", n))
		if !s.Has(value) {
			t.Errorf("it lacks %q", value)
		}
		for i := range value {
			if value[i] = 'b'; s.Has(value) {
				t.Errorf("it has %q", value)
			}
			value[i] = 'a'
		}
	}
}
