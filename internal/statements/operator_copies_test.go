package statements_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/govd/govd/internal/warehouse/warehousetest"
)

const rulesByName = `package govd.rules

bound if {
	input.object.name in {"main.default.staff", "main.default.mapped"}
	input.caller.name == "ana"
}

row_filters contains "EXISTS (SELECT 1 FROM main.default.homes h WHERE h.home = staff.region)" if {
	bound
	input.object.name == "main.default.staff"
}

masks contains {"column": "card", "expression": "right(card, 4)"} if bound

masks contains {"column": column.name, "expression": sprintf("left(%s, 1)", [column.name])} if {
	some column in input.columns
	column.tags.initial
	input.caller.name == "ana"
}
`

func TestCopiesInheritTheOperatorsFiltersAndMasks(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	if err := os.WriteFile(filepath.Join(w.Dir, "policies", "rules.rego"), []byte(rulesByName), 0o600); err != nil {
		t.Fatal(err)
	}
	w.Script(w.WriteFile("copies.sql", `CREATE USER ana;
CREATE USER bo;
GRANT USAGE, SELECT, MODIFY, CREATE ON SCHEMA default TO users;
CREATE TABLE staff AS SELECT * FROM VALUES ('eu', 'ana', '11112222'), ('us', 'uma', '33334444') t (region, name, card);
ALTER TABLE staff ALTER COLUMN name SET TAGS ('initial' = '');
CREATE TABLE homes AS SELECT region AS home FROM staff WHERE name = 'ana';
CREATE TABLE renamed AS SELECT region AS area, name, card AS number, reverse(card) AS turned, md5(card) AS hashed FROM staff;
CREATE TABLE again CLONE renamed;
CREATE TABLE names AS SELECT name FROM staff;
CREATE TABLE total AS SELECT count(card) AS n FROM staff;
CREATE TABLE mapped TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT '55556666' AS card;
CREATE TABLE of_mapped AS SELECT * FROM mapped;
@bo
SELECT number, turned FROM again WHERE area = 'us';
> 33334444 | 44443333
SELECT count(*) FROM names;
> 2
@ana
SELECT area, name, number, turned, length(hashed) FROM again;
> eu | a | 2222 | NULL | 32
SELECT n, card FROM total, of_mapped;
> 2 | 6666
SELECT * FROM names;
! PERMISSION_DENIED copy of filtered rows
CREATE TABLE inbox (region STRING, card STRING) TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
@bo
INSERT INTO inbox SELECT region, card FROM staff;
@ana
ALTER TABLE inbox DROP COLUMN region;
! INVALID_ARGUMENT inherits a row filter
ALTER TABLE inbox ALTER COLUMN card DROP MASK;
! PERMISSION_DENIED only someone who manages the rule
ALTER TABLE inbox ALTER COLUMN card SET TAGS ('initial' = '');
SELECT card FROM inbox;
> NULL
ALTER TABLE inbox ALTER COLUMN card UNSET TAGS ('initial');

-- A manager of the metastore lifts them, and dropping the source does not.
@admin
ALTER TABLE renamed DROP ROW FILTER;
ALTER TABLE inbox ALTER COLUMN card DROP MASK;
DROP TABLE staff;
DROP TABLE mapped;
@ana
SELECT number, turned FROM again ORDER BY area;
> 2222 | NULL
> 4444 | NULL
SELECT * FROM inbox;
> eu | 11112222
SELECT * FROM of_mapped;
> NULL
`))
}
