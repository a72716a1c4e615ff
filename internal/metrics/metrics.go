// Package metrics exports the controller's state under Argo Rollouts' names.
//
// A series that names an object is computed from the caches at each scrape, so
// it ends when the object does and costs nothing in between.
package metrics

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-rollouts/sluice/internal/trim"
	"github.com/sluice-rollouts/sluice/internal/version"
)

const (
	// scrapeTimeout bounds a scrape's wait for a cache that is still filling.
	scrapeTimeout = 3 * time.Second
	// sweepInterval is how long the counts of a deleted object may stay in memory.
	sweepInterval = 5 * time.Minute
)

var _ = promauto.With(metrics.Registry).NewGaugeFunc(prometheus.GaugeOpts{
	Name:        "argo_rollouts_controller_info",
	Help:        "The controller's version.",
	ConstLabels: prometheus.Labels{"version": version.String()},
}, func() float64 { return 1 })

// Options says which objects the process answers for.
type Options struct {
	// Rollouts covers Experiments and templates too.
	Rollouts, AnalysisRuns bool
	// Namespace, if set, is the only one watched.
	Namespace string
}

// Setup exports the objects in mgr's cache for as long as mgr leads. A standby
// exports none, so that a sum over replicas counts each object once.
func Setup(mgr manager.Manager, opts Options) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		c := &collector{log: mgr.GetLogger().WithName("metrics"), cache: mgr.GetCache()}
		if opts.AnalysisRuns {
			c.add(c.analysisRuns, AnalysisRuns)
		}
		if opts.Rollouts {
			templates, err := startTemplates(ctx, mgr, opts.Namespace)
			if err != nil {
				return fmt.Errorf("setting up metrics: %w", err)
			}
			c.add(c.rollouts, Rollouts)
			c.add(c.experiments, Experiments)
			c.sources = append(c.sources, templates.collect)
			if err := timeUpdates(ctx, mgr.GetCache()); err != nil {
				return fmt.Errorf("setting up metrics: %w", err)
			}
		}
		if err := metrics.Registry.Register(c); err != nil {
			return fmt.Errorf("setting up metrics: %w", err)
		}
		c.sweepUntilDone(ctx)
		return nil
	}))
}

// A source writes the series of one kind.
type source func(context.Context, series) error

type collector struct {
	log     logr.Logger
	cache   cache.Cache
	sources []source
	ledgers []*Ledger
}

func (c *collector) add(s source, l *Ledger) {
	l.open()
	c.sources, c.ledgers = append(c.sources, s), append(c.ledgers, l)
}

// Describe implements prometheus.Collector. Saying nothing spares each scrape
// a check of every series against its description.
func (c *collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. A kind that cannot be read is left
// out, and does not fail the scrape.
func (c *collector) Collect(out chan<- prometheus.Metric) {
	for _, collect := range c.sources {
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		if err := collect(ctx, out); err != nil && !meta.IsNoMatchError(err) && !errors.Is(err, context.Canceled) {
			c.log.V(1).Info("Leaving a kind out of the metrics", "cause", err.Error())
		}
		cancel()
	}
}

func (c *collector) sweepUntilDone(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			for _, ledger := range c.ledgers {
				ledger.sweep(func() (iter.Seq[client.Object], error) { return trim.All(ctx, c.cache, ledger.kind) })
			}
		}
	}
}

// describe declares a metric whose first labels name an object.
func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"namespace", "name"}, labels...), nil)
}

// series is where a scrape's samples go.
type series chan<- prometheus.Metric

func (s series) gauge(desc *prometheus.Desc, value float64, o client.Object, labels ...string) {
	s.sample(desc, prometheus.GaugeValue, value, o, labels...)
}

func (s series) sample(desc *prometheus.Desc, kind prometheus.ValueType, value float64, o client.Object, labels ...string) {
	// The labels came as JSON, and so are valid UTF-8.
	s <- prometheus.MustNewConstMetric(desc, kind, value, append([]string{o.GetNamespace(), o.GetName()}, labels...)...)
}

// oneHot writes a series for each phase, of which only the present one is 1.
func oneHot[P ~string](s series, desc *prometheus.Desc, phases []P, present P, o client.Object, labels ...string) {
	for _, phase := range phases {
		value := 0.0
		if phase == present {
			value = 1
		}
		s.gauge(desc, value, o, append(labels[:len(labels):len(labels)], string(phase))...)
	}
}
