// Package listen opens the server's ports, and keeps its TLS certificate fresh.
package listen

import (
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
)

// certificateFresh is how long a certificate serves before its files are read again.
const certificateFresh = time.Minute

// Port is an open address.
type Port struct {
	net.Listener
	// TLS is what its connections must use, or nil.
	TLS *tls.Config
}

// Open listens on HOST:PORT. It refuses to let tokens cross a network in clear unless told to.
func Open(hostPort string, c config.Server) (Port, error) {
	address, err := net.ResolveTCPAddr("tcp", hostPort)
	if err != nil {
		return Port{}, fault.New(fault.Invalid, "cannot listen on %s: %w", hostPort, err)
	}
	if err := c.CheckExposure(address.IP); err != nil {
		return Port{}, err
	}
	var port Port
	if c.TLSCert != "" {
		certificate := &certificate{files: c}
		if _, err := certificate.get(nil); err != nil {
			return Port{}, fault.New(fault.Invalid, "cannot load the TLS certificate: %w", err)
		}
		port.TLS = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.get}
	}
	if port.Listener, err = net.ListenTCP("tcp", address); err != nil {
		return Port{}, fault.New(fault.Unavailable, "cannot listen: %w", err)
	}
	return port, nil
}

// URL is the port's address for HTTP.
func (p Port) URL() string {
	if p.TLS != nil {
		return "https://" + p.Addr().String()
	}
	return "http://" + p.Addr().String()
}

// certificate reloads the TLS certificate from its files, and keeps the last good pair while they are being replaced.
type certificate struct {
	files config.Server

	mu     sync.Mutex
	pair   *tls.Certificate
	loaded time.Time
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.loaded) > certificateFresh {
		pair, err := tls.LoadX509KeyPair(string(c.files.TLSCert), string(c.files.TLSKey))
		switch c.loaded = time.Now(); {
		case err == nil:
			c.pair = &pair
		case c.pair == nil:
			return nil, err
		default:
			slog.Error("cannot reload the TLS certificate", "error", err)
		}
	}
	return c.pair, nil
}
