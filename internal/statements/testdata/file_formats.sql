CREATE EXTERNAL LOCATION landing URL '$LANDING';

-- Inference changes no value: what only looks like a number or a date stays as it is written.
file ids.csv id,near,float,wide\n135217135789158401,1,0.30000000000000004,0.12345678901234567890123456789012345678901\n1.35217E+17,1.35217E+17,1e-05,1\n
SELECT id, typeof(id), near, float, typeof(wide) FROM read_files('$LANDING/ids.csv');
> 135217135789158401 | string | 1.0 | 0.30000000000000004 | string
> 1.35217E+17 | string | 1.35217E17 | 1.0E-5 | string
file exponents.csv id;n\n1;1.999E+01\n
SELECT n FROM read_files('$LANDING/exponents.csv');
> 19.99
file ids.jsonl {"id": 9007199254740993, "in": {"id": 9007199254740993, "tiny": 1e-400}, "price": 1.10}\n{"id": 1e3, "in": {"id": 1e3}, "price": 1.2}\n
SELECT id, `in`.id, `in`.tiny, price FROM read_files('$LANDING/ids.jsonl');
> 9007199254740993 | 9007199254740993 | 1e-400 | 1.10
> 1e3 | 1e3 | NULL | 1.20
file codes.csv version,lot,zero,release,part,price\n1.10,12E-3,-0,2024.1.2,4711-1-2,1.5\n1.9,13E-1,1,2024.10.12,4711-1-3,2.25\n
SELECT * FROM read_files('$LANDING/codes.csv');
> 1.10 | 12E-3 | -0 | 2024.1.2 | 4711-1-2 | 1.50
> 1.9 | 13E-1 | 1 | 2024.10.12 | 4711-1-3 | 2.25
SELECT sum(version) FROM read_files('$LANDING/codes.csv', schemaHints => 'version DECIMAL(5,2)');
> 3.00

-- Nor does loading.
CREATE TABLE narrow (d DOUBLE, f FLOAT, wall TIMESTAMP_NTZ, s STRUCT<n: TINYINT, m: DECIMAL(3,1)>, price STRING, qty BIGINT);
file n/d.csv d,f\n9007199254740993,1\n
COPY INTO narrow FROM '$LANDING/n/d.csv';
! DATA_ERROR d in d.csv do not all fit double
file n/f.csv d,f\n1,16777217\n
COPY INTO narrow FROM '$LANDING/n/f.csv';
! DATA_ERROR f in f.csv do not all fit float
file n/wall.csv d,wall\n1,2025-01-31T08:00:00+02:00\n
COPY INTO narrow FROM '$LANDING/n/wall.csv';
! DATA_ERROR wall in wall.csv do not all fit
file n/n.json {"s": {"n": 300}}
COPY INTO narrow FROM '$LANDING/n/n.json';
! DATA_ERROR s in n.json do not all fit
file n/m.json {"s": {"m": 300.5}}
COPY INTO narrow FROM '$LANDING/n/m.json';
! DATA_ERROR s in m.json do not all fit
COPY INTO narrow FROM (SELECT price AS qty FROM '$LANDING/codes.csv');
! DATA_ERROR qty do not all fit bigint
COPY INTO narrow FROM (SELECT price FROM '$LANDING/codes.csv');
! DATA_ERROR would not reach the table's STRING as it is written
COPY INTO narrow FROM (SELECT CAST(price AS BIGINT) AS qty, price AS f FROM '$LANDING/codes.csv');
SELECT qty, f FROM narrow ORDER BY 1;
> 1 | 1.5
> 2 | 2.25
CREATE OR REFRESH STREAMING TABLE rounded (price BIGINT) AS SELECT price FROM STREAM read_files('$LANDING/codes.csv');
! DATA_ERROR price do not all fit bigint
file twice.json {"s": {"a": 1, "a": 2}}
SELECT s FROM read_files('$LANDING/twice.json');
> {"a":1,"a":2}

