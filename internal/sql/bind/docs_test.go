package bind_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/testenv"
)

func TestEveryFunctionIsListed(t *testing.T) {
	page := string(must(os.ReadFile(filepath.Join(testenv.Root(), "docs/reference/functions.md"))))
	for _, name := range bind.Builtins() {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/reference/functions.md lacks %s", name)
		}
	}
}
