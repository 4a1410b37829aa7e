// Package metrics keeps a process's metrics, and writes them in Prometheus's text format. Label values must be govd's
// own constants, never text from a caller.
package metrics

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ContentType is that of the text that a Registry writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Registry is a set of metrics. The zero value is empty.
type Registry struct {
	mu       sync.Mutex
	families []func(io.Writer)
}

func (r *Registry) add(name, kind, help string, samples func(io.Writer)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.families = append(r.families, func(w io.Writer) {
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
		samples(w)
	})
}

// Text is every metric's present value.
func (r *Registry) Text() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	var text bytes.Buffer
	for _, write := range r.families {
		write(&text)
	}
	return text.Bytes()
}

// Gauge adds a metric that is read at each scrape. pairs alternates label names and values.
func (r *Registry) Gauge(name, help string, read func() float64, pairs ...string) {
	var names, values []string
	for pair := range slices.Chunk(pairs, 2) {
		names, values = append(names, pair[0]), append(values, pair[1])
	}
	r.add(name, "gauge", help, func(w io.Writer) { sample(w, name, labelled(names, values), read()) })
}

// Counter adds a metric that only grows, and returns a function that increments it.
func (r *Registry) Counter(name, help string, labels ...string) func(values ...string) {
	var mu sync.Mutex
	counts := map[string]float64{}
	r.add(name, "counter", help, func(w io.Writer) {
		mu.Lock()
		defer mu.Unlock()
		for _, series := range slices.Sorted(maps.Keys(counts)) {
			sample(w, name, series, counts[series])
		}
	})
	return func(values ...string) {
		mu.Lock()
		defer mu.Unlock()
		counts[labelled(labels, values)]++
	}
}

var bounds = [...]float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

type distribution struct {
	upTo       [len(bounds)]float64
	count, sum float64
}

// Histogram adds a distribution of durations with one label, and returns the call that adds to it.
func (r *Registry) Histogram(name, help, label string) func(value string, seconds float64) {
	var mu sync.Mutex
	all := map[string]distribution{}
	r.add(name, "histogram", help, func(w io.Writer) {
		mu.Lock()
		defer mu.Unlock()
		for _, value := range slices.Sorted(maps.Keys(all)) {
			d, series := all[value], labelled([]string{label}, []string{value})
			for i, bound := range bounds {
				sample(w, name+"_bucket", fmt.Sprintf(`%s,le="%g"`, series, bound), d.upTo[i])
			}
			sample(w, name+"_bucket", series+`,le="+Inf"`, d.count)
			sample(w, name+"_sum", series, d.sum)
			sample(w, name+"_count", series, d.count)
		}
	})
	return func(value string, seconds float64) {
		mu.Lock()
		defer mu.Unlock()
		d := all[value]
		for i, bound := range bounds {
			if seconds <= bound {
				d.upTo[i]++
			}
		}
		d.count, d.sum = d.count+1, d.sum+seconds
		all[value] = d
	}
}

var escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func labelled(names, values []string) string {
	pairs := make([]string, len(names))
	for i, name := range names {
		pairs[i] = name + `="` + escape.Replace(values[i]) + `"`
	}
	return strings.Join(pairs, ",")
}

func sample(w io.Writer, name, series string, value float64) {
	if series != "" {
		name += "{" + series + "}"
	}
	fmt.Fprintln(w, name, strconv.FormatFloat(value, 'f', -1, 64))
}
