package verdict

import (
	"math"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

type phase = v1alpha1.AnalysisPhase

const (
	running      = v1alpha1.AnalysisPhaseRunning
	successful   = v1alpha1.AnalysisPhaseSuccessful
	failed       = v1alpha1.AnalysisPhaseFailed
	inconclusive = v1alpha1.AnalysisPhaseInconclusive
	errored      = v1alpha1.AnalysisPhaseError
)

var now = metav1.Unix(1000, 0)

func TestJudge(t *testing.T) {
	one := Sample{Result: []float64{1}}
	nan := Sample{Result: []float64{math.NaN()}}
	none := Sample{Result: []float64{}, NoData: true}
	idle := Sample{Result: map[string]any{"errors": 0.0, "total": 0.0}}
	tests := map[string]struct {
		sample           Sample
		success, failure string
		want, lenient    phase
	}{
		"no conditions":               {one, "", "", successful, successful},
		"success holds":               {one, "true", "", successful, successful},
		"success does not":            {one, "false", "", failed, failed},
		"failure holds":               {one, "", "true", failed, failed},
		"failure does not":            {one, "", "false", successful, successful},
		"both hold":                   {one, "true", "true", failed, failed},
		"neither holds":               {one, "false", "false", inconclusive, inconclusive},
		"one cannot be evaluated":     {one, "true", "result[1] > 0", errored, errored},
		"NaN fails a success":         {nan, "result[0] < 1", "", failed, failed},
		"NaN slips past a failure":    {nan, "", "result[0] > 1", inconclusive, successful},
		"NaN with no conditions":      {nan, "", "", inconclusive, successful},
		"NaN inside a function":       {nan, "", "int(result[0]) > 1", inconclusive, successful},
		"NaN made by the condition":   {idle, "", "result.errors / result.total > 0.1", inconclusive, successful},
		"NaN that is provided for":    {nan, "", "!isNaN(result[0]) && result[0] > 1", successful, successful},
		"nothing, indexed":            {none, "result[0] < 1", "", errored, errored},
		"nothing, vacuously true":     {none, "all(result, # < 1)", "", errored, successful},
		"nothing, with no conditions": {none, "", "", errored, successful},
		"nothing fails as it would":   {none, "any(result, # < 1)", "", failed, failed},
		"nothing, provided for":       {none, "len(result) == 0 || result[0] < 1", "", successful, successful},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			metric := v1alpha1.Metric{SuccessCondition: tt.success, FailureCondition: tt.failure}
			got, lenient := Judge(t.Context(), metric, tt.sample, false), Judge(t.Context(), metric, tt.sample, true)
			if got.Phase != tt.want || lenient.Phase != tt.lenient || (got.Reason == "") != (tt.want == successful) {
				t.Errorf("Judge() = %+v, and %s if lenient; want %s and %s", got, lenient.Phase, tt.want, tt.lenient)
			}
		})
	}
}

// record adds a measurement for each letter: Successful, Failed, Inconclusive,
// Error, Open, or Running and interim.
func record(result *v1alpha1.MetricResult, letters string) {
	phases := map[rune]phase{'S': successful, 'F': failed, 'I': inconclusive, 'E': errored, 'O': running, 'R': running}
	for _, letter := range letters {
		m := v1alpha1.Measurement{Phase: phases[letter], FinishedAt: &now}
		if letter == 'O' {
			m.FinishedAt = nil
		}
		Record(result, m)
	}
}

