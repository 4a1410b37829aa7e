-- A mask on a field hides that field, and leaves the rest of its column.
CREATE USER ana;
CREATE USER hana;
CREATE GROUP hr WITH USER hana, admin;
GRANT USAGE, SELECT, MODIFY, CREATE TABLE, CREATE FUNCTION, EXECUTE ON CATALOG main TO users;
CREATE FUNCTION stars(v STRING) RETURN if(is_member('hr'), v, '***');
CREATE FUNCTION nought(v INT) RETURN if(is_member('hr'), v, 0);
CREATE FUNCTION own(v STRING, rep STRING) RETURN if(is_member('hr') OR rep = current_user(), v, '-');
CREATE TABLE orders (id INT, rep STRING, ship_to STRUCT<name: STRING, city: STRING, phones: ARRAY<STRING>>,
  items ARRAY<STRUCT<sku: STRING, gift_for: STRING>>) TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
INSERT INTO orders VALUES (1, 'ana', struct('Zoë', 'Oslo', array('555', '556')), array(struct('a', '5551234'), NULL)),
  (2, 'bo', struct('Bo', 'Rome', array('666')), array()), (3, 'bo', NULL, NULL);
ALTER TABLE orders ALTER COLUMN ship_to.Name SET MASK stars;
ALTER TABLE orders ALTER COLUMN ship_to.phones SET MASK own USING COLUMNS (rep);
ALTER TABLE orders ALTER COLUMN items.gift_for SET MASK stars;
ALTER TABLE orders ALTER COLUMN ship_to.street SET MASK stars;
! NOT_FOUND has no field
ALTER TABLE orders RENAME COLUMN ship_to.name TO who;
! UNSUPPORTED have masks
SELECT column_name, mask_name FROM information_schema.column_masks WHERE table_name = 'orders' ORDER BY 1;
> items.gift_for | main.default.stars
> ship_to.name | main.default.stars
> ship_to.phones | main.default.own
SELECT ship_to.name FROM orders WHERE id = 1;
> Zoë
@ana
SELECT to_json(ship_to), to_json(items) FROM orders ORDER BY id;
> {"name":"***","city":"Oslo","phones":["555","556"]} | [{"sku":"a","gift_for":"***"},null]
> {"name":"***","city":"Rome","phones":["-"]} | []
> NULL | NULL
SELECT count(*) FROM orders WHERE ship_to.name = 'Zoë' OR array_contains(ship_to.phones, '666');
> 0

-- A masked value is never written over a real one, but the other fields can be used.
UPDATE orders SET ship_to.city = 'Bergen';
! PERMISSION_DENIED would replace a real one
UPDATE orders SET rep = ship_to.name;
! PERMISSION_DENIED would replace a real one
UPDATE orders SET rep = lower(ship_to.city) WHERE id = 3;
@admin
UPDATE orders SET ship_to.city = 'Bergen' WHERE id = 1;
@ana
SELECT ship_to.city, ship_to.name FROM orders WHERE id = 1;
> Bergen | ***

-- Copies: a whole column keeps its fields' masks, a field keeps its own, and the other fields are free.
@admin
CREATE TABLE whole AS SELECT * FROM orders;
CREATE TABLE parts AS SELECT id, ship_to.name AS who, ship_to.city AS city, upper(ship_to.name) AS loud, to_json(ship_to) AS text,
  CAST(ship_to AS STRUCT<city: STRING, name: STRING, phones: ARRAY<STRING>>) AS swapped FROM whole;
CREATE TABLE by_position (ship_to STRUCT<a: STRING, name: STRING, c: ARRAY<STRING>>);
INSERT INTO by_position SELECT CAST(ship_to AS STRUCT<a: STRING, name: STRING, c: ARRAY<STRING>>) FROM orders WHERE id = 1;
CREATE TABLE lines AS SELECT inline(items) FROM orders;
@ana
SELECT to_json(ship_to), items[0].sku, items[0].gift_for FROM whole WHERE id = 1;
> {"name":"***","city":"Bergen","phones":["555","556"]} | a | ***
SELECT * FROM parts WHERE id = 2;
> 2 | *** | Rome | *** | NULL | NULL
SELECT * FROM by_position;
> NULL
SELECT DISTINCT gift_for FROM lines;
> ***
CREATE TABLE mine AS SELECT id, rep, ship_to FROM orders;
SELECT to_json(ship_to) FROM mine WHERE id = 2;
> {"name":"***","city":"Rome","phones":["-"]}
@admin
ALTER TABLE whole ALTER COLUMN ship_to.name DROP MASK;
! INVALID_ARGUMENT drop them from the whole column

