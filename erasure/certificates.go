package erasure

import (
	"cmp"
	"context"
	"io"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/erasure/internal/certificate"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/certify"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/policy"
)

// Certificate is what a signed certificate says.
type Certificate = certificate.Body

// VerifyCertificate checks a certificate's signature and its proof in the audit
// log. It needs only the public key, in PEM.
func VerifyCertificate(document, publicKey []byte) (Certificate, error) {
	c, err := certificate.Verify(document, publicKey)
	if err != nil {
		return Certificate{}, err
	}
	return c.Body, nil
}

// WriteCertificatePage writes a certificate as an HTML page to print.
func WriteCertificatePage(w io.Writer, document []byte) error {
	return certificate.WritePage(w, document)
}

// PublicKey returns the key that certificates verify with, to anyone signed in.
func (s *Service) PublicKey(ctx context.Context, caller gate.Caller) (string, error) {
	err := s.call(ctx, caller, "getCertificateKey", policy.SignIn,
		func(_ context.Context, r *gate.Request) (gate.Step, error) {
			r.OpenToAll() // whoever is given a certificate needs the key to check it
			return gate.Nothing(), nil
		})
	if err != nil {
		return "", err
	}
	return certify.PublicKey(s.signer.Signer()), nil
}

// Certificate returns a completed request's signed certificate, as JSON. It requires the ERASE privilege.
func (s *Service) Certificate(ctx context.Context, caller gate.Caller, id string) (signed []byte, err error) {
	err = s.call(ctx, caller, "getCertificate", acl.Erase, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		request, err := store.Get(ctx, r.DB(), id)
		if err != nil {
			return gate.Step{}, err
		}
		if r.Note("requests", request.ID); request.Status != store.Completed || !request.Purges() || request.Report == nil {
			return gate.Step{}, fault.New(fault.Conflict,
				"the request is %s; only an erasure or a retention that was carried out has a certificate", request.Status)
		}
		return gate.Run(func(ctx context.Context, _ *gate.Permit) (err error) {
			if signed, err = store.Certificate(ctx, r.DB(), id); signed != nil || err != nil {
				return err
			}
			made, err := s.certify(ctx, request)
			signed = made[request]
			return err
		}), nil
	})
	return signed, err
}

// certify signs and stores the certificates of completed requests. A request whose certifying event is not in the
// audit log makes it fail, but only after it has stored the others.
func (s *Service) certify(ctx context.Context, requests ...*store.Request) (map[*store.Request][]byte, error) {
	log, events := s.env.Gate.Audit, make([]string, len(requests))
	for i, r := range requests {
		events[i] = r.Event
	}
	proofs, err := log.ProveAll(ctx, events)
	if err != nil {
		return nil, err
	}
	var unproven error
	key, signed := s.signer.Signer(), make(map[*store.Request][]byte, len(requests))
	for _, r := range requests {
		if proof, found := proofs[r.Event]; !found {
			unproven = fault.New(fault.NotFound, "the audit log lacks the event that certifies request %s", r.ID)
		} else if signed[r], err = certificate.Sign(key, certificate.BodyOf(r), proof, log.PublicKey()); err != nil {
			return nil, err
		}
	}
	err = s.env.Gate.DB.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
		for r, document := range signed {
			if err := store.SetCertificate(ctx, tx, r, document); err != nil {
				return err
			}
		}
		return nil
	})
	return signed, cmp.Or(err, unproven)
}
