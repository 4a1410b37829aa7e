package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

// adopt takes the schemas in root/lake from govd init to no unreachable column in five commands, and returns the
// reviewed file and the script that registered the tables.
func adopt(t *testing.T, root string, review *strings.Replacer) (s *site, register, file string) {
	s, register = newSite(t), fmt.Sprintf("CREATE EXTERNAL LOCATION lake URL '%s/lake';\n", root)
	for _, schema := range must(os.ReadDir(root + "/lake")) {
		register += fmt.Sprintf("CREATE SCHEMA %[2]s; SYNC SCHEMA %[2]s FROM '%[1]s/lake/%[2]s';\n", root, schema.Name())
	}
	s.admin(register)
	file = s.govd("discover", "--dir", s.dir)
	s.govd("apply", "--dir", s.dir, "--yes", "-f", s.file(review.Replace(file)))
	s.gives("SELECT table_name, column_name FROM system.privacy.coverage WHERE status = 'unreachable'", "")

	if again := s.govd("discover", "main", "--dir", s.dir); !strings.Contains(again, ": 0 statements, and 0 in doubt") {
		t.Errorf("after applying the file, discover gives\n%s", again)
	}
	if value := regexp.MustCompile(`@\w|\+\d`).FindString(file); value != "" {
		t.Errorf("the file has a value, at %q", value)
	}
	return s, register, file
}

var (
	tagStatement = regexp.MustCompile(`(?m)^ALTER TABLE (?:main\.)?(\S+) ALTER COLUMN (\S+) SET TAGS (.*)`)
	keyStatement = regexp.MustCompile(`(?m)^ALTER TABLE (?:main\.)?(\S+) ADD .*?(PRIMARY|FOREIGN) KEY \((\w+)\)` +
		`(?: REFERENCES (?:main\.)?(\S+) \(\w+\)(?: ON ERASE ([A-Z ]+))?)?`)
)

// declarations lists what a script declares, by kind. Statements that are commented out do not count.
func declarations(script string) map[string][]string {
	all := map[string][]string{}
	for _, m := range tagStatement.FindAllStringSubmatch(script, -1) {
		for _, tag := range []string{"pii", "subject"} {
			if strings.Contains(m[3], "'"+tag+"' =") {
				all[tag] = append(all[tag], m[1]+"."+m[2])
			}
		}
	}
	for _, m := range keyStatement.FindAllStringSubmatch(script, -1) {
		key := strings.TrimSpace(m[1] + "." + m[3] + " " + m[4])
		if all[m[2]] = append(all[m[2]], key); m[5] != "" {
			all["ON ERASE"] = append(all["ON ERASE"], key+" "+m[5])
		}
	}
	return all
}

// score logs the precision and recall of each kind of suggestion. It fails below the given share, and on any subject
// or ON ERASE that is neither in the truth nor among those that are known to be right too.
func score(t *testing.T, file string, truth map[string][]string, least float64, alsoRight ...string) {
	got := declarations(file)
	without := func(all, some []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
	}
	for _, kind := range slices.Sorted(maps.Keys(truth)) {
		extra, missed := without(got[kind], truth[kind]), without(truth[kind], got[kind])
		right := len(got[kind]) - len(extra)
		t.Logf("%s: precision %d/%d, recall %d/%d; extra %q, missed %q", kind, right, len(got[kind]), right, len(truth[kind]), extra, missed)
		if float64(right) < least*float64(len(truth[kind])) {
			t.Errorf("%s: missed %q", kind, missed)
		}
		if wrong := without(extra, alsoRight); len(wrong) > 0 && (kind == "subject" || kind == "ON ERASE") {
			t.Errorf("%s: %q would erase the wrong rows", kind, wrong)
		}
	}
}

// Run these with -v to see precision and recall.
func TestAdoptingAnotherEnginesLake(t *testing.T) {
	people, exhaustive := 60, os.Getenv("GOVD_TEST_EXHAUSTIVE") == "1"
	if exhaustive {
		people = 600
	}
	lake := generatedLake(t, people, 60)
	setup := filepath.Join(lake.root, "setup.sql")
	_, register, file := adopt(t, lake.root, strings.NewReplacer())
	// The generator ties these to people in the other way: by a subject tag for a key, or by a key for a tag.
	score(t, file, declarations(string(must(os.ReadFile(setup)))), 0.8,
		"analytics.customer_snapshot.id crm.customers DELETE", "shop.gift_cards.buyer crm.customers REDACT")
	if exhaustive {
		// The checker asks by its own name for the cards' type, and needs a gift card's other columns in both archives.
		script := register + strings.ReplaceAll(file, "loyalty_card_id", "loyalty_number") +
			"\nALTER TABLE shop.gift_cards ALTER COLUMN buyer SET TAGS ('subject_role' = 'buyer')"
		must(0, os.WriteFile(setup, []byte(script), 0o600))
		answerEveryone(t, lake, 20)
	}
}

