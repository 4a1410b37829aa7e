-- IDENTIFIER stands for a name in any statement.
CREATE SCHEMA IDENTIFIER('sh' || 'op');
USE SCHEMA IDENTIFIER('main.shop');
CREATE USER IDENTIFIER('`ana@example.com`');
CREATE TABLE IDENTIFIER('main' '.shop').people (id INT, IDENTIFIER('select') STRING);
INSERT INTO IDENTIFIER('people') (id, IDENTIFIER('`select`')) VALUES (1, 'a'), (2, 'b');
UPDATE IDENTIFIER('shop.people') SET IDENTIFIER('select') = 'c' WHERE IDENTIFIER('id') = 2;
SELECT IDENTIFIER('upper')(IDENTIFIER('select')) FROM IDENTIFIER('people') ORDER BY id;
> A
> C
SELECT count(*) FROM IDENTIFIER(concat('peo', 'ple'));
> 2
GRANT SELECT ON TABLE IDENTIFIER('people') TO IDENTIFIER('`ana@example.com`');
SHOW GRANTS ON TABLE IDENTIFIER('people');
> ana@example.com | SELECT | TABLE | main.shop.people

-- Stored SQL keeps the name.
CREATE VIEW IDENTIFIER('ids') AS SELECT id FROM IDENTIFIER('shop.people') WHERE id > 1;
SELECT view_definition FROM information_schema.views WHERE table_name = 'ids';
> SELECT id FROM `shop`.`people` WHERE id > 1

-- It gives a name, and never more SQL.
DROP TABLE IDENTIFIER('people; DROP VIEW ids');
! INVALID_ARGUMENT spells a name
DROP SCHEMA IDENTIFIER('shop CASCADE');
! INVALID_ARGUMENT (line 1, column 13)
DROP TABLE IDENTIFIER('people') 7;
! SYNTAX_ERROR (line 1, column 33)
DROP VIEW IDENTIFIER('ids');
DROP TABLE IDENTIFIER('people');
SHOW TABLES;
> (none)
