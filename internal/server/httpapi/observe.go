package httpapi

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/govd/govd/internal/server"
)

func (s *Server) metricsRoute() {
	s.requests = s.Metrics.NewCounterVec(prometheus.CounterOpts{Name: "govd_http_requests_total",
		Help: "HTTP requests, by route and status."}, []string{"route", "status"})
	s.durations = s.Metrics.NewHistogramVec(prometheus.HistogramOpts{Name: "govd_http_request_duration_seconds",
		Help: "How long HTTP requests took.", Buckets: server.DurationBuckets}, []string{"route"})
	s.mux.Handle("GET /metrics", s.MetricsHandler())
}

// logRequest logs the route's pattern instead of the path, which could contain personal data.
func (s *Server) logRequest(r *http.Request, v *requestState, w *reply, began time.Time) {
	if isHealth(r) {
		return
	}
	route := r.Pattern
	if route == "" && r.Method != http.MethodConnect {
		_, route = s.mux.Handler(r)
	}
	route, status, took := cmp.Or(route, "none"), cmp.Or(w.status, http.StatusOK), time.Since(began)
	s.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	s.durations.WithLabelValues(route).Observe(took.Seconds())
	s.Log.Info("request", "request_id", v.caller.RequestID, "route", route,
		"status", status, "principal_id", v.caller.ID, "ms", took.Milliseconds())
}

func isHealth(r *http.Request) bool { return r.URL.Path == "/healthz" || r.URL.Path == "/readyz" }