-- A first row that may be data never becomes names.
file h/1.csv Kai Lund,Oslo,31,1993-01-25\nBo Berg,Bern,44,1980-02-14\n
SELECT * FROM read_files('$LANDING/h/1.csv');
! DATA_ERROR give the option header
SELECT count(*), min(_c0) FROM read_files('$LANDING/h/1.csv', header => false);
> 2 | Bo Berg
file h/2.csv Maria Lund,Oslo\nJohn Berg,Bern\n
SELECT * FROM read_files('$LANDING/h/2.csv');
! DATA_ERROR looks like data
file h/3.csv Xu,+47 22 12 34 56\nYo,none\n
SELECT * FROM read_files('$LANDING/h/3.csv');
! DATA_ERROR looks like data
file h/4.csv K-1042,gold\nK-1043,plain\n
SELECT * FROM read_files('$LANDING/h/4.csv');
! DATA_ERROR looks like data
file h/5.csv xu,Oslo\nyo,Bern\nzi,Oslo\n
SELECT * FROM read_files('$LANDING/h/5.csv');
! DATA_ERROR looks like data
file h/6.csv xu,Oslo\nyo,Bern\n
SELECT * FROM read_files('$LANDING/h/6.csv', schema => 'login STRING, city STRING');
! DATA_ERROR give the option header
file h/7.csv country,2023,2024,Max Temp\nNO,5.4,5.5,31\n
SELECT `2024` FROM read_files('$LANDING/h/7.csv');
> 5.5

-- Folders named column=value.
file p/country=NO/month=01/day=2025-01-31/a.csv id\n1\n
file p/country=C%C3%B4te%2F5/month=11/day=2025-11-30/b.json {"id": 2}
file p/country=__HIVE_DEFAULT_PARTITION__/c.csv id\n3\n
SELECT *, typeof(day) FROM read_files('$LANDING/p') ORDER BY id;
> 1 | NO | 01 | 2025-01-31 | date
> 2 | Côte/5 | 11 | 2025-11-30 | date
> 3 | NULL | NULL | NULL | date
SELECT * FROM read_files('$LANDING/p', partitionColumns => 'month', schemaHints => 'month INT') WHERE month = 1;
> 1 | 1
SELECT * FROM read_files('$LANDING/p/country=NO', partitionColumns => '');
> 1
SELECT * FROM read_files('$LANDING/p/country=NO');
> 1 | 01 | 2025-01-31
CREATE TABLE parted (id INT, country STRING, month STRING, day DATE);
COPY INTO parted FROM '$LANDING/p/country=NO';
SELECT * FROM parted;
> 1 | NO | 01 | 2025-01-31

-- _metadata is there when it is named.
SELECT id, f._metadata.file_name, _metadata.file_size, _metadata.file_path LIKE '/%/c.csv', year(_metadata.file_modification_time) > 2000
FROM read_files('$LANDING/p') f ORDER BY id;
> 1 | a.csv | 5 | false | true
> 2 | b.json | 9 | false | true
> 3 | c.csv | 5 | true | true
SELECT a, _metadata.file_name FROM read_files('$LANDING/twice.json') t(a);
> {"a":1,"a":2} | twice.json
CREATE OR REFRESH STREAMING TABLE named AS SELECT *, _metadata.file_name FROM STREAM read_files('$LANDING/p');
file p/country=SE/d.csv id\n4\n
REFRESH STREAMING TABLE named;
SELECT * FROM named WHERE id > 2 ORDER BY id;
> 3 | NULL | NULL | NULL | c.csv
> 4 | SE | NULL | NULL | d.csv

