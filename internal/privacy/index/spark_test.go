package index

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/testenv"
)

func newIndex(t *testing.T, store storage.Store, cluster *spark.Engine) *Index {
	t.Helper()
	master := keys.Master{File: filepath.Join(t.TempDir(), "key")}
	if err := master.Generate(); err != nil {
		t.Fatal(err)
	}
	ring, err := keys.Open(t.Context(), metastoretest.New(t), master)
	if err != nil {
		t.Fatal(err)
	}
	x, err := Open(t.Context(), store, ring, 0, cluster)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

var (
	asciiJoints = strings.Split(" | | |@|@|=|.|.|-|_|+|/|(|) |) - |\n|\r\n> |\n\t|,|'|:|&|;|||", "|")
	otherJoints = strings.Split("%40|%20|%2D |\\n|\\u0040|&amp;|&#64;|é|e\u0308| \u0308|ß|文|＠|％41|＼n|＆lt;|٣|\u00a0|\u200b|\x00|\xff|\ufffd", "|")
)

// scrambledText joins random words and numbers, so that a term which one text loses is in no other.
func scrambledText(r *rand.Rand) string {
	var text strings.Builder
	plain := r.IntN(2) == 0
	for range r.IntN(12) {
		alphabet := []string{"0123456789", "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ", "abcdef0123456789"}[r.IntN(4)]
		for range 1 + r.IntN(1+r.IntN(24)) {
			text.WriteByte(alphabet[r.IntN(len(alphabet))])
		}
		if r.IntN(10) == 0 {
			text.WriteString(" " + base64.StdEncoding.EncodeToString(fmt.Append(nil, "to ", r.Uint64()>>r.IntN(64))))
		}
		if plain || r.IntN(5) > 0 {
			text.WriteString(asciiJoints[r.IntN(len(asciiJoints))])
		} else {
			text.WriteString(otherJoints[r.IntN(len(otherJoints))])
		}
	}
	return text.String()
}

// With TestWhateverASearchFindsItsTermsLeadTo in textsearch, this shows that Spark's entries lead to all that a
// search finds.
func TestAnEntryThatSparkBuildsHasTheTermsOfGovds(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := spark.Open(spark.Config{URL: testenv.Spark(t), Folder: t.TempDir(), Private: "/none"}, nil)
	must(nil, err)
	defer cluster.Close()

	type inner struct {
		Text *string `parquet:"a.b c"`
	}
	type row struct {
		Plain  string
		Binary []byte
		Coded  string `parquet:"coded,dict"`
		Struct inner
		List   []string `parquet:"list,list"`
	}
	rows := make([]row, 4000)
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		rows = make([]row, 200_000)
	}
	r := rand.New(rand.NewPCG(21, 5))
	for i := range rows {
		rows[i] = row{scrambledText(r), []byte(scrambledText(r)), scrambledText(r), inner{}, []string{fmt.Sprint("item", i)}}
		if i%2 == 0 {
			rows[i].Struct.Text = new(scrambledText(r))
		} else if i%10 == 1 {
			rows[i].Binary = fmt.Appendf(nil, "a digest \x01%06d", i)
		} else if digest := sha256.Sum256(rows[i].Binary); i%10 == 3 {
			rows[i].Binary = digest[:]
		}
	}
	must(nil, parquet.WriteFile(filepath.Join(dir, "_[data].parquet"), rows))
	file, err := storage.Folder(dir).Stat(ctx, "_[data].parquet")
	must(nil, err)

	var terms [2]uint64
	for i, engine := range []*spark.Engine{nil, cluster} {
		x := newIndex(t, storage.Folder(t.TempDir()), engine)
		table := x.List(ctx).Table(&graph.Table{Object: &catalog.Object{ID: "t"}}, storage.Folder(dir), values.Schema{})
		var split *Split
		if table.WorthSpark([]storage.Info{file}) {
			split, err = table.Split(ctx, file)
			must(nil, err)
			defer split.Remove()
		}
		must(nil, table.BuildWith(ctx, file, split))
		e, err := x.open(ctx, table.EntryName(file))
		must(nil, err)
		terms[i] = e.Terms
		must(nil, e.Close())
		if wrong, err := table.Check(ctx, file); wrong || err != nil {
			t.Fatalf("entry %d lacks a term: %v", i, err)
		}
	}
	if cluster.Jobs.Load() != 1 || terms[1] > terms[0]+terms[0]/100 {
		t.Errorf("Spark ran %d jobs, and gave %d terms for govd's %d", cluster.Jobs.Load(), terms[1], terms[0])
	}
}

// inBucket is a store of which only the location is asked.
type inBucket struct{ storage.Store }

func (inBucket) Location() string { return "s3://lake/t" }

func TestSparkIsNotToldANameThatHoldsAnIdentity(t *testing.T) {
	table := newIndex(t, nil, nil).List(t.Context()).Table(&graph.Table{Object: &catalog.Object{ID: "t"},
		Personal: []catalog.Place{{Column: "email"}},
		Anchors:  []*graph.Anchor{{Places: []catalog.Place{{Column: "shop"}, {Column: "customer"}}}}}, inBucket{}, values.Schema{})
	for name, want := range map[string]bool{"day=1/email.parquet": true, "day=1/Email=a%40b.org/f": false, "e%20mail=a/f": false,
		"customer=7/f": false, storage.OldVersion("1", "f"): false} {
		if table.maySend(name) != want {
			t.Errorf("Spark may be told of %s: want %t", name, want)
		}
	}
}
