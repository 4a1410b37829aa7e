package authn

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/govd/govd/internal/fault"
)

const (
	// fetchGap is the least time between two fetches of an issuer's keys.
	fetchGap = time.Second
	// Keys older than keysFresh are fetched again before use. While the issuer is down, they stay usable until they
	// are as old as keysStale.
	keysFresh = 5 * time.Minute
	keysStale = time.Hour
	// Keys older than keysAging are refreshed in the background, so that steady traffic never waits for a fetch.
	keysAging = 4 * time.Minute
	// downFor is how long after a failed fetch a usable cached key is returned without waiting for another fetch.
	downFor = 15 * time.Second

	fetchTimeout     = 10 * time.Second
	maxDocumentBytes = 1 << 20
	minRSABits       = 2048
)

var client = &http.Client{Timeout: fetchTimeout, CheckRedirect: func(r *http.Request, via []*http.Request) error {
	if len(via) > 3 || r.URL.Host != via[0].URL.Host || r.URL.Scheme != via[0].URL.Scheme {
		return errors.New("redirected to another host, or too often")
	}
	return nil
}}

// issuer caches an Issuer's public keys.
type issuer struct {
	Issuer

	mu      sync.Mutex
	keys    []jwkset.JWK
	fetched time.Time
	failed  time.Time
	// next is the fetch that has been asked for and has not started.
	next *fetch

	// turn is held during a fetch, and guards started.
	turn    sync.Mutex
	started time.Time
}

type fetch struct {
	done chan struct{}
	err  error
}

// key returns the keys that could have made a signature.
func (i *issuer) key(ctx context.Context, id, algorithm string) (jwt.VerificationKeySet, error) {
	found, age := i.cached(id, algorithm)
	usable := len(found.Keys) > 0 && age < keysStale
	if usable && (age < keysFresh || i.down()) {
		if age > keysAging {
			i.request()
		}
		return found, nil
	}
	if err := i.refresh(ctx); err != nil && usable && ctx.Err() == nil {
		return found, nil
	} else if err != nil {
		return jwt.VerificationKeySet{}, fault.From(err)
	}
	if found, _ = i.cached(id, algorithm); len(found.Keys) == 0 {
		return found, refuse("it is signed with a key that its issuer does not publish")
	}
	return found, nil
}

func (i *issuer) down() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return time.Since(i.failed) < downFor
}

func (i *issuer) cached(id, algorithm string) (found jwt.VerificationKeySet, age time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, key := range i.keys {
		if m := key.Marshal(); (id == "" || m.KID == id) && (m.ALG == "" || string(m.ALG) == algorithm) {
			found.Keys = append(found.Keys, key.Key())
		}
	}
	return found, time.Since(i.fetched)
}

// refresh waits for a fetch that starts after the call. Concurrent callers share one fetch, and none is turned away
// by a rate limit. So a burst of made-up key ids neither floods the issuer nor keeps a new key from being fetched.
func (i *issuer) refresh(ctx context.Context) error {
	f := i.request()
	select {
	case <-f.done:
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (i *issuer) request() *fetch {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.next == nil {
		i.next = &fetch{done: make(chan struct{})}
		go i.run(i.next)
	}
	return i.next
}

func (i *issuer) run(f *fetch) {
	defer close(f.done)
	i.turn.Lock()
	defer i.turn.Unlock()
	time.Sleep(time.Until(i.started.Add(fetchGap)))
	i.mu.Lock()
	i.next, i.started = nil, time.Now()
	i.mu.Unlock()

	keys, err := i.download()
	i.mu.Lock()
	defer i.mu.Unlock()
	if err != nil {
		i.failed, f.err = time.Now(), fault.New(fault.Unavailable, "cannot fetch the keys of the issuer %s: %w", i.URL, err)
		return
	}
	i.keys, i.fetched = keys, time.Now()
}

// discovery is an issuer's OpenID Connect configuration.
type discovery struct {
	Issuer    string `json:"issuer"`
	Keys      string `json:"jwks_uri"`
	Authorize string `json:"authorization_endpoint"`
	Token     string `json:"token_endpoint"`
}

func (i *issuer) discover(ctx context.Context) (found discovery, err error) {
	err = getJSON(ctx, strings.TrimSuffix(i.URL, "/")+"/.well-known/openid-configuration", &found)
	if err == nil && found.Issuer != i.URL {
		err = fmt.Errorf("it calls itself %q, and url must be exactly that", found.Issuer)
	}
	return found, err
}

// mayPointTo reports whether an address in the issuer's configuration is as safe from spoofing as the issuer's own.
func (i *issuer) mayPointTo(address string) bool {
	return protected(address) && (strings.HasPrefix(address, "https:") || !strings.HasPrefix(i.URL, "https:"))
}

func (i *issuer) download() ([]jwkset.JWK, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	found, err := i.discover(ctx)
	if err != nil {
		return nil, err
	}
	if !i.mayPointTo(found.Keys) {
		return nil, errors.New("its jwks_uri is not an https URL")
	}
	var set jwkset.JWKSMarshal
	if err := getJSON(ctx, found.Keys, &set); err != nil {
		return nil, err
	}
	var keys []jwkset.JWK
	for _, m := range set.Keys {
		// The key is trusted because it came from the issuer's own URL, so its certificate fields are ignored.
		m.X5C, m.X5T, m.X5TS256, m.X5U = nil, "", "", ""
		key, err := jwkset.NewJWKFromMarshal(m, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{SkipAll: true})
		if err != nil || m.USE != "" && m.USE != jwkset.UseSig {
			continue
		}
		if public, isRSA := key.Key().(*rsa.PublicKey); !isRSA || public.N.BitLen() >= minRSABits {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func getJSON(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", address, response.StatusCode)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(into)
}
