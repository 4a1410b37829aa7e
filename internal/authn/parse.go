package authn

import (
	"errors"

	"github.com/golang-jwt/jwt/v5"

	"github.com/govd/govd/internal/fault"
)

// reasons replace the JWT library's errors, which may quote the token, with govd's own messages.
var reasons = []struct {
	err  error
	text string
}{
	{jwt.ErrTokenSignatureInvalid, "its signature is wrong, or uses an algorithm that is not accepted"},
	{jwt.ErrTokenExpired, "it has expired"},
	{jwt.ErrTokenNotValidYet, "it is not valid yet"},
	{jwt.ErrTokenInvalidAudience, "it is meant for another audience"},
	{jwt.ErrTokenRequiredClaimMissing, "it lacks an expiry or an audience"},
}

// parse checks a token's signature, issuer, audience and times. The library
// skips each check unless asked, so every token goes through here. If the signature
// is good and only a claim is refused, the claims come with the error, to say who tried.
func parse(token, issuer, audience string, methods []string, key jwt.Keyfunc, more ...jwt.ParserOption) (jwt.MapClaims, error) {
	claims := jwt.MapClaims{}
	parsed, err := jwt.ParseWithClaims(token, claims, key, append(more, jwt.WithValidMethods(methods), jwt.WithIssuer(issuer),
		jwt.WithAudience(audience), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())...)
	if err == nil && parsed.Header["crit"] != nil {
		return nil, refuse("it has a critical header that govd does not understand")
	}
	if err == nil {
		return claims, nil
	}
	if coded := (*fault.Error)(nil); errors.As(err, &coded) {
		return nil, coded
	}
	if !errors.Is(err, jwt.ErrTokenInvalidClaims) { // the library checks claims only after the signature
		claims = nil
	}
	for _, reason := range reasons {
		if errors.Is(err, reason.err) {
			return claims, refuse("%s", reason.text)
		}
	}
	return claims, refuse("it is malformed")
}
