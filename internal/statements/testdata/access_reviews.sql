CREATE USER ana;
CREATE USER bo;
CREATE USER olga;
CREATE USER tim;
CREATE SCHEMA hr;
CREATE TABLE hr.pay AS SELECT 1 AS id;
CREATE TABLE hr.staff AS SELECT 1 AS id;
ALTER SCHEMA hr OWNER TO olga;
ALTER TABLE hr.staff OWNER TO tim;
GRANT MODIFY ON CATALOG main TO tim;
GRANT USE SCHEMA ON SCHEMA hr TO users;
GRANT ALL PRIVILEGES, SELECT ON TABLE hr.pay TO ana;
DENY MODIFY ON TABLE hr.pay TO ana;
GRANT MODIFY ON TABLE hr.pay TO bo;
GRANT SELECT ON TABLE hr.staff TO bo;

@ana
CREATE ACCESS REVIEW ON SCHEMA hr;
! PERMISSION_DENIED lacks MANAGE
@olga
CREATE ACCESS REVIEW ON SCHEMA hr;
> 1 | open | 5 | 0 | 0 | 0
DESCRIBE ACCESS REVIEW 1;
> 1 | users | USE SCHEMA | SCHEMA | main.hr | NULL | unused | NULL | undecided | NULL
> 2 | ana | ALL PRIVILEGES | TABLE | main.hr.pay | NULL | unused | NULL | undecided | NULL
> 3 | ana | SELECT | TABLE | main.hr.pay | NULL | unused | NULL | undecided | NULL
> 4 | bo | MODIFY | TABLE | main.hr.pay | NULL | unused | NULL | undecided | NULL
> 5 | bo | SELECT | TABLE | main.hr.staff | NULL | unused | NULL | undecided | NULL
> 6 | tim | MODIFY | CATALOG | main | NULL | unknown | NULL | inherited | NULL

-- Each owner sees and decides their own part, and others nothing.
@ana
SHOW ACCESS REVIEWS;
> (none)
DESCRIBE ACCESS REVIEW 1;
! PERMISSION_DENIED no access review that you may see
DESCRIBE ACCESS REVIEW 2;
! PERMISSION_DENIED no access review that you may see
@tim
DESCRIBE ACCESS REVIEW 1;
> 5 | bo | SELECT | TABLE | main.hr.staff | NULL | unused | NULL | undecided | NULL
ALTER ACCESS REVIEW 1 REVOKE 5, 4;
! PERMISSION_DENIED no item 4
ALTER ACCESS REVIEW 1 KEEP REST;
> 1 | open | 0 | 1 | 0 | 0
ALTER ACCESS REVIEW 1 CANCEL;
! PERMISSION_DENIED on each object
@olga
ALTER ACCESS REVIEW 1 CLOSE;
! CONFLICT 4 undecided
ALTER ACCESS REVIEW 1 KEEP 7;
! PERMISSION_DENIED no item 7

-- A decision is made whole or not at all, and reaches no grant on a container.
ALTER ACCESS REVIEW 1 REVOKE 3, 6;
! INVALID_ARGUMENT item 6 is a grant on CATALOG main

-- Revoking takes that grant alone: ana's SELECT and her denial stay.
ALTER ACCESS REVIEW 1 REVOKE 2;
> 1 | open | 3 | 1 | 1 | 0
SHOW GRANTS ana ON TABLE hr.pay;
> ana | DENIED_MODIFY | TABLE | main.hr.pay
> ana | SELECT | TABLE | main.hr.pay
ALTER ACCESS REVIEW 1 KEEP 2;
! CONFLICT has ended already

-- A grant that has gone needs no decision, and one that was kept can still be revoked.
REVOKE MODIFY ON TABLE hr.pay FROM bo;
ALTER ACCESS REVIEW 1 KEEP REST;
> 1 | open | 0 | 3 | 1 | 1
ALTER ACCESS REVIEW 1 REVOKE 5;
ALTER ACCESS REVIEW 1 CLOSE;
> 1 | closed | 0 | 2 | 2 | 1
ALTER ACCESS REVIEW 1 REVOKE 3;
! CONFLICT is closed
@bo
SELECT * FROM hr.staff;
! PERMISSION_DENIED

-- Nobody reviews a container in which something is closed to them.
@admin
GRANT MANAGE ON SCHEMA hr TO bo;
DENY MANAGE ON TABLE hr.pay TO bo;
@bo
CREATE ACCESS REVIEW ON SCHEMA hr;
! PERMISSION_DENIED on each object
ALTER ACCESS REVIEW 1 CLOSE;
! PERMISSION_DENIED on each object

-- A review outlives its objects.
@olga
CREATE ACCESS REVIEW ON TABLE hr.pay;
> 2 | open | 1 | 0 | 0 | 0
DROP TABLE hr.pay;
ALTER ACCESS REVIEW 2 CLOSE;
> 2 | closed | 0 | 0 | 0 | 1
