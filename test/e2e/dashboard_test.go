package e2e

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"k8s.io/client-go/rest"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/dashboard"
	"github.com/sluice-rollouts/sluice/test/internal/apiproxy"
	"github.com/sluice-rollouts/sluice/test/internal/stack"
)

// markup would change the page, were it taken for HTML.
const markup = `<b id="injected">bold</b>`

func TestDashboard(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)
	for name, test := range map[string]func(context.Context, *scenario){
		"operates an update by keyboard":         dashboardOperates,
		"holds a confirmation to what it showed": dashboardConfirms,
		"charts gates and shows an experiment":   dashboardCharts,
		"says what is lost and recovers":         dashboardRecovers,
		"acts with the token of each visitor":    dashboardTakesTokens,
		"keeps up with a thousand Rollouts":      dashboardScales,
	} {
		t.Run(name, func(t *testing.T) { test(browser, newScenario(t)) })
	}
}

func (s *scenario) startDashboard(config *rest.Config, args ...string) *stack.Dashboard {
	s.Helper()
	d, err := s.StartDashboard(s.Context(), config, append(args, "-n", s.namespace)...)
	s.must(err)
	s.Cleanup(func() { d.Kill() })
	return d
}

// serveDashboard runs a dashboard in this process, on loopback. Its listener
// claims to be at ip, so that no test opens a port to the network.
func (s *scenario) serveDashboard(ip string, opts dashboard.Options) (url string) {
	s.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	server, err := dashboard.New(claimedListener{listener, net.ParseIP(ip)}, opts)
	s.must(err)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(s.Context()); err != nil {
			s.Error(err)
		}
	})
	s.Cleanup(serving.Wait)
	return "http://" + listener.Addr().String() + "/"
}

type claimedListener struct {
	net.Listener
	ip net.IP
}

func (l claimedListener) Addr() net.Addr { return &net.TCPAddr{IP: l.ip} }

func (s *scenario) rolloutPage() string { return "#/rollouts/" + s.namespace + "/" + app }

func dashboardOperates(browser context.Context, s *scenario) {
	p := s.open(browser, s.startDashboard(s.Config).URL)
	p.shows("main", "No Rollouts in namespace "+s.namespace)
	s.deploy(istioCanary(2, weight(25), pause(), weight(50), pause(), weight(75), pause()))
	p.shows("tbody", app, "Healthy")

	s.edit(func(ro *v1alpha1.Rollout) {
		ro.Annotations["kubernetes.io/change-cause"] = markup
		ro.Spec.Template.Spec.Containers[0].Image = image("v2")
	})
	s.await(pausedAt(1))
	p.shows("tbody", "Paused", "Step 2 of 6", "25% of traffic", "until promoted")
	p.filter(app + kb.ArrowDown + kb.Enter)
	p.shows(".why", "at step 2 of 6", "sluice promote "+app)
	p.shows(".revision:first-of-type", "Revision 2", "canary", "25% of traffic", "1 of 1 pod available", markup)
	p.has(0, "#injected")
	p.shows(".events", "RolloutUpdated")

	p.ask("abort", "Abort the update of shop?", image("v2"))
	p.press(kb.Escape)
	p.has(0, "dialog[open]")

	// Someone else promotes while the question is open.
	p.ask("promote", "step 2 of 6")
	s.promote()
	s.await(pausedAt(3))
	p.agree()
	p.shows("dialog[open]", "it has moved on")
	p.press(kb.Escape)
	s.await(pausedAt(3))

	p.shows(".steps .running .marker", "4")
	p.ask("promote", "step 4 of 6")
	p.agree()
	s.await(pausedAt(5))
	p.shows("#toast", "promoted")

	p.ask("abort")
	p.agree()
	s.await(aborted(), traffic("v1", 100))
	p.ask("retry")
	p.agree()
	s.await(pausedAt(1))
	p.ask("undo", "Undo shop to revision 1?", image("v1"))
	p.agree()
	s.await(completed("v1"))
	p.shows(".why", "Healthy")
}

