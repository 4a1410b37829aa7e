// Package certify signs and verifies the documents in which govd vouches for something: an erasure, or a review.
//
// The signature is Ed25519 over the JSON document without its "signature", with members sorted by name and no
// spaces, so reformatting a document does not break it. A document also proves that an event with the digest of its
// body is in the audit log.
package certify

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"strings"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/fault"
)

const (
	// Format is the version of every kind of document.
	Format = 1
	// KeyName is the signing key's name in the key ring.
	KeyName = "erasure.certificate"
	// DigestParameter is where the certifying audit event holds the body's digest.
	DigestParameter = "certificate_sha256"
)

// Kind is a kind of document.
type Kind struct {
	// Member is the name under which a document has its body.
	Member string
	// Domain is prefixed to the signed bytes, so that a signature is valid for no other kind.
	Domain string
}

// Seal is the part of a document that follows its body.
type Seal struct {
	// Proof shows that the certifying event is in the audit log. AuditKey is the log's public key.
	Proof     audit.Proof `json:"audit_proof"`
	AuditKey  string      `json:"audit_key"`
	Signature []byte      `json:"signature,omitempty"`
}

// Digest is SHA-256 of the canonical form of a body in JSON, in hex.
func Digest(body []byte) string {
	text, _ := canonical(body)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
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

// Sign puts the signature of a document into its seal, and returns the document as indented JSON.
func (k Kind) Sign(key ed25519.PrivateKey, document any, seal *Seal) ([]byte, error) {
	unsigned, err := json.Marshal(document)
	if err == nil {
		unsigned, err = canonical(unsigned)
	}
	if err != nil {
		return nil, err
	}
	seal.Signature = ed25519.Sign(key, append([]byte(k.Domain), unsigned...))
	return json.MarshalIndent(document, "", "  ")
}

// PublicKey is the key in PEM.
func PublicKey(key ed25519.PrivateKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key.Public()) // Ed25519 is supported
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// Claims reports whether a document presents itself as one of this kind.
func (k Kind) Claims(document []byte) bool {
	var members map[string]json.RawMessage
	return json.Unmarshal(withoutBOM(document), &members) == nil && members[k.Member] != nil
}

// Verify checks a document's signature and its proof in the audit log, and decodes the document into parsed.
func (k Kind) Verify(document, publicKey []byte, parsed any) error {
	var key ed25519.PublicKey
	if block, _ := pem.Decode(withoutBOM(publicKey)); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		key, _ = parsed.(ed25519.PublicKey)
	}
	if key == nil {
		return fault.New(fault.Invalid, "the key is not an Ed25519 public key in PEM, as `govd certificate key` prints it")
	}
	document = withoutBOM(document)
	var members map[string]json.RawMessage
	var c struct {
		Format int `json:"format"`
		Seal
	}
	signed, err := canonical(document)
	if err != nil || json.Unmarshal(document, parsed) != nil || json.Unmarshal(document, &c) != nil ||
		json.Unmarshal(document, &members) != nil || repeatsMember(json.NewDecoder(bytes.NewReader(document))) {
		return fault.New(fault.Invalid, "the file is not a certificate in JSON")
	}
	switch {
	case c.Format != Format:
		return fault.New(fault.Unsupported, "the certificate has format %d, and this govd knows only %d", c.Format, Format)
	case !ed25519.Verify(key, append([]byte(k.Domain), signed...), c.Signature):
		return fault.New(fault.Corrupt, "the signature is wrong: the certificate was changed, or this key did not sign it")
	case c.Proof.Event.Params[DigestParameter] != Digest(members[k.Member]):
		return fault.New(fault.Corrupt, "the audit event does not certify this text")
	}
	return c.Proof.Verify(c.AuditKey)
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
