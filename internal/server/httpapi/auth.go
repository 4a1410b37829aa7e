package httpapi

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server"
)

// authenticate fills in who bears the request's token.
func (s *Server) authenticate(r *http.Request, c *gate.Caller) error {
	return s.Authenticate(r.Context(), front, server.BearerToken(r), c)
}

// address returns the client's IP address: the nearest hop, in the peer and X-Forwarded-For, that is not a trusted
// proxy.
func (s *Server) address(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return ""
	}
	address := peer.Addr().Unmap().WithZone("")
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		earlier, err := netip.ParseAddr(strings.TrimSpace(hop))
		if withPort, noPort := netip.ParseAddrPort(strings.TrimSpace(hop)); noPort == nil {
			earlier, err = withPort.Addr(), nil // Azure's gateway includes the port
		}
		if err != nil || !slices.ContainsFunc(s.config.Server.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(address) }) {
			break
		}
		address = earlier.Unmap().WithZone("")
	}
	return address.String()
}
