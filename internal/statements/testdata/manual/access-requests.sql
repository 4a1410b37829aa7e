CREATE USER ana;
CREATE USER bo;
CREATE SCHEMA hr;
CREATE TABLE hr.pay AS SELECT 1 AS id;
GRANT MODIFY ON TABLE hr.pay TO bo;
-- example
-- example
-- example
@ana
SELECT * FROM hr.pay;
> 1
-- example
@admin
SHOW GRANTS ON TABLE hr.pay;
> ana | SELECT | TABLE | main.hr.pay
