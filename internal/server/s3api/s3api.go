// Package s3api serves governed files as a read-only S3 bucket, in which each table or view is the folder
// catalog/schema/name. It takes path-style requests, in any region.
package s3api

import (
	"context"
	"encoding/xml"
	"log/slog"
	"net/http"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/server"
)

const front = "s3"

// Server answers S3 requests.
type Server struct{ *server.Core }

// Serve implements httpapi.Protocol.
func (s Server) Serve(w http.ResponseWriter, r *http.Request, caller *gate.Caller) {
	r.Pattern = "s3"
	w.Header().Set("X-Amz-Request-Id", caller.RequestID)
	table, err := s.authenticate(r, caller)
	if err == nil {
		err = s.answer(w, r, *caller, table)
	}
	if err != nil {
		sendError(w, *caller, err)
	}
}

// answer serves a request. table is the id of the only table that the caller's credential reads, or "".
func (s Server) answer(w http.ResponseWriter, r *http.Request, caller gate.Caller, table string) error {
	refuse := func(code fault.Code, why string) error {
		return s.Reject(r.Context(), caller, gate.Call{Service: front, Action: "invalidRequest"}, fault.New(code, "%s", why))
	}
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	query, listing := r.URL.Query(), key == ""
	if listing {
		key = query.Get("prefix")
	}
	parts := strings.SplitN(key, "/", 4)
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return refuse(fault.PermissionDenied, "this endpoint is read-only")
	case bucket != governedfiles.Bucket:
		return refuse(fault.NotFound, "the only bucket is "+governedfiles.Bucket+", and requests must be path-style")
	case listing && r.Method == http.MethodHead:
		w.Header().Set("X-Amz-Bucket-Region", "us-east-1")
		return nil
	case !listing && len(parts) < 3:
		return refuse(fault.NotFound, "a table's files are under catalog/schema/name/")
	case len(parts) < 3 || parts[2] == "":
		return refuse(fault.PermissionDenied, "only a table's folder can be listed: catalog/schema/name/")
	case !listing && (query.Has("versionId") || query.Has("partNumber") || query.Has("acl") || query.Has("tagging") || query.Has("attributes")):
		return refuse(fault.Unsupported, "only a file's content is served")
	}
	target := governedfiles.Target{Name: governedfiles.NameIn(parts[:3]), ID: table}
	admit := func(work func(context.Context) error) error { return s.AdmitWork(r.Context(), front, caller, work) }
	if listing {
		page, err := newPage(query)
		if err != nil {
			return refuse(fault.Invalid, err.Error())
		}
		return admit(func(ctx context.Context) error {
			objects, err := s.Files.Folder(ctx, caller, target)
			if err == nil {
				sendXML(w, http.StatusOK, page.of(strings.Join(parts[:3], "/")+"/", objects))
			}
			return err
		})
	}
	content, err := s.Files.OpenPath(r.Context(), caller, target, append(parts, "")[3], admit)
	if err == nil {
		server.SendContent(w, r, content)
	}
	return err
}

// errorCodes gives S3's status and code for a fault. Clients retry a 5xx, so only what may pass is given one.
var errorCodes = map[fault.Code]struct {
	status int
	code   string
}{
	fault.NotFound:         {http.StatusNotFound, "NoSuchKey"},
	fault.Unauthenticated:  {http.StatusForbidden, "AccessDenied"},
	fault.PermissionDenied: {http.StatusForbidden, "AccessDenied"},
	fault.RateLimited:      {http.StatusServiceUnavailable, "SlowDown"},
	fault.Unavailable:      {http.StatusServiceUnavailable, "ServiceUnavailable"},
	fault.Internal:         {http.StatusInternalServerError, "InternalError"},
}

func sendError(w http.ResponseWriter, caller gate.Caller, err error) {
	f := fault.From(err)
	as, known := errorCodes[f.Code]
	if !known {
		as.status, as.code = http.StatusBadRequest, "InvalidRequest"
	}
	if f.Code == fault.Internal || f.Code == fault.Corrupt {
		slog.Error("a request failed", "request_id", caller.RequestID, "error", f)
	}
	sendXML(w, as.status, struct {
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
		RequestID     string `xml:"RequestId"`
	}{Code: as.code, Message: f.ForCaller(), RequestID: caller.RequestID})
}

func sendXML(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(xml.Header)) // the client has gone
	_ = xml.NewEncoder(w).Encode(body)
}
