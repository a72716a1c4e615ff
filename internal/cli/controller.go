package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-rollouts/sluice/engine"
	"github.com/sluice-rollouts/sluice/internal/controller"
	"github.com/sluice-rollouts/sluice/internal/install"
	"github.com/sluice-rollouts/sluice/internal/version"
)

const sigV4HostsUsage = "hosts besides AWS's own that a metric's sigv4 may sign for, as name[:port] or *.domain"

const serviceAccountNamespace = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

var allControllers = []string{controller.Rollouts, controller.Analysis}

type controllerFlags struct {
	controller.Options
	kube    configFlags
	log     logFlags
	routers routerFlags

	namespaceSelector       string
	bindAddress             string
	metricsPort, healthPort uint16
	qps                     float32
	burst                   int
}

func newControllerCommand() *cobra.Command {
	f := &controllerFlags{kube: configFlags{passwords: true}}
	cmd := &cobra.Command{
		Use:     "controller",
		Short:   "Run the controller",
		Args:    cobra.NoArgs,
		Version: version.String(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.register(cmd.Flags())
	return cmd
}

func (f *controllerFlags) register(flags *pflag.FlagSet) {
	f.kube.register(flags)
	f.log.register(flags)
	f.routers.register(flags)

	flags.StringSliceVar(&f.Controllers, "controllers", allControllers, "the controllers to run")
	flags.BoolVar(&f.Namespaced, "namespaced", false, "watch only the controller's own namespace")
	flags.StringVar(&f.namespaceSelector, "namespace-selector", "", "handle only the namespaces whose labels match this selector, such as shard=a")
	flags.StringVar(&f.InstanceID, "instance-id", "", "handle only the objects with this controller-instance-id label")
	flags.BoolVar(&f.ObserveOnly, "observe-only", false, "take no Lease and write nothing, but log what would have been written")
	flags.BoolVar(&f.SelfServiceNotifications, "self-service-notification-enabled", false, "read notification settings from each Rollout's namespace too")
	flags.DurationVar(&f.RouteSettle, "route-settle", engine.DefaultRouteSettle, "how long routes must stay unchanged before proxies are taken to know of them")
	flags.BoolVar(&f.AllowLinkLocal, "analysis-allow-link-local", false, "let metric providers reach link-local addresses")
	flags.StringSliceVar(&f.SigV4Hosts, "analysis-sigv4-hosts", nil, sigV4HostsUsage)
	flags.IntVar(&f.RolloutWorkers, "rollout-threads", 24, "how many Rollouts are reconciled at once")
	flags.IntVar(&f.AnalysisWorkers, "analysis-threads", 30, "how many AnalysisRuns are reconciled at once")
	flags.Float32Var(&f.qps, "qps", 0, "requests a second to the API server; 0 leaves that to the server's own fairness")
	flags.IntVar(&f.burst, "burst", 80, "requests allowed at once beyond --qps")

	flags.StringVar(&f.bindAddress, "bind-address", "", "the address of the metrics and health ports; all of them by default")
	flags.Uint16Var(&f.metricsPort, "metricsPort", 8090, "the port of /metrics")
	flags.Uint16Var(&f.healthPort, "healthzPort", 8080, "the port of /healthz and /readyz")
	flags.StringVar(&f.ProfilingAddress, "enable-pprof-address", "", "serve pprof on this address, such as 127.0.0.1:6060")

	flags.BoolVar(&f.LeaderElect, "leader-elect", true, "act only while holding the leader Lease")
	flags.DurationVar(&f.LeaseDuration, "leader-election-lease-duration", 15*time.Second, "how long others wait for a silent leader")
	flags.DurationVar(&f.RenewDeadline, "leader-election-renew-deadline", 10*time.Second, "how long the leader tries to renew before it stops")
	// A standby tries up to 2.2 periods apart, so Argo's 2s would make a hand-over take nearly 5s.
	flags.DurationVar(&f.RetryPeriod, "leader-election-retry-period", time.Second, "how often the Lease is renewed or tried")
	flags.StringVar(&f.LeaseName, "leader-election-id", "", "the name of the Lease; by default Argo Rollouts' own")

	acceptArgoFlags(flags)
}

func (f *controllerFlags) run(cmd *cobra.Command) error {
	for _, name := range f.Controllers {
		if !slices.Contains(allControllers, name) {
			return fmt.Errorf("--controllers has %q; the controllers are %s", name, strings.Join(allControllers, " and "))
		}
	}
	if len(f.Controllers) == 0 {
		return fmt.Errorf("--controllers is empty; the controllers are %s", strings.Join(allControllers, " and "))
	}
	if f.ObserveOnly && !slices.Contains(f.Controllers, controller.Rollouts) {
		return errors.New("--observe-only runs no analysis, so --controllers must include rollouts")
	}
	if f.RouteSettle < 0 {
		return fmt.Errorf("--route-settle is %s; it must not be negative", f.RouteSettle)
	}
	if err := f.parseNamespaceSelector(); err != nil {
		return err
	}
	log, err := f.log.install(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	logIdleFlags(cmd.Flags(), log)
	config, err := f.kube.restConfig()
	if err != nil {
		return err
	}
	config.QPS, config.Burst = cmp.Or(f.qps, -1), f.burst
	config.UserAgent = "sluice"

	opts := f.Options
	opts.Namespace = f.namespace()
	opts.MetricsAddress, opts.HealthAddress = f.address(f.metricsPort), f.address(f.healthPort)
	opts.Routers = f.routers.build
	return controller.Run(cmd.Context(), config, log, opts)
}

func (f *controllerFlags) parseNamespaceSelector() error {
	selector, err := labels.Parse(f.namespaceSelector)
	switch {
	case err != nil:
		return fmt.Errorf("--namespace-selector must be a label selector, such as shard=a: %w", err)
	case selector.Empty():
	case f.Namespaced:
		return errors.New("--namespaced and --namespace-selector both choose namespaces; give only one")
	default:
		f.NamespaceSelector = selector
	}
	return nil
}

func (f *controllerFlags) address(port uint16) string {
	return net.JoinHostPort(f.bindAddress, strconv.Itoa(int(port)))
}

// namespace is the controller's own.
func (f *controllerFlags) namespace() string {
	mounted, _ := os.ReadFile(serviceAccountNamespace) // It is absent outside a pod.
	if namespace := cmp.Or(f.kube.Context.Namespace, os.Getenv("POD_NAMESPACE"), strings.TrimSpace(string(mounted))); namespace != "" {
		return namespace
	}
	if namespace, _, err := f.kube.loader().Namespace(); err == nil && f.Namespaced {
		return namespace
	}
	return install.DefaultNamespace
}