-- A struct gains the fields that later files have.
CREATE TABLE events (id INT, u STRUCT<a: INT>, l ARRAY<STRUCT<x: INT>>);
file e/1.jsonl {"id": 1, "u": {"a": 1}, "l": [{"x": 1}]}\n
COPY INTO events FROM '$LANDING/e';
CREATE OR REFRESH STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('$LANDING/e');
CREATE OR REFRESH STREAMING TABLE once DEDUPLICATE BY (id) AS SELECT * FROM STREAM bronze;
CREATE OR REFRESH STREAMING TABLE declared (id INT, u STRUCT<z: INT, a: INT>) AS SELECT DISTINCT id, u FROM STREAM read_files('$LANDING/e');
file e/2.jsonl {"id": 2, "u": {"b": "new"}, "l": [{"y": true, "x": 2}]}\n
COPY INTO events FROM '$LANDING/e';
! INVALID_ARGUMENT mergeSchema
COPY INTO events FROM '$LANDING/e' COPY_OPTIONS ('mergeSchema' = 'true');
REFRESH STREAMING TABLE bronze;
REFRESH STREAMING TABLE once;
REFRESH STREAMING TABLE declared;
SELECT id, u.a, u.b, l[0].x, l[0].y FROM events UNION SELECT id, u.a, u.b, l[0].x, l[0].y FROM once ORDER BY 1;
> 1 | 1 | NULL | 1 | NULL
> 2 | NULL | new | 2 | true
SELECT count(*) FROM once;
> 2
SELECT id, u.z, u.a, u.b FROM declared ORDER BY id;
> 1 | NULL | 1 | NULL
> 2 | NULL | NULL | new

-- JSON may change from a record on each line to any other layout.
file mixed.json {"n": 1}\n{"n":\n2} {"n": 3}\n{"n": 4}
SELECT sum(n) FROM read_files('$LANDING/mixed.json');
> 10
file malformed.json {"n": 1}\n{"n": 01}\n
SELECT * FROM read_files('$LANDING/malformed.json');
! DATA_ERROR record 2 of malformed.json is not valid JSON

-- A separator inside quoted values is none.
file inside.csv id,name,note\n1,x,"a;b\nc;d\ne;f\ng;h"\n
SELECT id, name FROM read_files('$LANDING/inside.csv');
> 1 | x

-- Other quotes.
file q.csv id;t\n1;'it''s; "so"'\n
SELECT t FROM read_files('$LANDING/q.csv', quote => "'");
> it's; "so"
file bare.tsv id|t\n1|"5 disk\n
SELECT t FROM read_files('$LANDING/bare.tsv', quote => '');
> "5 disk

-- XML: attributes, lists and structs, the same in every file.
file x/1.xml <?xml version="1.0"?>\n<shop xmlns:c="urn:c"><c:order id="7"><zip>0171</zip><who> Zo&#235; <![CDATA[<&>]]></who><total unit="EUR">1.5</total><item>1</item><item>2</item></c:order></shop>
file x/2.xml <shop><all><order id="8"><zip/><total>2.25</total><item>3</item><day>31.01.2025</day></order></all></shop>
SELECT _id + 1, zip, who, total._unit, total._VALUE, item, day FROM read_files('$LANDING/x', rowTag => 'order');
> 8 | 0171 | Zoë <&> | EUR | 1.50 | [1,2] | NULL
> 9 | NULL | NULL | NULL | 2.25 | [3] | 2025-01-31
CREATE TABLE orders (_id INT, zip STRING, total STRUCT<_VALUE: DOUBLE, _unit: STRING>, item ARRAY<STRING>, day DATE);
COPY INTO orders FROM '$LANDING/x/2.xml' FILEFORMAT = XML FORMAT_OPTIONS ('rowTag' = 'order');
SELECT total._VALUE, item[0] FROM orders;
> 2.25 | 3
SELECT * FROM read_files('$LANDING/x/2.xml', rowTag => 'row');
! INVALID_ARGUMENT option rowTag
file list.xml <shop><made>today</made><all><order><n>1</n><n>2</n></order><order/></all></shop>
SELECT * FROM read_files('$LANDING/list.xml');
! INVALID_ARGUMENT perhaps rowTag => 'order'
file cut.xml <a>\n<r><n>1</n></r>\n<r><n>2
SELECT * FROM read_files('$LANDING/cut.xml', rowTag => 'r');
! DATA_ERROR line 3 of cut.xml
file entity.xml <!DOCTYPE a [<!ENTITY e SYSTEM "cut.xml">]><a><r><n>&e;</n></r></a>
SELECT * FROM read_files('$LANDING/entity.xml', rowTag => 'r');
! DATA_ERROR invalid character entity

