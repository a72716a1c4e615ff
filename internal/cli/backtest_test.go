package cli

import (
	"encoding/json"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-rollouts/sluice/internal/backtest"
)

// A pastWeek is a week of history in a real Prometheus. Both revisions have 1%
// errors, but for a shared outage of an hour, and two hours with no samples. The
// canary also has three hours at 3%.
type pastWeek struct {
	address                       string
	end, outage, regression, down time.Time
}

func backfillWeek(t *testing.T) pastWeek {
	const day = 24 * time.Hour
	prom, end := startPrometheus(t), time.Now().Truncate(time.Hour)
	w := pastWeek{address: prom.URL, end: end, outage: end.Add(-5 * day), regression: end.Add(-3 * day), down: end.Add(-day)}
	for _, hash := range []string{"stable", "canary"} {
		pastService{hash, end.Add(-7*day - time.Hour), end, 15 * time.Second, 1000, func(at time.Time) float64 {
			within := func(from time.Time, d time.Duration) bool { return at.After(from) && !at.After(from.Add(d)) }
			switch {
			case within(w.down, 2*time.Hour):
				return math.NaN()
			case within(w.outage, time.Hour):
				return 0.3
			case within(w.regression, 3*time.Hour) && hash == "canary":
				return 0.03
			}
			return 0.01
		}}.backfill(t, prom)
	}
	return w
}

func (w pastWeek) run(t *testing.T, manifests, args string) (stdout, stderr string, err error) {
	return runGate(t, newBacktestCommand(), manifests,
		append([]string{"--address", w.address, "--until", w.end.Format(time.RFC3339)}, strings.Fields(args)...)...)
}

