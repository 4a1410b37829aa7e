CREATE TABLE t (id INT NOT NULL, name STRING COMMENT 'given', price DECIMAL(9, 2), day DATE) USING DELTA;
SELECT count(*) FROM t;
> 0
INSERT INTO t VALUES (1, 'a', 1.5, '2025-01-31'), (2, 'b', NULL, NULL);
> 2 | 2
INSERT INTO t (name, id) SELECT 'c', 3;
INSERT INTO t BY NAME SELECT 9.99 AS price, 4 AS ID;
WITH more AS (SELECT 5 AS n) INSERT INTO t (id) SELECT n FROM more;
SELECT * FROM t ORDER BY id;
> 1 | a | 1.50 | 2025-01-31
> 2 | b | NULL | NULL
> 3 | c | NULL | NULL
> 4 | NULL | 9.99 | NULL
> 5 | NULL | NULL | NULL

-- The schema is enforced, and a refused write leaves no version.
INSERT INTO t VALUES (6, 'f');
! INVALID_ARGUMENT takes 4 columns
INSERT INTO t BY NAME SELECT 6 AS id, 1 AS other;
! INVALID_ARGUMENT WITH SCHEMA EVOLUTION
INSERT INTO t (id, id) VALUES (6, 7);
! INVALID_ARGUMENT two values
INSERT INTO t (name) VALUES ('f');
! DATA_ERROR NOT NULL on id
INSERT INTO t (id) VALUES (3000000000);
! DATA_ERROR
INSERT INTO t (id) SELECT array(1);
! INVALID_ARGUMENT
UPDATE t SET id = NULL WHERE id = 2;
! DATA_ERROR NOT NULL on id
DELETE FROM t WHERE id = 99;
> 0
SELECT count(*) FROM t VERSION AS OF 5;
! NOT_FOUND the latest is 4

DELETE FROM t WHERE id IN (SELECT max(id) FROM t) OR name = 'b';
> 2
UPDATE t AS x SET x.price = coalesce(price, 0) + id, name = 'z' WHERE EXISTS (SELECT 1 FROM t y WHERE y.id = x.id + 2);
> 1
SELECT id, name, price FROM t ORDER BY id;
> 1 | z | 2.50
> 3 | c | NULL
> 4 | NULL | 9.99
SELECT count(*) FROM t@v4;
> 5
SELECT count(*) FROM t TIMESTAMP AS OF current_timestamp();
> 3
SELECT count(*) FROM t TIMESTAMP AS OF '2001-01-01';
! NOT_FOUND before the table was made
SELECT _commit_version, _change_type, id, name FROM table_changes('t', 4) ORDER BY 1, 2, 3;
> 4 | insert | 5 | NULL
> 5 | delete | 2 | b
> 5 | delete | 5 | NULL
> 6 | update_postimage | 1 | z
> 6 | update_preimage | 1 | a

-- MERGE, with every kind of clause.
WITH s AS (SELECT * FROM VALUES (1, 'one'), (3, 'drop'), (7, 'seven'), (8, 'skip') AS v(id, name))
MERGE INTO t USING s ON t.id = s.id
WHEN MATCHED AND s.name = 'drop' THEN DELETE
WHEN MATCHED THEN UPDATE SET name = s.name
WHEN NOT MATCHED AND name != 'skip' THEN INSERT (id, name) VALUES (id, name)
WHEN NOT MATCHED BY SOURCE THEN UPDATE SET name = 'stale';
> 4 | 2 | 1 | 1
SELECT id, name, price FROM t ORDER BY id;
> 1 | one | 2.50
> 4 | stale | 9.99
> 7 | seven | NULL
SELECT _change_type, id FROM table_changes('t', 7, 7) ORDER BY 2, 1;
> update_postimage | 1
> update_preimage | 1
> delete | 3
> update_postimage | 4
> update_preimage | 4
> insert | 7
CREATE TABLE twice AS SELECT 1 AS id, 'x' AS name, 1 AS price, NULL::DATE AS day, 'new' AS extra FROM range(2);
MERGE INTO t USING twice ON t.id = twice.id WHEN MATCHED THEN UPDATE SET *;
! DATA_ERROR several source rows
MERGE INTO t USING twice s ON t.id = s.id WHEN MATCHED AND s.id = 1 THEN DELETE;
! DATA_ERROR several source rows
MERGE INTO t USING twice s ON t.id = s.id WHEN MATCHED THEN DELETE;
> 1 | 0 | 1 | 0
MERGE INTO t USING (SELECT 4 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *;
! INVALID_ARGUMENT needs a source column for name
MERGE INTO t USING twice ON true WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE;
! SYNTAX_ERROR can never apply
MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT id + 3 AS id, extra FROM twice UNION SELECT 9, 'nine') s ON t.id = s.id
WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
> 2 | 1 | 0 | 1
SELECT id, name, extra FROM t ORDER BY id;
> 4 | stale | new
> 7 | seven | NULL
> 9 | NULL | nine

RESTORE TABLE t TO VERSION AS OF 1;
SELECT * FROM t ORDER BY id;
> 1 | a | 1.50 | 2025-01-31
> 2 | b | NULL | NULL
TRUNCATE TABLE t;
SELECT _change_type, count(*) FROM table_changes('t', 11) GROUP BY 1;
> delete | 2

