CREATE USER ana;
CREATE USER bo;
CREATE USER etl;
GRANT USAGE, SELECT, MODIFY, CREATE ON SCHEMA default TO users;

-- A filter that fails does so whatever the statement asks for.
CREATE TABLE levels (id INT, level STRING, pay INT) PARTITIONED BY (id);
INSERT INTO levels VALUES (1, '1', 10), (7, 'board', 500);
CREATE FUNCTION junior(level STRING) RETURN CAST(level AS INT) < 2;
ALTER TABLE levels SET ROW FILTER junior ON (level);
@ana
SELECT id FROM levels WHERE id = 7 AND pay < 100;
! DATA_ERROR
UPDATE levels SET pay = 0 WHERE pay = 99;
! DATA_ERROR
DELETE FROM levels WHERE id = 8;
! DATA_ERROR
MERGE INTO levels l USING (SELECT 99 AS pay) s ON l.pay = s.pay AND l.id = 1 WHEN MATCHED THEN DELETE;
! DATA_ERROR

-- Neither a constraint nor a formula tests a guess at a masked value.
@admin
CREATE TABLE deals (id INT, pay INT, bonus INT, parts INT, low INT, twice INT GENERATED ALWAYS AS (low * 2),
  share INT GENERATED ALWAYS AS (100 DIV (pay - parts)), CONSTRAINT less CHECK (bonus < pay), CONSTRAINT lower CHECK (twice < pay));
INSERT INTO deals (id, pay, bonus, parts, low) VALUES (1, 50, 1, 0, 0);
CREATE FUNCTION nought(v INT) RETURN if(current_user() IN ('admin', 'bo'), v, 0);
ALTER TABLE deals ALTER COLUMN pay SET MASK nought;
@ana
UPDATE deals SET bonus = 5;
! PERMISSION_DENIED ties what this update sets to pay
UPDATE deals SET parts = 5;
! PERMISSION_DENIED ties what this update sets to pay
UPDATE deals SET low = 5;
! PERMISSION_DENIED ties what this update sets to pay
MERGE INTO deals USING (SELECT 1 AS k) ON id = k WHEN MATCHED THEN UPDATE SET bonus = 500;
! PERMISSION_DENIED ties what this update sets to pay
UPDATE deals SET id = 2;
> 1
SELECT share FROM deals;
> 0
UPDATE deals SET pay = 60, bonus = 5;
> 1
@bo
UPDATE deals SET bonus = 6;
> 1

-- A stranger who takes a source's name feeds no view, materialized view or stream.
@etl
CREATE TABLE rates AS SELECT 1 AS rate;
@bo
CREATE VIEW seen AS SELECT * FROM rates;
CREATE OR REFRESH MATERIALIZED VIEW kept AS SELECT * FROM rates;
CREATE OR REFRESH STREAMING TABLE streamed AS SELECT * FROM STREAM rates;
CREATE PIPELINE flow AS 'CREATE OR REFRESH MATERIALIZED VIEW piped AS SELECT * FROM rates';
REFRESH PIPELINE flow;
@etl
DROP TABLE rates;
CREATE TABLE rates AS SELECT 2 AS rate;
@bo
REFRESH MATERIALIZED VIEW kept;
SELECT * FROM seen UNION SELECT * FROM kept;
> 2
@etl
ALTER TABLE rates RENAME TO old_rates;
@ana
CREATE TABLE rates AS SELECT 666 AS rate;
@bo
SELECT * FROM seen;
! PERMISSION_DENIED someone else has made since
REFRESH MATERIALIZED VIEW kept;
! PERMISSION_DENIED someone else has made since
REFRESH STREAMING TABLE streamed;
! PERMISSION_DENIED someone else has made since
REFRESH PIPELINE flow;
! PERMISSION_DENIED someone else has made since
ALTER VIEW seen AS SELECT * FROM rates;
CREATE OR REFRESH MATERIALIZED VIEW kept AS SELECT * FROM rates;
CREATE OR REPLACE PIPELINE flow AS 'CREATE OR REFRESH MATERIALIZED VIEW piped AS SELECT * FROM rates';
REFRESH PIPELINE flow;
SELECT * FROM seen UNION SELECT * FROM kept UNION SELECT * FROM piped;
> 666

