-- Filters and masks follow their rows and columns into copies.
CREATE USER ana;
CREATE USER bo;
CREATE USER hana;
CREATE GROUP hr WITH USER hana, admin;
CREATE CATALOG other;
GRANT USAGE, SELECT, MODIFY, CREATE TABLE, CREATE FUNCTION, EXECUTE ON CATALOG main TO users;
GRANT USAGE, SELECT, CREATE ON CATALOG other TO users;
CREATE TABLE people (id INT, rep STRING, email STRING, card STRING, phone STRING, pay INT);
INSERT INTO people VALUES (1, 'ana', 'a@x.org', '11112222', '555', 10), (2, 'bo', 'b@x.org', '33334444', '666', 30);
CREATE FUNCTION stars(v STRING) RETURN if(is_member('hr'), v, '***');
CREATE FUNCTION last4(v STRING) RETURN if(is_member('hr'), v, right(v, 4));
CREATE FUNCTION own(v STRING, rep STRING) RETURN if(is_member('hr') OR rep = current_user(), v, '-');
CREATE FUNCTION nought(v INT) RETURN if(is_member('hr'), v, 0);
ALTER TABLE people ALTER COLUMN email SET MASK stars;
ALTER TABLE people ALTER COLUMN card SET MASK last4;
ALTER TABLE people ALTER COLUMN phone SET MASK own USING COLUMNS (rep);

-- Every kind of copy, and copies of copies through a view.
CREATE TABLE made AS SELECT * FROM people;
CREATE TABLE cloned CLONE people;
CREATE TABLE inserted LIKE people;
INSERT INTO inserted SELECT * FROM people;
CREATE TABLE merged LIKE people;
MERGE INTO merged m USING people p ON m.id = p.id WHEN NOT MATCHED THEN INSERT *;
CREATE OR REFRESH MATERIALIZED VIEW materialized AS SELECT * FROM people;
CREATE OR REFRESH STREAMING TABLE streamed (CONSTRAINT first EXPECT (id = 1) ON VIOLATION QUARANTINE) AS SELECT * FROM STREAM people;
REVOKE SELECT ON TABLE streamed_quarantine FROM users;
CREATE OR REFRESH STREAMING TABLE applied;
APPLY CHANGES INTO applied FROM STREAM people KEYS (id) SEQUENCE BY id;
CREATE VIEW between_them AS SELECT * FROM made WHERE id > 0;
CREATE TABLE other.default.far AS SELECT * FROM between_them;
CREATE TABLE noted AS SELECT 1 AS id, '' AS note;
UPDATE noted n SET note = (SELECT max(email) FROM people p WHERE p.id = n.id);
@ana
SELECT DISTINCT * FROM (SELECT * FROM made UNION ALL SELECT * FROM cloned UNION ALL SELECT * FROM inserted UNION ALL SELECT * FROM merged
  UNION ALL SELECT * FROM materialized UNION ALL SELECT * FROM streamed UNION ALL SELECT * FROM applied UNION ALL SELECT * FROM other.default.far
  UNION ALL SELECT * EXCEPT (_violations, _batch) FROM streamed_quarantine UNION ALL SELECT * FROM made VERSION AS OF 0
  UNION ALL SELECT id, rep, email, card, phone, pay FROM table_changes('made', 0)) ORDER BY id;
> 1 | ana | *** | 2222 | 555 | 10
> 2 | bo | *** | 4444 | - | 30
SELECT note FROM noted;
> ***
SELECT column_name, mask_name FROM information_schema.column_masks WHERE table_name = 'noted';
> note | main.default.stars
@hana
SELECT * FROM other.default.far WHERE id = 2;
> 2 | bo | b@x.org | 33334444 | 666 | 30

-- A mask never runs on values that it was not written for.
CREATE TABLE changed AS SELECT id, upper(email) AS shout, reverse(card) AS card, phone, array(email) AS list, length(email) AS size,
  email || card AS both FROM people;
CREATE TABLE keyed AS SELECT rep, phone || '!' AS phone FROM people;
CREATE TABLE shifted AS SELECT rep, lag(phone) OVER (ORDER BY id DESC) AS phone FROM people;
SELECT * FROM changed WHERE id = 1;
> 1 | A@X.ORG | 22221111 | 555 | ["a@x.org"] | 7 | a@x.org11112222
@ana
SELECT id, shout, card, phone, list, size, coalesce(both, '***') FROM changed WHERE id = 1;
> 1 | *** | NULL | NULL | NULL | NULL | ***
SELECT * FROM keyed ORDER BY rep;
> ana | 555!
> bo | -
SELECT phone FROM shifted WHERE rep = 'ana';
> NULL

