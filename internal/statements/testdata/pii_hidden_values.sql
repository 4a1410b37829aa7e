CREATE USER ana;
CREATE SCHEMA crm;
CREATE SCHEMA s;
CREATE TABLE crm.people AS SELECT id, concat(' User', id, '@Example.com') AS c1,
  element_at(array('Okonjo', 'Young', 'van der Zee', 'n/a'), CAST(id % 4 + 1 AS INT)) AS c2,
  named_struct('line', concat('+47 22 44 55 1', id)) AS home, DATE'1990-01-01' AS day FROM range(10);

-- JSON in a binary column has paths. Encoded values are reported for the whole column, and never as the subject.
CREATE TABLE s.encoded AS SELECT CAST(concat('{"who": {"m": "', m, '"}}') AS BINARY) AS c1, base64(CAST(m AS BINARY)) AS c2,
  hex(m) AS c3, concat('%7B%22surname%22%3A%22Q', id, '%22%7D') AS c4,
  concat('GET /open?u=', base64(CAST(m AS BINARY)), ' 200') AS c5,
  CAST(concat('{"t": "', base64(CAST(m AS BINARY)), '"}') AS BINARY) AS c6,
  base64(unhex(sha1(concat('salt', m)))) AS noise, base64(CAST(concat('all is well ', id) AS BINARY)) AS harmless
  FROM (SELECT id, concat('someone', id, '@example.org') AS m FROM range(10));
SCAN TABLE s.encoded FOR PII;
> main.s.encoded | c1.who.m | email | 0.95 | 10 | 10 | values | email | suggested
> main.s.encoded | c2 | email | 0.95 | 10 | 10 | encoded | NULL | suggested
> main.s.encoded | c3 | email | 0.95 | 10 | 10 | encoded | NULL | suggested
> main.s.encoded | c4 | name | 0.7 | 0 | 10 | encoded | NULL | suggested
> main.s.encoded | c5 | email | 0.95 | 10 | 10 | encoded | NULL | suggested
> main.s.encoded | c6.t | email | 0.95 | 10 | 10 | encoded | NULL | suggested
DROP TABLE s.encoded;

-- Hashes are known by the identities that the same scan finds, or by a tagged column elsewhere in the catalog.
CREATE TABLE s.hashed AS SELECT base64(unhex(sha1(m))) AS h1, unhex(sha2(lower(trim(m)), 256)) AS h2, md5(lower(trim(m))) AS h3,
  concat('{"k": "', upper(sha2(m, 256)), '"}') AS h4, md5(CAST(id AS STRING)) AS of_id, md5(concat('salt', m)) AS salted
  FROM (SELECT id, concat(' User', id, '@Example.com') AS m FROM range(10));
SCAN TABLE s.hashed FOR PII;
> (none)
SCAN CATALOG main FOR PII MIN CONFIDENCE 0.9;
> main.crm.people | c1 | email | 0.95 | 10 | 10 | values | email | suggested
> main.crm.people | home.line | phone | 0.95 | 10 | 10 | values | NULL | suggested
> main.s.hashed | h1 | email | 1.0 | 10 | 10 | hashes | NULL | suggested
> main.s.hashed | h2 | email | 1.0 | 10 | 10 | hashes | NULL | suggested
> main.s.hashed | h3 | email | 1.0 | 10 | 10 | hashes | email | suggested
> main.s.hashed | h4.k | email | 1.0 | 10 | 10 | hashes | NULL | suggested
SCAN TABLE s.hashed FOR PII MATCHING crm.people.c1;
! INVALID_ARGUMENT tag c1 first
ALTER TABLE crm.people ALTER COLUMN id SET TAGS ('subject' = 'customer_id');
ALTER TABLE crm.people ALTER COLUMN c1 SET TAGS ('pii' = 'email');
ALTER TABLE crm.people ALTER COLUMN c2 SET TAGS ('pii' = 'name');
ALTER TABLE crm.people ALTER COLUMN home SET TAGS ('pii' = 'phone');
ALTER TABLE crm.people ALTER COLUMN day SET TAGS ('pii' = 'birth_date');
ALTER TABLE s.hashed SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
ALTER TABLE s.hashed DROP COLUMNS (h1, h2, h4);
SCAN TABLE s.hashed FOR PII;
> main.s.hashed | h3 | email | 1.0 | 10 | 10 | hashes | email | suggested

