package pipelines_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/testenv"
)

// sheet is a header and its rows.
type sheet [][]string

func (s sheet) csv(separator rune) string {
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma = separator
	sure(0, w.WriteAll(s))
	return out.String()
}

func (s sheet) with(change func(column, value string) string) (changed sheet) {
	changed = sheet{s[0]}
	for _, row := range s[1:] {
		row = slices.Clone(row)
		for i := range row {
			row[i] = change(s[0][i], row[i])
		}
		changed = append(changed, row)
	}
	return changed
}

func (s sheet) dated(layout string) sheet {
	return s.with(func(column, v string) string {
		if column == "InvoiceDate" {
			return sure(time.Parse(time.DateTime, v)).Format(layout)
		}
		return v
	})
}

var numericColumn = regexp.MustCompile(`Id$|^Total$`)

func (s sheet) json(separator string) string {
	var records []string
	for _, row := range s[1:] {
		var members []string
		for i, v := range row {
			if v == "" {
				v = "null"
			} else if !numericColumn.MatchString(s[0][i]) {
				v = string(sure(json.Marshal(v)))
			}
			members = append(members, fmt.Sprintf("%q: %s", s[0][i], v))
		}
		records = append(records, "{"+strings.Join(members, ", ")+"}")
	}
	return strings.Join(records, separator)
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	sure(w.Write([]byte(text)))
	sure(0, w.Close())
	return out.String()
}

func savings(s sheet) map[string]string {
	plain, lines, width := s.csv(','), s.json("\n")+"\n", len(s[0])
	utf16 := func(order unicode.Endianness, text string) string {
		return sure(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
	}
	commas := s.with(func(column, v string) string {
		if column == "Total" {
			return strings.Replace(v, ".", ",", 1)
		}
		return v
	})
	header, body, _ := strings.Cut(plain, "\n")
	var quoted []string
	for _, row := range s {
		quoted = append(quoted, `"`+strings.Join(row, `","`)+`"`)
	}
	return map[string]string{
		"plain.csv": plain, "PLAIN.CSV.GZ": gzipped(plain), "bom.csv": "\uFEFF" + plain, "quoted.csv": strings.Join(quoted, "\n"),
		"crlf.csv": strings.ReplaceAll(plain, "\n", "\r\n"), "cr.csv": strings.ReplaceAll(plain, "\n", "\r"), "mixed.csv": strings.Replace(plain, "\n", "\r\n", 9),
		"semicolons.csv": s.csv(';'), "tabs.tsv": s.csv('\t'), "pipes.txt": s.csv('|'), "announced.csv": "sep=;\r\n" + s.csv(';'),
		"utf16le.txt": utf16(unicode.LittleEndian, s.csv('\t')), "utf16be.csv": utf16(unicode.BigEndian, plain),
		"title.csv": "Export, 31 January\n\n" + plain, "padded-title.csv": "Report" + strings.Repeat(";", width-1) + "\n" + strings.Repeat(";", width-1) + "\n" + s.csv(';'),
		"empty-rows.csv":    "\n" + header + "\n\n" + strings.Replace(body, "\n", "\n"+strings.Repeat(",", width-1)+"\n", 3) + " \n\n\x1a",
		"empty-columns.csv": strings.ReplaceAll(plain, "\n", ",,\n"), "joined.csv": header + "\n" + strings.Replace(body, "\n", "\n"+header+"\n", 1),
		"german.csv": commas.dated("02.01.2006 15:04").csv(';'), "quoted-commas.csv": commas.csv(','), "british.csv": s.dated("02/01/2006 15:04:05").csv(','),
		"american.csv": s.dated("1/2/2006 3:04 PM").csv(','), "words.csv": s.dated("Jan 2, 2006 15:04").csv(','), "oracle.csv": s.dated("02-Jan-2006 15:04").csv(','),
		"iso.csv": s.dated(time.RFC3339).csv(','), "slashes.csv": s.dated("2006/01/02 15:04:05").csv(','),
		"guarded.csv": s.with(func(column, v string) string {
			if strings.HasSuffix(column, "PostalCode") && v != "" {
				return `="` + v + `"`
			}
			return v
		}).csv(','),
		"lines.jsonl": lines, "lines.json.gz": gzipped(lines), "bom.ndjson": "\uFEFF" + strings.ReplaceAll(lines, "\n", "\r\n\r\n"),
		"utf16.jsonl": utf16(unicode.LittleEndian, lines), "array.json": "[\n" + strings.ReplaceAll(s.json(",\n"), `, "`, ",\n  \"") + "\n]",
	}
}

// lines spells a sheet as a query gives it.
func (s sheet) lines() (lines []string) {
	for _, row := range s.with(func(_, v string) string { return map[bool]string{true: "NULL", false: v}[v == ""] })[1:] {
		lines = append(lines, strings.Join(row, " | "))
	}
	return lines
}

func chinook(t *testing.T, table string) sheet {
	return sure(csv.NewReader(bytes.NewReader(sure(os.ReadFile(testenv.Shared(t, "data/chinook/"+table+".csv"))))).ReadAll())
}

func TestChinookAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	for table, wantTypes := range map[string]string{
		"Customer": "int string string string string string string string string string string string int",
		"Invoice":  "int int timestamp string string string string string decimal(18,2)",
	} {
		s := chinook(t, table)
		if !slices.ContainsFunc(s.lines(), func(line string) bool { return strings.Contains(line, " | 0171 | ") }) {
			t.Fatalf("%s has no postal code 0171", table)
		}
		check := func(name, content, options string, want sheet) {
			result, err := l.Try("admin", fmt.Sprintf("SELECT * FROM read_files('%s'%s) ORDER BY 1", l.WriteFile(table+"/"+name, content), options))
			if err != nil {
				t.Errorf("%s as %s: %s", table, name, fault.From(err).ForCaller())
				return
			}
			var names, kinds []string
			for _, f := range result.Fields {
				names, kinds = append(names, f.Name), append(kinds, f.Type.String())
			}
			if got := result.Lines(); !slices.Equal(got, want.lines()) || !slices.Equal(names, s[0]) || strings.Join(kinds, " ") != wantTypes {
				t.Errorf("%s as %s: %d rows of %v %v, the first %.1q", table, name, len(got), names, kinds, got)
			}
		}
		for name, content := range savings(s) {
			check(name, content, "", s)
		}
		for page, options := range map[*charmap.Charmap]string{charmap.Windows1252: ", encoding => 'windows-1252'", charmap.Windows1250: ", encoding => 'windows-1250'"} {
			fitted := s.with(func(_, v string) string {
				return strings.ReplaceAll(sure(page.NewDecoder().String(sure(encoding.ReplaceUnsupported(page.NewEncoder()).String(v)))), "\x1a", "?")
			})
			check(page.String()+".csv", sure(page.NewEncoder().String(fitted.csv(';'))), options, fitted)
		}
	}
}

