// Package metrics defines everything that a process reports to Prometheus.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Set is one process's metrics.
type Set struct {
	Requests         *prometheus.HistogramVec
	Shed             *prometheus.CounterVec
	Ready            *prometheus.GaugeVec
	Restarts         *prometheus.CounterVec
	Spooled          prometheus.Counter
	SpoolBytes       prometheus.Gauge
	SpoolLimit       prometheus.Gauge
	Slots            *prometheus.CounterVec
	WithoutProfile   prometheus.Counter
	DroppedDecisions prometheus.Counter
	Events           *prometheus.CounterVec
	Invalid          *prometheus.CounterVec
	Lag              *prometheus.GaugeVec
	Freshness        *prometheus.HistogramVec

	// Reference describes each of them, in order.
	Reference []Description
	registry  *prometheus.Registry
}

// Description is a metric's line in the manual.
type Description struct {
	Name, Kind, Help string
	Labels           []string
}

// New returns a set in which nothing has been counted.
func New() *Set {
	s := &Set{registry: prometheus.NewRegistry()}
	s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.Requests = s.histogram("request_seconds", "The time to answer a request.", .0005, "listener", "route", "status")
	s.Shed = s.counter("shed_requests_total", "Requests refused because too many were under way.", "listener")
	s.Ready = s.gauge("ready", "1 if the role can do its job, as `/readyz` says.", "role")
	s.Restarts = s.counter("restarts_total", "Errors after which a processor started again from its checkpoint.", "worker")
	s.Spooled = s.counter("spooled_events_total", "Events written to the spool because Kafka did not acknowledge them in time.").WithLabelValues()
	s.SpoolBytes = s.gauge("spool_bytes", "What waits in the spool.").WithLabelValues()
	s.SpoolLimit = s.gauge("spool_limit_bytes", "What the spool may hold.").WithLabelValues()
	s.Slots = s.counter("slots_total", "Slots decided: `filled` or `empty`.", "outcome")
	s.WithoutProfile = s.counter("profile_failures_total", "Ad requests served without a profile because Redis did not answer in time.").WithLabelValues()
	s.DroppedDecisions = s.counter("dropped_decisions_total", "Decisions that were served but could not be logged.").WithLabelValues()
	s.Events = s.counter("events_total", "Valid events folded.", "type")
	s.Invalid = s.counter("invalid_events_total", "Events set aside.", "reason")
	s.Lag = s.gauge("lag_offsets", "How far a stage is behind its input, over the whole installation. Absent while it cannot be measured.", "stage")
	s.Freshness = s.histogram("freshness_seconds", "For each batch, how long its first record had been in the stage's input when the batch was stored.", .025, "stage")
	return s
}

// Stored notes that a stage has just stored a batch.
func (s *Set) Stored(stage string, batch []*kgo.Record) {
	if len(batch) > 0 {
		s.Freshness.WithLabelValues(stage).Observe(time.Since(batch[0].Timestamp).Seconds())
	}
}

// Handler answers a scrape.
func (s *Set) Handler() http.Handler { return promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}) }

func (s *Set) describe(kind, name, help string, labels []string) prometheus.Opts {
	s.Reference = append(s.Reference, Description{"adloom_" + name, kind, help, labels})
	return prometheus.Opts{Name: "adloom_" + name, Help: help}
}

func registered[C prometheus.Collector](s *Set, collector C) C {
	s.registry.MustRegister(collector)
	return collector
}

func (s *Set) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return registered(s, prometheus.NewCounterVec(prometheus.CounterOpts(s.describe("counter", name, help, labels)), labels))
}

func (s *Set) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return registered(s, prometheus.NewGaugeVec(prometheus.GaugeOpts(s.describe("gauge", name, help, labels)), labels))
}

func (s *Set) histogram(name, help string, smallest float64, labels ...string) *prometheus.HistogramVec {
	options := prometheus.HistogramOpts{Name: s.describe("histogram", name, help, labels).Name, Help: help, Buckets: prometheus.ExponentialBuckets(smallest, 2, 15)}
	return registered(s, prometheus.NewHistogramVec(options, labels))
}
