package providers_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"

	"github.com/sluice-rollouts/sluice/analysis"
)

// responseTime is a CloudWatch query, given its interval and a dimension's value.
const responseTime = `cloudWatch: {interval: %s, metricDataQueries: [{id: p99, metricStat: {period: 60, stat: p99,
	metric: {metricName: TargetResponseTime, dimensions: [{name: Pod, value: %s}]}}}]}`

// servingFor returns a revision with the hash new1, in the place of old1.
func servingFor(d time.Duration) analysis.Subject {
	return analysis.Subject{Hash: "new1", StableHash: "old1", ServingSince: time.Now().Add(-d)}
}

func TestLookback(t *testing.T) {
	const m = time.Minute
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch {
		case strings.Contains(r.URL.Path, "GetMetricData"):
			w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
			_, _ = w.Write(cbor.Encode(page("Complete", 1)))
		case r.Header.Get("DD-API-KEY") != "":
			reply(0, `{"series":[{"pointlist":[[1,2]]}],"data":{"attributes":{"columns":[{"type":"number","values":[2]}]}}}`)(w, r)
		case r.URL.Path == "/":
			rows(`[{"n":1}]`)(w, r)
		default:
			reply(0, oneSample)(w, r)
		}
	})
	t.Setenv("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS", url)
	t.Setenv("AWS_ENDPOINT_URL_CLOUDWATCH", url)
	const lastMinutes = `, rangeQuery: {start: now() - duration("3m"), end: now(), step: 15s}}`
	for provider, want := range map[string]time.Duration{
		`prometheus: {query: "rate(x[2m])"}`:                        2 * m,
		`prometheus: {query: "rate(x[2m])"` + lastMinutes:           5 * m,
		`prometheus: {query: "x"` + lastMinutes:                     3 * m,
		`prometheus: {query: "rate(x)"` + lastMinutes:               4 * m,
		`prometheus: {query: "rate(x{h='new1'}[2m])"` + lastMinutes: 0,
		`prometheus: {query: "x{h='new1'}"}`:                        0,
		`prometheus: {query: "a language of the future"}`:           10 * m,

		`newRelic: {query: "SELECT count(*) FROM T SINCE 2 minutes ago"}`: 2 * m,
		`newRelic: {query: "SELECT count(*) FROM T WHERE h = 'new1'"}`:    0,

		`datadog: {query: "avg:x{service:shop} by {pod}"}`:                               5 * m,
		`datadog: {query: "avg:x{*}.rollup(sum, 60)", interval: 1m}`:                     2 * m,
		`datadog: {query: "timeshift(clamp_max(avg:x{*}, 900), -120)", interval: 1m}`:    3 * m,
		`datadog: {query: "avg:x{version:new1} / avg:y{*}"}`:                             5 * m,
		`datadog: {query: "avg:x{env:prod, version:new1} by {pod}"}`:                     0,
		`datadog: {query: "avg:x{(a:1 OR a:2) AND pod_name:shop-new1-*}"}`:               0,
		`datadog: {query: "avg:x{version IN (new1)} / avg:x{version:old1}"}`:             0,
		`datadog: {query: "avg:x{version:old1}"}`:                                        5 * m,
		`datadog: {query: "avg:x{!version:new1}"}`:                                       5 * m,
		`datadog: {query: "avg:x{NOT version:new1}"}`:                                    5 * m,
		`datadog: {query: "avg:x{version NOT IN (new1)}"}`:                               5 * m,
		`datadog: {query: "avg:x{version:new1,version:other}"}`:                          5 * m,
		`datadog: {query: "avg:x{a:1 OR a:2 AND version:new1}"}`:                         5 * m,
		`datadog: {apiVersion: v2, queries: {a: "avg:x{*}"}, formula: "hour_before(a)"}`: 65 * m,
		`datadog: {apiVersion: v2, queries: {a: "avg:x{v:new1}"}, formula: "a * 100"}`:   0,

		fmt.Sprintf(responseTime, "3m", "shop"):      3 * m,
		fmt.Sprintf(responseTime, "3m", "shop-new1"): 0,
		`cloudWatch: {metricDataQueries: [{id: a, expression: "SEARCH('shop new1', 'Sum')"}, {id: b, expression: "a * 2"}]}`: 0,
		`cloudWatch: {metricDataQueries: [{id: a, expression: "SEARCH('shop NOT new1', 'Sum')"}]}`:                           5 * m,
	} {
		requests.Store(0)
		reading, err := readOnce(t, profilesAt(url), servingFor(time.Second), "%s", provider)
		if err != nil || reading.Lookback != want || requests.Load() != 1 {
			t.Errorf("%s: reads %s back in %d requests (%v); want %s in one", provider, reading.Lookback, requests.Load(), err, want)
		}
	}
}

// A gate waits ten minutes at most, which does not outlast a window of an hour.
func TestTheNewestPointMayBeFromBeforeTheRevisionServed(t *testing.T) {
	for age, stale := range map[time.Duration]bool{2 * time.Minute: false, 30 * time.Minute: true} {
		at := time.Now().Add(-age)
		series := page("Complete", 1)
		series["MetricDataResults"].(cbor.List)[0].(cbor.Map)["Timestamps"] = cbor.List{&cbor.Tag{ID: 1, Value: cbor.Uint(at.Unix())}}
		cloudWatch(t, series)
		site := secrets{"sluice/datadog": datadogSite(t, reply(0, fmt.Sprintf(`{"series":[{"interval":20,"pointlist":[[%d,1]]}]}`, at.UnixMilli())))}

		for _, provider := range []string{fmt.Sprintf(responseTime, "1h", "shop"), `datadog: {query: "avg:x{*}", interval: 1h}`} {
			reading, err := readOnce(t, site, servingFor(11*time.Minute), "%s", provider)
			if err != nil || (reading.Doubt != nil) != stale {
				t.Errorf("%s, with a point from %s ago: got the doubt %v (%v)", provider, age, reading.Doubt, err)
			}
		}
	}
}
