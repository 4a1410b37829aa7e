CREATE SCHEMA shop;
CREATE TABLE shop.customer (CustomerId INT, Email STRING, Address STRING);
ALTER TABLE shop.customer ALTER COLUMN Email SET TAGS ('pii' = 'email', 'subject' = 'email');
-- example
