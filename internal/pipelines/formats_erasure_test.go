package pipelines_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/govd/govd/internal/testenv"
)

func TestErasureReadsOrNamesSourcesOfEveryFormat(t *testing.T) {
	t.Parallel()
	l, book := newLake(t), excelize.NewFile()
	sure(0, book.SetSheetCol("Sheet1", "A1", &[]string{"email", "łucja@example.pl"}))
	l.WriteFile("book/1.xlsx", sure(book.WriteToBuffer()).String())
	l.WriteFile("markup/1.xml", "<r><email>&#322;ucja<![CDATA[@]]>example.pl</email></r>")
	l.WriteFile("folders/email=%C5%82ucja%40example.pl/1.csv", "n\n1\n")
	l.WriteFile("polish/1.csv", "email\n\xb3ucja@example.pl\n")
	l.WriteFile("fixed/1.dat", "0001łucja@example.plOslo\n")
	l.run(`CREATE TABLE t (email STRING, n INT, file STRING); ALTER TABLE t ALTER COLUMN email SET TAGS ('subject' = 'email');
		COPY INTO t FROM '$LANDING/book'; COPY INTO t FROM '$LANDING/markup' FORMAT_OPTIONS ('rowTag' = 'r');
		COPY INTO t FROM (SELECT *, _metadata.file_name AS file FROM '$LANDING/folders');
		COPY INTO t FROM '$LANDING/polish' FORMAT_OPTIONS ('encoding' = 'windows-1250');
		COPY INTO t FROM (SELECT substr(value, 5, 16) AS email FROM '$LANDING/fixed') FILEFORMAT = TEXT`)
	l.expect("SELECT email, count(*) FROM t GROUP BY 1", "łucja@example.pl | 5")
	kept := fmt.Sprint(l.erase("łucja@example.pl", "erased").Kept)
	for _, want := range []string{"1.xlsx this source file still holds", "1.xml this source file still holds", "polish some source files", "fixed some source files"} {
		if !strings.Contains(kept, want) || strings.Count(kept, "still holds") != 3 || strings.Contains(kept, "ucja") {
			t.Errorf("%q is not in %s", want, kept)
		}
	}
	if found := testenv.Residue(t, l.Dir, "ucja@example.pl", "ucja%40example.pl"); found != "" {
		t.Error(found)
	}
}

// The columns are tagged only after the load, so nothing kept their values from being copied.
func TestErasureFindsWhatWasRescuedOrIsInAPath(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.WriteFile("in/1.json", `{"email": "bo@example.com", "cc": "ana\u0040example.com"}`)
	l.WriteFile("in/to=cy%40example.com/2.json", `{"email": "di@example.com"}`)
	l.run(`CREATE TABLE t AS SELECT email, rest, _metadata.file_path FROM read_files('$LANDING/in', schema => 'email STRING', rescuedDataColumn => 'rest');
		ALTER TABLE t ALTER COLUMN email SET TAGS ('subject' = 'email')`)
	for email, column := range map[string]string{"ana@example.com": "rest", "cy@example.com": "file_path"} {
		if obstacles := fmt.Sprint(l.erase(email, "partial").Obstacles); !strings.Contains(obstacles, column) {
			t.Errorf("%s: %s", column, obstacles)
		}
	}
}
