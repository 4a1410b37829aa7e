package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// lake runs statements as admin, with $L for its landing folder.
type lake struct{ *warehousetest.Warehouse }

func newLake(t *testing.T) lake {
	t.Parallel()
	l := lake{warehousetest.New(t)}
	l.expect("CREATE EXTERNAL LOCATION landing URL '$L'")
	return l
}

func (l lake) expect(sql string, want ...string) {
	l.T.Helper()
	if sql = strings.ReplaceAll(sql, "$L", l.Landing); want == nil {
		l.Run("admin", sql)
	} else {
		l.Expect("admin", sql, want...)
	}
}

func (l lake) refuses(sql string, code fault.Code, cause string) {
	l.T.Helper()
	l.Refuses("admin", strings.ReplaceAll(sql, "$L", l.Landing), code, cause)
}

// python runs a program in the landing folder.
func (l lake) python(program string, modules ...string) {
	testenv.PythonWith(l.T, modules...)
	testenv.RunPython(l.T, "import os, sys\nos.chdir(sys.argv[1])\n"+program, l.Landing)
}

func TestWorkbooksThatOpenpyxlAndPandasWrote(t *testing.T) {
	l := newLake(t)
	l.python(`
import datetime as d, openpyxl, openpyxl.chart, pandas, zipfile
from openpyxl.utils.datetime import CALENDAR_MAC_1904
head = ['id', 'zip', 'text_zip', 'name', 'total', 'day', 'at', 'clock', 'paid']
rows = [[135217135789158, 171, '0171', 'Łucja', 1.234, d.date(2025, 2, 1), d.datetime(2025, 2, 1, 8, 0, 59, 250000), d.time(8, 30), True],
        [2, 94107, None, 'a\nb', 1234.5, d.date(1900, 2, 28), d.datetime(1999, 12, 31), d.time(0, 0), False]]
def book(name, above=(), left=0, change=lambda b: None):
    b = openpyxl.Workbook(); s = b.active
    for row in [*above, [None] * left + head, *([None] * left + r for r in rows)]: s.append(row)
    for cell in s[chr(66 + left)]: cell.number_format = '0000'
    for cell in s[chr(69 + left)]: cell.number_format = '#,##0.0 "days"'
    change(b); b.save(name)
book('plain.xlsx'); book('titled.xlsx', [['Orders'], [], [None, None, 'to 31 January']], 1)
book('mac.xlsx', change=lambda b: (setattr(b, 'epoch', CALENDAR_MAC_1904), b.active.delete_rows(3)))
book('empty-first.xlsx', change=lambda b: [b.create_sheet('Blank', 0), b.create_chartsheet().add_chart(openpyxl.chart.BarChart())])
book('two.xlsx', change=lambda b: [b.create_sheet('More').append(['id']), b['More'].append([3])])
book('formula.xlsx', change=lambda b: b.active.append(['=A2+1']))
book('commas.xlsx', change=lambda b: b.active.append([3, None, None, None, '2,5']))
book('far.xlsx', change=lambda b: b.active.cell(9, 16384, 1))
pandas.DataFrame({'id': [1, None], 'zip': ['0171', '1'], 'at': pandas.to_datetime(['2025-02-01 08:00', None])}).to_excel('pandas.xlsx', index=False)
def rezip(name, change):
    with zipfile.ZipFile('plain.xlsx') as a, zipfile.ZipFile(name, 'w', zipfile.ZIP_DEFLATED, compresslevel=1) as b:
        for part in a.namelist(): b.writestr(part, change(a.read(part)) if 'sheet1' in part else a.read(part))
rezip('cut.xlsx', lambda x: x[:x.index(b'<row r="3"')])
rezip('deep.xlsx', lambda x: x.replace(b'<row r="3"', b'<a>' * 99 + b'</a>' * 99 + b'<row r="3"'))
with zipfile.ZipFile('bomb.xlsx', 'w') as z:
    z.writestr('xl/workbook.xml', ' '); z.infolist()[0].file_size = 1 << 29
`, "openpyxl", "pandas")
	want := []string{
		"135217135789158 | 0171 | 0171 | Łucja | 1.234 | 2025-02-01 | 2025-02-01 08:00:59.25 | 08:30:00 | true",
		"2 | 94107 | NULL | a\nb | 1234.500 | 1900-02-28 | 1999-12-31 00:00:00 | 00:00:00 | false",
	}
	for _, arguments := range []string{"plain.xlsx'", "titled.xlsx'", "empty-first.xlsx'", "two.xlsx', sheet => 'Sheet'", "plain.xlsx', decimal => ','"} {
		l.expect("SELECT * FROM read_files('$L/"+arguments+")", want...)
	}
	l.expect("SELECT * FROM read_files('$L/mac.xlsx')", want[0])
	l.expect("SELECT * FROM read_files('$L/pandas.xlsx')", "1 | 0171 | 2025-02-01 08:00:00", "NULL | 1 | NULL")
	l.expect("SELECT total FROM read_files('$L/commas.xlsx')", "1.234", "1234.5", "2,5")
	l.expect(`CREATE TABLE t (id BIGINT);
		COPY INTO t FROM (SELECT id FROM '$L/two.xlsx') FORMAT_OPTIONS ('dataAddress' = 'Sheet');
		COPY INTO t FROM '$L/two.xlsx' FORMAT_OPTIONS ('sheet' = 'More'); COPY INTO t FROM '$L/two.xlsx' FORMAT_OPTIONS ('sheet' = 'more');
		SELECT count(*) FROM t`, "3")
	l.refuses("SELECT * FROM read_files('$L/two.xlsx')", fault.Invalid, "several sheets (Sheet, More); choose one with the option sheet")
	l.refuses("SELECT * FROM read_files('$L/formula.xlsx')", fault.Invalid, "formula in A4")
	l.refuses("SELECT * FROM read_files('$L/cut.xlsx')", fault.Data, "damaged")
	l.refuses("SELECT * FROM read_files('$L/deep.xlsx')", fault.Data, "damaged")
	l.refuses("SELECT * FROM read_files('$L/far.xlsx')", fault.LimitExceeded, "2000 columns")
	l.refuses("SELECT * FROM read_files('$L/bomb.xlsx')", fault.LimitExceeded, "256 MiB")
}

