-- What shares and recipients may be, and who may change them.
CREATE USER ana;
CREATE GROUP staff;
GRANT USAGE, SELECT ON SCHEMA default TO ana;
GRANT CREATE SHARE ON METASTORE TO ana;
CREATE TABLE t PARTITIONED BY (region) AS SELECT 1 AS id, 'a@example.org' AS email, 'eu' AS region;
CREATE TABLE `two words` (id INT);
CREATE VIEW v AS SELECT id FROM t;
CREATE SHARE s COMMENT 'for partners';
CREATE RECIPIENT acme PROPERTIES ('Region' = 'eu');
ALTER SHARE s ADD TABLE t PARTITION (region = 'eu'), (region = CURRENT_RECIPIENT().region) AS out.people;
ALTER SHARE s ADD VIEW v COMMENT 'ids';
ALTER SHARE s ALTER TABLE t WITH HISTORY;
SHOW ALL IN SHARE s;
> default.v | VIEW | main.default.v | ids | NULL | DISABLED
> out.people | TABLE | main.default.t | NULL | (region = 'eu'), (region = CURRENT_RECIPIENT('region')) | ENABLED
ALTER SHARE s ADD TABLE t;
! ALREADY_EXISTS has that table
ALTER SHARE s ADD TABLE `two words`;
! INVALID_ARGUMENT with AS
ALTER SHARE s ADD TABLE `two words` AS OUT.People;
! ALREADY_EXISTS another name
ALTER SHARE s ALTER TABLE t PARTITION (id = 1);
! INVALID_ARGUMENT is not partitioned by
ALTER SHARE s ALTER VIEW v WITH HISTORY;
! INVALID_ARGUMENT neither history
ALTER SHARE s ADD SCHEMA default;
! UNSUPPORTED add each table
ALTER SHARE s REMOVE TABLE out.people;
DROP VIEW v;
SELECT current_recipient(), current_recipient('region');
> NULL | NULL

-- A recipient holds SELECT on shares, and nothing else.
GRANT SELECT ON SHARE s TO RECIPIENT acme;
SHOW GRANTS TO RECIPIENT acme;
> s | SELECT
GRANT SELECT ON SHARE s TO ana;
! INVALID_ARGUMENT for recipients only
GRANT SELECT ON TABLE t TO acme;
! INVALID_ARGUMENT for recipients only
ALTER GROUP staff ADD USER acme;
! INVALID_ARGUMENT cannot be in a group
ALTER TABLE t OWNER TO acme;
! INVALID_ARGUMENT can own nothing
CREATE RECIPIENT ana;
! ALREADY_EXISTS ana
@acme
SELECT 1;
! PERMISSION_DENIED only with Delta Sharing

-- Reading a table is not enough to share it.
@ana
CREATE SHARE hers;
ALTER SHARE hers ADD TABLE t;
! PERMISSION_DENIED lacks MANAGE
ALTER SHARE hers OWNER TO admin;
! PERMISSION_DENIED runs with its owner's rights

-- Where a catalog asks for approval, a table's own personal columns need it too.
@admin
ALTER CATALOG main SET PROPERTIES ('govd.sharing.requireApproval' = 'true');
ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email');
ALTER SHARE s ADD TABLE t;
! PERMISSION_DENIED a steward must run
ALTER TABLE t APPROVE SHARING;
ALTER SHARE s ADD TABLE t;

ALTER RECIPIENT acme RENAME TO apex;
DROP RECIPIENT apex;
CREATE USER apex;
CREATE USER acme;

-- The new words can still name tables.
CREATE TABLE share (recipient INT);
GRANT SELECT ON share TO ana;
DESCRIBE share;
> recipient | int | NULL
