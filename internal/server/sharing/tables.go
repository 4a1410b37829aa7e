package sharing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/govd/govd/cdf"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
)

const (
	versionHeader = "Delta-Table-Version"
	maxBodyBytes  = 1 << 20
	// pageUse is the use for which a page is sealed, as a page token or a refresh token.
	pageUse = "page token"
)

func (r request) target() governedfiles.Target {
	return governedfiles.Target{Share: r.PathValue("share"), Name: syntax.Name{r.PathValue("schema"), r.PathValue("table")}}
}

// bound reads a version or a time from two query parameters, of which at most one is given.
func bound(query url.Values, version, timestamp string) (b cdf.Bound, err error) {
	if text := query.Get(version); text != "" {
		n, err := strconv.ParseInt(text, 10, 64)
		if b.Version = &n; err != nil || n < 0 || query.Has(timestamp) {
			return b, invalidf("%s is a whole number, not negative, and does not go with %s", version, timestamp)
		}
	} else if text := query.Get(timestamp); text != "" {
		at, err := time.Parse(time.RFC3339, text)
		if b.Time = &at; err != nil {
			return b, invalidf("%s is a time such as 2022-01-01T00:00:00Z", timestamp)
		}
	}
	return b, nil
}

func (s *Server) version(r request) error {
	since, err := bound(r.URL.Query(), "", "startingTimestamp")
	var table governedfiles.Table
	switch {
	case err != nil:
	case since.Time != nil:
		table.Version, err = s.Files.FirstSince(r.Context(), r.caller, r.target(), *since.Time)
	default:
		table, err = s.Files.Describe(r.Context(), r.caller, r.target(), governedfiles.Span{})
	}
	if err == nil {
		r.w.Header().Set(versionHeader, strconv.FormatInt(table.Version, 10))
	}
	return err
}

func (s *Server) metadata(r request) error {
	out, err := newResponse(r)
	if err != nil {
		return err
	}
	at, err := bound(r.URL.Query(), "version", "timestamp")
	if err != nil {
		return err
	}
	var span governedfiles.Span
	if at != (cdf.Bound{}) {
		span.AsOf = &bind.AsOf{Version: at.Version, Timestamp: at.Time}
	}
	table, err := s.Files.Describe(r.Context(), r.caller, r.target(), span)
	if err == nil {
		out.begin(table, span)
		out.end(endOfStream{})
	}
	return err
}

// queryBody is the body of a query.
type queryBody struct {
	PredicateHints      []string   `json:"predicateHints"`
	JSONPredicateHints  string     `json:"jsonPredicateHints"`
	LimitHint           int64      `json:"limitHint"`
	Version             *int64     `json:"version"`
	Timestamp           *time.Time `json:"timestamp"`
	StartingVersion     *int64     `json:"startingVersion"`
	EndingVersion       *int64     `json:"endingVersion"`
	MaxFiles            int        `json:"maxFiles"`
	PageToken           string     `json:"pageToken"`
	IncludeRefreshToken bool       `json:"includeRefreshToken"`
	RefreshToken        string     `json:"refreshToken"`
}

func (s *Server) query(r request) error {
	var body queryBody
	if err := json.NewDecoder(http.MaxBytesReader(r.w, r.Body, maxBodyBytes)).Decode(&body); err != nil && !errors.Is(err, io.EOF) {
		return invalidf("the body is not the JSON of a query, or is larger than %d bytes", maxBodyBytes)
	}
	q := governedfiles.Query{Files: body.MaxFiles, Span: governedfiles.Span{From: body.StartingVersion, Through: body.EndingVersion}}
	if body.Version != nil || body.Timestamp != nil {
		q.AsOf = &bind.AsOf{Version: body.Version, Timestamp: body.Timestamp}
	}
	if body.Version != nil && body.Timestamp != nil || q.AsOf != nil && q.From != nil {
		return invalidf("give at most one of version, timestamp and startingVersion")
	}
	// The limit is for the rows that meet the hints, which a file's other rows must not use up.
	if q.Hints = hints(body.PredicateHints, body.JSONPredicateHints); len(body.PredicateHints) == 0 && body.JSONPredicateHints == "" && q.From == nil {
		q.Rows = max(body.LimitHint, 0)
	}
	return s.sendFiles(r, q, cmp.Or(body.PageToken, body.RefreshToken), body.IncludeRefreshToken)
}

