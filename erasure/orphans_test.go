package erasure_test

import "testing"

// Each person has a row in one of the parents, so only the orphans of the other parent may be theirs.
func TestEachPersonOfABatchIsToldOfTheOrphansThatMayBeTheirs(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"web", "shop"} {
		s.SQL(`CREATE TABLE s.` + name + `_users (id INT PRIMARY KEY, email STRING);
			ALTER TABLE s.` + name + `_users ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
			INSERT INTO s.` + name + `_users VALUES (1, '` + name + `@example.org')`)
	}
	s.SQL(`CREATE TABLE s.orders (web_id INT, shop_id INT,
			FOREIGN KEY (web_id) REFERENCES s.web_users (id) ON ERASE DELETE,
			FOREIGN KEY (shop_id) REFERENCES s.shop_users (id) ON ERASE DELETE);
		ALTER TABLE s.orders ALTER COLUMN web_id SET TAGS ('subject_role' = 'buyer');
		ALTER TABLE s.orders ALTER COLUMN shop_id SET TAGS ('subject_role' = 'buyer');
		INSERT INTO s.orders VALUES (8, NULL), (NULL, 9)`)
	for _, id := range []string{s.file("web@example.org"), s.file("shop@example.org")} {
		if obstacles := s.ends(id, "partial").Report.Obstacles; len(obstacles) != 1 {
			t.Errorf("obstacles: %s", show(obstacles))
		}
	}
}