func (w pastWeek) report(t *testing.T, manifests, args string) (report backtest.Report) {
	t.Helper()
	out, _, err := w.run(t, manifests, args+" -o json")
	if err == nil {
		err = json.Unmarshal([]byte(out), &report)
	}
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// expectPeriod fails unless p is the stretch of length d from from, give or
// take the length of a run.
func expectPeriod(t *testing.T, p backtest.Period, outcome backtest.Outcome, from time.Time, d, slack time.Duration) {
	t.Helper()
	if p.Outcome != outcome || p.From.Sub(from).Abs() > slack || p.To.Sub(from.Add(d)).Abs() > slack {
		t.Errorf("period %+v, want %s for about %s from %s", p, outcome, d, from)
	}
}

func TestBacktestOnAWeekOfPrometheus(t *testing.T) {
	t.Parallel()
	w := backfillWeek(t)
	threshold := gateExample(t, "threshold.yaml")

	t.Run("a threshold fails in the shared outage and misses the regression", func(t *testing.T) {
		r := w.report(t, threshold, "--arg hash=canary")
		if len(r.WorstPeriods) != 2 {
			t.Fatalf("worst periods: %+v", r.WorstPeriods)
		}
		expectPeriod(t, r.WorstPeriods[0], backtest.Failed, w.outage, time.Hour, 10*time.Minute)
		expectPeriod(t, r.WorstPeriods[1], backtest.NoData, w.down, 2*time.Hour, 10*time.Minute)
		if got := r.Metrics[0].Range; math.Abs(got.Min-0.7) > 0.001 || math.Abs(got.Median-0.99) > 0.001 {
			t.Errorf("range = %+v, want a minimum of 0.7 and a median of 0.99", got)
		}
	})

	t.Run("a comparison fails in the regression and not in the outage", func(t *testing.T) {
		r := w.report(t, gateExample(t, "prometheus.yaml"), "--arg canary-hash=canary --arg stable-hash=stable")
		if len(r.WorstPeriods) < 2 || r.WorstPeriods[0].Runs != r.Outcomes[backtest.Failed] || r.Outcomes[backtest.Passed] < r.Runs*95/100 {
			t.Fatalf("outcomes %v, worst periods: %+v", r.Outcomes, r.WorstPeriods)
		}
		expectPeriod(t, r.WorstPeriods[0], backtest.Failed, w.regression, 3*time.Hour, 20*time.Minute)
		expectPeriod(t, r.WorstPeriods[len(r.WorstPeriods)-1], backtest.NoData, w.down, 2*time.Hour, 20*time.Minute)
	})

	t.Run("more points than Prometheus allows in one query", func(t *testing.T) {
		r := w.report(t, queryGate("time()", `successCondition: "int(result) % 60 == 0"`), "--step 15s")
		if m := r.Metrics[0].Measurements; m[backtest.Passed] != 7*24*60+1 || m[backtest.Failed] != 3*7*24*60 {
			t.Errorf("measurements = %v, want one in four to pass, and each step once", m)
		}
	})

	t.Run("the report as YAML", func(t *testing.T) {
		if out, _, err := w.run(t, threshold, "--arg hash=canary -o yaml"); err != nil || !strings.Contains(out, "name: success-rate\n") {
			t.Errorf("error %v, with the output\n%s", err, out)
		}
	})

	t.Run("text has the chart, and progress goes to stderr", func(t *testing.T) {
		out, log, err := w.run(t, threshold, "--arg hash=canary")
		t.Log(out)
		for _, want := range []string{"Worst periods", "passes if    result[0] >= 0.95", "min 0.7,", "0.95 ┤┄", "─F", "─N"} {
			if err != nil || !strings.Contains(out, want) {
				t.Errorf("error %v, or the output lacks %q", err, want)
			}
		}
		if !strings.Contains(log, "fetching success-rate: 100%") || !strings.Contains(log, "replaying: 50%") {
			t.Errorf("progress:\n%s", log)
		}
	})

	t.Run("outcomes", func(t *testing.T) { testBacktestOutcomes(t, w) })
	t.Run("bad input", func(t *testing.T) { testBacktestRefusals(t, w) })
}

// testBacktestOutcomes starts a run every ten minutes of the last hour.
func testBacktestOutcomes(t *testing.T, w pastWeek) {
	const (
		minute = "time() % 3600 / 60"
		errors = `http_requests_total{rollouts_pod_template_hash="stable",code="500"}`
	)
	ranged := gateTemplate("gate", `metrics: [{name: m, successCondition: "len(result) == 4 && result[3] - result[0] == 360", provider: {prometheus: `+
		`{query: "vector(time())", rangeQuery: {start: 'now() - duration("6m")', end: "now()", step: 2m}}}}]`)
	tests := map[string]struct {
		manifests, args string
		want            backtest.Tally
	}{
		"a scalar":           {queryGate(minute, `successCondition: "result < 25"`), "", backtest.Tally{backtest.Passed: 4, backtest.Failed: 3}},
		"an initial delay":   {queryGate(minute, `successCondition: "result < 25", initialDelay: 5m`), "", backtest.Tally{backtest.Passed: 2, backtest.Failed: 4}},
		"a failure limit":    {queryGate(minute, `successCondition: "result < 25", count: 3, interval: 5m, failureLimit: 2`), "", backtest.Tally{backtest.Passed: 4, backtest.Failed: 2}},
		"an endless metric":  {queryGate(minute, `successCondition: "result != 25", interval: 1m`), "--duration 20m", backtest.Tally{backtest.Passed: 3, backtest.Failed: 2}},
		"a range query":      {ranged, "", backtest.Tally{backtest.Passed: 7}},
		"a range vector":     {queryGate(errors+"[1m]", `successCondition: "len(result) == 4 && result[3] - result[0] == 30"`), "", backtest.Tally{backtest.Passed: 7}},
		"NaN":                {queryGate("vector(0)/0", `failureCondition: "result[0] > 1"`), "", backtest.Tally{backtest.NoData: 7}},
		"NaN, if lenient":    {queryGate("vector(0)/0", `failureCondition: "result[0] > 1"`), "--lenient-verdicts", backtest.Tally{backtest.Passed: 7}},
		"between conditions": {queryGate("1", `successCondition: "result > 1", failureCondition: "result < 1"`), "", backtest.Tally{backtest.Inconclusive: 7}},
		"one series of two":  {queryGate(`label_replace(vector(0), "pod", "a", "", "") or label_replace(vector(9), "pod", "b", "", "")`, `successCondition: "result[0] < 1"`), "", backtest.Tally{backtest.Inconclusive: 7}},
		"a wrong type":       {queryGate("vector(1)", `successCondition: "result > 0"`), "", backtest.Tally{backtest.Errored: 7}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			got := w.report(t, tt.manifests, tt.args+" --since 1h --every 10m").Outcomes
			maps.DeleteFunc(got, func(_ backtest.Outcome, n int) bool { return n == 0 })
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("outcomes (-want +got):\n%s", diff)
			}
		})
	}
}

func testBacktestRefusals(t *testing.T, w pastWeek) {
	tests := map[string]struct{ manifests, args, want string }{
		"a query that does not parse": {queryGate("sum(", ""), "", "parse error"},
		"nothing on Prometheus":       {gateTemplate("gate", "metrics: [{name: m, provider: {newRelic: {query: q}}}]"), "", "no metric reads Prometheus"},
		"a run longer than history":   {queryGate("1", "count: 3, interval: 1h"), "--since 1h", "raise --since"},
		"no history":                  {queryGate("1", ""), "--since 0s", "--since must be"},
		"too fine a step":             {queryGate("1", ""), "--since 1y --step 1s", "raise --step"},
		"too many runs":               {queryGate("1", ""), "--every 1s", "raise --every"},
		"the future":                  {queryGate("1", ""), "--until 2999-01-01T00:00:00Z", "a time in the past"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if _, _, err := w.run(t, tt.manifests, tt.args); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error = %v, want %q", err, tt.want)
			}
		})
	}
}
