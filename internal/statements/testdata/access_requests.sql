CREATE USER ana;
CREATE USER bo;
CREATE USER olga;
CREATE SCHEMA hr;
CREATE TABLE hr.pay AS SELECT 1 AS id;
CREATE TABLE hr.secret AS SELECT 1 AS id;
ALTER SCHEMA hr OWNER TO olga;
GRANT BROWSE ON TABLE hr.pay TO users;

-- A hidden object and a missing one give the same answer, whatever else is wrong with the request.
@ana
REQUEST SELECT ON TABLE hr.secret UNTIL now() + INTERVAL 1 DAY REASON 'curious';
! PERMISSION_DENIED main.hr.secret is no table or view that `ana` may see
REQUEST SELECT ON TABLE hr.nothing UNTIL now() + INTERVAL 1 DAY REASON 'curious';
! PERMISSION_DENIED main.hr.nothing is no table or view that `ana` may see
REQUEST EXECUTE ON TABLE hr.secret UNTIL '2999-01-01' REASON '';
! PERMISSION_DENIED main.hr.secret is no table or view that `ana` may see

-- A request has a reason and an end.
REQUEST SELECT ON TABLE hr.pay REASON 'for ever';
! SYNTAX_ERROR UNTIL
REQUEST SELECT ON TABLE hr.pay UNTIL NULL REASON 'for ever';
! INVALID_ARGUMENT future
REQUEST SELECT ON TABLE hr.pay UNTIL now() + INTERVAL 367 DAYS REASON 'long';
! LIMIT_EXCEEDED 366 days
REQUEST SELECT ON TABLE hr.pay UNTIL now() + INTERVAL 1 DAY REASON '  ';
! INVALID_ARGUMENT needs a reason
REQUEST SELECT ON TABLE hr.pay UNTIL now() + INTERVAL 1 DAY REASON repeat('é', 1001);
! LIMIT_EXCEEDED 1000 characters
REQUEST SELECT ON TABLE hr.pay UNTIL now() + INTERVAL 1 DAY REASON concat('a', chr(0));
! INVALID_ARGUMENT NUL
REQUEST EXECUTE ON TABLE hr.pay UNTIL now() + INTERVAL 1 DAY REASON 'odd';
! INVALID_ARGUMENT not a privilege on TABLE
REQUEST SELECT ON TABLE hr.pay UNTIL now() + INTERVAL 7 DAYS REASON repeat('é', 1000);
> 1 | pending | USE SCHEMA ON SCHEMA main.hr
REQUEST select ON hr.pay UNTIL now() + INTERVAL 1 DAY REASON 'again';
! ALREADY_EXISTS request 1

-- Only someone else who may grant can answer, and to others the request is as one that does not exist.
ALTER ACCESS REQUEST 1 APPROVE;
! PERMISSION_DENIED their own request
@bo
SHOW ACCESS REQUESTS;
> (none)
ALTER ACCESS REQUEST 1 APPROVE;
! PERMISSION_DENIED no access request that you may see
ALTER ACCESS REQUEST 99 APPROVE;
! PERMISSION_DENIED no access request that you may see
@olga
REQUEST SELECT ON TABLE hr.pay UNTIL now() + INTERVAL 1 DAY REASON 'I manage it';
> 2 | pending | NULL
ALTER ACCESS REQUEST 2 APPROVE;
! PERMISSION_DENIED their own request
ALTER ACCESS REQUEST 2 WITHDRAW;
> 2 | withdrawn | NULL
ALTER ACCESS REQUEST 1 WITHDRAW;
! PERMISSION_DENIED only its maker
ALTER ACCESS REQUEST 1.4 APPROVE;
! INVALID_ARGUMENT whole number
ALTER ACCESS REQUEST 1 APPROVE UNTIL now() + INTERVAL 8 DAYS;
! INVALID_ARGUMENT no later than was asked
ALTER ACCESS REQUEST 1 APPROVE UNTIL now() + INTERVAL 2 DAYS;
> 1 | approved | USE SCHEMA ON SCHEMA main.hr
ALTER ACCESS REQUEST 1 REFUSE;
! CONFLICT is approved
GRANT USE SCHEMA ON SCHEMA hr TO users;
@ana
SELECT * FROM hr.pay;
> 1
@admin
SELECT changed_by, until BETWEEN now() + INTERVAL 47 HOURS AND now() + INTERVAL 48 HOURS
FROM system.access.grant_history WHERE principal = 'ana';
> olga | true

-- REVOKE takes away what a request gave.
REVOKE SELECT ON TABLE hr.pay FROM ana;
ALTER ACCESS REQUEST 1 APPROVE;
! CONFLICT is revoked
@ana
SELECT * FROM hr.pay;
! PERMISSION_DENIED lacks SELECT

-- A refusal gives nothing, and an approval lifts no denial.
REQUEST SELECT, MODIFY ON TABLE hr.pay UNTIL now() + INTERVAL 7 DAYS REASON 'a fix';
> 3 | pending | NULL
REQUEST SELECT ON TABLE hr.pay UNTIL now() + INTERVAL 7 DAYS REASON 'a look';
@olga
ALTER ACCESS REQUEST 3 REFUSE REASON 'too much';
> 3 | refused | NULL
DENY SELECT ON TABLE hr.pay TO ana;
ALTER ACCESS REQUEST 4 APPROVE;
ALTER ACCESS REQUEST 1 APPROVE;
! CONFLICT is revoked
@ana
SELECT * FROM hr.pay;
! PERMISSION_DENIED is denied SELECT
INSERT INTO hr.pay VALUES (2);
! PERMISSION_DENIED lacks MODIFY

-- An approval waits for the steward, as GRANT does.
@admin
ALTER CATALOG main SET PROPERTIES ('govd.sharing.requireApproval' = 'true');
ALTER TABLE hr.pay ALTER COLUMN id SET TAGS ('pii' = 'id');
GRANT CREATE TABLE ON SCHEMA hr TO admin;
CREATE TABLE hr.copy AS SELECT * FROM hr.pay;
GRANT BROWSE ON TABLE hr.copy TO users;
@bo
REQUEST SELECT ON TABLE hr.copy UNTIL now() + INTERVAL 7 DAYS REASON 'a look';
REQUEST SELECT ON TABLE hr.pay UNTIL now() + INTERVAL 7 DAYS REASON 'a look';
@admin
ALTER ACCESS REQUEST 5 APPROVE;
! PERMISSION_DENIED APPROVE SHARING

-- A request passes to no newcomer of the same name.
DROP TABLE hr.copy;
CREATE TABLE hr.copy AS SELECT 1 AS id;
ALTER ACCESS REQUEST 5 APPROVE;
! CONFLICT dropped
DROP USER bo;
CREATE USER bo;
ALTER ACCESS REQUEST 6 APPROVE;
! CONFLICT deleted
ALTER ACCESS REQUEST 6 REFUSE;
> 6 | refused | NULL
