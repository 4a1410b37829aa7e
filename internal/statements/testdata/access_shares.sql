-- What shares and recipients may be, and who may change them.
CREATE USER ana; CREATE GROUP staff; GRANT USAGE, SELECT ON SCHEMA default TO ana; GRANT CREATE SHARE ON METASTORE TO ana;
CREATE TABLE t PARTITIONED BY (region) AS SELECT 1 AS id, 'a@example.org' AS email, 'eu' AS region;
CREATE TABLE `two words` (id INT); CREATE VIEW v AS SELECT id FROM t; CREATE TABLE share (id INT);
CREATE SHARE s COMMENT 'for partners'; CREATE RECIPIENT acme PROPERTIES ('Region' = 'eu');
