package access

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/certify"
	"github.com/govd/govd/internal/metastore"
)

var recordKind = certify.Kind{Member: "review", Domain: "govd access review\n"}

// record is the signed document of a closed review.
type record[Body any] struct {
	Format int  `json:"format"`
	Review Body `json:"review"`
	certify.Seal
}

// IsRecord reports whether a document presents itself as the record of a review.
func IsRecord(document []byte) bool { return recordKind.Claims(document) }

// VerifyRecord checks a record's signature and its proof in the audit log. It needs only the public key, in PEM.
func VerifyRecord(document, publicKey []byte) (Review, error) {
	var r record[Review]
	if err := recordKind.Verify(document, publicKey, &r); err != nil {
		return Review{}, err
	}
	return r.Review, nil
}

// storeRecord stores a record's body, and puts its digest into the audit event. The record can be signed only once
// that event is in the log.
func storeRecord(ctx context.Context, tx *metastore.Tx, p *gate.Permit, body Review) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	p.Note(certify.DigestParameter, certify.Digest(text))
	_, err = tx.Exec(ctx, "INSERT INTO access_review_records VALUES (?, ?, 0, ?)", body.ID, p.EventID(), string(text))
	return err
}

// Record gives a closed review's signed record, as JSON. The caller must manage all that it covers.
func (s *Service) Record(ctx context.Context, r *gate.Request, id int64, reply func([]byte) error) (gate.Step, error) {
	v, err := s.wholeReview(ctx, r, id)
	if err == nil && v.status != closed {
		err = fault.New(fault.Conflict, "access review %d is %s; only a closed review has a record", id, v.status)
	}
	return gate.Run(func(ctx context.Context, _ *gate.Permit) error {
		document, err := s.signedRecord(ctx, id)
		if err != nil {
			return err
		}
		return reply(document)
	}), err
}

// signedRecord signs a record unless that is done. Of several processes that do so at once, all return the first's.
func (s *Service) signedRecord(ctx context.Context, id int64) ([]byte, error) {
	var event, document string
	var signed int64
	err := s.gate.DB.QueryRowContext(ctx, "SELECT event, signed, document FROM access_review_records WHERE review = ?", id).
		Scan(&event, &signed, &document)
	if err != nil || signed != 0 {
		return []byte(document), err
	}
	proof, err := s.gate.Audit.Prove(ctx, event)
	if err != nil {
		return nil, err
	}
	r := &record[json.RawMessage]{certify.Format, []byte(document), certify.Seal{Proof: proof, AuditKey: s.gate.Audit.PublicKey()}}
	text, err := recordKind.Sign(s.signer.Signer(), r, &r.Seal)
	if err != nil {
		return nil, err
	}
	err = s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		_, err := tx.Exec(ctx, "UPDATE access_review_records SET signed = 1, document = ? WHERE review = ? AND signed = 0", string(text), id)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.signedRecord(ctx, id)
}

func (s *Service) signRecords(ctx context.Context) error {
	ids, err := metastore.Column[int64](ctx, s.gate.DB, "SELECT review FROM access_review_records WHERE signed = 0")
	for _, id := range ids {
		_, failure := s.signedRecord(ctx, id)
		err = errors.Join(err, failure)
	}
	return err
}
