package sharing

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
)

const maxResults = 500

// item is a share, a schema or a table.
type item struct {
	Name        string   `json:"name"`
	Schema      string   `json:"schema,omitempty"`
	Share       string   `json:"share,omitempty"`
	ShareID     string   `json:"shareId,omitempty"`
	ID          string   `json:"id,omitempty"`
	Comment     string   `json:"comment,omitempty"`
	AccessModes []string `json:"accessModes,omitempty"`
}

func (i item) key() string { return strings.ToLower(i.Schema + "." + i.Name) }

func shareItem(o *catalog.Object) item { return item{Name: o.Name, ID: o.ID, Comment: o.Comment} }

// sendPage answers with a page of what list gives. A page token is the last name sent, so that a change between two
// pages skips nothing.
func sendPage(r request, list func() ([]item, error)) error {
	size := maxResults
	if text := r.URL.Query().Get("maxResults"); text != "" {
		asked, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return invalidf("maxResults is a whole number, and not negative")
		}
		size = min(size, int(asked))
	}
	after, err := base64.RawURLEncoding.DecodeString(r.URL.Query().Get("pageToken"))
	if err != nil {
		return invalidf("the page token is not one of this server's")
	}
	all, err := list()
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(i item) bool { return i.key() <= string(after) })
	slices.SortFunc(all, func(a, b item) int { return strings.Compare(a.key(), b.key()) })
	page := map[string]any{"items": append([]item{}, all[:min(size, len(all))]...)}
	if size > 0 && size < len(all) {
		page["nextPageToken"] = base64.RawURLEncoding.EncodeToString([]byte(all[size-1].key()))
	}
	sendJSON(r.w, http.StatusOK, page)
	return nil
}

func (s *Server) listShares(r request) error {
	return sendPage(r, func() (items []item, _ error) {
		all, err := s.Files.Shares(r.Context(), r.caller)
		for _, share := range all {
			items = append(items, shareItem(share))
		}
		return items, err
	})
}

func (s *Server) getShare(r request) error {
	share, _, err := s.Files.Share(r.Context(), r.caller, r.PathValue("share"))
	if err == nil {
		sendJSON(r.w, http.StatusOK, map[string]item{"share": shareItem(share)})
	}
	return err
}

func (s *Server) listSchemas(r request) error {
	return sendPage(r, func() (items []item, _ error) {
		share, tables, err := s.Files.Share(r.Context(), r.caller, r.PathValue("share"))
		for _, t := range tables {
			if !slices.ContainsFunc(items, func(i item) bool { return strings.EqualFold(i.Name, t.Schema) }) {
				items = append(items, item{Name: t.Schema, Share: share.Name})
			}
		}
		return items, err
	})
}

func (s *Server) listTables(r request) error {
	return sendPage(r, func() (items []item, _ error) {
		share, tables, err := s.Files.Share(r.Context(), r.caller, r.PathValue("share"))
		schema := r.PathValue("schema")
		for _, t := range tables {
			if schema == "" || strings.EqualFold(schema, t.Schema) {
				items = append(items, item{Name: t.Name, Schema: t.Schema, Share: share.Name, ShareID: share.ID, ID: t.Object,
					AccessModes: []string{"url"}})
			}
		}
		if err == nil && schema != "" && items == nil {
			err = fault.New(fault.NotFound, "the share has no such schema")
		}
		return items, err
	})
}
