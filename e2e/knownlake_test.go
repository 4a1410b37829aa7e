package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

// knownLake is a lake that deltalake wrote, with the truth about whose each row is. Its checks are those of
// testdata/lake_check.py, and each returns the faults that it found.
type knownLake struct {
	t    *testing.T
	root string
}

// question is the one identity by which a person is asked for. testdata/lake_truth.py explains the fields.
type question struct {
	Person int
	Type   string `json:"identity_type"`
	Value  string `json:"identity_value"`
	Waits  string
	Doubt  string
}

func (q question) request(kind string) map[string]any {
	return map[string]any{"subject_request_type": kind, "regulation": "gdpr",
		"subject_identities": []map[string]string{{"identity_type": q.Type, "identity_value": q.Value}}}
}

// newKnownLake runs Python that writes a lake under the folder root. Its further arguments start at args[2].
// The interpreter is shared, so only the latest lake can be checked.
func newKnownLake(t *testing.T, generate string, args ...string) *knownLake {
	lake := &knownLake{t: t, root: t.TempDir()}
	testenv.Peer(t, `
import json, sys
from pathlib import Path
if args[0] not in sys.path:
    sys.path.append(args[0])
import lake, lake_check, lake_samples
root = Path(args[1])
`+generate+`
checker = lake_check.Checker(root)
`, append([]string{filepath.Join(testenv.Root(), "e2e", "testdata"), lake.root}, args...)...)
	return lake
}

func generatedLake(t *testing.T, people, asked int) *knownLake {
	return newKnownLake(t, fmt.Sprintf("lake.generate(root, people=%d, asked=%d)", people, asked))
}

func (l *knownLake) questions() (questions []question) {
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(l.root, "questions.json"))), &questions))
	return questions
}

func (l *knownLake) archive(person int, path string, complete bool) []string {
	return l.check("archive(int(args[0]), Path(args[1]), args[2] == 'true')", fmt.Sprint(person), path, fmt.Sprint(complete))
}

func (l *knownLake) residue(folder string, gone []int) []string {
	return l.check("residue(Path(args[0]), set(json.loads(args[1]) or []))", folder, string(must(json.Marshal(gone))))
}

func (l *knownLake) bystanders(erased []int) []string {
	return l.check("bystanders(set(json.loads(args[0]) or []))", string(must(json.Marshal(erased))))
}

func (l *knownLake) check(call string, args ...string) []string {
	printed := testenv.Peer(l.t, "for fault in checker."+call+": print(fault)", args...)
	return strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' })
}
