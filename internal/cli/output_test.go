package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
)

func TestColour(t *testing.T) {
	tests := map[string]struct {
		terminal, flag bool
		variable       string
		want           bool
	}{
		"on a terminal":   {terminal: true, want: true},
		"in a pipe":       {},
		"with --no-color": {terminal: true, flag: true},
		"with NO_COLOR":   {terminal: true, variable: "1"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			t.Setenv("NO_COLOR", tt.variable)
			p := &page{coloured: wantsColour(tt.terminal, tt.flag)}
			p.line(state("Healthy"))
			if got := strings.Contains(p.String(), "\x1b["); got != tt.want {
				t.Errorf("the line is %q", p.String())
			}
		})
	}
}

func TestTextFromTheClusterCannotDriveTheTerminal(t *testing.T) {
	p := &page{}
	p.rollout(&inspect.Rollout{Summary: inspect.Summary{Message: "a\x1b[2Jb\nStatus: Healthy\u009b"}})
	if text := p.String(); strings.ContainsAny(text, "\x1b\u009b") || strings.Contains(text, "\nStatus: Healthy") {
		t.Errorf("the page is %q", text)
	}
}

func TestTheComparingGateShowsItsRatesAndInterval(t *testing.T) {
	run := inspect.DescribeRun(&v1alpha1.AnalysisRun{
		Spec: v1alpha1.AnalysisRunSpec{Metrics: []v1alpha1.Metric{{Name: "errors"}}},
		Status: v1alpha1.AnalysisRunStatus{Phase: v1alpha1.AnalysisPhaseRunning, MetricResults: []v1alpha1.MetricResult{{
			Name: "errors", Phase: v1alpha1.AnalysisPhaseRunning,
			Measurements: []v1alpha1.Measurement{
				{Phase: v1alpha1.AnalysisPhaseRunning, Value: "some", Metadata: map[string]string{
					"canaryRate": "0.012345", "baselineRate": "0.01", "ratio": "1.2345", "ratioLow": "0.8", "ratioHigh": "+Inf",
				}},
				{Phase: v1alpha1.AnalysisPhaseRunning, Message: "waiting for the next window"},
			},
		}}},
	})
	r := &inspect.Rollout{
		Summary: inspect.Summary{CurrentHash: "new"},
		Revisions: []inspect.Revision{{
			ReplicaSet:  inspect.ReplicaSet{Name: "shop-new", Hash: "new"},
			Experiments: []inspect.Experiment{{Runs: []inspect.Run{run}}},
		}},
	}
	p := &page{}
	p.rollout(r)
	const want = "canary 1.23%, baseline 1%, θ 1.23 (0.8 to ∞)"
	for command, text := range map[string]string{"get": p.String(), "status": strings.Join(progressOf(r), "\n")} {
		if !strings.Contains(text, want) {
			t.Errorf("%s does not show %q:\n%s", command, want, text)
		}
	}
}

func TestAMetricSaysThatItHasMeasuredNothing(t *testing.T) {
	m := inspect.Metric{Name: "errors", Phase: v1alpha1.AnalysisPhaseRunning, SuccessCondition: "result < 1"}
	if got, want := m.String(), "metric \"errors\" is Running: no measurement yet; successCondition `result < 1`"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMisuseFailsBeforeAnyRequest(t *testing.T) {
	for line, want := range map[string]string{
		"retry shop":                  "experiment or rollout",
		"get":                         "experiment or rollout",
		"promote":                     "name of one Rollout",
		"set image shop a=x a=y":      "both x and y",
		"promote a b":                 "name of one Rollout",
		"promote shop --full -a":      "none of the others",
		"abort":                       "name of the Rollout",
		"set image shop":              "CONTAINER=IMAGE",
		"set image shop app=":         `"app=" is not`,
		"get rollout shop -o wide":    "json or yaml",
		"create":                      "with -f",
		"create analysisrun":          "from-file",
		"list rollouts shop":          "unknown command",
		"status shop --timeout often": "invalid duration",
	} {
		t.Run(line, func(t *testing.T) {
			root := newRootCommand()
			root.SetOut(io.Discard)
			root.SetErr(io.Discard)
			root.SetArgs(append(strings.Fields(line), "--kubeconfig", "absent"))
			if err := root.Execute(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error is %v, want one with %q", err, want)
			}
		})
	}
}
