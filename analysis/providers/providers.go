// Package providers puts together the providers that Sluice ships.
package providers

import (
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/auth"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/analysis/providers/cloudwatch"
	"github.com/sluice-rollouts/sluice/analysis/providers/compare"
	"github.com/sluice-rollouts/sluice/analysis/providers/datadog"
	"github.com/sluice-rollouts/sluice/analysis/providers/job"
	"github.com/sluice-rollouts/sluice/analysis/providers/newrelic"
	"github.com/sluice-rollouts/sluice/analysis/providers/prometheus"
	"github.com/sluice-rollouts/sluice/analysis/providers/web"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

// Settings configure the providers.
type Settings struct {
	// Cluster is where the runs are. With nil there is no job provider.
	Cluster *rest.Config
	// AllowLinkLocal lets requests reach link-local addresses.
	AllowLinkLocal bool
	// SigV4Hosts may get AWS signatures, as AWS's own hosts do. Each is a name or
	// *.domain, with or without a port.
	SigV4Hosts []string
}

// All returns every provider, keyed for analysis.Options. It reads the same
// environment variables as Argo Rollouts:
//
//	ARGO_ROLLOUTS_PROMETHEUS_ADDRESS
//	ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE, ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG
//	DD_API_KEY, DD_APP_KEY, DD_ADDRESS
func All(s Settings) (map[string]analysis.Provider, error) {
	if err := auth.SigV4Hosts(s.SigV4Hosts).Validate(); err != nil {
		return nil, err
	}
	network := egress.New(egress.Policy{AllowLinkLocal: s.AllowLinkLocal})
	prom, newRelic := prometheus.New(network, os.Getenv("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS"), s.SigV4Hosts), newrelic.New(network)
	all := map[string]analysis.Provider{
		runspec.Prometheus: prom,
		runspec.NewRelic:   newRelic,
		comparespec.Name:   compare.New(prom, newRelic),
		runspec.Web:        web.New(network),
		runspec.CloudWatch: cloudwatch.New(network),
		runspec.Datadog: datadog.New(network, datadog.Account{
			APIKey: os.Getenv("DD_API_KEY"), AppKey: os.Getenv("DD_APP_KEY"), Address: os.Getenv("DD_ADDRESS"),
		}),
	}
	if s.Cluster != nil {
		jobs, err := newJobProvider(s.Cluster)
		if err != nil {
			return nil, err
		}
		all[runspec.Job] = jobs
	}
	return all, nil
}

func newJobProvider(cluster *rest.Config) (*job.Provider, error) {
	place := job.Place{Namespace: os.Getenv("ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE")}
	config := rest.CopyConfig(cluster)
	if path := os.Getenv("ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG"); path != "" {
		var err error
		if config, err = clientcmd.BuildConfigFromFlags("", path); err != nil {
			return nil, fmt.Errorf("loading ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG: %w", err)
		}
		place.Remote = true
	}
	// A rate limit of its own, so that polling Jobs never makes an abort queue.
	config.RateLimiter, config.QPS, config.Burst, config.Timeout = nil, 50, 100, 30*time.Second
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making the client for analysis Jobs: %w", err)
	}
	return job.New(client, place), nil
}
