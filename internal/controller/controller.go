// Package controller puts the controller process together: the manager, its
// caches, leader election, endpoints and reconcilers.
package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	goruntime "runtime"
	"slices"
	"time"

	"github.com/go-logr/logr"
	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/providers"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine"
	"github.com/sluice-rollouts/sluice/internal/batch"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/metrics"
	"github.com/sluice-rollouts/sluice/internal/notify"
	"github.com/sluice-rollouts/sluice/internal/shard"
	"github.com/sluice-rollouts/sluice/internal/trim"
	"github.com/sluice-rollouts/sluice/internal/version"
	"github.com/sluice-rollouts/sluice/traffic"
)

// The controllers that a process can run.
const (
	Rollouts = "rollouts"
	Analysis = "analysis"
)

// Options configures the process.
type Options struct {
	// Controllers lists those to run.
	Controllers []string
	// Namespace is the controller's own, with the Lease and providers' profiles.
	Namespace string
	// Namespaced confines the controller to that namespace.
	Namespaced bool
	// NamespaceSelector, if set, confines it to the namespaces with matching labels.
	NamespaceSelector labels.Selector
	InstanceID        string
	// ObserveOnly runs the engine alone, with no Lease, and sends none of its writes.
	ObserveOnly bool
	// SelfServiceNotifications reads settings from the Rollouts' namespaces too.
	SelfServiceNotifications bool

	MetricsAddress, HealthAddress, ProfilingAddress string

	LeaseName                                 string
	LeaderElect                               bool
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration

	RolloutWorkers, AnalysisWorkers int
	RouteSettle                     time.Duration
	// Routers builds the routers. Its reader is uncached.
	Routers        func(context.Context, client.Reader) ([]traffic.Router, error)
	AllowLinkLocal bool
	SigV4Hosts     []string

	// shard follows from NamespaceSelector.
	shard engine.Shard
}

func (o *Options) runs(controller string) bool { return slices.Contains(o.Controllers, controller) }

// watched is the namespace to watch, or empty for all.
func (o *Options) watched() string {
	if o.Namespaced {
		return o.Namespace
	}
	return ""
}

// leaseName is Argo Rollouts' own, so that the two never act at once. A process
// that only runs analysis has another, and can lead beside the main one.
func (o *Options) leaseName() string {
	name := "argo-rollouts-controller-lock"
	if !o.runs(Rollouts) {
		name = "sluice-analysis-lock"
	}
	if o.InstanceID != "" {
		name += "-" + o.InstanceID
	}
	if o.NamespaceSelector != nil {
		name += fmt.Sprintf("-%.5x", sha256.Sum256([]byte(o.NamespaceSelector.String())))
	}
	return cmp.Or(o.LeaseName, name)
}

// Run runs the controller until ctx ends.
func Run(ctx context.Context, config *rest.Config, log logr.Logger, opts Options) error {
	config = rest.CopyConfig(config)
	config.Wrap(metrics.CountRequests)
	batch.Reads(config)
	if opts.ObserveOnly {
		opts.LeaderElect = false
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	}
	if problems := validation.IsDNS1123Subdomain(opts.leaseName()); opts.LeaderElect && len(problems) > 0 {
		return fmt.Errorf("%q cannot be the name of a Lease; name it with --leader-election-id, in lower-case letters, digits, dots and hyphens", opts.leaseName())
	}
	if opts.ProfilingAddress == "" {
		goruntime.MemProfileRate = 0 // Nobody could read the samples, which take 2 MiB.
	}
	go paceCollector(ctx)
	go paceThreads(ctx)
	go shedProgram(ctx, log)
	if opts.NamespaceSelector != nil {
		namespaces, err := shard.Follow(ctx, config, opts.NamespaceSelector)
		if err != nil {
			return err
		}
		opts.shard = namespaces
	}
	mgr, err := newManager(config, log, &opts)
	if err != nil {
		return err
	}
	if opts.ObserveOnly {
		err = setupEngine(ctx, mgr, &opts, &record.FakeRecorder{})
	} else {
		var stop func()
		stop, err = setup(ctx, mgr, &opts)
		defer stop()
	}
	if err != nil {
		return err
	}

	log.Info("Starting", "version", version.String(), "controllers", opts.Controllers, "observeOnly", opts.ObserveOnly,
		"namespace", opts.Namespace, "namespaced", opts.Namespaced, "instanceID", opts.InstanceID)
	if err := mgr.Start(ctx); err != nil {
		return err
	}
	log.Info("Stopped")
	return nil
}

