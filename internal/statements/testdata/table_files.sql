CREATE EXTERNAL LOCATION landing URL '$LANDING';
file shop/a=1/[one].csv id,zip,phone,total,at,day,paid,note\n1,0171,+4712345678,1.98,2009-01-01 00:00:00,2009-01-01,true,"a, ""b"""\n3000000000,1234,+4712345679,10,2009-01-01T02:00:00+01:00,,FALSE,\n
SELECT typeof(id), typeof(zip), typeof(phone), typeof(total), typeof(at), typeof(day), typeof(paid) FROM read_files('$LANDING/shop') LIMIT 1;
> bigint | string | string | decimal(18,2) | timestamp | date | boolean
SELECT * FROM read_files('$LANDING/shop', format => 'csv') ORDER BY id;
> 1 | 0171 | +4712345678 | 1.98 | 2009-01-01 00:00:00 | 2009-01-01 | true | a, "b" | 1
> 3000000000 | 1234 | +4712345679 | 10.00 | 2009-01-01 01:00:00 | NULL | false | NULL | 1
file plain.txt 1;2.5\n2;3\n
SELECT sum(_c1), count(*) FROM read_files('$LANDING/plain.txt', sep => ';', header => false);
> 5.5 | 2
SELECT sum(b) FROM read_files('$LANDING/plain.txt', sep => ';', header => false, schema => 'a STRING, b DOUBLE');
> 5.5
SELECT * FROM read_files('$LANDING/plain.txt', sep => ';', header => false, schema => 'a STRING, b INT');
! DATA_ERROR do not all fit int
SELECT * FROM read_files('$LANDING/plain.txt', mode => 'DROPMALFORMED');
! UNSUPPORTED no option mode
file short.csv a,b\n1,2\n3\n
CREATE TABLE lost AS SELECT * FROM read_files('$LANDING/short.csv');
! DATA_ERROR line 3 of short.csv
file open.csv a,b\n1,"2\n3,4\n
SELECT * FROM read_files('$LANDING/open.csv');
! DATA_ERROR line 2 of open.csv

-- A table's folder is taken literally, must be empty, and can be registered again.
CREATE TABLE busy (a INT) LOCATION '$LANDING/shop';
! ALREADY_EXISTS empty folder
CREATE TABLE ghost LOCATION '$LANDING/nothing';
! NOT_FOUND no Delta table
CREATE TABLE odd LOCATION '$LANDING/file_index=7/t[1]*' AS SELECT 5 AS file_index, 6 AS `file_row_number`, 'x' AS `a "b" c`;
DROP TABLE odd;
CREATE TABLE again (other INT) LOCATION '$LANDING/file_index=7/t[1]*';
! INVALID_ARGUMENT definition differs
CREATE TABLE again LOCATION '$LANDING/file_index=7/t[1]*';
UPDATE again SET file_index = 8 WHERE file_row_number = 6;
SELECT * FROM again;
> 8 | 6 | x

-- Where two CSV readers could disagree, no line is lost or invented.
file late.csv \n\nname,city\nana,Oslo\n\nbo,"two\nlines"\n\n
SELECT name, length(city) FROM read_files('$LANDING/late.csv') ORDER BY 1;
> ana | 4
> bo | 9
file one.csv name\nana\n\nbo\n\n
SELECT count(name) FROM read_files('$LANDING/one.csv');
> 2
file marks.csv ﻿"a",b\n#1, x \n\N,NULL
SELECT a, concat('[', b, ']') FROM read_files('$LANDING/marks.csv') ORDER BY 1;
> #1 | [ x ]
> \N | [NULL]
file bare.csv a,b
SELECT count(*) FROM read_files('$LANDING/bare.csv');
> 0
file two/1.csv a,b\n1,2\n
file two/2.csv b,a\n1,2\n
SELECT * FROM read_files('$LANDING/two') ORDER BY a;
> 1 | 2
> 2 | 1