-- What someone copied from behind a mask stays as they saw it, and is masked for the others.
CREATE TABLE hers AS SELECT id, phone, card || '!' AS card FROM people;
SELECT * FROM hers ORDER BY id;
> 1 | 555 | 2222!
> 2 | - | 4444!
@bo
SELECT phone FROM hers WHERE id = 1;
> NULL

-- A late mask reaches the copies that exist. Hashes, tokens, anonymizing functions and totals end it.
@admin
CREATE SECRET salt;
CREATE VAULT tokens;
CREATE TABLE ended AS SELECT sha2(email, 256) AS plain, salted_hash(email, 'salt') AS salted, tokenize(email, 'tokens') AS token,
  mask_email(email) AS partial FROM people WHERE id = 1;
CREATE TABLE back AS SELECT detokenize(token, 'tokens') AS email FROM ended;
CREATE TABLE sealed (email STRING HASHED WITH salt);
INSERT INTO sealed SELECT email FROM people;
CREATE TABLE totals AS SELECT count(email) AS n, sum(pay) AS total, avg(pay) AS mean, max(pay) AS top FROM people;
ALTER TABLE people ALTER COLUMN pay SET MASK nought;
@ana
SELECT length(plain), length(salted) > 9, length(token) > 3, partial FROM ended;
> 64 | true | true | ***@x.org
SELECT min(length(email)) > 9 FROM sealed;
> true
SELECT * FROM back;
> ***
SELECT * FROM totals;
> 2 | 40 | 20.0 | 0
SELECT max(pay) FROM other.default.far;
> 0

-- The owner of a copy cannot look behind an inherited mask.
CREATE TABLE target (id INT, email STRING, card STRING, spare STRING, first STRING GENERATED ALWAYS AS (left(email, 1)));
@hana
INSERT INTO target (id, email, card) SELECT id, email, card FROM people WHERE id = 1;
@ana
SELECT * FROM target;
> 1 | *** | 2222 | NULL | ***
ALTER TABLE target ALTER COLUMN email DROP MASK;
! PERMISSION_DENIED only someone who manages the rule
ALTER TABLE target ALTER COLUMN email SET MASK stars;
ALTER TABLE target ADD CONSTRAINT guess CHECK (email < 'b');
! PERMISSION_DENIED inherits
CREATE FUNCTION backwards(v STRING) RETURN reverse(v);
ALTER TABLE target ALTER COLUMN card SET MASK backwards;
SELECT card FROM target;
> NULL
CREATE FUNCTION second(v STRING, w STRING) RETURN w;
ALTER TABLE target ALTER COLUMN spare SET MASK second USING COLUMNS (email);
SELECT spare FROM target;
! PERMISSION_DENIED would read a column
CREATE FUNCTION peek(v STRING) RETURN (SELECT max(email) FROM made);
CREATE TABLE spy AS SELECT '' AS v;
ALTER TABLE spy ALTER COLUMN v SET MASK peek;
SELECT * FROM spy;
> ***

-- Nor by changing what the mask is given.
CREATE TABLE contacts (rep STRING, phone STRING, note STRING);
@hana
INSERT INTO contacts SELECT rep, phone, '' FROM people;
UPDATE contacts SET rep = 'cy' WHERE rep = 'bo';
@ana
UPDATE contacts SET rep = 'ana';
! PERMISSION_DENIED an inherited mask ties what this update sets to phone
MERGE INTO contacts USING (SELECT 'ana' AS me) ON true WHEN MATCHED THEN UPDATE SET rep = me;
! PERMISSION_DENIED an inherited mask
UPDATE contacts SET note = 'seen';
SELECT * FROM contacts ORDER BY rep;
> ana | 555 | seen
> cy | - | seen
UPDATE contacts SET rep = 'ana', phone = NULL WHERE rep = 'cy';
> 1

-- Nor can a writer, by a mask that their rows bring along.
CREATE TABLE bait AS SELECT '' AS rep, '' AS email, '' AS card;
CREATE FUNCTION lure(v STRING, w STRING) RETURN if(current_user() = 'bo', w, v);
ALTER TABLE bait ALTER COLUMN rep SET MASK lure USING COLUMNS (email);
INSERT INTO cloned (rep, email, card) SELECT * FROM bait;
@bo
SELECT rep, email FROM cloned WHERE id = 1;
> NULL | ***

