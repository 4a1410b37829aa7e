package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/govd/govd/internal/server/listen"
)

const (
	maxHeaderBytes = 64 << 10
	idleTimeout    = 2 * time.Minute
)

// Serve answers with handler, which is s or wraps it, until ctx ends. It then lets
// running requests finish, cancels those that outlast the stop timeout, and returns
// once all have been recorded.
func (s *Server) Serve(ctx context.Context, port listen.Port, handler http.Handler) error {
	defer s.pages.closeAll()
	return s.listen(ctx, port, handler, func() { close(s.stopping) })
}

// ServeProtocol is Serve for a protocol that has a port of its own.
func (s *Server) ServeProtocol(ctx context.Context, port listen.Port, p Protocol) error {
	return s.listen(ctx, port, s.Handler(p), func() {})
}

func (s *Server) listen(ctx context.Context, port listen.Port, handler http.Handler, stopping func()) error {
	listener := port.Listener
	if port.TLS != nil {
		listener = tls.NewListener(listener, port.TLS)
	}
	requests, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	var running sync.RWMutex
	web := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			running.RLock()
			defer running.RUnlock()
			handler.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: s.config.Limits.HeaderTimeout, ReadTimeout: s.config.Limits.TransferTimeout,
		IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	stopping()
	timeout, stop := context.WithTimeout(requests, s.config.Server.StopTimeout)
	defer stop()
	if web.Shutdown(timeout) != nil {
		cancel()
		err = errors.Join(err, web.Close())
	}
	running.Lock()
	defer running.Unlock()
	return err
}
