package erasure_test

import "testing"

// The erasure takes the dropped table's words, since a tag's value mentions the person.
func TestAPolicyStillReachesTheCopyOfADroppedSourceAfterAnErasure(t *testing.T) {
	s := newSite(t)
	s.table("c", customers, household)
	s.SQL(`CREATE TABLE s.pay AS SELECT '5000' AS amount;
		ALTER TABLE s.pay ALTER COLUMN amount SET TAGS ('secret' = '');
		CREATE FUNCTION s.hide(v STRING) RETURN '***';
		CREATE SCHEMA elsewhere;
		CREATE TABLE elsewhere.pay AS SELECT * FROM s.pay;
		CREATE POLICY secrets ON SCHEMA s COLUMN MASK s.hide TO users FOR TABLES MATCH COLUMNS has_tag('secret') AS c ON COLUMN c;
		ALTER TABLE s.pay SET TAGS ('secret' = 'ask ` + bo + `');
		DROP TABLE s.pay`)
	s.erase(bo)
	s.ExpectRows("SELECT * FROM elsewhere.pay", "***")
	s.clean(bo)
}
