package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

// importOrder has every folder. A package may import only those of its own folder and of later ones.
// It belongs to the longest path that it lies under.
var importOrder = strings.Fields(`
	e2e cmd/govd internal/server internal/warehouse internal/governance internal/pipelines internal/statements
	internal/governance/discover erasure internal/governance/access internal/governance/certify internal/privacy
	internal/config internal/webhooks internal/tables internal/gate internal/engine internal/formats dynamicviews
	internal/sql internal/catalog internal/authn audit cdf pii scim policy acl lakehouse
	internal/formats/parquet/fileschema internal/formats/parquet/lz4view
	internal/jobs internal/accesshistory internal/keys internal/metastore internal/storage
	internal/fault internal/personal internal/version policies internal/testenv`)

// rank gives a package's place in importOrder, or -1.
func rank(pkg string) int {
	for folder := pkg; ; folder = folder[:strings.LastIndex(folder, "/")] {
		if i := slices.Index(importOrder, folder); i >= 0 || !strings.Contains(folder, "/") {
			return i
		}
	}
}

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/govd/govd/"
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testenv.Root()
	for line := range strings.Lines(string(must(list.Output()))) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], module)
		if rank(pkg) < 0 {
			t.Errorf("%s has no place in importOrder", pkg)
		}
		for _, path := range paths[1:] {
			if imported, own := strings.CutPrefix(path, module); own && rank(imported) < rank(pkg) {
				t.Errorf("%s imports %s, which comes before it in importOrder", pkg, imported)
			}
		}
	}
}