func TestParquetThatPyarrowWrote(t *testing.T) {
	l := newLake(t)
	l.python(`
import datetime as d, decimal, pyarrow as pa, pyarrow.parquet as pq
def write(name, **columns): pq.write_table(pa.table(columns), name + '.parquet')
pq.write_to_dataset(pa.table({'id': [1, 2, 3], 'country': ['NO', 'a/b ø', None], 'year': [2024, 2025, 2025]}), 'hive', partition_cols=['country', 'year'])
write('fits', qty=[2.0, None], price=[0.1, 19.99], f=[0.1, float('nan')], d=[2**53, 1], day=[d.datetime(2025, 1, 31), None], s=[{'l': [1.0]}, None])
write('qty', qty=[2.7]); write('price', price=[decimal.Decimal('1.005')]); write('f', f=[0.123456789]); write('d', d=[2**53 + 1])
write('day', day=[d.datetime(2025, 1, 31, 8)]); write('s', s=[{'l': [1.0, 2.5]}])
write('micros', at=pa.array([1000, None], pa.timestamp('ns'))); write('nanos', at=pa.array([1001], pa.timestamp('ns')))
for name, at in [('micros96', 86399999999000), ('nanos96', 86399999999001)]:
    pq.write_table(pa.table({'at': pa.array([None, at], pa.timestamp('ns'))}), name + '.parquet', use_deprecated_int96_timestamps=True)
write('renamed', s=[{'other': [1]}])
write('mixed', id=[1, 2, 3], qty=[2.0, 2.7, None], small=[1, 1, 300], code=[None, 'x', None], extra=[None, None, [1]])
write('wide', **{f'c{i}': [1] for i in range(2001)}); write('nested', **{f's{n}': [{f'c{i}': 1 for i in range(1700)}] for n in range(3)})
deep = 1
for _ in range(33): deep = {'a': deep}
write('deep', a=[deep])
write('whole', a=list(range(20000))); whole = open('whole.parquet', 'rb').read()
for n, content in enumerate([whole[:9000], whole[:4] + b'\xff' * 5000 + whole[5004:], whole[:30] + b'\xff' * 50 + whole[80:]]):
    open(f'damaged{n}.parquet', 'wb').write(content)
`, "pyarrow")
	l.expect("CREATE TABLE h (id BIGINT, country STRING, year SMALLINT); COPY INTO h FROM '$L/hive'; SELECT * FROM h ORDER BY id",
		"1 | NO | 2024", "2 | a/b ø | 2025", "3 | NULL | 2025")
	l.expect("SELECT year, count(_metadata.file_name) FROM read_files('$L/hive') GROUP BY 1 ORDER BY 1", "2024 | 1", "2025 | 2")
	l.expect(`CREATE TABLE t (qty BIGINT, price DECIMAL(10,2), f FLOAT, d DOUBLE, day DATE, s STRUCT<l: ARRAY<INT>>);
		COPY INTO t FROM '$L/fits.parquet'; SELECT qty, price, f, d, day, s.l FROM t ORDER BY price`,
		"2 | 0.10 | 0.1 | 9.007199254740992E15 | 2025-01-31 | [1]", "NULL | 19.99 | NaN | 1.0 | NULL | NULL")
	for _, column := range []string{"qty", "price", "f", "d", "day", "s"} {
		l.refuses("COPY INTO t FROM '$L/"+column+".parquet'", fault.Data, "values of "+column+" do not all fit")
	}
	l.refuses("COPY INTO t FROM '$L/renamed.parquet'", fault.Data, "values of s do not all fit")
	l.expect("COPY INTO t FROM (SELECT CAST(s AS STRUCT<l: ARRAY<INT>>) AS s FROM '$L/renamed.parquet'); SELECT count(s) FROM t", "2")
	l.refuses("SELECT * FROM read_files('$L/qty.parquet', schemaHints => 'qty INT')", fault.Data, "do not all fit int")
	for _, arguments := range []string{"nanos.parquet'", "nanos96.parquet'", "nanos.parquet', schemaHints => 'at STRING'"} {
		l.refuses("SELECT * FROM read_files('$L/"+arguments+")", fault.Data, "finer than a microsecond")
	}
	l.expect("SELECT min(at) FROM read_files('$L/micros96.parquet')", "1970-01-01 23:59:59.999999")
	const rescuing = " FROM '$L/mixed.parquet' FORMAT_OPTIONS ('rescuedDataColumn' = 'rest')"
	l.expect("CREATE TABLE r (id INT, qty INT, small TINYINT, code INT, rest STRING); COPY INTO r"+rescuing+"; SELECT * FROM r ORDER BY id",
		"1 | 2 | 1 | NULL | NULL", `2 | NULL | 1 | NULL | {"qty":2.7,"code":"x"}`, `3 | NULL | NULL | NULL | {"small":300,"extra":[1]}`)
	l.expect("SELECT max(rest), max(_metadata.file_name) FROM read_files('$L/mixed.parquet', schemaHints => 'qty INT', rescuedDataColumn => 'rest')",
		`{"qty":2.7} | mixed.parquet`)
	l.expect(`CREATE TABLE tagged (id INT, qty INT, rest STRING); ALTER TABLE tagged ALTER COLUMN qty SET TAGS ('pii' = 'salary')`)
	l.refuses("COPY INTO tagged"+rescuing, fault.Data, "a value of qty does not fit, and is not rescued")
	l.refuses("SELECT * FROM read_files('$L/mixed.parquet', rescuedDataColumn => 'Code')", fault.Invalid, "another name")
	for _, arguments := range []string{"micros.parquet'", "nanos.parquet', schemaHints => 'at TIMESTAMP'"} {
		l.expect("SELECT min(at) FROM read_files('$L/"+arguments+")", "1970-01-01 00:00:00.000001")
	}
	for name, limit := range map[string]string{"wide": "2000 columns", "nested": "5000 columns and nested fields", "deep": "32 levels"} {
		l.refuses("SELECT 1 FROM read_files('$L/"+name+".parquet')", fault.LimitExceeded, limit)
	}
	for n := range 3 {
		l.refuses(fmt.Sprintf("SELECT sum(a) FROM read_files('$L/damaged%d.parquet')", n), fault.Data, "")
	}
}

