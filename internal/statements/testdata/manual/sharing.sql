CREATE SCHEMA shop;
CREATE TABLE shop.orders (id INT);
CREATE TABLE shop.visits (id INT, country STRING) PARTITIONED BY (country);
CREATE VIEW shop.totals AS SELECT count(*) AS n FROM shop.orders;
-- example
SHOW GRANTS TO RECIPIENT acme;
> partners | SELECT
