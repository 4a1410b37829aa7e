package functions_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/testenv"
)

// answer is what Spark said to a statement.
type answer struct {
	SQL   string
	Types []string
	Rows  [][]any
	Error string
	// Known, added afterwards, says how govd differs. The case must go on differing.
	Known string
}

func readAnswers(t *testing.T, path string) (all []answer) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var a answer
		decoder := json.NewDecoder(strings.NewReader(line))
		if decoder.UseNumber(); decoder.Decode(&a) != nil {
			t.Fatalf("%s: bad line %s", path, line)
		}
		all = append(all, a)
	}
	return all
}

// judge says how govd's answer differs from Spark's, or that govd refused by name.
func judge(t *testing.T, e engine.Engine, a answer, same func(got any, typ types.Type, want any) bool) (wrong string, refused bool) {
	t.Helper()
	fields, rows, err := enginetest.Run(t.Context(), e, a.SQL, nil)
	switch {
	case fault.Is(err, fault.Internal), err != nil && strings.Contains(err.Error(), "the engine cannot"):
		t.Errorf("%s\n\tbroke: %s", a.SQL, fault.From(err).ForCaller())
	case a.Error != "" && err == nil:
		return fmt.Sprintf("gave %v, but Spark fails with %s", rows, a.Error), false
	case a.Error != "":
	case fault.Is(err, fault.Unsupported):
		return "", true
	case err != nil:
		return "failed: " + fault.From(err).ForCaller(), false
	case len(rows) != len(a.Rows) || len(rows) > 0 && len(fields) != len(a.Rows[0]):
		return fmt.Sprintf("gave %v, want %v", rows, a.Rows), false
	default:
		for c, f := range fields {
			if a.Types != nil && strings.ReplaceAll(f.Type.String(), "`", "") != a.Types[c] {
				wrong += fmt.Sprintf("column %d is %s, want %s; ", c+1, f.Type, a.Types[c])
			}
			for r, row := range rows {
				if !same(row[c], f.Type, a.Rows[r][c]) {
					wrong += fmt.Sprintf("row %d column %d is %q, want %#v; ", r+1, c+1, types.Text(row[c], f.Type), a.Rows[r][c])
				}
			}
		}
	}
	return wrong, false
}

func TestSharedAnswers(t *testing.T) {
	e := enginetest.Engine(t)
	for _, a := range readAnswers(t, testenv.Shared(t, "data/spark-answers.jsonl")) {
		if wrong, refused := judge(t, e, a, func(got any, typ types.Type, want any) bool {
			text, err := json.Marshal(want)
			var left, right any
			return err == nil && json.Unmarshal(text, &left) == nil && json.Unmarshal(types.AppendJSON(nil, got, typ), &right) == nil &&
				reflect.DeepEqual(left, right) && (!typ.IsIntegral() || got == nil || types.Text(got, typ) == string(text))
		}); refused || wrong != "" {
			t.Errorf("%s\n\trefused: %v; %s", a.SQL, refused, wrong)
		}
	}
}

// The answers in testdata were recorded by answers.py. Types must match too, and
// doubles to 13 digits, since libraries differ in their last ones.
func TestOwnAnswers(t *testing.T) {
	e, all, refused := enginetest.Engine(t), readAnswers(t, "testdata/spark.jsonl"), 0
	for _, a := range all {
		wrong, wasRefused := judge(t, e, a, func(got any, typ types.Type, want any) bool {
			if got == nil || want == nil {
				return got == nil && want == nil
			}
			if f, err := strconv.ParseFloat(want.(string), 64); typ.Kind == types.KindDouble && err == nil && math.Abs(f-got.(float64)) < math.Abs(f)*1e-13 {
				return true
			}
			return types.Text(got, typ) == want
		})
		if (wrong == "") != (a.Known == "") {
			t.Errorf("%s\n\t%s\n\tknown: %q", a.SQL, wrong, a.Known)
		}
		if wasRefused {
			refused++
		}
	}
	if t.Logf("%d of %d refused", refused, len(all)); refused*20 > len(all) {
		t.Error("more than 5% were refused")
	}
}