-- Text, by lines.
file fixed.dat 0001Ana  ,"x\n\n0002Bo\n
SELECT substr(value, 1, 4), length(value) FROM read_files('$LANDING/fixed.dat', format => 'text');
> 0001 | 12
>  | 0
> 0002 | 6
SELECT length(value) FROM read_files('$LANDING/fixed.dat', format => 'text', wholeText => true);
> 21

-- What does not fit, or has no column, is rescued.
CREATE TABLE r (id TINYINT, total DECIMAL(5,2), day DATE, u STRUCT<a: INT>, _rescued_data STRING);
file r/1.csv id;total;day;extra\n1;n/a;31/01/2025;\n300;1,5;01/02/2025;x\n3;1,255;soon;\n
file r/2.jsonl {"id": 4, "u": {"a": 1, "b": 2}}\n{"id": 5, "u": {"a": "one"}, "total": [1]}\n{"id": 6, "u": {"a": 6}}\n
COPY INTO r FROM '$LANDING/r' FORMAT_OPTIONS ('rescuedDataColumn' = '_rescued_data');
SELECT id, total, day, u.a, _rescued_data FROM r ORDER BY id;
> NULL | 1.50 | 2025-02-01 | NULL | {"id":"300","extra":"x"}
> 1 | NULL | 2025-01-31 | NULL | {"total":"n/a"}
> 3 | NULL | NULL | NULL | {"total":"1,255","day":"soon"}
> 4 | NULL | NULL | 1 | {"u":{"a":1,"b":2}}
> 5 | NULL | NULL | NULL | {"u":{"a":"one"},"total":[1]}
> 6 | NULL | NULL | 6 | NULL

-- But never out of the reach of a tag, a mask, a key or hashing.
CREATE SECRET salt;
CREATE FUNCTION hide(n INT) RETURN 0;
CREATE TABLE staff (id INT PRIMARY KEY, pay INT MASK hide, born DATE, email STRING HASHED WITH salt, desk INT, path STRING, rest STRING);
ALTER TABLE staff ALTER COLUMN born SET TAGS ('pii' = 'birth_date');
file s/id.csv id,desk\nx7,1\n
COPY INTO staff FROM '$LANDING/s/id.csv' FORMAT_OPTIONS ('rescuedDataColumn' = 'rest');
! DATA_ERROR id in row 2 of id.csv does not fit, and is not rescued
file s/born.csv id,born\n1,1990-13-45\n
COPY INTO staff FROM '$LANDING/s/born.csv' FORMAT_OPTIONS ('rescuedDataColumn' = 'rest');
! DATA_ERROR born in row 2 of born.csv does not fit, and is not rescued
file s/pay.csv id,salary\n1,95k\n
COPY INTO staff FROM (SELECT id, salary AS pay, rest FROM '$LANDING/s/pay.csv') FORMAT_OPTIONS ('rescuedDataColumn' = 'rest', 'schemaHints' = 'salary INT');
! DATA_ERROR salary in row 2 of pay.csv does not fit, and is not rescued
file s/email.json {"id": 1, "email": "kai@example.org"}
COPY INTO staff FROM '$LANDING/s/email.json' FORMAT_OPTIONS ('rescuedDataColumn' = 'rest', 'schema' = 'id INT');
! DATA_ERROR email in row 1 of email.json does not fit, and is not rescued
file by/email=kai%40example.org/a.csv id,desk\n1,none\n
COPY INTO staff FROM (SELECT id, email, _metadata.file_path AS path FROM '$LANDING/by');
! INVALID_ARGUMENT file_path holds the values of email
COPY INTO staff FROM (SELECT *, _metadata.file_name AS path FROM '$LANDING/by') FORMAT_OPTIONS ('rescuedDataColumn' = 'rest', 'schemaHints' = 'desk INT');
SELECT email = salted_hash('kai@example.org', 'salt'), path, rest FROM staff;
> true | a.csv | {"desk":"none"}
CREATE OR REFRESH STREAMING TABLE paid (id INT, salary INT MASK hide)
AS SELECT * FROM STREAM read_files('$LANDING/s/pay.csv', schemaHints => 'salary INT', rescuedDataColumn => 'rest');
! DATA_ERROR salary in row 2 of pay.csv does not fit, and is not rescued
