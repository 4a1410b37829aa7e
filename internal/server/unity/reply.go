package unity

import (
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
)

// errorCodes gives the open edition's code for a fault, where it has another name.
var errorCodes = map[fault.Code]string{
	fault.Syntax: "INVALID_ARGUMENT", fault.Data: "INVALID_ARGUMENT", fault.Unsupported: "UNIMPLEMENTED", fault.Conflict: "ABORTED",
	fault.LimitExceeded: "RESOURCE_EXHAUSTED", fault.RateLimited: "RESOURCE_EXHAUSTED", fault.Corrupt: "DATA_LOSS",
}

func sendError(w http.ResponseWriter, r request, err error) {
	f := fault.From(err)
	status, code, message := f.Code.HTTPStatus(), string(f.Code), f.ForCaller()
	if other := errorCodes[f.Code]; other != "" {
		code = other
	}
	hasOwnCodes := r.kind == acl.Catalog || r.kind == acl.Schema || r.kind == acl.Table
	switch {
	case f.Code == fault.Unsupported:
		status = http.StatusNotImplemented
	case f.Code == fault.NotFound && hasOwnCodes && r.PathValue("name") != "":
		code = string(r.kind) + "_" + code
	case f.Code == fault.AlreadyExists && hasOwnCodes:
		status, code = http.StatusBadRequest, string(r.kind)+"_"+code
	case f.Code == fault.Internal || f.Code == fault.Corrupt: // whose details may name a table's real folder
		slog.Error("a request failed", "request_id", r.caller.RequestID, "error", f)
		message = "the server has failed; its log has the details under request " + r.caller.RequestID
	}
	sendJSON(w, status, map[string]any{"error_code": code, "message": message,
		"details": []map[string]string{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": code}}})
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
