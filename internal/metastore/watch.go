package metastore

import "context"

// Entity is a kind of thing whose rows decide who may see or destroy data.
type Entity string

// The entities. A securable's rows are its own, its grants, tags, rules, keys and lineage.
const (
	Securable     Entity = "securable"
	Principal     Entity = "principal"
	RevokedTokens Entity = "revoked"
	Hold          Entity = "hold"
	Request       Entity = "request"
	Succession    Entity = "succession"
	Secret        Entity = "secret"
	AccessRequest Entity = "access"
)

// Revoked is the id of the only entity of the kind RevokedTokens.
const Revoked = "1"

// Name returns the name by which a Watcher knows the entity of this kind with an id.
func (e Entity) Name(id string) string { return string(e) + "/" + id }

// Touch tells the Watcher that the transaction changes an entity's rows.
func (tx *Tx) Touch(kind Entity, id string) {
	if tx.touched == nil {
		tx.touched = map[string]bool{}
	}
	tx.touched[kind.Name(id)] = true
}

// Changes names the counter that every transaction which touches an entity bumps.
const Changes = "metastore.changes"

// Touched reports whether the transaction has touched an entity so far.
func (tx *Tx) Touched() bool { return len(tx.touched) > 0 }

// Watcher is notified of each transaction that calls Touch.
type Watcher interface {
	// Committing is called inside the transaction, as its last step. Its error rolls the transaction back.
	Committing(ctx context.Context, tx *Tx, touched []string) error
	// Committed is called before Update returns, once other writers may go on.
	Committed(ctx context.Context)
}

// Watch sets the database's one Watcher.
func (db *DB) Watch(w Watcher) { db.watcher.Store(&w) }