// sampleLake has deltalake write every file of a public sample, and returns the root.
func sampleLake(t *testing.T, name string) string {
	root := t.TempDir()
	testenv.Peer(t, `
import sys, pathlib, deltalake, pyarrow
if args[0] not in sys.path:
    sys.path.append(args[0])
import lake_samples
for file in pathlib.Path(args[1]).glob("*.csv"):
    deltalake.write_deltalake(f"{args[2]}/lake/shop/{file.stem}", pyarrow.Table.from_pylist(lake_samples.read_csv(file)))
`, filepath.Join(testenv.Root(), "e2e", "testdata"), testenv.Shared(t, "data/"+name), root)
	return root
}

// labels reads a model-labelled truth: for each kind, entries between commas, without their schema.
func labels(byKind map[string]string) map[string][]string {
	truth := map[string][]string{}
	for kind, entries := range byKind {
		for entry := range strings.SplitSeq(entries, ",") {
			parts := strings.Fields(entry)
			if parts[0] = "shop." + parts[0]; len(parts) > 1 {
				parts[1] = "shop." + parts[1]
			}
			if truth[kind] = append(truth[kind], strings.Join(parts, " ")); kind == "ON ERASE" {
				truth["FOREIGN"] = append(truth["FOREIGN"], parts[0]+" "+parts[1])
			}
		}
	}
	return truth
}

func TestAdoptingSakila(t *testing.T) {
	t.Parallel()
	s, _, file := adopt(t, sampleLake(t, "sakila"), strings.NewReplacer())
	score(t, file, labels(map[string]string{
		"pii": `customer.first_name, customer.last_name, customer.email, staff.first_name, staff.last_name, staff.email,
			staff.username, address.address, address.postal_code, address.phone`,
		"subject": "customer.customer_id, customer.email, staff.staff_id, staff.email, staff.username",
		"PRIMARY": `address.address_id, city.city_id, country.country_id, customer.customer_id, payment.payment_id,
			rental.rental_id, staff.staff_id, store.store_id`,
		"FOREIGN": "address.city_id city, city.country_id country, customer.store_id store, staff.store_id store, store.address_id address",
		"ON ERASE": `customer.address_id address DELETE PARENT, staff.address_id address DELETE PARENT,
			rental.customer_id customer DELETE, payment.customer_id customer REDACT, payment.rental_id rental SET NULL,
			rental.staff_id staff SET NULL, payment.staff_id staff SET NULL, store.manager_staff_id staff SET NULL`,
	}), 0.8)

	// Five other customers' payments point to a rental of customer 182.
	email := strings.Fields(s.admin("SELECT email FROM shop.customer WHERE customer_id = 182"))[1]
	rentals := strings.Fields(s.admin("SELECT count(*) FROM shop.rental WHERE customer_id <> 182"))[1]
	if report := s.govd("erase", "--dir", s.dir, "--wait", "--id", "email="+email); !strings.Contains(report, ": erased") {
		t.Error(report)
	}
	s.gives(`SELECT count(*), round(sum(amount), 2), count_if(customer_id = 182), count_if(rental_id IS NULL AND customer_id IS NOT NULL),
		(SELECT count(*) FROM shop.rental), (SELECT count(*) FROM shop.address) FROM shop.payment`, "16049,67416.51,0,5,"+rentals+",602")

	s.admin("CREATE USER ana; GRANT USAGE, SELECT ON CATALOG main TO ana")
	if got := s.govd("sql", "--dir", s.dir, "--as", "ana", "--format", "csv", "-e", "SELECT DISTINCT email FROM shop.customer"); got != "email\n***" {
		t.Errorf("ana reads %.100q", got)
	}
}

func TestAdoptingChinook(t *testing.T) {
	t.Parallel()
	// The review exempts the names of artists and composers.
	_, _, file := adopt(t, sampleLake(t, "chinook"), strings.NewReplacer("-- ALTER TABLE main.shop.Artist", "ALTER TABLE main.shop.Artist",
		"-- ALTER TABLE main.shop.Track", "ALTER TABLE main.shop.Track", "give the reason", "published credits"))
	score(t, file, labels(map[string]string{
		"pii": `Customer.FirstName, Customer.LastName, Customer.Address, Customer.PostalCode, Customer.Phone, Customer.Fax,
			Customer.Email, Employee.FirstName, Employee.LastName, Employee.BirthDate, Employee.Address, Employee.PostalCode,
			Employee.Phone, Employee.Fax, Employee.Email, Invoice.BillingAddress, Invoice.BillingPostalCode`,
		"subject": "Customer.CustomerId, Customer.Email, Customer.Phone, Employee.EmployeeId, Employee.Email, Employee.Phone",
		"PRIMARY": `Album.AlbumId, Artist.ArtistId, Customer.CustomerId, Employee.EmployeeId, Genre.GenreId, Invoice.InvoiceId,
			InvoiceLine.InvoiceLineId, MediaType.MediaTypeId, Playlist.PlaylistId, Track.TrackId, PlaylistTrack.PlaylistId+TrackId`,
		"FOREIGN": `Album.ArtistId Artist, InvoiceLine.TrackId Track, PlaylistTrack.PlaylistId Playlist, PlaylistTrack.TrackId Track,
			Track.AlbumId Album, Track.MediaTypeId MediaType, Track.GenreId Genre`,
		"ON ERASE": `Customer.SupportRepId Employee SET NULL, Employee.ReportsTo Employee SET NULL, Invoice.CustomerId Customer REDACT,
			InvoiceLine.InvoiceId Invoice KEEP`,
	}), 0.8)
}
