package unity

import (
	"context"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/policy"
)

// credential gives a temporary credential that reads one table or view on the S3 endpoint.
func (s *Server) credential(r request) (any, error) {
	var body struct {
		TableID   string `json:"table_id"`
		Operation string `json:"operation"`
	}
	switch err := r.decode(&body); {
	case err != nil:
		return nil, err
	case body.Operation == "READ_WRITE":
		return nil, reject(fault.Unsupported, "a write from outside would pass no constraint, hold or erasure, "+
			"so govd gives credentials only to read; write in SQL")
	case body.Operation != "READ" || body.TableID == "" || strings.ContainsRune(body.TableID, 0):
		return nil, reject(fault.Invalid, "give a table_id, and the operation READ")
	case !s.hasS3:
		return nil, reject(fault.Unsupported, "credentials are for govd's S3 endpoint, and this server was started without --s3-listen")
	}
	return s.read(r, func(ctx context.Context, g *gate.Request) (any, error) {
		o, err := tableByID(ctx, g, body.TableID)
		if err != nil {
			return nil, err
		}
		c, err := s.Files.Credential(ctx, g, r.caller, o)
		return map[string]any{"expiration_time": c.Expires.UnixMilli(), "url": governedfiles.Location(o),
			"aws_temp_credentials": map[string]string{
				"access_key_id": c.AccessKeyID, "secret_access_key": c.SecretAccessKey, "session_token": c.SessionToken}}, err
	})
}

// tableByID gives the same error for a hidden table as for a missing one, and so does not name it.
func tableByID(ctx context.Context, g *gate.Request, id string) (*catalog.Object, error) {
	o, err := catalog.ByID(ctx, g.DB(), id)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return nil, err
	}
	if err == nil && o.State == catalog.Live && (o.Kind == acl.Table || o.Kind == acl.View) {
		if seen, err := g.May(ctx, policy.See, o); seen || err != nil {
			return o, err
		}
		g.NoteObject(o)
	}
	return nil, fault.New(fault.PermissionDenied, "no table or view that `%s` may see has that id", g.Who().Name)
}
