package metrics

import (
	"errors"
	"iter"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

func at(seconds int64) *metav1.Time { return new(metav1.Unix(seconds, 0)) }

func TestOnlyTheLatestEndedRunOfAnOwnerHasSeries(t *testing.T) {
	const now = 10_000
	run := func(name, owner string, ended *metav1.Time) *lenient.AnalysisRun {
		r := &lenient.AnalysisRun{}
		r.Name = name
		if owner != "" {
			r.OwnerReferences = []metav1.OwnerReference{{Kind: "Rollout", Name: owner, Controller: new(true)}}
		}
		if ended != nil {
			r.Status.Phase, r.Status.CompletedAt = v1alpha1.AnalysisPhaseFailed, ended
		}
		return r
	}
	runs := []*lenient.AnalysisRun{
		run("running", "shop", nil),
		run("latest", "shop", at(now-10)),
		run("earlier", "shop", at(now-20)),
		run("long ago", "cart", at(now-3600)),
		run("alone, earlier", "", at(now-20)),
		run("alone, latest", "", at(now-10)),
	}
	var got []string
	for _, r := range current(slices.Values(runs), at(now).Time, runEnd) {
		got = append(got, r.Name)
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"alone, latest", "latest", "running"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEachUpdateIsTimedOnce(t *testing.T) {
	type duration = v1alpha1.RolloutDuration
	running := &duration{RolloutStartedAt: at(100), TotalManualPauseDurationSeconds: new(int64(5)), ManualPauseStartedAt: at(150)}
	promoted := &duration{RolloutStartedAt: at(100), TotalManualPauseDurationSeconds: new(int64(30)), FinishedAt: at(200), CompletionStatus: v1alpha1.CompletionPromoted}
	tests := map[string]struct {
		before, after *duration
		want          []update
	}{
		"it begins":            {nil, running, nil},
		"it goes on":           {running, running, nil},
		"it ends":              {running, promoted, []update{{v1alpha1.CompletionPromoted, 100 * time.Second, 30 * time.Second}}},
		"it has ended":         {promoted, promoted, nil},
		"the next one begins":  {promoted, &duration{RolloutStartedAt: at(300)}, nil},
		"superseded in a wait": {running, &duration{RolloutStartedAt: at(160)}, []update{{v1alpha1.CompletionSuperseded, time.Minute, 15 * time.Second}}},
		"only its end is seen": {nil, promoted, []update{{v1alpha1.CompletionPromoted, 100 * time.Second, 30 * time.Second}}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			got := endedBetween(&v1alpha1.RolloutStatus{Duration: tt.before}, &v1alpha1.RolloutStatus{Duration: tt.after})
			if !slices.Equal(got, tt.want) {
				t.Errorf("got %v, want %v", got, tt.want)
			}
		})
	}
}

func TestASweepForgetsOnlyWhatIsGone(t *testing.T) {
	ledger := newLedger("test", &lenient.Rollout{})
	ledger.open()
	fail := func(name string) { ledger.Failed(types.NamespacedName{Name: name}) }
	expect := func(when string, failures map[string]uint32) {
		for name, want := range failures {
			if got := ledger.statement(types.NamespacedName{Name: name}).failures; got != want {
				t.Errorf("%s, %s has %d failures, want %d", when, name, got, want)
			}
		}
	}
	fail("there")
	fail("gone")

	ledger.sweep(func() (iter.Seq[client.Object], error) {
		return slices.Values([]client.Object{}), errors.New("timeout")
	})
	expect("after a failed listing", map[string]uint32{"there": 1, "gone": 1})

	ledger.sweep(func() (iter.Seq[client.Object], error) {
		fail("newer")
		return slices.Values([]client.Object{&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "there"}}}), nil
	})
	expect("after a listing", map[string]uint32{"there": 1, "newer": 1, "gone": 0})
}

func TestARepeatedMetricNameGivesOneSeries(t *testing.T) {
	metric := v1alpha1.Metric{Name: "errors", Provider: v1alpha1.MetricProvider{NewRelic: &v1alpha1.NewRelicMetric{}}}
	var got []string
	for name, provider := range providersOf([]v1alpha1.Metric{metric, metric}) {
		got = append(got, name, provider)
	}
	if want := []string{"errors", "NewRelic"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestClassify(t *testing.T) {
	tests := []struct{ method, path, resource, verb string }{
		{"GET", "/api/v1/namespaces/shop/services/stable", "services", "Get"},
		{"GET", "/apis/apps/v1/replicasets?limit=500", "replicasets", "List"},
		{"GET", "/apis/apps/v1/namespaces/shop/replicasets?watch=true", "replicasets", "Watch"},
		{"PATCH", "/apis/argoproj.io/v1alpha1/namespaces/shop/rollouts/shop/status", "rollouts", "Patch"},
		{"POST", "/api/v1/namespaces/shop/events", "events", "Create"},
		{"GET", "/apis/apps/v1", "", ""},
	}
	for _, tt := range tests {
		if resource, verb := classify(httptest.NewRequest(tt.method, tt.path, nil)); resource != tt.resource || verb != tt.verb {
			t.Errorf("%s %s is %q on %q, want %q on %q", tt.method, tt.path, verb, resource, tt.verb, tt.resource)
		}
	}
}
