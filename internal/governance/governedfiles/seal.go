package governedfiles

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
)

// Lifetime is how long a link, a page token or a credential can work.
const Lifetime = time.Hour

// Expiry is when one that is given to a caller now must end: no later than their own token.
func Expiry(caller gate.Caller) time.Time {
	end := time.Now().Add(Lifetime).UTC()
	if !caller.Expires.IsZero() && caller.Expires.Before(end) {
		return caller.Expires
	}
	return end
}

// sealed is a value that govd hands to a caller, to get it back later. It proves only who they are: whether they may
// still read anything is decided then.
type sealed struct {
	Principal string          `json:"p"`
	Token     string          `json:"t,omitempty"`
	Purpose   string          `json:"u,omitempty"`
	Expires   int64           `json:"e"`
	Value     json.RawMessage `json:"v"`
}

// Seal encrypts a value for a caller and one use, such as "link". The text is fit for a URL.
func (s *Service) Seal(use string, caller gate.Caller, expires time.Time, value any) (string, error) {
	inner, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	plain, err := json.Marshal(sealed{caller.ID, caller.TokenID, caller.Purpose, expires.UnixMilli(), inner})
	return base64.RawURLEncoding.EncodeToString(s.key.Seal(plain, use)), err
}

// Unseal decrypts what Seal made into value, and fills in whose it is, even if it has expired.
func (s *Service) Unseal(use, text string, caller *gate.Caller, value any) error {
	var v sealed
	encrypted, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		encrypted, err = s.key.Open(encrypted, use)
	}
	if err != nil || json.Unmarshal(encrypted, &v) != nil || json.Unmarshal(v.Value, value) != nil {
		return fault.New(fault.Unauthenticated, "this installation did not issue the %s", use)
	}
	if caller.ID, caller.TokenID, caller.Purpose = v.Principal, v.Token, v.Purpose; time.Now().UnixMilli() >= v.Expires {
		return fault.New(fault.Unauthenticated, "the %s has expired", use)
	}
	return nil
}

// SecretOf gives the secret that goes with a sealed credential.
func (s *Service) SecretOf(credential string) string {
	mac := s.key.MAC("s3")
	mac.Write([]byte(credential))
	return hex.EncodeToString(mac.Sum(nil))
}
