package server

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	model "github.com/prometheus/client_model/go"

	"github.com/govd/govd/internal/version"
)

// countTimeout bounds how long a scrape waits for one count from the metastore.
const countTimeout = 2 * time.Second

// DurationBuckets are the bounds, in seconds, of every histogram of durations.
var DurationBuckets = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

// processMetrics are those of the library's own metrics that govd publishes.
var processMetrics = []string{
	"process_start_time_seconds", "process_resident_memory_bytes", "go_goroutines", "go_memstats_heap_alloc_bytes"}

type metrics struct {
	registry             *prometheus.Registry
	statements, refusals *prometheus.CounterVec
	durations            *prometheus.HistogramVec
}

func (c *Core) registerMetrics() {
	m := &c.metrics
	m.registry = prometheus.NewRegistry()
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	c.Metrics = promauto.With(m.registry)
	m.statements = c.Metrics.NewCounterVec(prometheus.CounterOpts{Name: "govd_statements_total",
		Help: "Statements that have ended, by front end and error code."}, []string{"front", "code"})
	m.durations = c.Metrics.NewHistogramVec(prometheus.HistogramOpts{Name: "govd_statement_duration_seconds",
		Help: "From a statement's arrival to its last row.", Buckets: DurationBuckets}, []string{"front"})
	m.refusals = c.Metrics.NewCounterVec(prometheus.CounterOpts{Name: "govd_refusals_total",
		Help: "Requests that never reached the gate."}, []string{"front", "action"})
	c.Metrics.NewGauge(prometheus.GaugeOpts{Name: "govd_build_info",
		Help: "The version that is running.", ConstLabels: prometheus.Labels{"version": version.String()}}).Set(1)

	c.Gauge("govd_statements_running", "Statements that are being prepared or computed.", c.admission.running.gauge)
	c.Gauge("govd_statements_open", "Statements that are waiting, running or being read.", c.admission.open.gauge)
	c.Gauge("govd_ready", "1 while the audit log can store events and the master key fits, without which nothing is served.",
		func() float64 {
			if c.Ready(context.Background()) != nil {
				return 0
			}
			return 1
		})
	c.Gauge("govd_audit_backlog", "Events that are stored, but not yet in the audit table.", counted(c.Audit.Backlog))
	c.Gauge("govd_privacy_requests_open", "Requests whose clock still runs.",
		counted(func(ctx context.Context) (int64, error) {
			open, _, err := c.Requests.Workload(ctx, time.Now())
			return open, err
		}))
	c.Gauge("govd_privacy_requests_overdue", "Those of them whose deadline has passed.",
		counted(func(ctx context.Context) (int64, error) {
			_, overdue, err := c.Requests.Workload(ctx, time.Now())
			return overdue, err
		}))
}

// Gauge registers a metric that is read at each scrape.
func (c *Core) Gauge(name, help string, read func() float64) {
	c.Metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
}

// counted turns a count into a gauge. It gives NaN if the count fails, since zero would say that all is well.
func counted(count func(context.Context) (int64, error)) func() float64 {
	return func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
		defer cancel()
		n, err := count(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(n)
	}
}

// MetricsHandler answers a scrape by Prometheus.
func (c *Core) MetricsHandler() http.Handler {
	return promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*model.MetricFamily, error) {
		all, err := c.metrics.registry.Gather()
		return slices.DeleteFunc(all, func(m *model.MetricFamily) bool {
			return !strings.HasPrefix(m.GetName(), "govd_") && !slices.Contains(processMetrics, m.GetName())
		}), err
	}), promhttp.HandlerOpts{})
}
