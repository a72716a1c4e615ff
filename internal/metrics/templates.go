package metrics

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/trim"
)

var (
	templateInfo       = describe("analysis_template_info", "An AnalysisTemplate, or with no namespace a ClusterAnalysisTemplate.")
	templateMetricInfo = describe("analysis_template_metric_info", "A metric of a template.", "metric", "type")
)

// templates has a cache of its own, because templates belong to no instance.
// It stays empty until the first scrape.
type templates struct {
	cache       cache.Cache
	clusterWide bool
}

func startTemplates(ctx context.Context, mgr manager.Manager, namespace string) (templates, error) {
	options := cache.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	c, err := trim.NewCache(mgr.GetConfig(), options, nil)
	if err != nil {
		return templates{}, err
	}
	go func() { _ = c.Start(ctx) }() // It fails only if started twice.
	c.WaitForCacheSync(ctx)
	return templates{cache: c, clusterWide: namespace == ""}, nil
}

func (t templates) collect(ctx context.Context, out series) error {
	namespaced, err := trim.All(ctx, t.cache, &lenient.AnalysisTemplate{})
	for template := range namespaced {
		collectTemplate(out, template, &template.Spec)
	}
	if !t.clusterWide { // A namespaced install may not list the rest.
		return err
	}
	shared, sharedErr := trim.All(ctx, t.cache, &lenient.ClusterAnalysisTemplate{})
	for template := range shared {
		collectTemplate(out, template, &template.Spec)
	}
	return errors.Join(err, sharedErr)
}

func collectTemplate(out series, template client.Object, spec *v1alpha1.AnalysisTemplateSpec) {
	out.gauge(templateInfo, 1, template)
	for name, provider := range providersOf(spec.Metrics) {
		out.gauge(templateMetricInfo, 1, template, name, provider)
	}
}