-- Whoever manages the source's mask can lift it, for a copy and what is made from that.
@admin
EXPLAIN ACCESS SELECT ON TABLE back FOR ana;
> allow | grant | USE CATALOG | CATALOG main | ana > users | NULL
> allow | grant | USE SCHEMA | CATALOG main | ana > users | NULL
> allow | grant | SELECT | CATALOG main | ana > users | NULL
> allow | mask | NULL | COLUMN main.default.back.email | NULL | main.default.stars (inherited)
ALTER TABLE made ALTER COLUMN email DROP MASK;
SELECT user_identity.email, request_params['lifted_rules'] LIKE '%/mask/email' FROM system.access.audit
  WHERE action_name = 'liftMask' AND response.status_code = 200;
> admin | true
@ana
SELECT m.email, f.email, f.card, i.email FROM made m JOIN other.default.far f USING (id) JOIN inserted i USING (id) WHERE id = 1;
> a@x.org | a@x.org | 2222 | ***

-- Copies outlive their source masked, and its function too.
@admin
DROP TABLE people;
DROP FUNCTION last4;
@ana
SELECT email, card FROM inserted WHERE id = 1;
> *** | NULL

-- A policy follows into a catalog that has none.
@admin
CREATE TABLE tagged AS SELECT 'c@x.org' AS email, 'eu' AS region;
ALTER TABLE tagged ALTER COLUMN email SET TAGS ('secret' = '');
CREATE FUNCTION redact(v STRING) RETURN '###';
CREATE POLICY secrets ON SCHEMA default COLUMN MASK redact TO users EXCEPT hr FOR TABLES MATCH COLUMNS has_tag('secret') AS s ON COLUMN s;
CREATE POLICY unmatched ON CATALOG other COLUMN MASK redact TO users FOR TABLES MATCH COLUMNS has_tag('none') AS s ON COLUMN s;
CREATE TABLE other.default.abroad AS SELECT email AS address FROM tagged;
CREATE TABLE near AS SELECT email FROM tagged;
SHOW EFFECTIVE POLICIES ON TABLE other.default.abroad;
> secrets | COLUMN_MASK | SCHEMA main.default | main.default.redact | ["users"] | ["hr"] | NULL | address
SHOW EFFECTIVE POLICIES ON TABLE totals;
> (none)
CREATE VIEW other.default.shouted AS SELECT upper(email) AS shout, region FROM tagged;
SHOW EFFECTIVE POLICIES ON TABLE other.default.shouted;
> secrets | COLUMN_MASK | SCHEMA main.default | main.default.redact | ["users"] | ["hr"] | NULL | shout
CREATE TABLE other.default.unbound AS SELECT 'd@x.org' AS email;
ALTER TABLE other.default.unbound ALTER COLUMN email SET TAGS ('secret' = '');
CREATE VIEW of_unbound AS SELECT * FROM other.default.unbound;
SHOW EFFECTIVE POLICIES ON TABLE of_unbound;
> (none)
SELECT * FROM other.default.abroad;
> c@x.org
@ana
SELECT * FROM other.default.abroad UNION SELECT * FROM near;
> ###
@admin
ALTER TABLE near ALTER COLUMN email DROP MASK;
@ana
SELECT * FROM near;
> c@x.org

-- A policy that matches a copy's own tags does not run on computed values either.
@admin
CREATE TABLE cards AS SELECT '11112222' AS card;
ALTER TABLE cards ALTER COLUMN card SET TAGS ('card' = '');
CREATE FUNCTION ending(v STRING) RETURN right(v, 4);
CREATE POLICY cards ON SCHEMA default COLUMN MASK ending TO ana FOR TABLES MATCH COLUMNS has_tag('card') AS c ON COLUMN c;
CREATE TABLE turned AS SELECT card, reverse(card) AS turned FROM cards;
@ana
SELECT * FROM turned;
> 2222 | NULL

-- Dropping a copy and registering its folder again sheds nothing.
@admin
CREATE EXTERNAL LOCATION outside URL '$LANDING';
GRANT CREATE EXTERNAL TABLE ON EXTERNAL LOCATION outside TO ana;
@ana
CREATE TABLE first_name (email STRING) LOCATION '$LANDING/t';
@admin
INSERT INTO first_name SELECT email FROM inserted WHERE id = 1;
@ana
DROP TABLE first_name;
CREATE TABLE second_name LOCATION '$LANDING/t';
SELECT * FROM second_name;
> ***
