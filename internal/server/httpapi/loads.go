package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/results"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/load"
	"github.com/govd/govd/internal/storage"
)

func (s *Server) loadRoutes() {
	serviceRoute(s, post("loadFile", "/loads", "Load the file in the body into a table, creating it if needed"), s.loadFile)
}

type loadInput struct {
	Table       string   `query:"table" required:"true"`
	File        string   `query:"file" doc:"The file's name, whose extension gives its format"`
	Options     []string `query:"option,explode" doc:"NAME=VALUE, an option of read_files"`
	Force       bool     `query:"force" doc:"Load it even if the table has had the same content"`
	MergeSchema bool     `query:"merge_schema" doc:"Add the columns that the table lacks"`

	writer http.ResponseWriter
	body   io.ReadCloser
}

// Resolve takes the body unread, so that it is streamed, and only once the caller is allowed.
func (in *loadInput) Resolve(c huma.Context) []error {
	r, w := humago.Unwrap(c)
	in.writer, in.body = w, r.Body
	return nil
}

func (s *Server) loadFile(ctx context.Context, caller gate.Caller, in *loadInput) (*huma.StreamResponse, error) {
	limits := s.config.Limits
	u := load.Upload{Table: in.Table, Name: in.File, Force: in.Force, Evolve: in.MergeSchema, Options: map[string]bind.Constant{},
		Content: uploadReader{http.MaxBytesReader(in.writer, in.body, int64(limits.UploadBytes)),
			http.NewResponseController(in.writer), limits.TransferTimeout}}
	for _, option := range in.Options {
		name, value, _ := strings.Cut(option, "=")
		u.Options[strings.ToLower(name)] = bind.Constant{Value: value, Type: types.String}
	}
	u.Content = &spooled{Reader: u.Content, ctx: ctx, dir: s.Scratch}
	return stream(ctx, results.JSON, false, func(out statements.Output) ([]string, error) {
		return nil, s.Admit(ctx, server.Statement{Front: front, Caller: caller}, out,
			func(ctx context.Context, out statements.Output) error {
				return s.Upload(ctx, caller, u, out)
			})
	}), nil
}

// spooled reads an upload that is being saved in dir. It fails before the upload fills that folder's disk.
type spooled struct {
	io.Reader
	ctx context.Context
	dir string
	// allowed is how many bytes are known to fit.
	read, allowed int64
}

func (s *spooled) Read(buffer []byte) (int, error) {
	if s.read >= s.allowed {
		if !storage.HasRoom(s.ctx, s.dir, chunkBytes) {
			return 0, storage.NoRoom(s.read)
		}
		s.allowed = s.read + chunkBytes
	}
	n, err := s.Reader.Read(buffer)
	s.read += int64(n)
	return n, err
}

// uploadReader renews the read deadline for each part of an upload, so that only a stalled upload times out.
type uploadReader struct {
	io.Reader
	connection *http.ResponseController
	timeout    time.Duration
}

func (p uploadReader) Read(buffer []byte) (int, error) {
	// An in-process caller does not support deadlines, so the error is ignored.
	_ = p.connection.SetReadDeadline(time.Now().Add(p.timeout))
	n, err := p.Reader.Read(buffer)
	var large *http.MaxBytesError
	switch {
	case errors.As(err, &large):
		return n, fault.New(fault.LimitExceeded, "the file is larger than limits.upload_bytes; use COPY INTO")
	case errors.Is(err, io.EOF):
		_ = p.connection.SetReadDeadline(time.Time{}) // a deadline left set would cancel the load
	case err != nil:
		return n, fault.New(fault.Cancelled, "the file did not arrive whole, so nothing was loaded")
	}
	return n, err
}
