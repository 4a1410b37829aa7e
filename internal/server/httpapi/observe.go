package httpapi

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/govd/govd/internal/server/metrics"
)

func (s *Server) metricsRoute() {
	m := &s.Door.Metrics
	count := m.Counter("govd_http_requests_total", "HTTP requests, by route and status.", "route", "status")
	measure := m.Histogram("govd_http_request_duration_seconds", "How long HTTP requests took.", "route")
	s.observe = func(route string, status int, took time.Duration) {
		count(route, strconv.Itoa(status))
		measure(route, took.Seconds())
	}
	m.Gauge("govd_ready",
		"1 while the audit log can store events and the master key fits, without which nothing is served.", func() float64 {
			if s.ready(context.Background()) != nil {
				return 0
			}
			return 1
		})
	m.Gauge("govd_audit_backlog", "Events that are stored, but not yet in the audit table.", counted(s.w.Audit.Backlog))
	m.Gauge("govd_privacy_requests_open", "Requests whose clock still runs.", counted(func(ctx context.Context) (int64, error) {
		open, _, err := s.w.Requests.Workload(ctx, time.Now())
		return open, err
	}))
	m.Gauge("govd_privacy_requests_overdue", "Those of them whose deadline has passed.", counted(func(ctx context.Context) (int64, error) {
		_, overdue, err := s.w.Requests.Workload(ctx, time.Now())
		return overdue, err
	}))
	s.mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", metrics.ContentType)
		_, _ = w.Write(m.Text())
	})
}

// countPatience bounds how long a scrape waits for one count from the metastore.
const countPatience = 2 * time.Second

// counted turns a count into a gauge. It gives NaN if the count fails, since zero would say that all is well.
func counted(count func(context.Context) (int64, error)) func() float64 {
	return func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), countPatience)
		defer cancel()
		n, err := count(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(n)
	}
}

// logRequest logs the route's pattern instead of the path, which could contain personal data.
func (s *Server) logRequest(r *http.Request, v *visit, w *reply, began time.Time) {
	if isHealth(r) {
		return
	}
	route := r.Pattern
	if route == "" && r.Method != http.MethodConnect {
		_, route = s.mux.Handler(r)
	}
	route, status, took := cmp.Or(route, "none"), cmp.Or(w.status, http.StatusOK), time.Since(began)
	s.observe(route, status, took)
	s.Door.Log.Info("request", "request_id", v.caller.RequestID, "route", route,
		"status", status, "principal_id", v.caller.ID, "ms", took.Milliseconds())
}

func isHealth(r *http.Request) bool { return r.URL.Path == "/healthz" || r.URL.Path == "/readyz" }
