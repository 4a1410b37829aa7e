package httpapi

import (
	"context"
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
)

// export sends an access request's archive in chunks. Before each chunk it checks that the caller still has MANAGE
// PRIVACY.
func (s *Server) export(ctx context.Context, caller gate.Caller, in *byID) (*huma.StreamResponse, error) {
	zipped, err := s.Privacy.Export(ctx, caller, in.ID)
	return &huma.StreamResponse{Body: func(c huma.Context) {
		_, w := humago.Unwrap(c)
		w.Header().Set("Content-Type", "application/zip")
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": in.ID + ".zip"}))
		w.Header().Set("Content-Length", strconv.Itoa(len(zipped)))
		for chunk := range slices.Chunk(zipped, chunkBytes) {
			if err := s.Gate.StillHolds(ctx, caller, acl.ManagePrivacy); err != nil {
				s.Refuse(ctx, front, "getExport", fault.From(err).Code.HTTPStatus(), caller)
				panic(http.ErrAbortHandler)
			}
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}}, err
}
