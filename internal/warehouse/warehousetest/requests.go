package warehousetest

import (
	"fmt"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests"
)

// Crowd makes a table called crowd, in which the row with the id 7 has the email person7@example.com.
func (w *Warehouse) Crowd(rows int) {
	w.T.Helper()
	w.SQL(fmt.Sprintf(`CREATE TABLE crowd (id BIGINT, email STRING, city STRING);
		ALTER TABLE crowd ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		INSERT INTO crowd SELECT id, 'person' || id || '@example.com', 'Town' || id FROM range(%d)`, rows))
}

// FileForCrowd files, in one call, a request of some type for each of the Crowd's first n people.
func (w *Warehouse) FileForCrowd(kind string, n int) []requests.Request {
	w.T.Helper()
	filings := make([]requests.Filing, n)
	for i := range filings {
		email := personal.Of(fmt.Sprintf("person%d@example.com", i))
		filings[i] = requests.Filing{Type: kind, Identities: []requests.Identity{{Type: "email", Value: email}}}
	}
	filed, err := w.Requests.File(w.T.Context(), w.Caller("admin"), filings...)
	w.Must(err)
	return filed
}