-- No value becomes the name of a stored column, or stays in the audit log as a name.
@admin
CREATE TABLE mail AS SELECT 'zed@x.org' AS email, 4155550123 AS phone, '{"a":1}' AS doc, 1 AS n;
CREATE TABLE p AS SELECT * FROM (SELECT email, n FROM mail) PIVOT (sum(n) FOR email IN ('zed@x.org'));
! INVALID_ARGUMENT named after a value
CREATE TABLE p AS SELECT array(struct(*)) AS s FROM (SELECT phone, n FROM mail) PIVOT (sum(n) FOR phone IN (4155550123));
! INVALID_ARGUMENT named after a value
CREATE TABLE p AS SELECT * FROM (SELECT email, n FROM mail) PIVOT (count_if(email = 'zed@x.org'), sum(n) AS s FOR n IN (1 AS one));
! INVALID_ARGUMENT named after a value
CREATE TABLE p AS WITH c AS (SELECT email = 'zed@x.org' FROM mail) SELECT * FROM c;
! INVALID_ARGUMENT named after a value
CREATE TABLE p AS SELECT phone = 4155550123 FROM mail;
! INVALID_ARGUMENT named after a value
CREATE TABLE p AS SELECT n /* zed@x.org */ + n FROM mail;
! INVALID_ARGUMENT named after a value
CREATE TABLE p AS SELECT doc:['zed@x.org'] FROM mail;
! INVALID_ARGUMENT named after a value
CREATE VIEW p AS SELECT 'zed@x.org';
! INVALID_ARGUMENT named after a value
CREATE OR REFRESH MATERIALIZED VIEW p AS SELECT * FROM (SELECT email, n FROM mail) PIVOT (sum(n) FOR email IN ('zed@x.org'));
! INVALID_ARGUMENT named after a value
INSERT WITH SCHEMA EVOLUTION INTO mail BY NAME SELECT 'zed@x.org';
! INVALID_ARGUMENT named after a value
MERGE WITH SCHEMA EVOLUTION INTO mail USING (SELECT 'zed@x.org') ON false WHEN NOT MATCHED THEN INSERT *;
! INVALID_ARGUMENT named after a value
SELECT `zed@x.org` FROM (SELECT email, n FROM mail) PIVOT (sum(n) FOR email IN ('zed@x.org'));
> 1
CREATE TABLE p AS SELECT * FROM (SELECT email, n FROM mail) PIVOT (sum(n) FOR email IN ('zed@x.org' AS first));
CREATE TABLE q AS SELECT email, doc:a, count(*), sum(n) FROM mail GROUP BY ALL UNION SELECT 'email', 'x', 1, 2;
CREATE TABLE r AS SELECT doc:users['zed@x.org'] AS a, get_json_object(doc, '$.4155550123') AS b FROM mail;
SELECT count(*), count_if(to_json(struct(*)) RLIKE 'ze[d]@|41555[5]0123') FROM system.access.column_lineage
  WHERE target_table_full_name = 'main.default.r';
> 2 | 0
SELECT count(*) FROM system.access.audit WHERE to_json(struct(*)) RLIKE 'ze[d]@|41555[5]0123';
> 0

-- EXPLAIN ACCESS tells of the rules beneath a view without naming a source that the asker cannot see.
CREATE SCHEMA private;
CREATE TABLE private.base AS SELECT 1 AS id, 5 AS pay;
CREATE FUNCTION private.positive(id INT) RETURN id > 0;
ALTER TABLE private.base SET ROW FILTER private.positive ON (id);
ALTER TABLE private.base ALTER COLUMN pay SET MASK nought;
CREATE VIEW front AS SELECT id, pay AS wage FROM private.base;
@ana
EXPLAIN ACCESS SELECT ON VIEW front;
> allow | grant | USE CATALOG | CATALOG main | ana > users | NULL
> allow | grant | USE SCHEMA | SCHEMA main.default | ana > users | NULL
> allow | grant | SELECT | SCHEMA main.default | ana > users | NULL
> allow | row filter | NULL | VIEW main.default.front | NULL | on a source that you may not see
> allow | mask | NULL | COLUMN main.default.front.wage | NULL | on a source that you may not see