-- A table outside the scan is in the audit log only if it was read, and in the result if that failed.
CREATE TABLE s.plain AS SELECT 'hello' AS word;
SCAN TABLE s.plain FOR PII;
> (none)
SELECT action_name, coalesce(request_params['columns'] LIKE '%crm.people%', false), request_params['part_of'] IS NOT NULL
  FROM system.access.audit WHERE action_name LIKE 'scanFor%' ORDER BY seq DESC LIMIT 3;
> scanForPii | false | false
> scanForPii | false | false
> scanForHashes | true | true
CREATE FUNCTION crm.broken(id BIGINT) RETURN 1 / (id - id) > 0;
ALTER TABLE crm.people SET ROW FILTER crm.broken ON (id);
SCAN TABLE s.hashed FOR PII;
> main.crm.people | NULL | NULL | NULL | NULL | NULL | NULL | NULL | not compared, so hashes of its values may have been missed: [DIVIDE_BY_ZERO] division by zero; try_divide and try_mod give NULL instead
ALTER TABLE crm.people DROP ROW FILTER;

-- MATCHING finds whole values and mentions. Ordinary words, placeholders and small numbers do not match.
CREATE TABLE s.notes AS SELECT * FROM VALUES
  (1, 'OKONJO', 'ask Ms Young', 'too young', 'n/a', 'ring +4722445513 today', '{"Okonjo": {"x": "Young"}}'),
  (2, 'Smith', 'sent to van der zee.', 'Young people', 'n/a', 'none', '{"Okonjo": {"x": "Young"}}')
  AS t(n, who, note, prose, blank, log, keyed);
SCAN SCHEMA s FOR PII MATCHING crm.people.c2;
> main.s.notes | who | name | 0.75 | 1 | 2 | matching values | NULL | suggested
> main.s.notes | note | name | 0.75 | 2 | 2 | matching text | NULL | suggested
> main.s.notes | keyed | name | 1.0 | 2 | 2 | matching values | NULL | suggested
SCAN SCHEMA s FOR PII MATCHING crm.people.id;
> (none)
SCAN SCHEMA s FOR PII MATCHING crm.people.home APPLY;
> main.s.notes | log | phone | 0.63 | 1 | 2 | matching text | NULL | applied
SCAN SCHEMA s FOR PII MATCHING crm.people.day;
! INVALID_ARGUMENT texts and whole numbers
SCAN SCHEMA s FOR PII MATCHING c2;
! INVALID_ARGUMENT with its table
SCAN SCHEMA s FOR PII MATCHING crm.people.nothing;
! NOT_FOUND

-- Neither confirms a value that the caller cannot read: without SELECT, behind a filter or behind a mask.
GRANT USE SCHEMA, SELECT ON SCHEMA s TO ana;
GRANT USE SCHEMA, READ_METADATA ON SCHEMA crm TO ana;
@ana
SCAN TABLE s.hashed FOR PII;
> (none)
SCAN SCHEMA s FOR PII MATCHING crm.people.c2;
! PERMISSION_DENIED
@admin
GRANT SELECT ON SCHEMA crm TO ana;
CREATE FUNCTION crm.few(id BIGINT) RETURN id = 0;
ALTER TABLE crm.people SET ROW FILTER crm.few ON (id);
@ana
SCAN TABLE s.hashed FOR PII;
> main.s.hashed | h3 | email | 0.91 | 1 | 10 | hashes | NULL | suggested
SCAN SCHEMA s FOR PII MATCHING crm.people.c1;
> main.s.hashed | h3 | email | 0.91 | 1 | 10 | hashes | NULL | suggested
SCAN SCHEMA s FOR PII MATCHING crm.people.c2;
> main.s.notes | who | name | 0.75 | 1 | 2 | matching values | NULL | suggested
> main.s.notes | keyed | name | 1.0 | 2 | 2 | matching values | NULL | suggested
@admin
SELECT request_params['pii_columns'] LIKE '%crm.people.c2%', request_params['rows_compared'] FROM system.access.audit
  WHERE user_identity.email = 'ana' AND action_name = 'scanForPii' ORDER BY seq DESC LIMIT 1;
> true | 2
CREATE FUNCTION crm.hide(text STRING) RETURN '***';
ALTER TABLE crm.people ALTER COLUMN c1 SET MASK crm.hide;
ALTER TABLE crm.people ALTER COLUMN c2 SET MASK crm.hide;
@ana
SCAN TABLE s.hashed FOR PII;
> (none)
SCAN SCHEMA s FOR PII MATCHING crm.people.c2;
> (none)
