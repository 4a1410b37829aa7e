-- A copy carries its source's row filter, or else only a grant on the copy itself reaches it.
CREATE USER ana;
CREATE USER hana;
CREATE GROUP hr WITH USER hana, admin;
GRANT USAGE, SELECT, MODIFY, CREATE, EXECUTE ON SCHEMA default TO users;
CREATE TABLE staff AS SELECT * FROM VALUES (1, 'eu', 'ana', 10), (2, 'us', 'uma', 20) t (id, region, name, pay);
-- The filter looks people up in a copy of the table that it guards.
CREATE TABLE homes AS SELECT name, region AS home FROM staff;
CREATE FUNCTION local(r STRING) RETURN is_member('hr') OR EXISTS (SELECT 1 FROM homes WHERE name = current_user() AND home = r);
ALTER TABLE staff SET ROW FILTER local ON (region);
CREATE TABLE renamed AS SELECT name, region AS area FROM staff;
CREATE TABLE again CLONE renamed;
CREATE OR REFRESH MATERIALIZED VIEW by_region AS SELECT region, sum(pay) AS pay FROM staff GROUP BY region;
CREATE TABLE total AS SELECT count(*) AS n, sum(pay) AS pay FROM staff;
CREATE TABLE names AS SELECT name FROM staff;
CREATE TABLE hashes AS SELECT md5(name) AS name FROM staff;
CREATE TABLE shouted AS SELECT name, upper(region) AS region FROM staff;
CREATE TABLE crossed AS SELECT a.name, b.region FROM staff a CROSS JOIN staff b;
CREATE TABLE mixed AS SELECT name, region FROM staff;
INSERT INTO mixed SELECT name, 'eu' FROM staff;
CREATE TABLE more_names AS SELECT * FROM names;
CREATE VIEW named AS SELECT * FROM names;
@ana
SELECT name FROM staff UNION SELECT name FROM again UNION SELECT name FROM homes;
> ana
SELECT * FROM by_region;
> eu | 10
SELECT * FROM total;
> 2 | 30
DELETE FROM again;
> 1
SELECT * FROM names;
! PERMISSION_DENIED ask its owner for SELECT on the table itself
SELECT * FROM hashes;
! PERMISSION_DENIED copy of filtered rows
SELECT * FROM shouted;
! PERMISSION_DENIED copy of filtered rows
SELECT * FROM crossed;
! PERMISSION_DENIED copy of filtered rows
SELECT * FROM mixed;
! PERMISSION_DENIED copy of filtered rows
SELECT * FROM more_names;
! PERMISSION_DENIED copy of filtered rows
SELECT * FROM table_changes('names', 0);
! PERMISSION_DENIED copy of filtered rows
DELETE FROM names WHERE name = 'uma';
! PERMISSION_DENIED copy of filtered rows
SELECT * FROM named;
! PERMISSION_DENIED through a view
CREATE VIEW hers AS SELECT * FROM named;
! PERMISSION_DENIED through a view
DESCRIBE DETAIL names;
@admin
CREATE TABLE visits AS SELECT id, id AS staff_id FROM staff;
@ana
SCAN SCHEMA default FOR KEYS;
CREATE TABLE own_names AS SELECT name FROM staff;
SELECT * FROM own_names;
> ana

-- Those whom the filter shows everything are not kept out.
@hana
SELECT count(*) FROM named;
> 2

-- The owner of a copy cannot shed the filter, or get at its hidden rows by one of their own.
@ana
CREATE TABLE inbox (name STRING, region STRING, pay INT) TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
@hana
INSERT INTO inbox SELECT name, region, pay FROM staff;
@ana
ALTER TABLE inbox DROP COLUMN region;
! INVALID_ARGUMENT inherits a row filter
ALTER TABLE inbox DROP ROW FILTER;
! PERMISSION_DENIED only someone who manages the rule
ALTER TABLE inbox RENAME COLUMN region TO place;
CREATE FUNCTION guess(pay INT) RETURN 1 DIV (pay - 20) < 5;
ALTER TABLE inbox SET ROW FILTER guess ON (pay);
SELECT * FROM inbox;
> ana | eu | 10
@admin
CREATE OR REPLACE FUNCTION local(r STRING) RETURN is_member('hr') OR 1 DIV length(r) = 0 AND r = 'eu';
@ana
SELECT * FROM inbox;
! PERMISSION_DENIED could fail on a row

-- A grant on the copy, or on its owner's view, shares it. So does lifting the filter.
@admin
GRANT SELECT ON TABLE hashes TO ana;
GRANT SELECT ON VIEW named TO ana;
ALTER TABLE shouted DROP ROW FILTER;
ALTER TABLE renamed DROP ROW FILTER;
SELECT count(*) FROM system.access.audit WHERE action_name = 'liftRowFilter' AND response.status_code = 200;
> 2
@ana
SELECT (SELECT count(*) FROM hashes), (SELECT count(*) FROM named), (SELECT count(*) FROM shouted), (SELECT max(name) FROM again);
> 2 | 2 | 2 | uma
SELECT * FROM names;
! PERMISSION_DENIED copy of filtered rows
@admin
ALTER TABLE staff DROP ROW FILTER;
@ana
SELECT count(*) FROM names;
> 2

-- A policy that matches a copy's own tags filters it by a column that was only tidied.
@admin
CREATE TABLE raw AS SELECT * FROM VALUES ('eu', 'ana'), (' US', 'uma') t (region, name);
ALTER TABLE raw ALTER COLUMN region SET TAGS ('region' = '');
CREATE FUNCTION european(r STRING) RETURN r = 'eu';
CREATE POLICY regions ON SCHEMA default ROW FILTER european TO ana FOR TABLES MATCH COLUMNS has_tag('region') AS r USING COLUMNS (r);
CREATE TABLE tidied AS SELECT lower(trim(region)) AS region, name FROM raw;
CREATE TABLE tidied_again AS SELECT * FROM tidied;
CREATE TABLE relabelled AS SELECT replace(region, ' US', 'eu') AS region, name FROM raw;
@ana
SELECT * FROM tidied UNION SELECT * FROM tidied_again;
> eu | ana
SELECT * FROM relabelled;
! PERMISSION_DENIED copy of filtered rows
