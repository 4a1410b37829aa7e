package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/govd/govd/internal/server/api"
)

// Output receives a result as it arrives. The rows are whole only if SQL returns nil.
type Output interface {
	Columns([]api.Column) error
	Row([]json.RawMessage) error
}

// SQL runs a statement. After USE it updates the statement's catalog and schema.
func (c *Client) SQL(ctx context.Context, s *api.Statement, out Output) error {
	reply, err := c.send(ctx, http.MethodPost, "/api/v1/sql", s)
	if err != nil {
		return err
	}
	return readResult(reply, s, out)
}

// Load uploads a file. The query has the parameters of the route.
func (c *Client) Load(ctx context.Context, query url.Values, content io.Reader, out Output) error {
	reply, _, err := c.do(ctx, http.MethodPost, "/api/v1/loads?"+query.Encode(), "application/octet-stream", content)
	if err != nil {
		return err
	}
	return readResult(reply, &api.Statement{}, out)
}

func readResult(reply io.ReadCloser, s *api.Statement, out Output) error {
	defer reply.Close()
	d := json.NewDecoder(reply)
	err := expect(d, '{')
	for err == nil && d.More() {
		var key json.Token
		if key, err = d.Token(); err != nil {
			return broken(err)
		}
		switch key {
		case "columns":
			var columns []api.Column
			if err = broken(d.Decode(&columns)); err == nil {
				err = out.Columns(columns)
			}
		case "rows":
			err = readRows(d, out)
		case "catalog":
			err = broken(d.Decode(&s.Catalog))
		case "schema":
			err = broken(d.Decode(&s.Schema))
		case "error":
			problem := &api.Problem{}
			if err = broken(d.Decode(problem)); err == nil {
				err = problem
			}
		default:
			err = broken(d.Decode(new(json.RawMessage)))
		}
	}
	if err != nil {
		return err
	}
	return expect(d, '}')
}

func readRows(d *json.Decoder, out Output) error {
	err := expect(d, '[')
	for err == nil && d.More() {
		var row []json.RawMessage
		if err = broken(d.Decode(&row)); err == nil {
			err = out.Row(row)
		}
	}
	if err != nil {
		return err
	}
	return expect(d, ']')
}

func expect(d *json.Decoder, want json.Delim) error {
	got, err := d.Token()
	if err == nil && got != want {
		err = errors.New("it is not a result")
	}
	return broken(err)
}
