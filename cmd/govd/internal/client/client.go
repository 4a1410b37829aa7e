// Package client calls govd's HTTP API, over a network or in the same process.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/version"
)

// maxRateRetries bounds how often a rate-limited request is retried.
const maxRateRetries = 5

// Client calls the API as one caller. A refusal by the server is returned as an *api.Problem.
type Client struct {
	Transport http.RoundTripper
	URL       string
	Token     string
	Purpose   string
}

// Call sends in as JSON, and decodes the reply into out. Either may be nil.
func (c *Client) Call(ctx context.Context, method, path string, in, out any) error {
	reply, err := c.send(ctx, method, path, in)
	if err != nil {
		return err
	}
	defer reply.Close()
	if out == nil {
		return nil
	}
	return broken(json.NewDecoder(reply).Decode(out))
}

func (c *Client) send(ctx context.Context, method, path string, in any) (io.ReadCloser, error) {
	var content []byte
	if in != nil {
		var err error
		if content, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	for attempt := 0; ; attempt++ {
		reply, wait, err := c.do(ctx, method, path, "application/json", bytes.NewReader(content))
		if wait == 0 || attempt == maxRateRetries {
			return reply, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Download returns the whole body of a reply.
func (c *Client) Download(ctx context.Context, path string) ([]byte, error) {
	reply, err := c.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	content, err := io.ReadAll(reply)
	return content, broken(err)
}

// do sends one request. It follows no redirect, which would send the token elsewhere. A non-zero wait means that the
// request was rate limited, and may safely be repeated after that time.
func (c *Client) do(ctx context.Context, method, path, contentType string,
	content io.Reader) (_ io.ReadCloser, wait time.Duration, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, content)
	if err != nil {
		return nil, 0, fault.New(fault.Invalid, "the server's URL is not valid: %w", err)
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("User-Agent", "govd/"+version.String())
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if c.Purpose != "" {
		request.Header.Set(api.PurposeHeader, c.Purpose)
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, 0, fault.New(fault.Unavailable, "no answer from %s: %w", c.URL, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, 0, nil
	}
	defer response.Body.Close()
	if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); response.StatusCode == http.StatusTooManyRequests {
		wait = time.Duration(min(max(seconds, 1), 60)) * time.Second
	}
	problem := &api.Problem{}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(problem) != nil || problem.Code == "" {
		return nil, wait, fault.New(fault.Unavailable,
			"%s answered with the status %d, and not as govd does", c.URL, response.StatusCode)
	}
	return nil, wait, problem
}

func broken(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "the server's reply broke off, or is not govd's: %w", err)
}
