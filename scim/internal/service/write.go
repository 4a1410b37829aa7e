package service

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	scimerrors "github.com/elimity-com/scim/errors"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim/internal/resource"
	"github.com/govd/govd/scim/internal/store"
)

const (
	maxPatchOperations = 10_000
	maxAttributeBytes  = 256 << 10
)

// Create stores a new resource, which is active unless it says otherwise.
func (r *Request) Create(ctx context.Context, tx *metastore.Tx) (Reply, error) {
	row, err := r.put(ctx, tx, store.Row{Kind: kindOf(r.Type), Active: true})
	if err != nil {
		return Reply{}, err
	}
	return r.full(ctx, tx, http.StatusCreated, row)
}

// Replace overwrites a resource. A missing `active` stays as it is.
func (r *Request) Replace(ctx context.Context, tx *metastore.Tx) (Reply, error) {
	row, err := r.find(ctx, tx)
	if err == nil {
		row, err = r.put(ctx, tx, row)
	}
	if err != nil {
		return Reply{}, err
	}
	return r.full(ctx, tx, http.StatusOK, row)
}

func (r *Request) put(ctx context.Context, tx *metastore.Tx, row store.Row) (store.Row, error) {
	var sent resource.Document
	if err := Decode(r.Body, &sent); err != nil {
		return row, err
	}
	doc, err := r.Type.Read(sent)
	if err != nil {
		return row, err
	}
	elements, _ := doc["members"].([]any)
	delete(doc, "members")
	if row, err = r.save(ctx, tx, row, doc, false); err != nil || row.Kind != store.Group {
		return row, err
	}
	m := &members{tx: tx, group: row}
	if err := m.replace(ctx, elements); err != nil || !m.changed {
		return row, err
	}
	err = store.Save(ctx, tx, &row)
	return row, err
}

// Patch applies all of a request's operations, or fails. The reply for a group
// has no body unless one is asked for, so that its cost does not grow with the group.
func (r *Request) Patch(ctx context.Context, tx *metastore.Tx) (Reply, error) {
	row, err := r.find(ctx, tx)
	if err != nil {
		return Reply{}, err
	}
	operations, err := r.operations()
	if err != nil {
		return Reply{}, err
	}
	doc, err := writable(row)
	if err != nil {
		return Reply{}, err
	}
	m := &members{tx: tx, group: row}
	for _, op := range operations {
		if strings.HasPrefix(op.Path(), "members") {
			err = m.patch(ctx, r, op)
		} else {
			err = op.Apply(doc)
		}
		if err != nil {
			return Reply{}, err
		}
	}
	if row, err = r.save(ctx, tx, row, doc, m.changed); err != nil {
		return Reply{}, err
	}
	if row.Kind == store.Group && len(r.Attributes)+len(r.ExcludedAttributes) == 0 {
		return r.bare(http.StatusNoContent, row), nil
	}
	return r.full(ctx, tx, http.StatusOK, row)
}

func (r *Request) operations() ([]resource.Operation, error) {
	var sent struct {
		Operations []struct {
			Op, Path string
			Value    json.RawMessage
		}
	}
	if err := Decode(r.Body, &sent); err != nil {
		return nil, err
	}
	if n := len(sent.Operations); n == 0 || n > maxPatchOperations {
		return nil, resource.Bad(scimerrors.ScimTypeInvalidSyntax, "a PATCH needs 1 to %d Operations", maxPatchOperations)
	}
	var all []resource.Operation
	for _, op := range sent.Operations {
		var value any
		if op.Value != nil {
			if err := Decode(op.Value, &value); err != nil {
				return nil, err
			}
		}
		if op.Path == "id" && value == r.ID {
			continue
		}
		parts, err := r.Type.Operations(op.Op, op.Path, value)
		// Refuse a missing value, which would be read as null and empty a group.
		if err == nil && op.Value == nil && len(parts) > 0 && parts[0].Kind != resource.Remove {
			err = resource.Bad(scimerrors.ScimTypeInvalidValue, "add and replace need a value")
		}
		if err != nil {
			return nil, err
		}
		all = append(all, parts...)
	}
	return all, nil
}

// Delete removes a resource and its memberships.
func (r *Request) Delete(ctx context.Context, tx *metastore.Tx) (Reply, error) {
	row, err := r.find(ctx, tx)
	if err != nil {
		return Reply{}, err
	}
	return Reply{Status: http.StatusNoContent, Location: r.location(row)}, store.Delete(ctx, tx, row)
}

// save stores doc as the content of a row, which may be new. An unchanged row keeps its version, unless
// touched is set.
func (r *Request) save(ctx context.Context, tx *metastore.Tx, old store.Row, doc resource.Document, touched bool) (store.Row, error) {
	row := old
	name, _ := doc[r.Type.NameAttribute].(string)
	if row.Name = strings.TrimSpace(name); row.Name == "" {
		return row, resource.Bad(scimerrors.ScimTypeInvalidValue, "%s is required", r.Type.NameAttribute)
	}
	if active, given := doc["active"].(bool); given {
		row.Active = active
	}
	delete(doc, r.Type.NameAttribute)
	delete(doc, "active")
	attributes, err := json.Marshal(doc)
	if err != nil {
		return row, err
	}
	if len(attributes) > maxAttributeBytes {
		return row, resource.Bad(scimerrors.ScimTypeInvalidValue,
			"a resource's attributes may take at most %d bytes", maxAttributeBytes)
	}
	if err := checkKeys(doc, old); err != nil {
		return row, err
	}
	row.Attributes = string(attributes)
	switch {
	case row.ID == "":
		err = store.Create(ctx, tx, &row)
	case row != old || touched:
		err = store.Save(ctx, tx, &row)
	}
	if err == nil && row.Attributes != old.Attributes {
		err = store.SetKeys(ctx, tx, row.ID, keys(doc))
	}
	if err == nil {
		r.describe(row)
	}
	return row, err
}

// maxKeyBytes bounds a value that principals are found by. PostgreSQL cannot index one of three times the size.
const maxKeyBytes = 1024

// checkKeys refuses an indexed value longer than maxKeyBytes. It allows a long value that the row already
// has, so that the principal can still be deactivated.
func checkKeys(doc resource.Document, old store.Row) error {
	for _, key := range keys(doc) {
		if len(key.Value) <= maxKeyBytes {
			continue
		}
		if stored, _ := json.Marshal(key.Value); !strings.Contains(strings.ToLower(old.Attributes), string(stored)) {
			return resource.Bad(scimerrors.ScimTypeInvalidValue, "%s may take at most %d bytes", key.Attribute, maxKeyBytes)
		}
	}
	return nil
}

func keys(doc resource.Document) []store.Key {
	var all []store.Key
	if id, ok := doc["externalId"].(string); ok {
		all = append(all, store.Key{Attribute: "externalId", Value: strings.ToLower(id)})
	}
	emails, _ := doc["emails"].([]any)
	for _, email := range emails {
		if address, ok := email.(resource.Document)["value"].(string); ok {
			all = append(all, store.Key{Attribute: "emails.value", Value: strings.ToLower(address)})
		}
	}
	return all
}
