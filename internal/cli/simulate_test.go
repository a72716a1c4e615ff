package cli

import (
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/internal/manifest"
)

const simulatedRollout = `apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 10
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:v1"}]}
  strategy:
`

const simulatedCanary = simulatedRollout + `    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting: {istio: {virtualService: {name: web}}}
      steps:
      - setWeight: 20
      - pause: {duration: 5m}
      - analysis: {templates: [{templateName: errors}]}
      - setWeight: 50
      - pause: {}
`

const simulatedTemplate = `---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors}
spec:
  metrics:
  - {name: errors, interval: 2m, count: 4, successCondition: "result[0] < 1", provider: {prometheus: {address: "http://prometheus", query: up}}}
`

func simulate(t *testing.T, stdin, args string) (string, error) {
	t.Helper()
	var out strings.Builder
	cmd := newSimulateCommand()
	cmd.SetArgs(strings.Fields(args))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func simulateJSON(t *testing.T, stdin, args string) (s simulation) {
	t.Helper()
	out, err := simulate(t, stdin, args+" -o json")
	if err == nil {
		err = json.Unmarshal([]byte(out), &s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSimulateWaitsForAQuerysWindow(t *testing.T) {
	duration := func(query string) int64 {
		return simulateJSON(t, simulatedCanary+strings.Replace(simulatedTemplate, "query: up", "query: '"+query+"'", 1), "-f -").DurationSeconds
	}
	// The canary has served for the 5m of its pause by then.
	if longer := duration("rate(errors[8m])") - duration("rate(errors[5m])"); longer < 175 || longer > 185 {
		t.Errorf("a window of 8m takes %d s longer than one of 5m, want about 180", longer)
	}
}

func TestSimulateFigures(t *testing.T) {
	dynamic := strings.Replace(simulatedCanary, "      steps:", "      dynamicStableScale: true\n      steps:", 1)
	background := strings.Replace(simulatedCanary, "      steps:", "      analysis: {templates: [{templateName: watch}]}\n      steps:", 1)
	blueGreen := simulatedRollout + "    blueGreen: {activeService: web, postPromotionAnalysis: {templates: [{templateName: errors}]}}\n"
	fromArgs := strings.NewReplacer("interval: 2m, count: 4", `interval: "{{args.every}}", count: "{{args.n}}"`,
		"  metrics:", `  args: [{name: every, value: 2m}, {name: "n", value: "4"}]`+"\n  metrics:").Replace(simulatedTemplate)
	endless := simulatedRollout + "    canary: {maxSurge: 5, maxUnavailable: 0, steps: [{experiment: {scaleDownDelaySeconds: 0, templates: [{name: a, specRef: canary}]}}]}\n"
	streak := strings.Replace(simulatedTemplate, "count: 4", "count: 30, consecutiveSuccessLimit: 3", 1)
	dry := simulatedTemplate + "  dryRun: [{metricName: errors}]\n"
	partlyDry := strings.Replace(dry, "  metrics:\n", "  metrics:\n  - {name: other, provider: {web: {url: \"http://other\"}}}\n", 1)
	dryBackground := background + strings.Replace(dry, "{name: errors}", "{name: watch}", 1)
	dryEndless := strings.Replace(endless, "templates:", "analyses: [{name: a, templateName: errors}], templates:", 1) + dry
	tests := map[string]struct {
		stdin, args string
		outcome     string
		// seconds leaves out settling, which adds less than half a minute.
		seconds, rollback int64
		peak              int32
	}{
		"three starts of pods, two pauses and a gate": {stdin: simulatedCanary, outcome: "Promoted", seconds: 90 + 300 + 60 + 60, peak: 20},
		"the template times its gate":                 {stdin: simulatedCanary + simulatedTemplate, outcome: "Promoted", seconds: 90 + 300 + 60 + 360, peak: 20},
		"args time a gate":                            {stdin: simulatedCanary + fromArgs, outcome: "Promoted", seconds: 90 + 300 + 60 + 360, peak: 20},
		"a person ends an endless experiment":         {stdin: endless, args: "--promote-after 10m", outcome: "Promoted", seconds: 600 + 60, rollback: 30, peak: 16},
		"a streak ends a gate early":                  {stdin: simulatedCanary + streak, outcome: "Promoted", seconds: 90 + 300 + 60 + 240, peak: 20},
		"a dry run cannot fail":                       {stdin: simulatedCanary + dry, args: "--fail-gate 3", outcome: "Promoted", seconds: 90 + 300 + 60 + 360, peak: 20},
		"a metric beside it can":                      {stdin: simulatedCanary + partlyDry, args: "--fail-gate 3", outcome: "Aborted", seconds: 30 + 300 + 360 + 30, peak: 12},
		"a dry run in the background":                 {stdin: dryBackground, args: "--fail-gate 2", outcome: "Promoted", seconds: 90 + 300 + 60 + 60, peak: 20},
		"a dry run in an endless experiment":          {stdin: dryEndless, args: "--promote-after 10m --fail-gate 1", outcome: "Promoted", seconds: 30 + 600 + 60, rollback: 30, peak: 16},
		"an empty selector counts as none":            {stdin: strings.Replace(endless, "specRef:", "selector: {}, specRef:", 1), args: "--promote-after 10m", outcome: "Promoted", seconds: 600 + 60, rollback: 30, peak: 16},
		"slow pods":                                   {stdin: simulatedCanary, args: "--pod-startup 2m", outcome: "Promoted", seconds: 360 + 420, peak: 20},
		"a scale":                                     {stdin: simulatedCanary, args: "--scale-to 15 --scale-at 2", outcome: "Promoted", seconds: 510, peak: 30},
		"a failing gate":                              {stdin: simulatedCanary, args: "--fail-gate 3", outcome: "Aborted", seconds: 30 + 300 + 60 + 30, peak: 12},
		"background analysis failing at a step":       {stdin: background, args: "--fail-gate 5", outcome: "Aborted", seconds: 420 + 30, peak: 15},
		"an abort at a time":                          {stdin: simulatedCanary, args: "--abort-at 100s", outcome: "Aborted", seconds: 130, peak: 12},
		"a shrunken stable has to grow back":          {stdin: dynamic, args: "--abort-at 5", outcome: "Aborted", seconds: 450, rollback: 30, peak: 15},
		"a rolling update":                            {stdin: simulatedRollout + "    canary: {maxSurge: 5, maxUnavailable: 0}\n", outcome: "Promoted", seconds: 60, rollback: 30, peak: 15},
		"blue-green, failing after the switch":        {stdin: blueGreen, args: "--fail-gate post", outcome: "Aborted", seconds: 30 + 60 + 30, peak: 20},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := simulateJSON(t, tt.stdin, "-f - "+tt.args)
			if s.Outcome != tt.outcome || s.PeakPods != tt.peak || s.DurationSeconds < tt.seconds || s.DurationSeconds >= tt.seconds+30 || *s.RollbackSeconds != tt.rollback {
				t.Errorf("got %s after %d s, with %d pods and %d s to roll back; want %s, %d, %d and %d",
					s.Outcome, s.DurationSeconds, s.PeakPods, *s.RollbackSeconds, tt.outcome, tt.seconds, tt.peak, tt.rollback)
			}
		})
	}
}

func TestSimulateMessages(t *testing.T) {
	const brokenRoute = "---\napiVersion: networking.istio.io/v1\nkind: VirtualService\nmetadata: {name: web}\nspec: {http: [{route: [{destination: {host: other}}]}]}\n"
	const qualifiedRoute = "---\napiVersion: networking.istio.io/v1\nkind: VirtualService\nmetadata: {name: web}\n" +
		"spec: {http: [{route: [{destination: {host: web-stable.prod.svc}, weight: 100}, {destination: {host: web-canary.prod.svc}}]}]}\n"
	const oldIngress = "---\napiVersion: networking.k8s.io/v1beta1\nkind: Ingress\nmetadata: {name: web}\nspec: {backend: {serviceName: web-stable}}\n"
	tests := map[string]struct{ stdin, args, wantOut, wantErr string }{
		"it is a model":             {stdin: simulatedCanary, wantOut: "not your cluster or your mesh"},
		"what it waits on":          {stdin: simulatedCanary, wantOut: "10/10     80%      2/2       20%      paused at step 2 of 5 for 5m0s"},
		"assumed objects":           {stdin: simulatedCanary, wantOut: "Service web-stable, Service web-canary, VirtualService web."},
		"zero replicas":             {stdin: simulatedCanary, args: "--replicas 0", wantOut: "Stopped: CanaryPauseStep: pauses hold"},
		"a late abort":              {stdin: simulatedCanary, args: "--abort-at 5h", wantOut: "did nothing"},
		"a route from the files":    {stdin: simulatedCanary + brokenRoute, wantErr: "VirtualService default/web"},
		"an invalid spec":           {stdin: strings.Replace(simulatedCanary, ": 20", ": 200", 1), wantErr: "steps[0].setWeight"},
		"a step that is no gate":    {stdin: simulatedCanary, args: "--fail-gate 2", wantErr: "no gate can fail at step 2"},
		"a step that is not there":  {stdin: simulatedCanary, args: "--abort-at 6", wantErr: "from 1 to 5"},
		"a gate of another sort":    {stdin: simulatedCanary, args: "--fail-gate pre", wantErr: "no PrePromotion analysis"},
		"neither step nor time":     {stdin: simulatedCanary, args: "--abort-at soon", wantErr: `--abort-at "soon"`},
		"a negative time":           {stdin: simulatedCanary, args: "--pod-startup=-1s", wantErr: "negative"},
		"too many pods":             {stdin: simulatedCanary, args: "--scale-to 1000000", wantErr: "up to 5000 replicas"},
		"a time to scale, no count": {stdin: simulatedCanary, args: "--scale-at 2", wantErr: "needs --scale-to"},
		"no Rollout":                {stdin: simulatedTemplate, wantErr: "no Rollout"},
		"two Rollouts":              {stdin: simulatedCanary + "---\n" + strings.Replace(simulatedCanary, "name: web", "name: api", 1), wantErr: "--rollout"},
		"one Rollout twice":         {stdin: simulatedCanary + "---\n" + simulatedCanary, args: "--rollout web", wantErr: "both define Rollout/web"},
		"YAML":                      {stdin: simulatedCanary, args: "-o yaml", wantOut: "outcome: Promoted\n"},
		"hosts in a namespace":      {stdin: simulatedCanary + qualifiedRoute, wantOut: "taken to be in prod"},
		"a template in a namespace": {stdin: simulatedCanary + strings.Replace(simulatedTemplate, "errors}", "errors, namespace: prod}", 1), wantOut: "taken to be in prod"},
		"a broken route elsewhere":  {stdin: simulatedCanary + strings.Replace(brokenRoute, "web}", "web, namespace: prod}", 1), wantErr: "VirtualService prod/web"},
		"an old Ingress":            {stdin: strings.Replace(simulatedCanary, "istio: {virtualService: {name: web}}", "nginx: {stableIngress: web}", 1) + oldIngress, wantOut: "Ingress web is passed over"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			out, err := simulate(t, tt.stdin, "-f - "+tt.args)
			if (err != nil) != (tt.wantErr != "") || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
				t.Errorf("error = %v; want %q", err, tt.wantErr)
			}
			if !strings.Contains(out, tt.wantOut) {
				t.Errorf("printed\n%s\nwant %q", out, tt.wantOut)
			}
		})
	}
}

func TestSimulateExamples(t *testing.T) {
	files, err := filepath.Glob("../../examples/*/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var simulated int
	for _, file := range files {
		objects, _ := manifest.Read([]string{file}, nil) // The lint of the examples reports errors.
		if _, _, err := pickRollout(objects, ""); err != nil {
			continue
		}
		simulated++
		t.Run(file[len("../../examples/"):], func(t *testing.T) {
			if s := simulateJSON(t, "", "-f "+file); s.Outcome != "Promoted" {
				t.Errorf("the update ended as %s: %s", s.Outcome, s.Message)
			}
		})
	}
	if simulated == 0 {
		t.Error("no example has a Rollout")
	}
}