func dashboardCharts(browser context.Context, s *scenario) {
	args := applyBothGates(s, "3")
	experiment := v1alpha1.CanaryStep{Experiment: &v1alpha1.ExperimentStep{
		Templates: []v1alpha1.ExperimentStepTemplate{{Name: "candidate", SpecRef: v1alpha1.SpecRefCanary}},
		Analyses:  []v1alpha1.ExperimentStepAnalysis{{Name: "score", TemplateName: "score", RequiredForCompletion: true}},
	}}
	s.apply(prometheusTemplate("score", "vector(0.97)"))
	startCanary(s, 5, experiment, analysis("compare-errors", args...))
	s.await(aborted())
	s.apply(externalHPA(app, 2))

	p := s.open(browser, s.startDashboard(s.Config, "--read-only").URL+s.rolloutPage())
	p.shows(".why", "aborted", `"errors" is Failed`)
	p.shows(".experiment", "Successful", "candidate")
	p.shows(".metric[data-key=score] .legend", "success > 0.9", "failure < 0.5")
	p.has(2, ".metric[data-key=score] line.rule")
	p.has(1, ".metric[data-key=score] .dot.good")
	p.shows(".metric[data-key=errors]", "canary 5%", "baseline 1%", "interval", "passes below 2", "fails above 1.25")
	p.has(2, ".metric[data-key=errors] .verdict.bad")
	p.shows(".autoscaler", "HorizontalPodAutoscaler", "2 to 10")

	p.shows("#session", "Read-only")
	p.has(0, "main button")

	// What is not finite leaves a gap, or goes to the edge.
	evaluate[bool](p, `(import("./js/charts.js").then(({ metricCharts }) => {
		const compared = (canaryRate, ratio, ratioHigh) => ({ comparison: { canaryRate, baselineRate: 0, ratio, ratioLow: 0, ratioHigh, tolerate: 1.25, reject: 2 } });
		document.body.append(
			metricCharts("odd", { points: [compared("NaN", "NaN", "Infinity"), {}, compared(0.5, "Infinity", "Infinity")] }),
			metricCharts("odd", { thresholds: [], points: [["NaN"], [], [0], ["-Infinity"]].map((values) => ({ values })) }));
	}), true)`)
	p.has(6, "body > div .dot")
	p.shows("body > div .chart-title", "θ ∞, between 0 and ∞")
	if evaluate[bool](p, `[...document.querySelectorAll(".chart")].some((chart) => /="[^"]*(NaN|Infinity)/.test(chart.outerHTML))`) {
		s.Error("a chart has a coordinate that is not finite")
	}

	const background = `getComputedStyle(document.documentElement).backgroundColor`
	before := evaluate[string](p, background)
	p.activate("#theme")
	s.eventually(func() error { return expect(evaluate[string](p, background) != before, "the page is still %s", before) })
}

func dashboardRecovers(browser context.Context, s *scenario) {
	// The proxy's rules go by namespace, and would hit a controller too.
	proxy, err := apiproxy.Start(s.Config)
	s.must(err)
	s.Cleanup(proxy.Close)
	d := s.startDashboard(proxy.Front(s.Config))
	p := s.open(browser, d.URL+s.rolloutPage())
	p.shows("main", "Not found")
	s.create(basicCanary(1, pause()))
	s.await(completed("v1"))
	s.setImage("v2")
	p.has(1, "button[data-key=promote]:enabled")

	refusal := proxy.Inject(apiproxy.Match{Resource: "events"}, apiproxy.Refuse, 1)
	p.shows("main", "Some of this page is missing: listing events", "Revision 2")
	refusal.Remove()

	outage := proxy.Inject(apiproxy.Match{Resource: "rollouts"}, apiproxy.Unavailable, 1)
	p.shows("#outage", "Not live since")
	p.has(1, "button[data-key=promote]:disabled")
	outage.Remove()
	p.shows("#link", "Live")

	s.must(d.Terminate(patience))
	p.shows("#outage", "is it still running?")
	s.promote()
	s.await(completed("v2"))
	s.must(d.Start(s.Context()))
	p.shows(".why", "revision 2 is stable")
	p.has(0, "#outage p")

	s.must(s.Client.Delete(s.Context(), s.rollout()))
	p.shows("main", "Not found")
}

func dashboardTakesTokens(browser context.Context, s *scenario) {
	s.create(basicCanary(1, pause()))
	s.await(completed("v1"))
	s.setImage("v2")
	s.await(pausedAt(0))
	viewer, err := s.ServiceAccount(s.Context(), s.namespace, "viewer")
	s.must(err)
	s.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: viewer}
rules: [{apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: viewer}
subjects: [{kind: ServiceAccount, name: viewer}]
`)
	p := s.open(browser, s.serveDashboard("192.0.2.1", dashboard.Options{Config: s.Config, HomeNamespace: s.namespace}))
	signIn := func(token string) {
		p.has(1, "#token:focus")
		evaluate[string](p, `document.activeElement.value = %s`, token)
		p.press(kb.Enter)
	}
	signIn("expired")
	p.shows("main", "did not accept")

	// The dashboard's own kubeconfig is the administrator's, and is of no help.
	signIn(viewer.BearerToken)
	p.shows("#session", s.namespace+":viewer")
	p.shows("main", "1 in "+s.namespace)
	p.activate("tbody a")
	p.shows("main", "Some of this page is missing: listing ReplicaSets")
	p.ask("promote")
	p.agree()
	p.shows("dialog[open]", "forbidden")
	p.press(kb.Escape)
	s.await(pausedAt(0))

	p.activate("#session button")
	signIn(s.Config.BearerToken)
	p.ask("promote-full")
	p.agree()
	s.await(completed("v2"))
}
