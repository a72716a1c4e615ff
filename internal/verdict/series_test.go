package verdict

import (
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

func TestALoneIndexStandsForEverySeries(t *testing.T) {
	// Pod b starts badly, and pod a ends badly.
	sample := Sample{Result: []float64{0, 8, 9, 0}, Series: []Series{{Name: Name("pod a"), Result: []float64{0, 8}}, {Name: Name("pod b"), Result: []float64{9, 0}}}}
	for _, tt := range []struct{ success, failure, blamed string }{
		{"result[0] < 1", "", "pod b"},
		{"", "result[0] > 1", "pod b"},
		{"result[0] < 1", "result[0] >= 1", "pod b"},
		{"result[0] < 1", "any(result, # > 50)", "pod b"},
		{"len(result) > 2 && result[0] < 1", "", "pod b"},
		{"result[0] < 1", "len(result) == 0", "pod b"},
		{"result != nil && !isNil(result) && !isNaN(result[0]) && asFloat(result[0]) < 1", "", "pod b"},
		{"default(result, [0])[0] < 1", "", "pod b"},
		{"let r = result; let s = r; s[0] < 1", "", "pod b"},
		{"first(result) < 1", "", "pod b"},
		{"(result | get(0)) < 1", "", "pod b"},
		{"result[-1] < 1", "", "pod a"},
		{"last(result) < 1", "", "pod a"},
		{"result[len(result) - 1] < 1", "", "pod a"},

		{"len(result) == 4 && result[0] < 10", "", ""},
		{"result[0] < 1 && result[2] > 1", "", ""},
		{"result[0] < 1", "result[2] < 1", ""},
		{"result[1] == 8", "", ""},
		{"result[0] == min(result)", "", ""},
		{"any(result, # == 9)", "", ""},
		{"sum(result) == 17", "", ""},
		{"", "", ""},
	} {
		metric, want := v1alpha1.Metric{SuccessCondition: tt.success, FailureCondition: tt.failure}, v1alpha1.AnalysisPhaseSuccessful
		if got := Judge(t.Context(), metric, sample, true); got.Phase != want {
			t.Errorf("%+v, if lenient: got %+v", tt, got)
		}
		if tt.blamed != "" {
			want = v1alpha1.AnalysisPhaseInconclusive
		}
		if got := Judge(t.Context(), metric, sample, false); got.Phase != want || !strings.Contains(got.Reason, tt.blamed) {
			t.Errorf("%+v: got %+v", tt, got)
		}
	}
}

func TestAHundredThousandSeriesFitTheBudget(t *testing.T) {
	values := make([]float64, 100_000)
	sample := Sample{Result: values}
	for i := range values {
		values[i] = float64(i%500) / 1000
		sample.Series = append(sample.Series, Series{Name: Name("a pod"), Result: values[i : i+1]})
	}
	metric := v1alpha1.Metric{SuccessCondition: "len(result) > 0 && result[0] < 1", FailureCondition: "len(result) > 0 && result[0] >= 1"}
	if got := Judge(t.Context(), metric, sample, false); got.Phase != v1alpha1.AnalysisPhaseSuccessful {
		t.Errorf("got %+v", got)
	}
}

func TestStaleDataFailsButDoesNotPass(t *testing.T) {
	metric := v1alpha1.Metric{SuccessCondition: "result < 1"}
	for value, want := range map[float64]v1alpha1.AnalysisPhase{0: v1alpha1.AnalysisPhaseInconclusive, 2: v1alpha1.AnalysisPhaseFailed} {
		if got := Judge(t.Context(), metric, Sample{Result: value, Doubt: &Doubt{Reason: "stale"}}, false); got.Phase != want {
			t.Errorf("%g: got %+v, want %s", value, got, want)
		}
	}
}
