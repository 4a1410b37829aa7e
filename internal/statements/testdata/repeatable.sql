-- What a governance file relies on: keys that can be added twice, a policy read back, and a lift undone.
CREATE USER ana;
CREATE GROUP `HR Admins`;
CREATE TABLE people AS SELECT 1 AS id, 'a@example.org' AS email, 'eu' AS region;
CREATE TABLE orders (id INT, person INT);
ALTER TABLE people ADD CONSTRAINT IF NOT EXISTS pk PRIMARY KEY (id);
ALTER TABLE people ADD CONSTRAINT IF NOT EXISTS PK PRIMARY KEY (email);
ALTER TABLE people ADD CONSTRAINT IF NOT EXISTS other PRIMARY KEY (ID);
ALTER TABLE people ADD CONSTRAINT IF NOT EXISTS other PRIMARY KEY (email);
! ALREADY_EXISTS has a primary key already
ALTER TABLE orders ADD CONSTRAINT IF NOT EXISTS fk FOREIGN KEY (person) REFERENCES people ON ERASE DELETE;
ALTER TABLE orders ADD CONSTRAINT IF NOT EXISTS fk FOREIGN KEY (person) REFERENCES people ON ERASE DELETE;
ALTER TABLE orders ADD CONSTRAINT fk FOREIGN KEY (person) REFERENCES people;
! ALREADY_EXISTS
SELECT table_name, constraint_name FROM information_schema.table_constraints ORDER BY 1;
> orders | fk
> people | pk
ALTER TABLE orders ADD CONSTRAINT IF NOT EXISTS positive CHECK (id > 0);
ALTER TABLE orders ADD CONSTRAINT IF NOT EXISTS positive CHECK (id > 5);
INSERT INTO orders VALUES (1, 1);
INSERT INTO orders VALUES (0, 1);
! DATA_ERROR
GRANT USE SCHEMA, SELECT ON SCHEMA default TO ana;
@ana
ALTER TABLE orders ADD CONSTRAINT IF NOT EXISTS fk FOREIGN KEY (person) REFERENCES people ON ERASE DELETE;
! PERMISSION_DENIED MANAGE PRIVACY

@admin
CREATE FUNCTION hide(v STRING, region STRING, n INT) RETURN '***';
CREATE POLICY Emails ON SCHEMA default COMMENT 'Why' COLUMN MASK hide TO users EXCEPT `HR Admins`, ana
  FOR TABLES WHEN NOT (hasTag('public') OR has_tag('open')) AND has_tag('a')
  MATCH COLUMNS has_tag_value('pii', 'email') e, has_tag('region') AS r, has_tag('x') ON COLUMN e USING COLUMNS (r, 3);
DESCRIBE POLICY emails ON SCHEMA default;
> Name | Emails
> On Securable Type | SCHEMA
> On Securable Fullname | main.default
> To Principals | users
> Except Principals | `HR Admins`, ana
> For Securable Type | TABLE
> When Condition | NOT (has_tag('public') OR has_tag('open')) AND has_tag('a')
> Match Columns | has_tag_value('pii', 'email') AS e, has_tag('region') AS r, has_tag('x')
> Policy Type | COLUMN_MASK
> Function Name | main.default.hide
> On Column | e
> Using Columns | r, 3
> Comment | Why
DESC POLICY emails ON TABLE people;
! NOT_FOUND has no policy named emails
CREATE TABLE policy (a INT);
DESCRIBE policy;
> a | int | NULL

ALTER TABLE people ALTER COLUMN email SET MASK hide USING COLUMNS (region, 1);
@ana
SELECT email FROM people;
> ***
@admin
ALTER TABLE people ALTER COLUMN email DROP MASK;
CREATE TABLE copied AS SELECT * FROM people;
ALTER TABLE people ALTER COLUMN email SET MASK hide USING COLUMNS (region, 1);
ALTER TABLE copied ALTER COLUMN email DROP MASK;
SELECT email FROM copied;
> a@example.org
ALTER TABLE copied ALTER COLUMN email INHERIT MASK;
SELECT email FROM copied;
> ***
GOVERN CATALOG main;
! UNSUPPORTED govd apply