-- Partitions.
CREATE TABLE p (n INT) PARTITIONED BY (city STRING);
INSERT INTO p VALUES (1, 'São Paulo/SP'), (2, 'Oslo'), (3, NULL), (4, ''), (5, 'Oslo');
INSERT INTO p PARTITION (city = 'Rome') VALUES (6);
SHOW PARTITIONS p;
> NULL
> Oslo
> Rome
> São Paulo/SP
INSERT OVERWRITE p PARTITION (city = 'Oslo') SELECT 7;
INSERT INTO p REPLACE WHERE city = 'Rome' VALUES (8, 'Rome'), (9, 'Bern');
! DATA_ERROR REPLACE WHERE
INSERT INTO p REPLACE WHERE n = 3 VALUES (3, 'Rome');
UPDATE p SET city = 'Oslo' WHERE n = 4;
SELECT city, n FROM p WHERE city >= 'Oslo' ORDER BY 1, 2;
> Oslo | 4
> Oslo | 7
> Rome | 3
> Rome | 6
> São Paulo/SP | 1
SELECT _change_type, n, city FROM table_changes('p', 3, 4) ORDER BY _commit_version, 1, 2;
> delete | 2 | Oslo
> delete | 5 | Oslo
> insert | 7 | Oslo
> delete | 3 | NULL
> insert | 3 | Rome
INSERT OVERWRITE p SELECT n + 1, city FROM p WHERE n = 7;
SELECT * FROM p;
> 8 | Oslo

-- Nested values.
CREATE TABLE n (id INT, s STRUCT<a: INT NOT NULL, b: STRUCT<c: STRING, at: TIMESTAMP>>, l ARRAY<STRUCT<x: INT, y: INT>>, m MAP<STRING, TIMESTAMP>, v VARIANT);
INSERT INTO n SELECT 1, named_struct('a', 1, 'b', named_struct('c', 'x', 'at', TIMESTAMP'2025-01-31 08:00:00.000001')), array(struct(1, 2), NULL),
  map('k', TIMESTAMP'1500-01-01 00:00:00'), parse_json('{"a":[1,null]}');
INSERT INTO n (id, v) SELECT 2, parse_json('null');
INSERT INTO n BY NAME SELECT 3 AS id, array(named_struct('y', 2, 'x', 1)) AS l;
UPDATE n SET s.b.c = 'y' WHERE id = 1;
UPDATE n SET s.a = NULL WHERE id = 1;
! DATA_ERROR NOT NULL on s
SELECT * FROM n ORDER BY id;
> 1 | {"a":1,"b":{"c":"y","at":"2025-01-31 08:00:00.000001"}} | [{"x":1,"y":2},null] | {"k":"1500-01-01 00:00:00"} | {"a":[1,null]}
> 2 | NULL | NULL | NULL | null
> 3 | NULL | [{"x":1,"y":2}] | NULL | NULL
INSERT WITH SCHEMA EVOLUTION INTO n BY NAME SELECT 4 AS id, array(named_struct('z', 3, 'x', 1)) AS l;
SELECT l FROM n WHERE id > 2 ORDER BY id;
> [{"x":1,"y":2,"z":null}]
> [{"x":1,"y":null,"z":3}]

-- Each value of VALUES goes to its column's type by itself.
CREATE TABLE mixed (code STRING, n BIGINT);
INSERT INTO mixed VALUES ('007', 9007199254740993), (8, 1e0);
SELECT * FROM mixed ORDER BY 1;
> 007 | 9007199254740993
> 8 | 1

-- NaN is above every number, though no file's bounds say so.
CREATE TABLE floats (d DOUBLE, f FLOAT, s STRUCT<d: DOUBLE>);
INSERT INTO floats SELECT x, x, named_struct('d', x) FROM VALUES (double('NaN')), (1), (2) AS v(x);
SELECT (SELECT count(*) FROM floats WHERE d > 5), (SELECT count(*) FROM floats WHERE f = float('NaN')), (SELECT count(*) FROM floats WHERE s.d > 5);
> 1 | 1 | 1
SELECT max(d), min(f) FROM floats;
> NaN | 1.0
DELETE FROM floats WHERE d > 5;
> 1

-- Every clause of a MERGE sees the same source, and no row falls between clauses.
CREATE TABLE drawn AS SELECT id, 0 AS v FROM range(1000);
MERGE INTO drawn t USING range(1000) s ON t.id = s.id WHEN MATCHED AND rand() < 0.5 THEN UPDATE SET v = 1 WHEN MATCHED THEN DELETE;
! UNSUPPORTED cannot be random
MERGE INTO drawn t USING range(1000) s ON t.id = s.id AND rand() < 0.5 WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (id, 1);
! UNSUPPORTED cannot be random
MERGE INTO drawn t USING (SELECT id FROM range(2000) ORDER BY rand() LIMIT 500) s ON t.id = s.id
  WHEN MATCHED THEN UPDATE SET v = 1 WHEN NOT MATCHED THEN INSERT VALUES (id, 1) WHEN NOT MATCHED BY SOURCE THEN DELETE;
SELECT count(*), count(DISTINCT id), sum(v) FROM drawn;
> 500 | 500 | 500

-- Nested columns can be updated under column mapping, also by several clauses.
@admin
CREATE TABLE mapped_nested (id INT, s STRUCT<a: INT, l: ARRAY<STRUCT<b: INT>>, m: MAP<STRING, STRUCT<c: INT>>>)
  TBLPROPERTIES ('delta.columnMapping.mode' = 'id', 'delta.enableChangeDataFeed' = 'true');
INSERT INTO mapped_nested VALUES (1, struct(1, array(struct(2)), map('k', struct(3))));
UPDATE mapped_nested SET s.a = 4;
MERGE INTO mapped_nested t USING (SELECT id + n AS id, s FROM mapped_nested, VALUES (0), (1) v(n)) u ON t.id = u.id
  WHEN MATCHED THEN UPDATE SET s.a = 5 WHEN NOT MATCHED THEN INSERT *;
SELECT id, s.a, s.l[0].b, s.m['k'].c FROM mapped_nested ORDER BY id;
> 1 | 5 | 2 | 3
> 2 | 4 | 2 | 3
