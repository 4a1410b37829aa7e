CREATE SCHEMA shop;
-- example
-- example
