// Package certificate signs and verifies erasure certificates.
package certificate

import (
	"crypto/ed25519"
	"encoding/json"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/governance/certify"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
)

var kind = certify.Kind{Member: "certificate", Domain: "govd erasure certificate\n"}

// Body is what a certificate says.
type Body struct {
	Request    string    `json:"subject_request_id"`
	Type       string    `json:"subject_request_type"`
	Regulation string    `json:"regulation"`
	Received   time.Time `json:"received_time"`
	Completed  time.Time `json:"completed_time"`
	Outcome    string    `json:"outcome"`
	// Identities counts the identities that the request gave, by type.
	Identities map[string]int `json:"identities"`
	report.Report
	CannotReach []string `json:"cannot_reach"`
}

// BodyOf describes a completed request.
func BodyOf(r *store.Request) Body {
	return Body{r.ID, r.Type, r.Regulation, r.Received, r.Completed, r.Report.Outcome(), r.IdentityTypes, *r.Report, report.Limits}
}

// Digest is SHA-256 of the body's canonical form, in hex.
func (b Body) Digest() string {
	encoded, _ := json.Marshal(b) // plain data cannot fail
	return certify.Digest(encoded)
}

// Certificate is the signed document.
type Certificate struct {
	Format int  `json:"format"`
	Body   Body `json:"certificate"`
	certify.Seal
}

// Sign returns the signed certificate as indented JSON.
func Sign(key ed25519.PrivateKey, body Body, proof audit.Proof, auditKey string) ([]byte, error) {
	c := &Certificate{certify.Format, body, certify.Seal{Proof: proof, AuditKey: auditKey}}
	return kind.Sign(key, c, &c.Seal)
}

// Verify checks a document's signature, and its proof in the audit log.
func Verify(document, publicKey []byte) (*Certificate, error) {
	var c Certificate
	if err := kind.Verify(document, publicKey, &c); err != nil {
		return nil, err
	}
	return &c, nil
}
