package e2e

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

func TestSparkErasesAndFailsCleanly(t *testing.T) {
	const luis = "luisg@embraer.com.br"
	url, shared := testenv.Spark(t), t.TempDir()
	s := newSite(t)
	s.chinook()
	use := func(url string) {
		s.env = []string{"GOVD_ENGINE_SPARK_URL=" + url, "GOVD_ENGINE_SPARK_FOLDER=" + shared, "GOVD_ENGINE_SPARK_ABOVE=0"}
	}
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	must(0, closed.Close())
	use("sc://" + closed.Addr().String())
	for _, statement := range []string{"SELECT count(*) FROM shop.customer", "DELETE FROM shop.customer WHERE CustomerId = 2", "CREATE TABLE copied AS SELECT * FROM shop.customer"} {
		s.fails(1, "Spark cannot be reached", "sql", "--dir", s.dir, "-e", statement)
	}

	use(url)
	s.admin("CREATE TABLE copied AS SELECT * FROM shop.customer; CREATE SECRET salt")
	for query, want := range map[string]string{"Email": "engine Spark", "salted_hash(Email, 'salt')": "a secret or a vault"} {
		if plan := s.admin("EXPLAIN SELECT " + query + " FROM copied"); !strings.Contains(plan, want) {
			t.Error(plan)
		}
	}
	s.expect(s.request(0, "erase", "--id", "email="+luis, "--wait"), 200, `"outcome":"erased"`)
	s.gives("SELECT count(*) AS n, (SELECT count(*) FROM shop.customer) AS c, (SELECT count(BillingAddress) FROM shop.invoice) AS i FROM copied", "58,58,405")
	if found := residue([]*site{s}, luis, "Av. Brigadeiro Faria Lima"); found != "" || len(must(os.ReadDir(shared))) > 0 {
		t.Error(found, must(os.ReadDir(shared)))
	}
}
