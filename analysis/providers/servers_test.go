package providers_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/test/cluster"
)

// backfilled returns a series with a sample every 15 s, the last of them at end.
func backfilled(name, pod string, end time.Time, values ...float64) cluster.Series {
	s := cluster.Series{Labels: map[string]string{"__name__": name, "pod": pod}}
	for i, value := range values {
		s.Samples = append(s.Samples, cluster.Sample{At: end.Add(time.Duration(i+1-len(values)) * 15 * time.Second), Value: value})
	}
	return s
}

func TestOnRealServers(t *testing.T) {
	t.Parallel()
	t.Run("Prometheus", func(t *testing.T) {
		server, err := cluster.StartPrometheus(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Stop() })
		checkServer(t, server.URL, server.Backfill, 0)

		if err := server.Backfill(t.Context(), backfilled("idle_ratio", "a", time.Now(), 0, math.NaN())); err != nil {
			t.Fatal(err)
		}
		outcome{inconclusive, "[0,NaN]", "isNaN()"}.check(t,
			measure(t, nil, `failureCondition: "any(result, # > 1)", provider: {prometheus: {address: %q, query: "idle_ratio[1m]"}}`, server.URL))
	})
	t.Run("VictoriaMetrics", func(t *testing.T) {
		server, err := cluster.StartVictoriaMetrics(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Stop() })
		checkServer(t, server.URL, server.Backfill, 30*time.Second)
	})
}

// checkServer holds a server that answers for delay ago to the cases that all must meet.
func checkServer(t *testing.T, url string, backfill func(context.Context, ...cluster.Series) error, delay time.Duration) {
	recent, old := time.Now().Add(-35*time.Second), time.Now().Add(-2*time.Minute)
	err := backfill(t.Context(),
		backfilled("errors", "a", recent, 0, 0, 0), backfilled("errors", "b", recent, 0.9, 0.9, 0.9),
		backfilled("health", "a", recent, 1, 1, 1, 1, 1), backfilled("health", "gone", recent.Add(-15*time.Second), 1, 1, 1, cluster.Stale),
		backfilled("pushed", "a", old, 1), backfilled("job:pushed:rate1m", "a", old, 1),
	)
	if err != nil {
		t.Fatal(err)
	}
	const (
		metric = `successCondition: %q, provider: {prometheus: {address: %q, query: %q %s}}`
		ranged = `, rangeQuery: {start: now() - duration("2m"), end: now(), step: 15s}`
	)

	t.Run("one series of several", func(t *testing.T) {
		second := outcome{phase: inconclusive, message: `pod="b"`}
		second.checkStricter(t, nil, metric, "result[0] < 0.01", url, "sort(errors)", "")
		second.checkStricter(t, nil, metric, "result[0] < 0.01", url, "errors", ranged)
		outcome{phase: successful}.check(t, measure(t, nil, metric, "result[0] < 1", url, "errors", ""))
		outcome{phase: successful}.check(t, measure(t, nil, metric, "result[0] < result[1]", url, "sort(errors)", ""))
	})
	t.Run("a constant beside the series is not one of them", func(t *testing.T) {
		outcome{successful, "[1,0]", ""}.check(t, measure(t, nil, metric, "result[0] == 1", url, `sort_desc(health{pod="a"} or vector(0))`, ""))
	})
	t.Run("a pod that went away", func(t *testing.T) {
		for _, query := range [][2]string{{"health[5m]", ""}, {"health", ranged}, {"health", ""}, {"last_over_time(health[1m])", ranged}, {"health[3m:15s]", ""}} {
			outcome{phase: successful}.check(t, measure(t, nil, metric, "all(result, # == 1)", url, query[0], query[1]))
		}
	})
	t.Run("how far back it reads", func(t *testing.T) {
		for query, want := range map[string]time.Time{
			"sum(rate(health[1m]))":                  time.Now().Add(-time.Minute - delay),
			`health{pod="a"}`:                        recent,
			`health{pod="a"} * pushed`:               old,
			`job:pushed:rate1m`:                      old.Add(-time.Minute),
			`sum({__name__=~"pushed|never_stored"})`: old,
		} {
			reading, err := readOnce(t, nil, servingFor(100*time.Second), `prometheus: {address: %q, query: %q}`, url, query)
			if got := time.Now().Add(-reading.Lookback); err != nil || reading.NoData || got.Sub(want).Abs() > 10*time.Second {
				t.Errorf("%s gave %s, from %s ago (%v); want %s", query, reading.Value, reading.Lookback, err, time.Since(want))
			}
		}
	})
}
