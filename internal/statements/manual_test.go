package statements_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// Each page with SQL has a script in testdata/manual that sets the scene. There, a
// line "-- example" stands for the page's next example, which must succeed. admin runs it, unless it
// begins with "-- as NAME".
func TestTheManualsSQLRuns(t *testing.T) {
	testedElsewhere := map[string]bool{"access-guide": true, "auditing": true}
	for _, path := range sure(filepath.Glob("../../docs/*/*.md")) {
		name := strings.TrimSuffix(filepath.Base(path), ".md")
		examples := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(sure(os.ReadFile(path))), -1)
		if len(examples) == 0 || testedElsewhere[name] {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, scenes := warehousetest.New(t), strings.Split(string(sure(os.ReadFile("testdata/manual/"+name+".sql"))), "-- example\n")
			if len(scenes) != len(examples)+1 {
				t.Fatalf("the page has %d examples, and its script %d", len(examples), len(scenes)-1)
			}
			fill := strings.NewReplacer("/data/landing", w.Landing, ":script", "'CREATE OR REFRESH MATERIALIZED VIEW one AS SELECT 1 AS n'")
			for i, scene := range scenes {
				if w.Script(w.WriteFile(".scene", scene)); i == len(examples) {
					break
				}
				sql, about, ofARequest := strings.Cut(fill.Replace(examples[i][1]), "ALTER REQUEST 'ID'")
				user := "admin"
				if as, named := strings.CutPrefix(sql, "-- as "); named {
					user = strings.Fields(as)[0]
				}
				if w.Run(user, sql); ofARequest {
					w.Run("admin", "ALTER REQUEST '"+w.Run("admin", "SELECT subject_request_id FROM system.privacy.requests ORDER BY due_date DESC LIMIT 1")[0]+"'"+about)
				}
			}
		})
	}
}
