package s3api

import (
	"crypto/subtle"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/governedfiles"
)

// maxSkew is how far a request's time may be from the server's, as on S3.
const maxSkew = 15 * time.Minute

var authorization = regexp.MustCompile(
	`^AWS4-HMAC-SHA256 +Credential=([^/]+)/\d{8}/([^/]*)/s3/aws4_request, *SignedHeaders=([^, ]+), *Signature=([0-9a-f]{64})$`)

// authenticate takes a temporary credential, and returns the id of its table. For an engine that can be given only a
// fixed key, it also takes a bearer token as the access key id, with any secret; that reads all that its holder may.
func (s Server) authenticate(r *http.Request, caller *gate.Caller) (table string, err error) {
	signed, session := authorization.FindStringSubmatch(r.Header.Get("Authorization")), r.Header.Get("X-Amz-Security-Token")
	switch {
	case signed == nil:
		err = fault.New(fault.Unauthenticated, "sign the request with AWS Signature Version 4, in its Authorization header")
	// Only a bearer token has a dot. Engines add any session token that is in their environment.
	case session == "" || strings.Contains(signed[1], "."):
		return "", s.Authenticate(r.Context(), front, signed[1], caller)
	default:
		if err = s.Files.Unseal(governedfiles.CredentialUse, session, caller, &table); err == nil {
			err = verify(r, signed, s.Files.SecretOf(session))
		}
	}
	return table, s.Arrive(r.Context(), front, *caller, err)
}

// verify signs the parts of the request that the client signed, and compares the two signatures.
func verify(r *http.Request, signed []string, secret string) error {
	at, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	if err != nil || time.Since(at).Abs() > maxSkew {
		return fault.New(fault.Unauthenticated, "the request's X-Amz-Date is missing, or more than %v from the server's time", maxSkew)
	}
	url := *r.URL
	url.RawPath = httpbinding.EscapePath(url.Path, false)
	again := &http.Request{Method: r.Method, Host: r.Host, URL: &url, Header: http.Header{}}
	for name := range strings.SplitSeq(signed[3], ";") {
		if name != "host" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	err = v4.NewSigner().SignHTTP(r.Context(), aws.Credentials{AccessKeyID: signed[1], SecretAccessKey: secret}, again,
		r.Header.Get("X-Amz-Content-Sha256"), "s3", signed[2], at, func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	_, expected, _ := strings.Cut(again.Header.Get("Authorization"), "Signature=")
	if err != nil || subtle.ConstantTimeCompare([]byte(expected), []byte(signed[4])) != 1 {
		return fault.New(fault.Unauthenticated, "the request's signature does not match")
	}
	return nil
}
