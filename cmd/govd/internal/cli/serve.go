package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/console"
	"github.com/govd/govd/internal/server/httpapi"
	"github.com/govd/govd/internal/server/listen"
	"github.com/govd/govd/internal/server/pgwire"
	"github.com/govd/govd/internal/server/s3api"
	"github.com/govd/govd/internal/server/sharing"
	"github.com/govd/govd/internal/server/unity"
	"github.com/govd/govd/internal/warehouse"
)

func initCommand() *cobra.Command {
	return onFolder(&cobra.Command{Use: "init", Short: "Make a state folder, and the user admin who owns its metastore"},
		func(cmd *cobra.Command, f *folder, _ []string) error {
			err := f.with(cmd, warehouse.Init, func(*warehouse.Warehouse) error { return nil })
			return confirm(cmd, err, "Made %s. Keep a copy of its master key: "+
				"nothing can be read without it.\nNext: govd sql --dir %[1]s", f.dir)
		})
}

func serveCommand() *cobra.Command {
	var given config.Server
	cmd := onFolder(&cobra.Command{Use: "serve", Short: "Serve the API, SCIM and the console, and run background jobs"},
		func(cmd *cobra.Command, f *folder, _ []string) error {
			s := &f.config.Server
			s.Listen, s.AllowPlaintext = cmp.Or(given.Listen, s.Listen), given.AllowPlaintext || s.AllowPlaintext
			s.TLSCert, s.TLSKey = cmp.Or(given.TLSCert, s.TLSCert), cmp.Or(given.TLSKey, s.TLSKey)
			s.PGListen, s.S3Listen = cmp.Or(given.PGListen, s.PGListen), cmp.Or(given.S3Listen, s.S3Listen)
			return serve(cmd, f, func(string, *console.Console) {})
		})
	cmd.Flags().StringVar(&given.Listen, "listen", "",
		"`HOST:PORT`; port 0 picks a free one (default "+config.Default().Server.Listen+")")
	cmd.Flags().StringVar(&given.PGListen, "pg-listen", "", "`HOST:PORT` for PostgreSQL's clients (default none)")
	cmd.Flags().StringVar(&given.S3Listen, "s3-listen", "", "`HOST:PORT` for engines that read governed files over S3 (default none)")
	cmd.Flags().StringVar((*string)(&given.TLSCert), "tls-cert", "", "PEM `file` of the certificate and its chain")
	cmd.Flags().StringVar((*string)(&given.TLSKey), "tls-key", "", "PEM `file` of its private key")
	cmd.Flags().BoolVar(&given.AllowPlaintext, "allow-plaintext", false, "listen beyond loopback without TLS")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func newAPI(w *warehouse.Warehouse, c config.Config) *httpapi.Server {
	return httpapi.New(server.New(w, c.Limits), c)
}

// serve runs the server, and returns once the command's context has ended and everything has stopped. It calls ready
// just before it starts to answer requests.
func serve(cmd *cobra.Command, f *folder, ready func(url string, pages *console.Console)) (err error) {
	c := f.config
	log := logger(cmd.ErrOrStderr(), c.Log)
	slog.SetDefault(log)
	port, err := listen.Open(c.Server.Listen, c.Server)
	if err != nil {
		return err
	}
	defer port.Close()
	var pgPort listen.Port
	if c.Server.PGListen != "" {
		if pgPort, err = listen.Open(c.Server.PGListen, c.Server); err != nil {
			return err
		}
		defer pgPort.Close()
	}
	var s3Port listen.Port
	if c.Server.S3Listen != "" {
		if s3Port, err = listen.Open(c.Server.S3Listen, c.Server); err != nil {
			return err
		}
		defer s3Port.Close()
	}
	w, err := warehouse.Open(cmd.Context(), f.options())
	if err != nil {
		return err
	}
	// Background jobs stop after the requests do, so that they write out the last audit events.
	stopJobs := w.Start(context.WithoutCancel(cmd.Context()))
	defer func() {
		stopJobs()
		err = errors.Join(err, w.Close())
		log.Info("stopped")
	}()
	api := newAPI(w, c)
	api.Log = log
	api.Mount(sharing.Path, sharing.New(api.Core, c))
	api.Mount(unity.Path, unity.New(api.Core, c))
	if err := w.Files.SetAddress(cmd.Context(), port.URL()); err != nil {
		return err
	}
	pages, err := console.New(api, c)
	if err != nil {
		return err
	}
	ready(port.URL(), pages)
	background, stop := context.WithCancel(context.WithoutCancel(cmd.Context()))
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop()
	helpers.Go(func() { api.Run(background) })
	defer w.StartServerJobs(background)()
	helpers.Go(func() {
		if err := w.Tokens.CheckIssuers(background); err != nil && background.Err() == nil {
			slog.Warn("an issuer's tokens will be refused until its keys can be fetched", "error", err)
		}
	})

	fronts, ctx := errgroup.WithContext(cmd.Context())
	fronts.Go(func() error { return api.Serve(ctx, port, pages) })
	fronts.Go(func() error {
		select {
		case <-w.DB.Lost():
			return metastore.ErrLost
		case <-ctx.Done():
			return nil
		}
	})
	fmt.Fprintln(cmd.OutOrStdout(), "listening on", port.URL())
	if pgPort.Listener != nil {
		wire := pgwire.New(api.Core, c)
		fronts.Go(func() error {
			wire.Serve(ctx, pgPort)
			return nil
		})
		fmt.Fprintf(cmd.OutOrStdout(), "listening on postgres://%s\n", pgPort.Addr())
	}
	if s3Port.Listener != nil {
		fronts.Go(func() error { return api.ServeProtocol(ctx, s3Port, s3api.Server{Core: api.Core}) })
		fmt.Fprintf(cmd.OutOrStdout(), "listening on s3://%s\n", s3Port.Addr())
	}
	<-ctx.Done()
	log.Info("stopping", "timeout", c.Server.StopTimeout.String())
	return fronts.Wait()
}

func logger(w io.Writer, c config.Log) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.Level)) // the configuration has been checked
	if c.Format == "text" {
		return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
}
