package metrics

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// The ledgers of the three kinds that are reconciled.
var (
	Rollouts     = newLedger("rollout", &lenient.Rollout{})
	AnalysisRuns = newLedger("analysis_run", &lenient.AnalysisRun{})
	Experiments  = newLedger("experiment", &lenient.Experiment{})
)

// A Count is something that happens to a Rollout, by event type and reason.
type Count struct{ desc *prometheus.Desc }

// What is counted for a Rollout.
var (
	Events              = Count{describe("rollout_events_total", "Events recorded for a Rollout.", "type", "reason")}
	NotificationsSent   = Count{describe("notification_send_success", "Notifications delivered for a Rollout.", "type", "reason")}
	NotificationsFailed = Count{describe("notification_send_error", "Notifications that could not be delivered for a Rollout.", "type", "reason")}

	notificationSeconds = describe("notification_send", "Seconds that a Rollout's notifications took to deliver.")
)

// bounds are Argo Rollouts' buckets, in seconds.
var bounds = [...]float64{0.01, 0.15, 0.25, 0.5, 1}

// A Ledger keeps counts for each object of a kind. Prometheus' own vectors take
// several times the memory, and would keep the series of deleted objects.
//
// It keeps nothing in a process that does not export the kind.
type Ledger struct {
	kind              client.Object
	seconds, failures *prometheus.Desc

	mu       sync.Mutex
	accounts map[types.NamespacedName]*account
}

type account struct {
	reconciles    histogram
	failures      uint32
	notifications *histogram
	tallies       []tally
}

type tally struct {
	of unique.Handle[happening]
	n  uint32
}

// A happening is the same for every Rollout, and so is held once.
type happening struct {
	count             Count
	eventType, reason string
}

type histogram struct {
	atMost [len(bounds)]uint32
	count  uint32
	sum    float64
}

func newLedger(prefix string, kind client.Object) *Ledger {
	return &Ledger{
		kind:     kind,
		seconds:  describe(prefix+"_reconcile", "Seconds that an object's reconciles took."),
		failures: describe(prefix+"_reconcile_error", "Failures in an object's reconciles."),
	}
}

// Timed records how long each of r's reconciles takes, and whether it fails.
func (l *Ledger) Timed(r reconcile.Func) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		start := time.Now()
		result, err := r(ctx, request)
		l.update(request.NamespacedName, func(a *account) { a.reconciles.observe(time.Since(start)) })
		if err != nil {
			l.Failed(request.NamespacedName)
		}
		return result, err
	}
}

// Failed records a failure that a reconcile deals with by itself.
func (l *Ledger) Failed(name types.NamespacedName) {
	l.update(name, func(a *account) { a.failures++ })
}

// Add counts one for a Rollout.
func (c Count) Add(rollout types.NamespacedName, eventType, reason string) {
	of := unique.Make(happening{c, eventType, reason})
	Rollouts.update(rollout, func(a *account) {
		for i := range a.tallies {
			if t := &a.tallies[i]; t.of == of {
				t.n++
				return
			}
		}
		a.tallies = append(a.tallies, tally{of, 1})
	})
}

// NotificationTook records how long a Rollout's notification took to send.
func NotificationTook(rollout types.NamespacedName, d time.Duration) {
	Rollouts.update(rollout, func(a *account) {
		if a.notifications == nil {
			a.notifications = &histogram{}
		}
		a.notifications.observe(d)
	})
}

func (l *Ledger) open() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accounts = map[types.NamespacedName]*account{}
}

func (l *Ledger) update(name types.NamespacedName, change func(*account)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts == nil {
		return
	}
	if l.accounts[name] == nil {
		l.accounts[name] = &account{}
	}
	change(l.accounts[name])
}

// statement returns a copy of an account, so that no reconcile waits on a scrape.
func (l *Ledger) statement(name types.NamespacedName) (copied account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.accounts[name]; a != nil {
		copied = *a
		copied.tallies = slices.Clone(a.tallies)
		if a.notifications != nil {
			copied.notifications = new(*a.notifications)
		}
	}
	return copied
}

func (l *Ledger) collect(out series, o client.Object) {
	a := l.statement(client.ObjectKeyFromObject(o))
	if a.reconciles.count > 0 {
		out <- a.reconciles.metric(l.seconds, o)
	}
	if a.failures > 0 {
		out.sample(l.failures, prometheus.CounterValue, float64(a.failures), o)
	}
	if a.notifications != nil {
		out <- a.notifications.metric(notificationSeconds, o)
	}
	for _, t := range a.tallies {
		of := t.of.Value()
		out.sample(of.count.desc, prometheus.CounterValue, float64(t.n), o, of.eventType, of.reason)
	}
}

// sweep closes the accounts of objects that are gone.
func (l *Ledger) sweep(list func() (iter.Seq[client.Object], error)) {
	l.mu.Lock()
	gone := maps.Clone(l.accounts) // Before the listing, which lacks what is newer.
	l.mu.Unlock()

	present, err := list()
	if err != nil {
		return
	}
	for obj := range present {
		delete(gone, client.ObjectKeyFromObject(obj))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for name := range gone {
		delete(l.accounts, name)
	}
}

func (h *histogram) observe(d time.Duration) {
	h.count++
	h.sum += d.Seconds()
	for i, bound := range bounds {
		if d.Seconds() <= bound {
			h.atMost[i]++
		}
	}
}

func (h *histogram) metric(desc *prometheus.Desc, o client.Object) prometheus.Metric {
	buckets := make(map[float64]uint64, len(bounds))
	for i, bound := range bounds {
		buckets[bound] = uint64(h.atMost[i])
	}
	return prometheus.MustNewConstHistogram(desc, uint64(h.count), h.sum, buckets, o.GetNamespace(), o.GetName())
}
