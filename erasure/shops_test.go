package erasure_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

func (s site) load(shop string, tables ...string) {
	s.T.Helper()
	dir := testenv.Shared(s.T, "data/"+shop)
	s.SQL("CREATE EXTERNAL LOCATION shared URL '" + dir + "'")
	for _, table := range tables {
		s.SQL(fmt.Sprintf("CREATE TABLE s.%s AS SELECT * FROM read_files('%s/%[1]s.csv')", table, dir))
	}
}

// tag takes table.column=type; a type that starts with ! is also the subject.
func (s site) tag(columns string) {
	s.T.Helper()
	for _, item := range strings.Fields(columns) {
		place, kind, _ := strings.Cut(item, "=")
		table, column, _ := strings.Cut(place, ".")
		kind, subject := strings.CutPrefix(kind, "!")
		tags := "'pii' = '" + kind + "'"
		if subject {
			tags += ", 'subject' = '" + kind + "'"
		}
		s.SQL(fmt.Sprintf("ALTER TABLE s.%s ALTER COLUMN %s SET TAGS (%s)", table, column, tags))
	}
}

func (s site) key(table, columns, parent, parentColumns, action string) {
	s.T.Helper()
	if action != "" {
		action = " ON ERASE " + action
	}
	s.SQL(fmt.Sprintf("ALTER TABLE s.%s ADD FOREIGN KEY (%s) REFERENCES s.%s (%s)%s", table, columns, parent, parentColumns, action))
}

func TestSakilaKeepsOtherPeoplesPaymentsForHerRental(t *testing.T) {
	s := newSite(t)
	s.load("sakila", "customer", "address", "rental", "payment", "staff", "store")
	s.tag(`customer.email=!email customer.first_name=name customer.last_name=name staff.email=!email staff.last_name=name
		address.address=address address.phone=phone address.postal_code=postal_code`)
	s.key("customer", "address_id", "address", "address_id", "DELETE PARENT")
	s.key("staff", "address_id", "address", "address_id", "DELETE PARENT")
	s.key("store", "address_id", "address", "address_id", "")
	s.key("store", "manager_staff_id", "staff", "staff_id", "SET NULL")
	s.key("rental", "customer_id", "customer", "customer_id", "DELETE")
	s.key("rental", "staff_id", "staff", "staff_id", "SET NULL")
	s.key("payment", "customer_id", "customer", "customer_id", "DELETE")
	s.key("payment", "rental_id", "rental", "rental_id", "DELETE")
	s.key("payment", "staff_id", "staff", "staff_id", "SET NULL")
	values := strings.Split(s.SQL("SELECT email, address, phone FROM s.customer JOIN s.address USING (address_id) WHERE customer_id = 182")[0], " | ")
	const bystanders = "SELECT count(*), sum(amount), sum(payment_id) FROM s.payment"
	want := s.SQL(bystanders + " WHERE customer_id <> 182")

	s.erase(values[0])
	s.ExpectRows("SELECT count(*) FROM s.payment WHERE payment_id = 31069", "0")
	s.ExpectRows("SELECT count(*), count_if(address_id = 186) FROM s.address", "602 | 0")
	s.ExpectRows("SELECT count(*) FROM s.rental WHERE customer_id = 182 OR rental_id = 4591", "0")
	s.ExpectRows("SELECT customer_id FROM s.payment WHERE rental_id IS NULL ORDER BY 1", "16", "259", "401", "546", "577")
	s.ExpectRows(bystanders, want...)
	s.clean(values...)
}

func TestChinookLosesAnEmployeeAndNoCustomer(t *testing.T) {
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t)
		s.load("chinook", "Customer", "Employee", "Invoice")
		s.tag(`Customer.Email=!email Customer.Phone=!phone Customer.LastName=name Employee.Email=!email Employee.Phone=!phone
			Employee.LastName=name Employee.Address=address Invoice.BillingAddress=address`)
		s.key("Customer", "SupportRepId", "Employee", "EmployeeId", "SET NULL")
		s.key("Employee", "ReportsTo", "Employee", "EmployeeId", "SET NULL")
		s.key("Invoice", "CustomerId", "Customer", "CustomerId", "REDACT")
		s.SQL(`CREATE TABLE s.served AS SELECT c.CustomerId, c.Email, c.SupportRepId, e.Email AS RepEmail, e.LastName AS RepName, e.Phone AS RepPhone
			FROM s.Customer c JOIN s.Employee e ON c.SupportRepId = e.EmployeeId`)
		for _, table := range []string{"Customer", "Employee", "served"} {
			s.SQL("ALTER TABLE s." + table + " SET TBLPROPERTIES (" + history(mode) + ")")
		}
		s.ExpectRows("SELECT count(DISTINCT Phone) FROM s.Employee WHERE EmployeeId IN (2, 3)", "1")
		others := s.SQL("SELECT * FROM s.Employee WHERE EmployeeId <> 3 ORDER BY 1")
		customers := s.SQL("SELECT * EXCEPT (SupportRepId) FROM s.Customer ORDER BY 1")

		for _, table := range s.erase("jane@chinookcorp.com").Tables {
			if table.Mode != mode {
				t.Error(show(table))
			}
		}
		s.ExpectRows("SELECT * FROM s.Employee ORDER BY 1", others...)
		s.ExpectRows("SELECT * EXCEPT (SupportRepId) FROM s.Customer ORDER BY 1", customers...)
		s.ExpectRows("SELECT count_if(SupportRepId IS NULL) FROM s.Customer", "21")
		s.ExpectRows("SELECT count(*), count(Email), count(SupportRepId), count(RepEmail), count(RepName), count(RepPhone) FROM s.served", "59 | 59 | 38 | 38 | 38 | 38")
		s.ExpectRows("SELECT count(BillingAddress) FROM s.Invoice", "412")
		s.clean("jane@chinookcorp.com", "Peacock", "1111 6 Ave SW")
	})
}