// A large regular file goes to the engine as it is. Anything irregular, however
// late in the file, must send it the careful way.
func TestLargeFilesReadLikeSmallOnes(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	var body strings.Builder
	body.WriteString("id,zip,total,note\n")
	const n = 40_000
	for i := range n {
		fmt.Fprintf(&body, "%d,%d,1.25,\"a \"\"b\"\",\n%[1]d,1,1,\"\n", i, 1000+i%9000)
	}
	flat := strings.NewReplacer(",\n", " ", `"`, "").Replace(strings.ReplaceAll(body.String(), ",1,1,", " 1 1 "))
	for name, content := range map[string]string{"quoted": body.String(), "flat": flat} {
		for last, want := range map[string]string{
			"":                    "40000 | 50000.00 | NULL",
			"-1,0171,0.125,x\n":   "40001 | 50000.125 | 0171 x",
			"-1,1,1,5\" disk\n":   `40001 | 50001.00 | 1 5" disk`,
			",,,\n\n":             "40000 | 50000.00 | NULL",
			"-1,1,\"1,000.5\",x":  "40001 | 51000.50 | 1 x",
			"-1,1,1,Köln\r\n":     "40001 | 50001.00 | 1 Köln",
			"id,zip,total,note\n": "40000 | 50000.00 | NULL",
		} {
			l.expect("SELECT count(*), sum(total), min(if(id < 0, concat(zip, ' ', note), NULL)) FROM read_files('"+l.WriteFile(name+".csv", content+last)+"')", want)
		}
		_, err := l.Try("admin", "SELECT * FROM read_files('"+l.WriteFile(name+".csv", content+"1,1,1,K\xf6ln\n")+"')")
		if want := fmt.Sprintf("line %d of", strings.Count(content, "\n")+1); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("a last line of %s that is not UTF-8 gave %v", name, err)
		}
		if _, err := l.Try("admin", "SELECT * FROM read_files('"+l.WriteFile(name+".csv", content+"1,2\n")+"')"); !strings.Contains(fmt.Sprint(err), "has 2 fields") {
			t.Errorf("a short last line of %s gave %v", name, err)
		}
	}
}

func TestGzippedParquetAndDamagedGzip(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE source LOCATION '$LANDING/source' AS SELECT 7 AS id, '0171' AS zip; CREATE TABLE t (id BIGINT, zip STRING)")
	l.WriteFile("in/a.parquet.gz", gzipped(string(sure(os.ReadFile(sure(filepath.Glob(l.Landing + "/source/*.parquet"))[0])))))
	l.expect("COPY INTO t FROM '$LANDING/in' FILEFORMAT = PARQUET; SELECT * FROM t", "7 | 0171")
	whole := gzipped("id,zip\n" + strings.Repeat("1,2\n", 1000))
	if _, err := l.Try("admin", "COPY INTO t FROM '"+l.WriteFile("cut.csv.gz", whole[:len(whole)-9])+"'"); !strings.Contains(fmt.Sprint(err), "cut short") {
		t.Errorf("a cut file gave %v", err)
	}
}