func TestAssessMetric(t *testing.T) {
	tests := map[string]struct {
		rules   Rules
		history string
		want    phase
		reason  string
	}{
		"short of its count":            {Rules{Count: 2}, "S", running, ""},
		"at its count":                  {Rules{Count: 2}, "SS", successful, ""},
		"endless":                       {Rules{}, "SSSS", running, ""},
		"failures at the limit":         {Rules{Count: 2, FailureLimit: 1}, "FS", successful, ""},
		"failures over the limit":       {Rules{FailureLimit: 1}, "FSF", failed, "failed (2) > failureLimit (1)"},
		"inconclusive over the limit":   {Rules{}, "I", inconclusive, "inconclusive (1) > inconclusiveLimit (0)"},
		"errors use up no count":        {Rules{Count: 1, ConsecutiveErrorLimit: 2}, "EE", running, ""},
		"errors in a row":               {Rules{ConsecutiveErrorLimit: 1}, "EE", errored, "consecutiveErrors (2) > consecutiveErrorLimit (1)"},
		"an outcome ends their streak":  {Rules{ConsecutiveErrorLimit: 1}, "ESERE", running, ""},
		"an open measurement does not":  {Rules{ConsecutiveErrorLimit: 1}, "OEOE", errored, "consecutiveErrors (2)"},
		"a streak of successes":         {Rules{FailureLimit: NoLimit, ConsecutiveSuccessLimit: 2}, "FFOSOS", successful, ""},
		"an error ends that streak":     {Rules{ConsecutiveErrorLimit: 1, ConsecutiveSuccessLimit: 2}, "SES", running, ""},
		"no streak by the count":        {Rules{Count: 3, FailureLimit: 1, ConsecutiveSuccessLimit: 2}, "SFS", inconclusive, "consecutiveSuccessLimit (2)"},
		"no streak, and no other limit": {Rules{Count: 3, FailureLimit: NoLimit, ConsecutiveSuccessLimit: 2}, "SFS", failed, "consecutiveSuccessLimit (2)"},
		"within limits, never a pass":   {Rules{Count: 1, FailureLimit: 1}, "F", inconclusive, "no successful measurement"},
		"interim ones count for none":   {Rules{Count: 1}, "RRR", running, ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var result v1alpha1.MetricResult
			record(&result, tt.history)
			if got := tt.rules.Assess(&result, false); got.Phase != tt.want || !strings.Contains(got.Reason, tt.reason) {
				t.Errorf("Assess() = %+v, want %s, %q", got, tt.want, tt.reason)
			}
		})
	}
}

func TestAssessRun(t *testing.T) {
	// Metrics a and b take two measurements each, and dry takes one. Those of a are Jobs.
	tests := map[string]struct {
		run       Run
		a, b, dry string
		want      phase
		message   string
	}{
		"all succeed":                  {a: "SS", b: "SS", dry: "S", want: successful},
		"a dry run does not count":     {a: "SS", b: "SS", dry: "F", want: successful},
		"but it is waited for":         {a: "SS", b: "SS", want: running},
		"one failure ends it":          {b: "F", want: failed, message: `Metric "b" assessed Failed due to failed (1) > failureLimit (0)`},
		"Failed is worse than Error":   {a: "E", b: "F", want: failed, message: `Metric "b"`},
		"the culprit gives the reason": {b: "I", want: inconclusive, message: `Metric "b"`},
		"a pause waits for answers":    {run: Run{Measuring: true}, b: "I", want: running},
		"an abort does not":            {run: Run{Measuring: true}, b: "F", want: failed, message: `Metric "b"`},
		"terminated with evidence":     {run: Run{Terminate: true}, a: "S", b: "S", want: successful, message: Terminated},
		"terminated without":           {run: Run{Terminate: true}, a: "S", want: inconclusive, message: Terminated + `: Metric "b"`},
		"the same, if lenient":         {run: Run{Terminate: true, Lenient: true}, want: successful, message: Terminated},
		"terminated during a Job":      {run: Run{Terminate: true}, a: "SO", b: "S", want: successful, message: Terminated},
		"during its first Job":         {run: Run{Terminate: true}, a: "O", b: "S", want: successful, message: Terminated},
		"with only that to go by":      {run: Run{Terminate: true}, a: "O", dry: "S", want: inconclusive, message: Terminated},
		"during a first query":         {run: Run{Terminate: true}, a: "S", b: "O", want: inconclusive, message: Terminated + `: Metric "b"`},
		"after a pass that is over":    {run: Run{Terminate: true}, a: "S", b: "SR", want: inconclusive, message: Terminated + `: Metric "b"`},
		"terminated once finished":     {run: Run{Terminate: true}, a: "SS", b: "SS", dry: "S", want: successful},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var status v1alpha1.AnalysisRunStatus
			tt.run.Metrics = []Rules{{Name: "a", Count: 2, Job: true}, {Name: "b", Count: 2}, {Name: "dry", Count: 1, DryRun: true}}
			for i, history := range []string{tt.a, tt.b, tt.dry} {
				record(tt.run.Metrics[i].Result(&status), history)
			}
			tt.run.Assess(&status, now)
			if status.Phase != tt.want || !strings.HasPrefix(status.Message, tt.message) || (status.Message == "") != (tt.message == "") {
				t.Errorf("got %s, %q; want %s, %q", status.Phase, status.Message, tt.want, tt.message)
			}
			s := status.RunSummary
			if s.Count != 2 || status.DryRunSummary.Count != 1 || tt.want.Completed() != (status.CompletedAt != nil) ||
				tt.want.Completed() && s.Successful+s.Failed+s.Inconclusive+s.Error != 2 {
				t.Errorf("got the summaries %+v and %+v, completed at %v", s, status.DryRunSummary, status.CompletedAt)
			}
		})
	}
}

