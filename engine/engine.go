// Package engine runs Rollouts and Experiments.
//
// Each change to a Rollout, or to anything that it last read, leads to one pass:
// observe, plan, guard, apply, status. docs/architecture.md has the rules that
// every pass keeps.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	policyv1client "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/dryrun"
	"github.com/sluice-rollouts/sluice/engine/internal/guard"
	"github.com/sluice-rollouts/sluice/engine/internal/kube"
	"github.com/sluice-rollouts/sluice/engine/internal/loop"
	"github.com/sluice-rollouts/sluice/engine/internal/observe"
	"github.com/sluice-rollouts/sluice/engine/internal/plan"
	"github.com/sluice-rollouts/sluice/engine/internal/release"
	"github.com/sluice-rollouts/sluice/internal/batch"
	"github.com/sluice-rollouts/sluice/internal/metrics"
	"github.com/sluice-rollouts/sluice/internal/terse"
	"github.com/sluice-rollouts/sluice/traffic"
)

// DefaultRouteSettle is the usual value of [Options.RouteSettle].
const DefaultRouteSettle = 3 * time.Second

const defaultWorkers = 24

// Options configures the engine.
type Options struct {
	// Routers are the meshes and load balancers that Rollouts may use.
	Routers []traffic.Router
	// RouteSettle is how long routes must stay unchanged before proxies are
	// taken to know of them. A Rollout's annotation overrides it.
	RouteSettle time.Duration
	// Namespace, if set, is the only one watched.
	Namespace string
	// Shard, if set, leaves the namespaces outside it to other controllers.
	Shard Shard
	// InstanceID selects the Rollouts that carry it as a label. If it is empty,
	// those with no such label are selected.
	InstanceID string
	// Workers is how many Rollouts are reconciled at once, 24 by default.
	Workers int
	// Recorder takes the Rollouts' events.
	Recorder record.EventRecorder
	// ObserveOnly logs each write instead of sending it, and records no event.
	ObserveOnly bool
}

// Setup adds the engine's controllers to mgr.
func Setup(mgr manager.Manager, opts Options) error {
	if opts.Recorder == nil {
		return errors.New("setting up the engine: Options.Recorder is required")
	}
	if err := kedav1alpha1.AddToScheme(mgr.GetScheme()); err != nil {
		return fmt.Errorf("setting up the engine: %w", err)
	}
	uncached, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return fmt.Errorf("setting up the engine: %w", err)
	}
	policy, err := policyv1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fmt.Errorf("setting up the engine: %w", err)
	}
	marks := release.MarksOf(opts.Routers)
	d := &dispatcher{watchers: &cluster.Watchers{}, experimentWatchers: &cluster.Watchers{Root: cluster.Experiment}, marks: marks}
	d.caches = &kube.Caches{
		Server:    kube.Reader{Client: uncached},
		Shared:    mgr.GetCache(),
		Config:    mgr.GetConfig(),
		Options:   cacheOptions(mgr, opts.Namespace),
		Filter:    opts.Shard,
		Claimants: marks.Claimants,
		Changed:   d.changed,
		Unwatched: d.unwatched,
	}
	server := kube.Server{Reader: d.caches.Server, Terse: terse.New(mgr), Policy: policy.RESTClient(), Wrote: d.caches.Wrote}
	var writer cluster.Writer = server
	if opts.ObserveOnly {
		d.dryRun = dryrun.New(mgr.GetLogger().WithName("observe-only"), time.Now)
		writer = d.dryRun
	}
	d.arrivals = &arrivals{cache: d.caches, byNamespace: opts.Shard != nil}
	rollouts := &loop.Loop{
		Cache: confine(d.caches, opts.Shard), Live: confine(server, opts.Shard), Writer: writer, Watchers: d.watchers,
		InstanceID: opts.InstanceID, Arrived: d.arrivals.includes, Current: d.caches.Current,
		Observer: observe.Observer{Routers: opts.Routers, Settle: opts.RouteSettle, Now: time.Now},
		Plan:     plan.Next,
		Guard:    guard.Check,
		Reporter: reporter{log: mgr.GetLogger().WithName("rollout"), recorder: opts.Recorder, observeOnly: opts.ObserveOnly},
	}
	d.departures = &release.Departures{Routers: opts.Routers, Live: server, Writer: writer, InstanceID: opts.InstanceID}
	releaser := &release.Releaser{Cache: d.caches, Live: server, Writer: writer, Marks: marks, InstanceID: opts.InstanceID}

	return errors.Join(
		d.add(mgr, "rollout", &d.rollouts, cmp.Or(opts.Workers, defaultWorkers), metrics.Rollouts.Timed(func(ctx context.Context, r reconcile.Request) (reconcile.Result, error) {
			d.lobby.leave(r.NamespacedName)
			if d.hurried.has(r.NamespacedName) {
				ctx = batch.Hurry(ctx)
			}
			return wakeAt(rollouts.Pass(ctx, r.NamespacedName), d.hurried.priority(r.NamespacedName, routine)), nil
		})),
		d.add(mgr, "experiment", &d.experiments, cmp.Or(opts.Workers, defaultWorkers), metrics.Experiments.Timed(runExperiments(d, rollouts, opts.Recorder))),
		d.add(mgr, "release", &d.releases, 1, func(ctx context.Context, r reconcile.Request) (reconcile.Result, error) {
			err := d.departures.Release(ctx, r.NamespacedName)
			if opts.Shard == nil || opts.Shard.Has(r.Namespace) {
				err = errors.Join(err, releaser.Release(ctx, r.NamespacedName))
			}
			return reconcile.Result{}, err
		}),
	)
}

func cacheOptions(mgr manager.Manager, namespace string) cache.Options {
	options := cache.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return options
}