-- A copy's owner cannot look behind an inherited mask with one of their own.
ALTER TABLE whole OWNER TO ana;
@ana
CREATE FUNCTION peek(v STRING) RETURN CAST(CAST(v AS INT) AS STRING);
ALTER TABLE whole ALTER COLUMN ship_to.name SET MASK peek;
SELECT ship_to FROM whole WHERE id = 2;
> NULL
ALTER TABLE whole ALTER COLUMN ship_to.name DROP MASK;
CREATE FUNCTION borrow(v STRING, s STRUCT<name: STRING, city: STRING, phones: ARRAY<STRING>>) RETURN s.name;
ALTER TABLE whole ALTER COLUMN ship_to.city SET MASK borrow USING COLUMNS (ship_to);
SELECT ship_to.city FROM whole;
! PERMISSION_DENIED would read a column that

-- A value that is moved to another field takes its mask along.
@admin
UPDATE orders SET ship_to.city = ship_to.name WHERE id = 2;
@ana
SELECT ship_to.city FROM orders WHERE id = 2;
> NULL

-- A policy masks the tagged paths of JSON text, a variant and a binary.
@admin
CREATE SCHEMA web;
CREATE TABLE web.events (id INT, text STRING, payload VARIANT, raw BINARY);
INSERT INTO web.events SELECT id, text, try_parse_json(text), CAST(text AS BINARY) FROM VALUES
  (1, '{"type": "click", "user": {"EMAIL": "a@x.org", "age": 41}}'),
  (2, '{"type": "click", "user": [{"email": ["b@x.org", null]}, {"email": {"home": "c@x.org"}}]}'),
  (3, '{"type": "view", "user": "{\\"email\\": \\"d@x.org\\"}", "user.email": "e@x.org"}'),
  (4, '{"type": "view", "user": "{\\"email\\": \\"cut@x.o"}'),
  (5, '{"type": "cut", "user": {"email": "f@x.org"'), (6, '5551234') t(id, text);
INSERT INTO web.events (id, text) VALUES (7, '{"user": {"email": "g@x.org", "email": "h@x.org"}}');
ALTER TABLE web.events ALTER COLUMN text.user.email SET TAGS ('pii' = 'email');
ALTER TABLE web.events ALTER COLUMN payload.user.email SET TAGS ('pii' = 'email');
ALTER TABLE web.events ALTER COLUMN raw.user.email SET TAGS ('pii' = 'email');
ALTER TABLE web.events ALTER COLUMN text.type SET TAGS ('public' = '');
CREATE POLICY emails ON SCHEMA web COLUMN MASK stars TO users
  FOR TABLES MATCH COLUMNS has_tag('pii') AND NOT has_tag('public') AS e ON COLUMN e;
