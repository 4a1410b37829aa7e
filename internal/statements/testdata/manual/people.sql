CREATE SCHEMA shop;
CREATE TABLE shop.customer (CustomerId INT, Email STRING, Address STRING);
CREATE TABLE shop.invoice (CustomerId INT, BillingAddress STRING);
-- example
SELECT count(*) FROM system.privacy.coverage WHERE status = 'unreachable';
> 0