func (s *Server) changes(r request) (err error) {
	query, span := r.URL.Query(), &cdf.Range{}
	if span.From, err = bound(query, "startingVersion", "startingTimestamp"); err != nil {
		return err
	} else if span.From == (cdf.Bound{}) {
		return invalidf("give startingVersion or startingTimestamp")
	}
	if span.Through, err = bound(query, "endingVersion", "endingTimestamp"); err != nil {
		return err
	}
	q := governedfiles.Query{Span: governedfiles.Span{Changes: span}}
	if q.Files, err = strconv.Atoi(cmp.Or(query.Get("maxFiles"), "0")); err != nil {
		return invalidf("maxFiles is a whole number")
	}
	return s.sendFiles(r, q, query.Get("pageToken"), false)
}

// page is where a query goes on. Its later pages read the version that the first did.
type page struct {
	// Query is a digest of what was asked, since a position means nothing in another query.
	Query   string
	Version int64
	After   governedfiles.Position
}

func describe(t governedfiles.Target, q governedfiles.Query) string {
	q.Files, q.Rows = 0, 0
	text, _ := json.Marshal([]any{t, q}) // strings and numbers always encode
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// resume makes a query go on at a token.
func (s *Server) resume(r request, q *governedfiles.Query, token string) error {
	var p page
	var holder gate.Caller
	if err := s.Files.Unseal(pageUse, token, &holder, &p); err != nil {
		return invalidf("%w", err)
	} else if holder.ID != r.caller.ID || p.Query != describe(r.target(), *q) {
		return invalidf("the token is for another query")
	}
	switch q.After = p.After; {
	case q.Changes != nil:
		q.Changes.Through = cdf.Bound{Version: &p.Version}
	case q.From != nil:
		q.Through = &p.Version
	default:
		q.AsOf, q.Pinned = &bind.AsOf{Version: &p.Version}, q.AsOf == nil
	}
	return nil
}

func (s *Server) sendFiles(r request, q governedfiles.Query, token string, refreshable bool) error {
	out, err := newResponse(r)
	if err != nil {
		return err
	} else if q.Files < 0 {
		return invalidf("maxFiles cannot be negative")
	}
	asked, next := q.Span, page{Query: describe(r.target(), q)}
	if token != "" {
		if err := s.resume(r, &q, token); err != nil {
			return err
		}
	}
	var l *governedfiles.Listing
	if err := s.AdmitWork(r.Context(), front, r.caller, func(ctx context.Context) (err error) {
		l, err = s.Files.List(ctx, r.caller, r.target(), q)
		return err
	}); err != nil {
		return err
	}
	expires := governedfiles.Expiry(r.caller)
	link, urls := governedfiles.Link{Target: r.target()}, make([]string, len(l.Files))
	if asked != (governedfiles.Span{}) {
		link.Version = &l.Version
	}
	for i, f := range l.Files {
		link.File = f.Name
		sealed, err := s.Files.Seal(linkUse, r.caller, expires, link)
		if urls[i] = s.base(r.Request) + filesPath + sealed + "/" + f.Name; err != nil {
			return err
		}
	}
	var end endOfStream
	// A refresh token is not renewed by itself, or it would keep an old version open to a recipient without history.
	if next.Version, next.After = l.Version, l.Start; refreshable && l.Versioned && token == "" {
		end.RefreshToken, err = s.Files.Seal(pageUse, r.caller, expires.Add(governedfiles.Lifetime), next)
	}
	if next.After = l.Next; err == nil && l.Next.Part > 0 {
		end.NextPageToken, err = s.Files.Seal(pageUse, r.caller, expires, next)
	}
	if err != nil {
		return err
	}
	out.begin(l.Table, asked)
	for i, f := range l.Files {
		out.file(f, urls[i], expires)
		end.MinURLExpiration = expires.UnixMilli()
	}
	out.ends = out.ends || q.Files > 0 || refreshable
	out.end(end)
	return nil
}
