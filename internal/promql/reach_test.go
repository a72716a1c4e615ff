package promql

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-rollouts/sluice/internal/lookback"
)

var (
	hashes     = lookback.Hashes{Revision: "6d4f7b9c8", Stable: "5b8c77d9f"}
	withHashes = strings.NewReplacer("NEW", hashes.Revision, "OLD", hashes.Stable)
	now        = time.Unix(1_800_000_000, 0)
)

func TestWindow(t *testing.T) {
	const m = time.Minute
	for query, want := range map[string]time.Duration{
		`vector(1)`:                              0,
		`up{job="shop"}`:                         0,
		`sum(rate(x[2m])) / sum(rate(y[1m30s]))`: 2 * m,
		`rate(x[90])`:                            90 * time.Second,
		`rate(x[1m] offset 2m)`:                  3 * m,
		`rate(x[3m] offset -1m)`:                 2 * m,
		`x offset 2m`:                            2 * m,
		`max_over_time(rate(x[1m])[3m:10s] offset 2m)`: 6 * m,
		`rate(x[1m] @ 1799999880)`:                     3 * m,
		`rate(x[1m] @ end())`:                          m,
		`x{path="[9m]"} # [8m]`:                        0,
		`time() - timestamp(x)`:                        0,
		`rate(x[99999999y] offset 99999999y)`:          365 * 24 * time.Hour,

		`rate(x{pod=~"shop-[a-z0-9]{8,10}-.{5}"}[1m])`: m,
		`job:errors:rate2m`:                            2 * m,
		`{__name__="job:errors:ratio_rate30s"}`:        30 * time.Second,
		`avg_over_time(job:latency_2m:p99[1m])`:        3 * m,
		`job:errors:sum_rate`:                          5 * m,
		`job:replicas:sum`:                             0,
		`node_load5m`:                                  0,

		`rate(x)`:                    5 * m,
		`quantile_over_time(0.9, x)`: 5 * m,
		`rate(x offset 1m)`:          6 * m,
		`rate(x[0.5i])`:              150 * time.Second,
		`sum(rate(x[1m])) default 0`: m,

		`histogram_count(rate(x[1m])) / histogram_sum(rate(x[2m]))`: 2 * m,
		`histogram_fraction(0, 0.2, rate(x[1m]))`:                   m,
		`double_exponential_smoothing(x[2m], 0.5, 0.5)`:             2 * m,
		`limit_ratio by (a) (0.5, info(rate(x[1m])))`:               m,
		`ts_of_max_over_time(x[1m])`:                                m,
		`increase(x[1m] anchored)`:                                  m,
		`rate({"http.requests", "service.name"="shop"}[1m])`:        m,
		`rate(x[1m]) + fill(0) rate(y[2m])`:                         2 * m,
		`rate(x[1m * 2])`:                                           lookback.Unknown,
		`function_of_the_future(x[1m])`:                             lookback.Unknown,
		`sum(`:                                                      lookback.Unknown,

		`rate(x{hash="NEW"}[5m])`:                              0,
		`job:errors:rate5m{hash="NEW"}`:                        0,
		`rate(x{pod=~"shop-NEW-.*"}[5m])`:                      0,
		`rate(x{pod=~"(a-NEW|b-NEW)-.+"}[5m])`:                 0,
		`rate(x{hash="NEW"}[5m]) / rate(x{hash="OLD"}[5m])`:    0,
		`rate(x{hash="NEW"}[5m]) / rate(x[2m])`:                2 * m,
		`rate(x{hash="OLD"}[5m])`:                              5 * m,
		`rate(x{hash!="NEW"}[5m])`:                             5 * m,
		`rate(x{hash!~"NEW"}[5m])`:                             5 * m,
		`rate(x{hash=~"NEW|.*"}[5m])`:                          5 * m,
		`rate(x{hash=~"(NEW)?.*"}[5m])`:                        5 * m,
		`rate(x{hash="NEWx"}[5m])`:                             5 * m,
		`rate(x{hash="NEW" or job="shop"}[5m])`:                5 * m,
		`rate(x[5m]) # hash="NEW"`:                             5 * m,
		`label_replace(rate(x[5m]), "hash", "NEW", "", "")`:    5 * m,
		`rate(x[5m]) * on (pod) group_left labels{hash="NEW"}`: 0,
		`rate(x[5m]) unless on (pod) labels{hash="NEW"}`:       5 * m,
		`rate(x[5m]) and on (job) labels{hash="NEW"}`:          5 * m,
	} {
		if got := ReachOf(withHashes.Replace(query), now, 0, hashes).Window; got != want {
			t.Errorf("%s reads %s back, want %s", query, got, want)
		}
	}
}

func TestNoHashNamesNothing(t *testing.T) {
	if got := ReachOf(`rate(x{hash=""}[5m])`, now, 0, lookback.Hashes{}).Window; got != 5*time.Minute {
		t.Errorf("got %s", got)
	}
}

func TestLatest(t *testing.T) {
	query := withHashes.Replace(`a{"x.y"!~'\\d"'} + job:b:rate1m + job:b:rate1m + c{hash="NEW"} + rate(d[1m]) + e offset 1m`)
	want := []Latest{{`{__name__="a","x.y"!~"\\d\""}`, 0}, {`{__name__="job:b:rate1m"}`, time.Minute}}
	if diff := cmp.Diff(want, ReachOf(query, now, 0, hashes).Latest); diff != "" {
		t.Error(diff)
	}
}

func TestAQueryThatWouldExhaustTheParserIsNotParsed(t *testing.T) {
	for name, query := range map[string]string{
		"templates":         "WITH # twice\n (f(x) = x + x) " + strings.Repeat("f(", 60) + "a" + strings.Repeat(")", 60),
		"built-in ones":     strings.Repeat("ru(a, ", 60) + "a" + strings.Repeat(")", 60),
		"escaped ones":      strings.Repeat(`\x72u(a, `, 60) + "a" + strings.Repeat(")", 60),
		"endless operators": strings.Repeat("a^", 8000) + "a",
		"endless repeats":   "a{" + strings.Repeat(`b=~"x{999}",`, 1000) + "}",
		"endless brackets":  strings.Repeat("(", 2<<20),
	} {
		if got := ReachOf(query, now, 0, hashes).Window; got != lookback.Unknown {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
