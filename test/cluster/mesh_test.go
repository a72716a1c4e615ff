package cluster_test

import (
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/sluice-rollouts/sluice/test/cluster"
	"github.com/sluice-rollouts/sluice/test/internal/feed"
	"github.com/sluice-rollouts/sluice/test/internal/mesh"
	"github.com/sluice-rollouts/sluice/test/internal/process"
	"github.com/sluice-rollouts/sluice/test/internal/routes"
)

// No controller runs here, so nothing repairs the weight of the empty subset.
const halfEmpty = deployment + `---
apiVersion: v1
kind: Service
metadata: {name: app}
spec: {selector: {app: app}, ports: [{port: 80}]}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: app}
spec:
  host: app
  subsets: [{name: stable, labels: {app: app}}, {name: canary, labels: {version: none}}]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: app}
spec:
  hosts: [app]
  http:
    - match: [{headers: {tester: {exact: "yes"}}}]
      route: [{destination: {host: app, subset: stable}}]
    - name: primary
      route:
        - {destination: {host: app, subset: stable}, weight: 50}
        - {destination: {host: app, subset: canary}, weight: 50}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: app}
spec:
  strategy: {canary: {trafficRouting: {istio: {virtualService: {name: app, routes: [primary]}}}}}
`

func TestMeshCountsRequestsThatFindNoPod(t *testing.T) {
	t.Parallel()
	must(0, local.InstallCRDs(t.Context(), cluster.Istio))(t)
	f := feed.New(local.Client)
	must(0, f.Watch(t.Context(), feed.Rollout, feed.Service, feed.Pod, routes.VirtualService, routes.DestinationRule))(t)
	m := mesh.Start(local.Client, f)
	defer m.Close()
	ns := apply(t, halfEmpty)
	await(t, ns, &appsv1.Deployment{}, "2 available pods", func(d *appsv1.Deployment) bool { return d.Status.AvailableReplicas == 2 })
	must(f.History(t.Context(), ns))(t) // waits for the watches

	everyone := m.Send(ns, "app", mesh.Options{Rate: 100})
	testers := m.Send(ns, "app", mesh.Options{Rate: 100, Header: http.Header{"Tester": {"yes"}}})
	eventually(t, "100 requests", func() bool { return min(everyone.Stats().Sent, testers.Stats().Sent) >= 100 })
	page := string(must(process.Fetch(t.Context(), http.DefaultClient, m.MetricsURL()))(t))

	if s := everyone.Stop(); 100*len(s.Dropped)/s.Sent < 45 || 100*s.Served["app:v1"]/s.Sent < 45 {
		t.Errorf("of %d requests %v were served and %d dropped; want half each", s.Sent, s.Served, len(s.Dropped))
	}
	if s := testers.Stop(); s.Served["app:v1"] != s.Sent {
		t.Errorf("of %d requests with the header %v were served; want all", s.Sent, s.Served)
	}
	for _, want := range []string{`response_code="200"`, `response_code="503"`, "istio_requests_total{", "istio_request_duration_milliseconds_bucket{"} {
		if !strings.Contains(page, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
