package httpapi

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/results"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/statements"
)

// paged is a statement whose caller takes its result a page at a time. All its
// pages come from one run, under one audit event, and no row is stored.
type paged struct {
	*server.Cursor
	principal string
	size      int64
}

// pages holds the paused statements, keyed by the name of their next page. Each name works once, so a client that
// asks again for a lost page gets an error instead of silently skipping to the page after it.
type pages struct {
	next sync.Map
	// timeout is how long a page can be asked for.
	timeout time.Duration
}

// send sends one page. If more rows follow, it returns the "next_page" field to add to the reply.
func (p *pages) send(ctx context.Context, result *paged, out statements.Output) ([]string, error) {
	if more, err := result.Fetch(ctx, out, result.size); !more {
		return nil, err
	}
	name, taken := rand.Text(), make(chan struct{})
	w, expires := &waiting{principal: result.principal, result: result, taken: taken}, time.Now().Add(p.timeout)
	p.next.Store(name, w)
	go func() {
		select {
		case <-taken:
		case <-result.Ended():
			// Until the page expires, whoever asks for it is told why the statement stopped. Only that error is kept.
			stopped := &waiting{principal: w.principal, failure: result.Err(), taken: taken}
			if time.Now().Before(expires) && p.next.CompareAndSwap(name, w, stopped) {
				time.AfterFunc(time.Until(expires), func() { p.next.Delete(name) })
			} else {
				p.next.Delete(name)
			}
		}
	}()
	return []string{"next_page", name}, nil
}

// waiting is a page that nobody has asked for yet. It has a result or a failure.
type waiting struct {
	principal string
	result    *paged
	failure   error
	taken     chan struct{}
}

func (p *pages) take(name, principal string) *waiting {
	if found, ok := p.next.Load(name); !ok || found.(*waiting).principal != principal {
		return nil
	}
	found, ok := p.next.LoadAndDelete(name)
	if !ok {
		return nil
	}
	close(found.(*waiting).taken)
	return found.(*waiting)
}

func (p *pages) closeAll() {
	for _, found := range p.next.Range {
		if result := found.(*waiting).result; result != nil {
			result.Close()
		}
	}
}

type pagePath struct {
	Page string `path:"page" doc:"The next_page of the page before"`
}

func (s *Server) resume(ctx context.Context, caller gate.Caller, name string) (*paged, error) {
	call := gate.Call{Service: "sql", Action: "getPage"}
	if page := s.pages.take(name, caller.ID); page != nil && page.result != nil {
		return page.result, nil
	} else if page != nil && page.failure != nil {
		return nil, s.Reject(ctx, caller, call, page.failure)
	}
	return nil, s.Reject(ctx, caller, call, fault.New(fault.NotFound,
		"there is no such page; each is given once, to whoever ran the statement, within %v of the one before",
		s.config.Limits.TransferTimeout))
}

func (s *Server) nextPage(ctx context.Context, caller gate.Caller, in *pagePath) (*huma.StreamResponse, error) {
	result, err := s.resume(ctx, caller, in.Page)
	return stream(ctx, results.JSON, false, func(out statements.Output) ([]string, error) { return s.pages.send(ctx, result, out) }), err
}

func (s *Server) closeResult(ctx context.Context, caller gate.Caller, in *pagePath) (*none, error) {
	result, err := s.resume(ctx, caller, in.Page)
	if err == nil {
		result.Close()
	}
	return nil, err
}