func TestOnlyAGuardThatFindsNoDataLetsItPass(t *testing.T) {
	vector, row := []float64{}, map[string]any{"average": nil}
	series := func(values []float64) any { return []any{map[string]any{"Values": values}} }
	tests := []struct {
		result           any
		success, failure string
		want             phase
	}{
		{series(vector), "len(result) > 0 && all(result[0].Values, # < 0.5)", "", errored},
		{series(nil), "!isNil(result[0].Values) && all(result[0].Values, # < 0.5)", "", errored},
		{series(nil), "all(default(result[0].Values, [1]), # < 0.5)", "", errored},
		{series(vector), "result != [] && all(result[0].Values, # < 0.5)", "", errored},
		{vector, "", "isNil(result) || any(result, # > 0.05)", errored},
		{vector, "result != nil && all(result, # < 0.05)", "", errored},
		{vector, "all(result ?? [1], # < 0.05)", "", errored},
		{vector, "all(default(result, [1]), # < 0.05)", "", errored},
		{vector, "all(result, default(#, 0) < 0.05)", "", errored},
		{vector, "len(filter(result, # > 1)) == 0", "", errored},
		{vector, "len(map(filter(result, # > 1), # * 2)) == 0", "", errored},
		{vector, "let bad = filter(result, # > 1); len(bad) == 0", "", errored},
		{vector, "filter(result, # > 1) == []", "", errored},
		{vector, "find(result, # > 1) == nil", "", errored},
		{nil, "result != []", "", errored},
		{row, "result.tenant != 'len'", "", errored},
		{row, "", "result == nil || result.average == 1", errored},

		{vector, "len(result) == 0 || result[0] < 1", "", successful},
		{vector, "", "len(result) > 0 && result[0] > 1", successful},
		{vector, "all(result, # < 1) || len(result) == 0", "", successful},
		{vector, "", "any(result, # > 1) and len(result) > 0", successful},
		{vector, "0 <= len(result) < 5", "", successful},
		{vector, "let all_ = result; len(all_) == 0", "", successful},
		{vector, "result == [] || result[0] < 1", "", successful},
		{vector, "", "[] != result && result[0] > 1", successful},
		{vector, "(first(result) ?? 0) < 1", "", successful},
		{series(nil), "len(result[0].Values) == 0 || result[0].Values[0] < 1", "", successful},
		{series(nil), "all(result[0].Values ?? [0], # < 1)", "", successful},
		{nil, "default(result, 0) < 1", "", successful},
		{nil, "(result ?? 0) < 1", "", successful},
		{nil, "(result?.average ?? 0) < 1", "", successful},
		{nil, "result == nil || result < 1", "", successful},
		{nil, "result in [nil, 0]", "", successful},
		{nil, "", "!isNil(result) && result > 1", successful},
		{row, "default(result.average, 0) < 1", "", successful},
		{row, "", "result.average != nil && result.average > 1", successful},
		{map[string]any{}, "result == {}", "", successful},
	}
	for _, tt := range tests {
		t.Run(tt.success+tt.failure, func(t *testing.T) {
			metric, sample := v1alpha1.Metric{SuccessCondition: tt.success, FailureCondition: tt.failure}, Sample{Result: tt.result, NoData: true}
			got, lenient := Judge(t.Context(), metric, sample, false), Judge(t.Context(), metric, sample, true)
			if got.Phase != tt.want || lenient.Phase != successful {
				t.Errorf("Judge() = %+v, and %s if lenient; want %s and Successful", got, lenient.Phase, tt.want)
			}
		})
	}
}
