package load_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

// A column's values are drawn from one or two of these.
var valueKinds = []func(r *rand.Rand) string{
	func(r *rand.Rand) string { return fmt.Sprint(r.IntN(2000) - 1000) },
	func(r *rand.Rand) string { return fmt.Sprint(r.Int64()) },
	func(r *rand.Rand) string { return fmt.Sprint(1e16+r.Int64N(9e16)) + strings.Repeat("7", r.IntN(25)) },
	func(r *rand.Rand) string { return fmt.Sprintf("%05d", r.IntN(20000)) },
	func(r *rand.Rand) string { return fmt.Sprint("+", r.IntN(1e9)) },
	func(r *rand.Rand) string { return fmt.Sprintf("%.2f", r.NormFloat64()*1e4) },
	func(r *rand.Rand) string { return strconv.FormatFloat(r.Float64(), 'g', -1, 64) },
	func(r *rand.Rand) string { return fmt.Sprintf("%.5E", r.Float64()*1e18) },
	func(r *rand.Rand) string { return fmt.Sprintf("%d.%de%d", 1+r.IntN(9), r.IntN(99), r.IntN(800)-400) },
	func(r *rand.Rand) string { return fmt.Sprintf("0.%d%d%d", r.Int64(), r.Int64(), r.IntN(1e4)) },
	func(r *rand.Rand) string { return fmt.Sprintf("%d.%d.%d", r.IntN(9), r.IntN(20), r.IntN(20)) },
	func(r *rand.Rand) string { return fmt.Sprintf("%dE%d", r.IntN(99), r.IntN(9)) },
	func(r *rand.Rand) string { return strconv.FormatBool(r.IntN(2) == 0) },
	func(r *rand.Rand) string { return time.Unix(r.Int64N(4e9), 0).UTC().Format(time.DateOnly) },
	func(r *rand.Rand) string {
		return time.Unix(0, r.Int64N(4e15)*1000).UTC().Format("2006-01-02 15:04:05.999999")
	},
	func(r *rand.Rand) string {
		return time.Unix(0, r.Int64N(4e18)).UTC().Format("2006-01-02 15:04:05.999999999")
	},
	func(r *rand.Rand) string {
		pieces, text := []string{`"`, ",", ";", "\n", `\`, " ", "ł", "山", "<&>", "NULL", "'", "\t", "😀", "%41"}, "x"
		for range r.IntN(6) {
			text += pieces[r.IntN(len(pieces))]
		}
		return text + "y"
	},
}

// writers save rows, whose first is the names.
var writers = map[string]func(rows [][]string) string{
	"csv": func(rows [][]string) string {
		var out strings.Builder
		_ = csv.NewWriter(&out).WriteAll(rows)
		return out.String()
	},
	"json": func(rows [][]string) string {
		return records(rows, "{%s}\n", ",", func(name, value string) string {
			if quoted, _ := json.Marshal(value); !json.Valid([]byte(value)) {
				value = string(quoted)
			}
			return fmt.Sprintf("%q: %s", name, value)
		})
	},
	"xml": func(rows [][]string) string {
		return "<all>" + records(rows, "<row>%s</row>", "", func(name, value string) string {
			var escaped strings.Builder
			_ = xml.EscapeText(&escaped, []byte(value))
			return fmt.Sprintf("<%s>%s</%[1]s>", name, &escaped)
		}) + "</all>"
	},
	"xlsx": func(rows [][]string) string {
		f := excelize.NewFile()
		for i, row := range rows {
			cells := make([]any, len(row))
			for j, value := range row {
				cells[j] = value
				if n, err := strconv.ParseFloat(value, 64); err == nil && len(value) < 16 && strconv.FormatFloat(n, 'f', -1, 64) == value {
					cells[j] = n
				}
			}
			_ = f.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &cells)
		}
		content, _ := f.WriteToBuffer()
		return content.String()
	},
}

func records(rows [][]string, form, separator string, member func(name, value string) string) (text string) {
	for _, row := range rows[1:] {
		var members []string
		for i, value := range row {
			members = append(members, member(rows[0][i], value))
		}
		text += fmt.Sprintf(form, strings.Join(members, separator))
	}
	return text
}

// sameValue lets a number gain or lose trailing zeros or an exponent, and a date gain midnight.
// Nothing else may differ: not a digit, a leading zero or a plus.
func sameValue(written, printed string) bool {
	a, isNumber := new(big.Rat).SetString(written)
	b, _ := new(big.Rat).SetString(printed)
	return written == printed || written+" 00:00:00" == printed || isNumber && b != nil && json.Valid([]byte(written)) && a.Cmp(b) == 0
}

func TestWhateverLoadsPrintsBackAsItWasWritten(t *testing.T) {
	l := newLake(t)
	seeds := 2
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		seeds = 60
	}
	typed, refused := map[types.Kind]int{}, 0
	for seed := range seeds {
		r := rand.New(rand.NewPCG(uint64(seed), 19))
		rows := [][]string{{"n"}, {"1"}, {"2"}, {"3"}, {"4"}}
		for column := range 120 {
			kinds := []int{r.IntN(len(valueKinds)), r.IntN(len(valueKinds))}[:1+r.IntN(2)]
			rows[0] = append(rows[0], fmt.Sprint("c", column))
			for i := range rows[1:] {
				rows[i+1] = append(rows[i+1], valueKinds[kinds[i%len(kinds)]](r))
			}
		}
		compare := func(table string, rows [][]string) {
			result, err := l.Try("admin", "SELECT * FROM "+table+" ORDER BY n")
			if err != nil || len(result.Rows) != len(rows)-1 || len(result.Fields) != len(rows[0]) {
				t.Fatalf("%s: %v", table, err)
			}
			for j, f := range result.Fields {
				typed[f.Type.Kind]++
				for i, row := range result.Rows {
					if row[j] == nil || !sameValue(rows[i+1][j], types.Text(row[j], f.Type)) {
						t.Errorf("%s: %q came back as the %s %v", table, rows[i+1][j], f.Type, row[j])
					}
				}
			}
		}
		for format, write := range writers {
			table := fmt.Sprint(format, seed)
			l.expect(fmt.Sprintf("CREATE TABLE %s AS SELECT * FROM read_files('%s', rowTag => 'row')", table, l.WriteFile(table+"."+format, write(rows))))
			compare(table, rows)
		}
		for format, content := range map[string]string{
			"json": strings.NewReplacer("{", `{"s": {`, "}\n", "}}\n").Replace(writers["json"](rows)),
			"xml":  strings.NewReplacer("<row>", "<row><s>", "</row>", "</s></row>").Replace(writers["xml"](rows)),
		} {
			compare(fmt.Sprintf("(SELECT s.* FROM read_files('%s', rowTag => 'row'))", l.WriteFile("nested."+format, content)), rows)
		}
		// Into a column that has a type, a value loads unchanged or not at all.
		for i, declared := range []string{"INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(20,2)", "DATE", "TIMESTAMP"} {
			for _, format := range []string{"csv", "json"} {
				write := writers[format]
				table, one := fmt.Sprint(format, seed, "_", i), [][]string{{"n", "v"}, {"1", valueKinds[r.IntN(len(valueKinds))](r)}}
				l.expect(fmt.Sprintf("CREATE TABLE %s (n INT, v %s)", table, declared))
				_, err := l.Try("admin", fmt.Sprintf("COPY INTO %s FROM '%s'", table, l.WriteFile(table+"."+format, write(one))))
				if err == nil {
					compare(table, one)
				} else if refused++; !fault.Is(err, fault.Data) {
					t.Errorf("%q into %s: %v", one[1][1], declared, err)
				}
			}
		}
	}
	for _, kind := range []types.Kind{types.KindInt, types.KindBigInt, types.KindDecimal, types.KindDouble, types.KindBoolean, types.KindDate, types.KindTimestamp} {
		if typed[kind] == 0 || refused == 0 {
			t.Errorf("the seeds gave %d columns of %s, and %d refusals", typed[kind], kind, refused)
		}
	}
}
