package pgwire

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/govd/govd/internal/fault"
)

var sqlStates = map[fault.Code]string{
	fault.Unauthenticated: "28P01", fault.PermissionDenied: "42501", fault.NotFound: "42P01", fault.AlreadyExists: "42710",
	fault.Syntax: "42601", fault.Invalid: "42000", fault.Data: "22000", fault.Unsupported: "0A000", fault.Conflict: "40001",
	fault.LimitExceeded: "54000", fault.RateLimited: "53400", fault.Cancelled: "57014", fault.Corrupt: "XX001",
	fault.Unavailable: "53000", fault.Internal: "XX000",
}

// withState is an error whose SQLSTATE says more than its code would.
type withState struct {
	state string
	error
}

func (e withState) Unwrap() error { return e.error }

func refusal(state string, code fault.Code, format string, args ...any) error {
	return withState{state, fault.New(code, format, args...)}
}

func violation(format string, args ...any) error {
	return refusal("08P01", fault.Invalid, format, args...)
}

func (c *conn) report(severity string, err error) *pgproto3.ErrorResponse {
	f := fault.From(err)
	special := withState{state: sqlStates[f.Code]}
	errors.As(err, &special)
	if f.Code == fault.Internal || f.Code == fault.Corrupt {
		c.server.core.Log.Error("a request failed", "request_id", c.caller.RequestID, "error", f)
	}
	detail := string(f.Code)
	if c.caller.RequestID != "" {
		detail += ", request " + c.caller.RequestID
	}
	// A zero byte would end the message field, and the text after it would be read as another field.
	return &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity,
		Code: special.state, Message: noZero(f.ForCaller()), Detail: detail}
}

func noZero(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }
