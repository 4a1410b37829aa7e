CREATE EXTERNAL LOCATION landing URL '$LANDING';

-- A value that a type holds exactly is loaded, however it is written.
CREATE TABLE t (n INT, d DECIMAL(10,2), id BIGINT, day DATE, s STRUCT<n: TINYINT, d: DECIMAL(20,2), at: TIMESTAMP, day: DATE, l: ARRAY<BIGINT>>);
file exact.csv n,d,id,day\n1.5E3,1.5E3,1.35217135789158401E17,2025-01-31 00:00:00\n-2.0,0E-8,1e+5,2025-02-01\n3,-2.5e-1,0.0e0,2025-02-02T00:00:00Z\n
COPY INTO t FROM '$LANDING/exact.csv';
SELECT n, d, id, day FROM t ORDER BY day;
> 1500 | 1500.00 | 135217135789158401 | 2025-01-31
> -2 | 0.00 | 100000 | 2025-02-01
> 3 | -0.25 | 0 | 2025-02-02
file comma.csv d;day\n1,5E3;31.01.2025 00:00\n
SELECT * FROM read_files('$LANDING/comma.csv', schema => 'd DECIMAL(10,2), day DATE');
> 1500.00 | 2025-01-31
file exact.json {"n": 1e3, "s": {"n": 1.0, "d": 12345678901234567.89, "at": "2025-01-31T08:00:00.123456Z", "day": "2025-01-31", "l": [2e2, 9007199254740993.0]}}\n{"n": 7.0, "s": {"n": -1e2, "d": 1.5E3, "at": "2025-02-01", "day": "2025-02-01 00:00:00"}}\n
COPY INTO t FROM '$LANDING/exact.json';
SELECT n, s.* FROM t WHERE s IS NOT NULL ORDER BY 1 DESC;
> 1000 | 1 | 12345678901234567.89 | 2025-01-31 08:00:00.123456 | 2025-01-31 | [200,9007199254740993]
> 7 | -100 | 1500.00 | 2025-02-01 00:00:00 | 2025-02-01 | NULL
SELECT typeof(s.day) FROM read_files('$LANDING/exact.json') LIMIT 1;
> string
file zeros.csv n\n.0\n-0.0\n
SELECT * FROM read_files('$LANDING/zeros.csv', schema => 'n INT');
> 0
> 0
file wall.json {"l": ["2025-01-31T08:00:00Z", "0001-01-01", "9999-12-31 23:59:59.999999"]}
SELECT explode(l) FROM read_files('$LANDING/wall.json', schema => 'l ARRAY<TIMESTAMP_NTZ>');
> 2025-01-31 08:00:00
> 0001-01-01 00:00:00
> 9999-12-31 23:59:59.999999

-- One that it would change is not, nor an id that a spreadsheet has cut.
file 1.csv id\n1.35217E+17\n
COPY INTO t FROM '$LANDING/1.csv';
! DATA_ERROR do not all fit bigint
file 2.csv d\n1.5E-2\n
COPY INTO t FROM '$LANDING/2.csv';
! DATA_ERROR do not all fit decimal
file 3.csv day\n2025-01-31 00:00:00.5\n
COPY INTO t FROM '$LANDING/3.csv';
! DATA_ERROR do not all fit date
file 4.csv day\n2025-01-31 00:00:00+02:00\n
COPY INTO t FROM '$LANDING/4.csv';
! DATA_ERROR do not all fit date
file 5.json {"s": {"n": 3e2}}
COPY INTO t FROM '$LANDING/5.json';
! DATA_ERROR do not all fit struct
file 6.json {"s": {"l": [9223372036854775808.0]}}
COPY INTO t FROM '$LANDING/6.json';
! DATA_ERROR do not all fit struct
file 7.json {"s": {"day": "2025-01-31 08:00:00"}}
COPY INTO t FROM '$LANDING/7.json';
! DATA_ERROR do not all fit struct
file 8.json {"s": {"n": 1e999999999}}
COPY INTO t FROM '$LANDING/8.json';
! DATA_ERROR do not all fit struct
SELECT * FROM read_files('$LANDING/exact.csv', dateFormat => 'yyyy-dd-MM');
! INVALID_ARGUMENT the option dateformat is a pattern
file range.csv n,d\n300.0,1.5\n1.0e+2,0.5\n
SELECT * FROM read_files('$LANDING/range.csv', schema => 'n TINYINT, d DECIMAL(2,2)', rescuedDataColumn => 'rest');
> NULL | NULL | {"n":"300.0","d":"1.5"}
> 100 | 0.50 | NULL

-- A name that govd does not know is not taken for the header of a list of people.
file full.csv Zorba Quux,Oslo\nQuin Blat,Rome\n
SELECT * FROM read_files('$LANDING/full.csv');
! DATA_ERROR looks like data
file given.csv Zorba\nMaria\nQuin\nJohn\n
SELECT * FROM read_files('$LANDING/given.csv');
! DATA_ERROR looks like data
file headed/1.csv Full Name,Town\nQuin Blat,Rome\n
file headed/2.csv Pilot,Age\nMaria,30\n
file headed/3.csv pilot2\nMaria\n
file headed/4.csv Fruit,Taste\nApple,Sweet\n
SELECT count(*) FROM read_files('$LANDING/headed');
> 4

-- A mask or a tag that a column gets later covers what was rescued from it.
CREATE FUNCTION hide(n INT) RETURN 0;
CREATE FUNCTION low(n INT) RETURN n < 5;
file pay.csv id,pay,town\n1,95k,Oslo\n2,7,Bern\n
CREATE TABLE copied (id INT, pay INT, town STRING, rest STRING);
COPY INTO copied FROM '$LANDING/pay.csv' FORMAT_OPTIONS ('rescuedDataColumn' = 'rest');
CREATE TABLE selected AS SELECT * FROM read_files('$LANDING/pay.csv', schemaHints => 'pay INT', rescuedDataColumn => 'rest');
CREATE OR REFRESH STREAMING TABLE streamed AS SELECT * FROM STREAM read_files('$LANDING/pay.csv', schemaHints => 'pay INT', rescuedDataColumn => 'rest');
ALTER TABLE copied SET ROW FILTER low ON (id);
CREATE USER ana;
GRANT USAGE, SELECT ON SCHEMA default TO ana;
@ana
SELECT rest FROM copied WHERE id = 1;
> {"pay":"95k"}
@admin
ALTER TABLE copied ALTER COLUMN pay SET MASK hide;
ALTER TABLE selected ALTER COLUMN pay SET MASK hide;
ALTER TABLE streamed ALTER COLUMN pay SET MASK hide;
@ana
SELECT count(*), count_if(rest LIKE '%95k%') FROM (SELECT rest FROM copied UNION ALL SELECT rest FROM selected UNION ALL SELECT rest FROM streamed);
> 6 | 0
@admin
ALTER TABLE copied ALTER COLUMN pay DROP MASK;
ALTER TABLE copied ALTER COLUMN pay SET TAGS ('pii' = 'salary');
SELECT rest FROM copied WHERE id = 1;
> {"pay":"95k"}
SELECT column_name FROM information_schema.column_tags WHERE table_name = 'copied' ORDER BY 1;
> pay
> rest