func TestCSVThatPythonWrote(t *testing.T) {
	l := newLake(t)
	l.python(`
import csv
rows = [['id', 't'], [1, 'say "hi"'], [2, 'a,\\b\\'], [3, "łucja's"]]
for name, encoding, form in [('escaped', 'utf-8', dict(escapechar='\\', doublequote=False, quoting=csv.QUOTE_NONNUMERIC)),
        ('minimal', 'utf-8', dict(escapechar='\\', doublequote=False)), ('single', 'utf-16', dict(quotechar="'")), ('polish', 'cp1250', {})]:
    with open(name + '.csv', 'w', newline='', encoding=encoding) as f: csv.writer(f, **form).writerows(rows)
`)
	for _, arguments := range []string{`escaped.csv', escape => '\\'`, `minimal.csv', escape => '\\'`, `single.csv', quote => "'"`, `polish.csv', encoding => 'cp1250'`} {
		l.expect("SELECT t FROM read_files('$L/"+arguments+")", `say "hi"`, `a,\b\`, "łucja's")
	}
	l.refuses("SELECT * FROM read_files('$L/escaped.csv')", fault.Data, "option escape")
	l.refuses("SELECT * FROM read_files('$L/polish.csv')", fault.Data, "line 4 of polish.csv is not UTF-8; save the file as UTF-8, or name its encoding in the option encoding")
}

func TestNoFormatGuessesAnEncoding(t *testing.T) {
	l := newLake(t)
	for format, content := range map[string]string{"json": "\n{\"value\": \"\xb3\"}", "xml": "<a>\n<r><value>\xb3</value></r></a>", "text": "\n\xb3"} {
		query := fmt.Sprintf("SELECT max(value) FROM read_files('%s', format => '%s', rowTag => 'r'", l.WriteFile(format, content), format)
		l.refuses(query+")", fault.Data, "line 2 of "+format+" is not UTF-8")
		l.expect(query+", encoding => 'windows-1250')", "ł")
	}
}

func TestHalfASurrogatePairTakesNothingElseWithIt(t *testing.T) {
	l := newLake(t)
	const text = `"\ud83d\u2026 \uD83D\uDE00 \\ud83d \ude00"`
	record := `{"a": ` + text + `, "s": {"a": ` + text + `}}`
	l.WriteFile("cut.json", record+"\n"+record)
	const want = `�… 😀 \ud83d �`
	l.expect("SELECT DISTINCT a, s.a FROM read_files('$L/cut.json')", want+" | "+want)
}

func TestNestingIsBounded(t *testing.T) {
	l := newLake(t)
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	l.WriteFile("deep.json", nested(90))
	l.expect("SELECT a"+strings.Repeat(".a", 32)+" FROM read_files('$L/deep.json')", nested(90-33))
	l.WriteFile("deep.xml", strings.Repeat("<a>", 90)+strings.Repeat("</a>", 90))
	for _, tag := range []string{"a", "b"} {
		l.refuses("SELECT * FROM read_files('$L/deep.xml', rowTag => '"+tag+"')", fault.LimitExceeded, "32 levels")
	}
}
