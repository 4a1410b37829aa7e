CREATE USER ana;
CREATE USER bo;
CREATE USER steward;
CREATE GROUP trusted WITH USER ana, admin;
GRANT USAGE, CREATE, SELECT ON SCHEMA default TO users;
CREATE FUNCTION redact(v STRING) RETURN '***';
CREATE POLICY emails ON CATALOG main COLUMN MASK redact TO `account users` EXCEPT trusted
  FOR TABLES MATCH COLUMNS has_tag_value('pii', 'email') AS e ON COLUMN e;
CREATE TABLE people AS SELECT 1 AS id, 'al@example.com' AS email, 'eu' AS region;
ALTER TABLE people ALTER COLUMN email SET TAGS ('pii' = 'email');
@bo
SELECT email FROM people;
> ***

-- A copy is masked from its first commit, whatever made it. Counts are not.
@ana
CREATE TABLE copy AS SELECT upper(email) AS shout, count(email) AS n FROM people GROUP BY 1;
CREATE TABLE cloned CLONE people;
CREATE VIEW seen AS SELECT email AS address FROM people;
CREATE TABLE filled (id INT, a STRING, b STRING, c STRING);
INSERT INTO filled (id, a) SELECT 1, address FROM seen;
UPDATE filled SET b = (SELECT max(email) FROM people);
MERGE INTO filled f USING people p ON f.id = p.id WHEN MATCHED THEN UPDATE SET c = concat(p.email, '!');
CREATE TABLE unioned AS SELECT 'x' AS v UNION ALL SELECT email FROM people;
CREATE TABLE fed AS SELECT email FROM table_changes('people', 0);
CREATE FUNCTION first_email() RETURN (SELECT min(email) FROM people);
CREATE TABLE called AS SELECT first_email() AS v;
SELECT shout FROM copy;
> AL@EXAMPLE.COM
@bo
SELECT * FROM copy VERSION AS OF 0;
> *** | 1
SELECT * FROM filled;
> 1 | *** | *** | ***
SELECT email FROM cloned UNION SELECT * FROM seen UNION SELECT * FROM unioned UNION SELECT * FROM fed UNION SELECT * FROM called;
> ***
SELECT column_name, tag_value, inherited FROM information_schema.column_tags WHERE table_name = 'copy';
> shout | email | true
SELECT * FROM system.access.column_lineage;
! PERMISSION_DENIED
@admin
SELECT source_column_name, target_column_name, relation FROM system.access.column_lineage WHERE target_table_full_name = 'main.default.copy' ORDER BY 2;
> email | n | anonymized
> email | shout | normalized
SELECT source_table_full_name FROM system.access.table_lineage WHERE target_table_full_name = 'main.default.seen';
> main.default.people
SHOW EFFECTIVE POLICIES ON TABLE copy;
> emails | COLUMN_MASK | CATALOG main | main.default.redact | ["users"] | ["trusted"] | NULL | shout

-- A copy's owner can lift neither the tag nor the policy.
@ana
ALTER TABLE copy ALTER COLUMN shout UNSET TAGS ('pii');
! PERMISSION_DENIED MANAGE PRIVACY
ALTER TABLE copy ALTER COLUMN shout SET TAGS ('pii' = 'other');
! PERMISSION_DENIED MANAGE PRIVACY
DROP POLICY emails ON CATALOG main;
! PERMISSION_DENIED MANAGE

-- A tagged column that the mask does not fit never shows its value.
CREATE TABLE shapes AS SELECT id, array(email) AS list, named_struct('to', email) AS header, length(email) AS size FROM people;
@bo
SELECT id FROM shapes;
> 1
SELECT list FROM shapes;
> NULL
SELECT header FROM shapes;
> NULL
SELECT size FROM shapes;
> NULL

