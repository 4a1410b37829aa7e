package pii

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/pii/internal/token"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// vaults opens one new vault n times, as n processes would.
func vaults(t *testing.T, dir string, n int, o VaultOptions) (all []*Vault) {
	master := keys.Master{Text: keys.NewMasterLine()}
	for i := range n {
		db := metastoretest.Open(t, dir)
		s := must(Open(t.Context(), db, must(keys.Open(t.Context(), db, master))))
		if i == 0 {
			must(0, db.Update(t.Context(), func(tx *metastore.Tx) error { return s.CreateVault(t.Context(), tx, "v", o) }))
		}
		if i%2 == 1 { // every second process has next to no memory, and works from its scratch files
			s.resources.Memory, s.resources.IndexSlots = semaphore.NewWeighted(0), 1<<10
		}
		all = append(all, must(s.Vault(t.Context(), "v")))
	}
	return all
}

// through gives "" for NULL.
func through(t *testing.T, f Func, values ...string) []string {
	values, valid := slices.Clone(values), slices.Repeat([]bool{true}, len(values))
	if err := f(t.Context(), values, valid); err != nil {
		t.Error(err)
	}
	for i := range values {
		if !valid[i] {
			values[i] = ""
		}
	}
	return values
}

func TestEightWritersAgreeOnEveryToken(t *testing.T) {
	for _, format := range token.Formats {
		writers, seen := vaults(t, t.TempDir(), 4, VaultOptions{Format: format}), make([]map[string]string, 8)
		var running sync.WaitGroup
		for w := range seen {
			seen[w] = map[string]string{}
			running.Go(func() {
				for range 10 {
					values := make([]string, 300)
					for i := range values {
						values[i] = fmt.Sprint(4000_0000_0000_0000 + rand.Int64N(5000))
					}
					for i, token := range through(t, writers[w/2].Tokenize, values...) {
						if earlier, ok := seen[w][values[i]]; ok && earlier != token {
							t.Errorf("%s: a value changed its token", format)
						}
						seen[w][values[i]] = token
					}
				}
			})
		}
		running.Wait()
		tokens := map[string]string{}
		for _, own := range seen {
			for value, token := range own {
				if other, ok := tokens[value]; ok && other != token {
					t.Fatalf("%s: two tokens for %s", format, value)
				}
				tokens[value] = token
			}
		}
		for value, token := range tokens {
			if through(t, writers[0].Detokenize, token)[0] != value {
				t.Fatalf("%s: %s does not come back", format, value)
			}
		}
	}
}

// Of 200,000 tokens from a billion, about twenty pairs would collide if nothing checked.
func TestShortTokensDifferInMoreThanPunctuation(t *testing.T) {
	v, seen := vaults(t, t.TempDir(), 1, VaultOptions{Format: token.Shape})[0], map[string]bool{}
	for _, form := range []string{"%09d", "-%09d"} {
		values := make([]string, 100_000)
		for i := range values {
			values[i] = fmt.Sprintf(form, i)
		}
		for _, token := range through(t, v.Tokenize, values...) {
			seen[token[len(token)-9:]] = true
		}
	}
	if len(seen) != 200_000 {
		t.Errorf("%d distinct tokens", len(seen))
	}
}

func TestARemovedEntryIsGoneForEveryProcessAndFromTheDisk(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	both := vaults(t, dir, 2, VaultOptions{})
	tokens, db := through(t, both[0].Tokenize, "zoe", "bo"), both[0].db
	through(t, both[1].Detokenize, tokens...)
	sealed := must(metastore.Column[[]byte](ctx, db, "SELECT sealed FROM vault_segments"))[0]
	must(0, db.Update(ctx, func(tx *metastore.Tx) error { _, err := both[0].Remove(ctx, tx, tokens[:1]); return err }))
	must(0, db.Scrub(ctx))
	if got := through(t, both[1].Detokenize, tokens...); !slices.Equal(got, []string{"", "bo"}) {
		t.Errorf("got %q", got)
	}
	if through(t, both[1].Tokenize, "zoe")[0] == tokens[0] {
		t.Error("the token came back")
	}
	for _, path := range must(filepath.Glob(filepath.Join(dir, metastore.FileName+"*"))) {
		if bytes.Contains(must(os.ReadFile(path)), sealed[len(sealed)-32:]) {
			t.Errorf("%s still has the encrypted entry", path)
		}
	}
}

func TestAQuotaIsForEachCallerAndDay(t *testing.T) {
	v, today := vaults(t, t.TempDir(), 1, VaultOptions{Quota: 5})[0], time.Now()
	for i, c := range []struct {
		who     string
		days    int
		n       int64
		refused bool
	}{{"ana", 0, 4, false}, {"ana", 0, 2, true}, {"ana", 0, 1, false}, {"bo", 0, 5, false}, {"ana", 1, 5, false}, {"ana", 0, 1, true}} {
		if err := v.Charge(t.Context(), c.who, today.UTC().AddDate(0, 0, c.days), c.n); fault.Is(err, fault.LimitExceeded) != c.refused {
			t.Errorf("step %d: %v", i, err)
		}
	}
}

func TestRotationChangesTheKeyAndNoTokenBesideOtherProcesses(t *testing.T) {
	all, ctx := vaults(t, t.TempDir(), 3, VaultOptions{}), t.Context()
	v, other, cold := all[0], all[1], all[2]
	tokens, old := through(t, other.Tokenize, "ann", "bo"), must(v.key(ctx, v.db))
	var writer sync.WaitGroup
	var values, later []string
	writer.Go(func() {
		for i := range 30 {
			values = append(values, fmt.Sprint(i))
			later = append(later, through(t, other.Tokenize, values[i])...)
		}
	})
	rotate := func(tx *metastore.Tx) error { return (&Store{ring: v.ring}).RotateVault(ctx, tx, "v") }
	for range 10 {
		must(0, v.db.Update(ctx, rotate))
	}
	writer.Wait()
	must(0, other.db.Update(ctx, func(tx *metastore.Tx) error { _, err := other.Remove(ctx, tx, tokens[:1]); return err }))
	if got := through(t, cold.Detokenize, append(tokens, later...)...); !slices.Equal(got, append([]string{"", "bo"}, values...)) {
		t.Errorf("got %q", got)
	}
	sealed := must(metastore.Column[[]byte](ctx, v.db, "SELECT sealed FROM vault_segments WHERE place = 0"))[0]
	if _, err := old.Open(sealed, label(0)); err == nil || len(must(v.ring.Versions(ctx, v.db, vaultKey("v")))) != 1 {
		t.Error("the old key is still in use, or still stored")
	}
}

func TestFindAsFindsAPhoneInItsOtherForms(t *testing.T) {
	v := vaults(t, t.TempDir(), 1, VaultOptions{Format: token.Formats[0]})[0]
	through(t, v.Tokenize, "(020) 7946-0958", "+44 20 7946 0958", "+1 207 946 0958")
	for _, phone := range []string{"+442079460958", "020 7946 0958"} {
		var stored []string
		for _, e := range must(v.FindAs(t.Context(), "phone", []string{phone}))[phone] {
			stored = append(stored, e.Value.Reveal())
		}
		if slices.Sort(stored); !slices.Equal(stored, []string{"(020) 7946-0958", "+44 20 7946 0958"}) {
			t.Errorf("%s: %q", phone, stored)
		}
	}
}
