// Package certificate signs and verifies erasure certificates.
//
// The signature is Ed25519 over the JSON document without its "signature", with members sorted by name and no
// spaces, so reformatting a certificate does not break it.
package certificate

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"strings"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
)

const (
	format = 1
	// domain is prefixed to the signed bytes, so that a certificate's signature is valid for nothing else.
	domain = "govd erasure certificate\n"
	// DigestParameter is where the certifying audit event holds the body's digest.
	DigestParameter = "certificate_sha256"
)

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
	return digest(encoded)
}

func digest(body []byte) string {
	text, _ := canonical(body)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// Certificate is the signed document.
type Certificate struct {
	Format int  `json:"format"`
	Body   Body `json:"certificate"`
	// Proof shows that the certifying event is in the audit log. AuditKey is the log's public key.
	Proof     audit.Proof `json:"audit_proof"`
	AuditKey  string      `json:"audit_key"`
	Signature []byte      `json:"signature,omitempty"`
}

func canonical(document []byte) ([]byte, error) {
	var members map[string]any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&members); err != nil {
		return nil, err
	}
	delete(members, "signature")
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(members)
	return bytes.TrimSpace(out.Bytes()), err
}

// Sign returns the signed certificate as indented JSON.
func Sign(key ed25519.PrivateKey, body Body, proof audit.Proof, auditKey string) ([]byte, error) {
	c := Certificate{Format: format, Body: body, Proof: proof, AuditKey: auditKey}
	unsigned, err := json.Marshal(c)
	if err == nil {
		unsigned, err = canonical(unsigned)
	}
	if err != nil {
		return nil, err
	}
	c.Signature = ed25519.Sign(key, append([]byte(domain), unsigned...))
	return json.MarshalIndent(c, "", "  ")
}

// PublicKey is the key in PEM.
func PublicKey(key ed25519.PrivateKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key.Public()) // Ed25519 is supported
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// Verify checks a document's signature, and its proof in the audit log.
func Verify(document, publicKey []byte) (*Certificate, error) {
	var key ed25519.PublicKey
	if block, _ := pem.Decode(bytes.TrimPrefix(publicKey, []byte("\ufeff"))); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		key, _ = parsed.(ed25519.PublicKey)
	}
	if key == nil {
		return nil, fault.New(fault.Invalid, "the key is not an Ed25519 public key in PEM, as `govd certificate key` prints it")
	}
	document = bytes.TrimPrefix(document, []byte("\ufeff"))
	var c Certificate
	var parts struct {
		Body json.RawMessage `json:"certificate"`
	}
	signed, err := canonical(document)
	if err != nil || json.Unmarshal(document, &c) != nil || json.Unmarshal(document, &parts) != nil ||
		repeatsMember(json.NewDecoder(bytes.NewReader(document))) {
		return nil, fault.New(fault.Invalid, "the file is not a certificate in JSON")
	}
	switch {
	case c.Format != format:
		return nil, fault.New(fault.Unsupported, "the certificate has format %d, and this govd knows only %d", c.Format, format)
	case !ed25519.Verify(key, append([]byte(domain), signed...), c.Signature):
		return nil, fault.New(fault.Corrupt, "the signature is wrong: the certificate was changed, or this key did not sign it")
	case c.Proof.Event.Params[DigestParameter] != digest(parts.Body):
		return nil, fault.New(fault.Corrupt, "the audit event does not certify this text")
	}
	return &c, c.Proof.Verify(c.AuditKey)
}

// repeatsMember reports whether any object in the next JSON value has the same member name twice. Such a document
// is refused, since a reader might be shown the member that was not signed.
func repeatsMember(d *json.Decoder) bool {
	token, err := d.Token()
	if _, nested := token.(json.Delim); err != nil || !nested {
		return err != nil
	}
	for seen := map[string]bool{}; d.More(); {
		if token == json.Delim('{') {
			name, _ := d.Token()
			text, _ := name.(string)
			if seen[strings.ToLower(text)] {
				return true
			}
			seen[strings.ToLower(text)] = true
		}
		if repeatsMember(d) {
			return true
		}
	}
	_, err = d.Token()
	return err != nil
}