// setup adds all that a process which acts runs. Call stop even after an error.
func setup(ctx context.Context, mgr manager.Manager, opts *Options) (stop func(), err error) {
	recorder, stop := newRecorder(mgr)
	go reportPermissions(ctx, mgr.GetClient(), mgr.GetLogger(), opts)

	if opts.runs(Rollouts) {
		notifier, err := notify.Setup(ctx, mgr, notify.Options{Namespace: opts.Namespace, SelfService: opts.SelfServiceNotifications && !opts.Namespaced})
		if err == nil {
			err = setupEngine(ctx, mgr, opts, announcer{recorder, notifier})
		}
		if err != nil {
			return stop, err
		}
	}
	if opts.runs(Analysis) {
		if err := setupAnalysis(mgr, opts, recorder); err != nil {
			return stop, err
		}
	}
	return stop, metrics.Setup(mgr, metrics.Options{Rollouts: opts.runs(Rollouts), AnalysisRuns: opts.runs(Analysis), Namespace: opts.watched()})
}

func setupEngine(ctx context.Context, mgr manager.Manager, opts *Options, recorder record.EventRecorder) error {
	routers, err := opts.Routers(ctx, mgr.GetAPIReader())
	if err != nil {
		return err
	}
	return engine.Setup(mgr, engine.Options{
		Routers: routers, RouteSettle: opts.RouteSettle, Recorder: recorder, ObserveOnly: opts.ObserveOnly,
		Namespace: opts.watched(), Shard: opts.shard, InstanceID: opts.InstanceID, Workers: opts.RolloutWorkers,
	})
}

func setupAnalysis(mgr manager.Manager, opts *Options, recorder record.EventRecorder) error {
	all, err := providers.All(providers.Settings{Cluster: mgr.GetConfig(), AllowLinkLocal: opts.AllowLinkLocal, SigV4Hosts: opts.SigV4Hosts})
	if err != nil {
		return err
	}
	return analysis.Setup(mgr, analysis.Options{
		Providers: all, Recorder: recorder,
		Namespace: opts.Namespace, InstanceID: opts.InstanceID, Workers: opts.AnalysisWorkers,
	})
}

// Scheme has the types that the engine reads.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(kedav1alpha1.AddToScheme(scheme))
	utilruntime.Must(lenient.AddToScheme(scheme))
	return scheme
}

func newManager(config *rest.Config, log logr.Logger, opts *Options) (manager.Manager, error) {
	caches, err := cacheOptions(opts)
	if err != nil {
		return nil, err
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme:         Scheme(),
		Logger:         log,
		MapperProvider: newMapper,
		Cache:          caches,
		NewCache: func(config *rest.Config, options cache.Options) (cache.Cache, error) {
			return trim.NewCache(config, options, opts.shard)
		},
		Metrics:                metricsserver.Options{BindAddress: opts.MetricsAddress},
		HealthProbeBindAddress: opts.HealthAddress,
		PprofBindAddress:       opts.ProfilingAddress,

		LeaderElection:                opts.LeaderElect,
		LeaderElectionID:              opts.leaseName(),
		LeaderElectionNamespace:       opts.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &opts.LeaseDuration,
		RenewDeadline:                 &opts.RenewDeadline,
		RetryPeriod:                   &opts.RetryPeriod,
	})
	if err == nil {
		err = requireCRDs(mgr.GetRESTMapper(), opts)
	}
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster lacks Sluice's CRDs, which `sluice manifests` prints: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, err
	}
	return mgr, mgr.AddReadyzCheck("ping", healthz.Ping)
}

// requireCRDs checks for the kinds that the process cannot start without. Any
// other, such as Experiment, is picked up when it arrives.
func requireCRDs(mapper meta.RESTMapper, opts *Options) error {
	for controller, kind := range map[string]string{Rollouts: v1alpha1.KindRollout, Analysis: v1alpha1.KindAnalysisRun} {
		if !opts.runs(controller) {
			continue
		}
		if _, err := mapper.RESTMapping(v1alpha1.GroupVersion.WithKind(kind).GroupKind(), v1alpha1.GroupVersion.Version); err != nil {
			return err
		}
	}
	return nil
}

// cacheOptions keeps other instances' objects out of the manager's cache, which
// is only for the kinds that carry an instance's label.
func cacheOptions(opts *Options) (cache.Options, error) {
	operator, values := selection.DoesNotExist, []string(nil)
	if opts.InstanceID != "" {
		operator, values = selection.Equals, []string{opts.InstanceID}
	}
	instance, err := labels.NewRequirement(v1alpha1.LabelInstanceID, operator, values)
	if err != nil {
		return cache.Options{}, fmt.Errorf("--instance-id must be a label value: %w", err)
	}
	options := cache.Options{DefaultLabelSelector: labels.NewSelector().Add(*instance)}
	if opts.Namespaced {
		options.DefaultNamespaces = map[string]cache.Config{opts.Namespace: {}}
	}
	return options, nil
}