-- A tag that comes late reaches copies that exist. Row filters go by tags too.
@admin
ALTER TABLE people ALTER COLUMN region SET TAGS ('geo' = 'region');
CREATE FUNCTION only(region STRING, wanted STRING) RETURN region = wanted;
CREATE POLICY us ON SCHEMA default ROW FILTER only TO bo FOR TABLES WHEN NOT has_tag('open')
  MATCH COLUMNS has_tag('geo') AS g USING COLUMNS (g, 'us');
@bo
SELECT count(*) FROM cloned;
> 0
@ana
ALTER TABLE cloned SET TAGS ('open' = '');
! PERMISSION_DENIED MANAGE
@admin
ALTER TABLE cloned SET TAGS ('open' = '');
@bo
SELECT count(*) FROM cloned;
> 1
SELECT count(*) FROM copy;
! PERMISSION_DENIED copy of filtered rows

-- Two masks on a column are an error.
@admin
DROP POLICY us ON SCHEMA default;
CREATE FUNCTION blank(v STRING) RETURN '';
ALTER TABLE cloned ALTER COLUMN email SET MASK blank;
@bo
SELECT email FROM cloned;
! CONFLICT two masks

-- With approval required, a derived table is its owner's alone until a steward agrees.
@admin
ALTER CATALOG main SET PROPERTIES ('govd.sharing.requireApproval' = 'true');
GRANT APPROVE SHARING ON CATALOG main TO steward;
CREATE CATALOG elsewhere;
GRANT USAGE, CREATE TABLE ON CATALOG elsewhere TO users;
@ana
GRANT SELECT ON TABLE copy TO bo;
! PERMISSION_DENIED APPROVE SHARING
ALTER TABLE copy OWNER TO bo;
! PERMISSION_DENIED APPROVE SHARING
ALTER TABLE copy APPROVE SHARING;
! PERMISSION_DENIED APPROVE SHARING
CREATE TABLE elsewhere.default.copy AS SELECT * FROM copy;
GRANT SELECT ON TABLE elsewhere.default.copy TO bo;
! PERMISSION_DENIED APPROVE SHARING
CREATE FUNCTION peek() RETURN (SELECT max(shout) FROM copy);
GRANT EXECUTE ON FUNCTION peek TO bo;
@bo
SELECT * FROM copy;
! PERMISSION_DENIED steward
SELECT peek();
! PERMISSION_DENIED steward
@admin
CREATE TABLE impersonal (n INT);
@steward
ALTER TABLE impersonal APPROVE SHARING;
! INVALID_ARGUMENT needs no approval
ALTER TABLE copy APPROVE SHARING;
@bo
SELECT n, peek() FROM copy;
> 1 | ***
@steward
ALTER TABLE copy WITHDRAW SHARING;
@bo
SELECT n FROM copy;
! PERMISSION_DENIED steward

-- More personal data than was approved takes a new approval.
@steward
ALTER TABLE copy APPROVE SHARING;
@ana
INSERT INTO copy SELECT 'x', length(email) FROM people;
@bo
SELECT count(*) FROM copy;
! PERMISSION_DENIED steward

-- Setting by hand the tag that would be inherited does not get around the steward.
@ana
ALTER TABLE copy ALTER COLUMN shout SET TAGS ('pii' = 'email');
ALTER TABLE copy ALTER COLUMN n SET TAGS ('pii' = 'email');
GRANT SELECT ON TABLE copy TO bo;
! PERMISSION_DENIED APPROVE SHARING
CREATE TABLE early (a STRING, b STRING);
ALTER TABLE early ALTER COLUMN a SET TAGS ('pii' = 'email');
INSERT INTO early (a) SELECT email FROM people;
GRANT SELECT ON TABLE early TO bo;
! PERMISSION_DENIED APPROVE SHARING
@steward
ALTER TABLE early APPROVE SHARING;
@ana
GRANT SELECT ON TABLE early TO bo;
ALTER TABLE early ALTER COLUMN b SET TAGS ('pii' = 'email');
INSERT INTO early (b) SELECT email FROM people;
@bo
SELECT count(*) FROM early;
! PERMISSION_DENIED steward