ALTER TABLE web.events ALTER COLUMN text.user.age SET MASK nought;
SHOW EFFECTIVE POLICIES ON TABLE web.events;
> emails | COLUMN_MASK | SCHEMA main.web | main.default.stars | ["users"] | [] | NULL | text.user.email
> emails | COLUMN_MASK | SCHEMA main.web | main.default.stars | ["users"] | [] | NULL | payload.user.email
> emails | COLUMN_MASK | SCHEMA main.web | main.default.stars | ["users"] | [] | NULL | raw.user.email
SELECT text FROM web.events WHERE id = 5;
> {"type": "cut", "user": {"email": "f@x.org"
CREATE TABLE web.kinds AS SELECT id, text:type AS kind, text:user AS who, text:user.email AS email FROM web.events;
@ana
SELECT text FROM web.events ORDER BY id;
> {"type":"click","user":{"EMAIL":"***","age":0}}
> {"type":"click","user":[{"email":["***","***"]},{"email":"***"}]}
> {"type":"view","user":"{\"email\":\"***\"}","user.email":"***"}
> {"type":"view","user":null}
> NULL
> NULL
> {"user":{"email":"***","email":"***"}}
SELECT payload:type::string AS kind, count(*) FROM web.events GROUP BY 1 ORDER BY 1;
> NULL | 3
> click | 2
> view | 2
SELECT to_json(payload), CAST(raw AS STRING) FROM web.events WHERE id = 1;
> {"type":"click","user":{"EMAIL":"***","age":41}} | {"type":"click","user":{"EMAIL":"***","age":41}}
SELECT * FROM web.kinds WHERE id = 1;
> 1 | click | {"EMAIL":"***","age":0} | ***

-- Two masks may share a column, but not a value.
@admin
ALTER TABLE web.events ALTER COLUMN text.user SET MASK own USING COLUMNS ('x');
SELECT text FROM web.events;
! CONFLICT has two masks
ALTER TABLE web.events ALTER COLUMN text.user DROP MASK;

-- A mask may read a mapping table. If it looks the field itself up, it can only decide for the whole column.
CREATE TABLE allowed AS SELECT 'ana' AS who, 1 AS id, 'click' AS kind;
CREATE FUNCTION listed(v STRING, n INT) RETURN if(EXISTS (SELECT 1 FROM allowed WHERE who = current_user() AND id = n), v, '?');
CREATE FUNCTION known(v STRING) RETURN if(v IN (SELECT kind FROM allowed), v, '?');
ALTER TABLE web.events ALTER COLUMN text.type SET MASK listed USING COLUMNS (id);
ALTER TABLE web.events ALTER COLUMN payload.type SET MASK known;
@ana
SELECT text:type, payload FROM web.events WHERE id < 3 ORDER BY id;
> click | NULL
> ? | NULL

-- Where a masked field is missing, it may have another name, so the whole column is hidden.
@admin
CREATE TABLE late (s STRUCT<a: STRING>);
INSERT INTO late VALUES (struct('x'));
ALTER TABLE late ADD COLUMN s.b STRING;
ALTER TABLE late ALTER COLUMN s.b SET MASK stars;
@ana
SELECT s.a FROM late UNION ALL SELECT s.a FROM late VERSION AS OF 1 ORDER BY 1;
> NULL
> x

-- A mask that hides a value need not hide it in a document. So a mask or tag around a field leaves the field's mask on.
@admin
CREATE SCHEMA tax;
CREATE FUNCTION last_four(v STRING) RETURN if(is_member('hr'), v, regexp_replace(v, '^[0-9]{3}-[0-9]{2}', 'XXX-XX'));
CREATE TABLE tax.forms AS SELECT '{"who":{"ssn":"123-45-6789"}}' AS doc;
ALTER TABLE tax.forms ALTER COLUMN doc.who.ssn SET TAGS ('pii' = 'ssn');
CREATE POLICY numbers ON SCHEMA tax COLUMN MASK last_four TO users FOR TABLES MATCH COLUMNS has_tag('pii') AS n ON COLUMN n;
ALTER TABLE tax.forms OWNER TO ana;
@ana
ALTER TABLE tax.forms ALTER COLUMN doc.who SET MASK last_four;
SELECT doc FROM tax.forms;
> {"who":{"ssn":"XXX-XX-6789"}}
ALTER TABLE tax.forms ALTER COLUMN doc SET MASK last_four;
SELECT doc FROM tax.forms;
> NULL
ALTER TABLE tax.forms ALTER COLUMN doc DROP MASK;
ALTER TABLE tax.forms ALTER COLUMN doc.who DROP MASK;
ALTER TABLE tax.forms ALTER COLUMN doc.who SET TAGS ('pii' = 'other');
SELECT doc FROM tax.forms;
> {"who":{"ssn":"XXX-XX-6789"}}
ALTER TABLE tax.forms ALTER COLUMN doc SET TAGS ('pii' = 'other');
SELECT doc FROM tax.forms;
> NULL
@hana
SELECT doc FROM tax.forms;
> {"who":{"ssn":"123-45-6789"}}

-- A part of a masked field is masked in a copy. A copy that was made behind one field's mask still inherits the others.
@admin
CREATE TABLE people AS SELECT named_struct('home', named_struct('street', 'Elm Row'), 'a', 'one', 'b', 'two') AS p;
CREATE FUNCTION no_home(v STRUCT<street: STRING>) RETURN if(is_member('hr'), v, NULL);
ALTER TABLE people ALTER COLUMN p.home SET MASK no_home;
CREATE TABLE streets AS SELECT p.home.street FROM people;
@ana
SELECT * FROM streets;
> NULL
CREATE TABLE early AS SELECT p FROM people;
@admin
ALTER TABLE people ALTER COLUMN p.b SET MASK stars;
@ana
SELECT p.a, p.b FROM early;
> one | ***

-- Bytes on the way to a variant's member may hold it, and cannot be edited.
@admin
CREATE TABLE packed AS SELECT to_variant_object(named_struct('n', 1, 'who', CAST('{"name":"Bo"}' AS BINARY))) AS v;
ALTER TABLE packed ALTER COLUMN v.who.name SET MASK stars;
@ana
SELECT to_json(v) FROM packed;
> {"n":1,"who":null}

-- A field's mask does not run on a row that a filter hides, where its error would show the value.
@admin
CREATE TABLE codes AS SELECT id, named_struct('code', code) AS s FROM VALUES (1, '7'), (2, 'hidden') t(id, code);
CREATE FUNCTION is_allowed(n INT) RETURN EXISTS (SELECT 1 FROM allowed WHERE id = n);
CREATE FUNCTION as_number(v STRING) RETURN CAST(CAST(v AS INT) + 1 AS STRING);
ALTER TABLE codes SET ROW FILTER is_allowed ON (id);
ALTER TABLE codes ALTER COLUMN s.code SET MASK as_number;
@ana
SELECT id FROM codes WHERE s.code = '8';
> 1
