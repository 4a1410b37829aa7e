package pii

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// One process holds the vault in memory at times, and the other never does. Both must agree with a map.
func TestAVaultAnswersAlikeFromMemoryAndFromScratchFiles(t *testing.T) {
	both, ctx, random := vaults(t, t.TempDir(), 2, VaultOptions{}), t.Context(), rand.New(rand.NewPCG(1, 2))
	tokenOf, removed := map[string]string{}, []string{}
	for round := range 12 {
		values := []string{"", strings.Repeat("long", random.IntN(16_000))}
		for range 5000 {
			n := random.IntN(60_000)
			values = append(values, fmt.Sprintf([]string{"user%d@example.com", "USER%d@example.com"}[n%2], n/2))
		}
		given := through(t, both[random.IntN(2)].Tokenize, values...)
		if !slices.Equal(through(t, both[1].Detokenize, given...), values) { // mostly in the order in which they are stored
			t.Fatalf("round %d: a new token gives the wrong value", round)
		}
		for i, token := range given {
			if known, ok := tokenOf[values[i]]; ok && known != token || slices.Contains(removed, token) {
				t.Fatalf("round %d: %q has the wrong token", round, values[i])
			}
			tokenOf[values[i]] = token
		}
		var doomed []string
		for _, value := range values[:20] {
			if token, ok := tokenOf[value]; ok {
				doomed = append(doomed, token)
				delete(tokenOf, value)
			}
		}
		remover := both[random.IntN(2)]
		must(0, remover.db.Update(ctx, func(tx *metastore.Tx) error {
			if n := must(remover.Remove(ctx, tx, doomed)); n != int64(len(doomed)) {
				t.Errorf("round %d: removed %d of %d", round, n, len(doomed))
			}
			return nil
		}))
		removed = append(removed, doomed...)
		v := both[round%2]
		if round%5 == 4 {
			v.mirror.release()
		}

		var tokens, want []string
		for value, token := range tokenOf {
			tokens, want = append(tokens, token), append(want, value)
		}
		if !slices.Equal(through(t, v.Detokenize, tokens...), want) {
			t.Fatalf("round %d: a token gives the wrong value", round)
		}
		if strings.Join(through(t, v.Detokenize, removed...), "") != "" {
			t.Fatalf("round %d: a removed token gives a value", round)
		}
		seen := map[string]string{}
		must(v.Search(ctx, func(token, value string) bool { seen[value] = token; return false }))
		if !maps.Equal(seen, tokenOf) {
			t.Fatalf("round %d: Search saw %d entries of %d", round, len(seen), len(tokenOf))
		}
		found := must(v.Find(ctx, values[2:200]))
		for _, value := range values[2:200] {
			spellings := slices.DeleteFunc([]string{"user" + value[4:], "USER" + value[4:]},
				func(spelling string) bool { return tokenOf[spelling] == "" })
			if len(found[value]) != len(spellings) {
				t.Fatalf("round %d: Find gave %d entries for %q", round, len(found[value]), spellings)
			}
		}
	}
}

func TestAVaultThatCannotWriteItsScratchFileRefusesAndRecovers(t *testing.T) {
	both, values := vaults(t, t.TempDir(), 2, VaultOptions{}), make([]string, 20_000)
	for i := range values {
		values[i] = fmt.Sprint("user", i)
	}
	tokens, v := through(t, both[0].Tokenize, values...), both[1]
	must(0, os.Remove(v.db.Scratch()))
	if _, err := v.Find(t.Context(), values[:1]); !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %v", err)
	}
	must(0, os.Mkdir(v.db.Scratch(), 0o700))
	if !slices.Equal(through(t, v.Tokenize, values...), tokens) {
		t.Error("the tokens changed")
	}
}
