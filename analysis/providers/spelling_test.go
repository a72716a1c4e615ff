package providers_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/test/cluster"
)

// checkSpelling expects a pass if message is empty, and otherwise a doubt that says it.
func checkSpelling(t *testing.T, s secrets, message, format string, args ...any) {
	t.Helper()
	if message == "" {
		outcome{phase: successful}.check(t, measure(t, s, format, args...))
	} else {
		outcome{phase: inconclusive, message: message}.checkStricter(t, s, format, args...)
	}
}

func TestMisspeltPromQL(t *testing.T) {
	t.Parallel()
	stores, stop, err := cluster.StartStores(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stop() })
	var all []cluster.Series
	for _, text := range []string{
		"req app=broken code=200", "req app=broken code=500", "req app=sound code=200", "req app=sounds code=500", "req app=other status=200",
		"jobs_total outcome=done", "jobs_total outcome=error", "valid_jobs_total", "http_2xx_total", "tx_errors_total",
		"errors_total app=sounds", "otel_count http_response_status_code=200",
		"istio_requests_total response_code=200 response_flags=-",
	} {
		words := strings.Fields(text)
		series := backfilled(words[0], "a", time.Now().Add(-35*time.Second), 0, 15, 30, 45, 60)
		for _, pair := range words[1:] {
			label, value, _ := strings.Cut(pair, "=")
			series.Labels[label] = value
		}
		all = append(all, series)
	}
	const low, high, none = "result[0] < 0.05", "result[0] > 0.95", "len(result) == 0 || result[0] < 0.05"
	bad := func(selector string) string {
		return `(sum(rate(` + selector + `[5m])) or vector(0)) / sum(rate(req[5m]))`
	}
	good := func(metric, matcher string) string {
		return fmt.Sprintf(`sum(rate(%s{%s}[5m])) / sum(rate(%[1]s[5m]))`, metric, matcher)
	}
	tests := map[string]struct{ query, condition, message string }{
		"a label of errors":           {bad(`req{cdoe=~"5.."}`), low, "label cdoe, which req does not have; did you mean code?"},
		"a label of successes":        {good("req", `cdoe!~"5.."`), high, "did you mean code?"},
		"a percentage":                {"100 * " + good("req", `Code!="500"`), "result[0] > 95", "did you mean code?"},
		"a scalar":                    {"scalar(1 - " + good("req", `cod!~"5.."`) + ")", "max(result) < 0.05", "did you mean code?"},
		"a label, and no data":        {`sum(rate(req{ap="broken",code="500"}[5m]))`, none, "did you mean app?"},
		"two labels":                  {bad(`req{apq="broken",cdoe="500"}`), low, "did you mean app?"},
		"a label in absent":           {`absent(req{cdoe="500"})`, high, "did you mean code?"},
		"another constant":            {`sum(rate(req{cdoe="500"}[5m])) or vector(0.01)`, low, "did you mean code?"},
		"a metric":                    {bad(`rqe{code=~"5.."}`), low, "metric rqe, which has no series; did you mean req?"},
		"a metric's ending":           {bad(`jobs{outcome="error"}`), low, "did you mean jobs_total?"},
		"another name for the status": {bad(`istio_requests_total{code=~"5.."}`), low, "did you mean response_code?"},
		"any name for the status":     {good("req", `outcome!~"5.."`), high, "did you mean code?"},
		"another service's label":     {bad(`req{app="broken",status=~"5.."}`), low, "did you mean code?"},
		"a value":                     {bad(`jobs_total{outcome="eror"}`), low, `its series have "error"`},
		"a value that is left out":    {good("jobs_total", `outcome!~"ERROR|lost"`), high, `its series have "error"`},
		"a service":                   {bad(`req{app="borken",code="500"}`), low, `its series have "broken"`},
		"a pattern for no code":       {bad(`req{code=~"5xx"}`), low, "no status code matches"},
		"a pattern taken as text":     {good("req", `code!="5.."`), high, "every status code matches"},

		"no errors":                     {bad(`req{app="sound",code=~"5.."}`), low, ""},
		"a label only errors get":       {bad(`otel_count{error_type!=""}`), low, ""},
		"one that holds their status":   {bad(`otel_count{error_type=~"5.."}`), low, ""},
		"gRPC's status on HTTP":         {bad(`istio_requests_total{grpc_response_status=~"2|4|1[2-5]"}`), low, ""},
		"labels that the metric lacks":  {good("req", `env!="test",container!="POD",node!="spare",port!="443",instance!~"10.*"`), high, ""},
		"either name for the status":    {`sum(rate(req{app="sound",status=~"5.."}[5m]) or rate(req{app="sound",code=~"5.."}[5m]))`, none, ""},
		"a counter with no series":      {bad(`req_errors_total{app="sound"}`), low, ""},
		"one with none of this service": {bad(`errors_total{app="sound"}`), low, ""},
		"counters that are alike":       {bad(`http_5xx_total`) + " + " + bad(`rx_errors_total`) + " + " + bad(`invalid_jobs_total`), low, ""},
		"a value that is yet to occur":  {bad(`req{code="timeout"}`), low, ""},
		"absent":                        {`absent(none{hash="abc"})`, high, ""},
		"a constant":                    {`vector(1)`, high, ""},
	}
	for _, store := range stores {
		if err := store.Backfill(t.Context(), all...); err != nil {
			t.Fatal(err)
		}
		outcome{phase: errored, message: "did you mean code?"}.check(t,
			measure(t, nil, `successCondition: %q, provider: {prometheus: {address: %q, query: 'req{cdoe="500"}'}}`, low, store.URL))
		for name, tt := range tests {
			t.Run(store.Name+"/"+name, func(t *testing.T) {
				checkSpelling(t, nil, tt.message, `successCondition: %q, provider: {prometheus: {address: %q, query: %q}}`, tt.condition, store.URL, tt.query)
			})
		}
	}
}

func TestPrometheusIsAskedForNamesSparingly(t *testing.T) {
	t.Parallel()
	const ratio = `sum(req{code!="500"}) / sum(req)`
	tests := map[string]struct {
		query, value string
		names        http.HandlerFunc
		want         int32
	}{
		"a value that no typo gives": {ratio, "0.99", http.NotFound, 0},
		"a query that found it all":  {`up{job="shop"}`, "1", http.NotFound, 0},
		"no such endpoint":           {ratio, "1", http.NotFound, 1},
		"a refusal":                  {ratio, "1", reply(http.StatusForbidden, "no"), 2}, // The client tries POST, and then GET.
		"one reply to everything":    {ratio, "1", reply(0, oneSample), 1},
		"a login page":               {ratio, "1", reply(0, "<html>"), 1},
		"a partial list":             {ratio, "1", reply(0, `{"status":"success","warnings":["store down"],"data":["codes"]}`), 1},
		"no answer":                  {ratio, "1", hang, 1},
		"throttling that lasts": {ratio, "1", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}, 2},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var extra atomic.Int32
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("query") == tt.query {
					reply(0, strings.Replace(oneSample, `"1"`, `"`+tt.value+`"`, 1))(w, r)
					return
				}
				extra.Add(1)
				tt.names(w, r)
			})
			checkSpelling(t, nil, "", `count: 3, interval: 1ms, provider: {prometheus: {address: %q, query: %q, timeout: 2}}`, url, tt.query)
			if got := extra.Load(); got != tt.want {
				t.Errorf("three measurements made %d more requests, want %d", got, tt.want)
			}
		})
	}
}

func TestMisspeltFields(t *testing.T) {
	t.Parallel()
	const body = `{"status":"down","errors":[],"date":"today","p95":9,"db":{"isHealthy":false},"checks":[{"name":"a"},{"name":"b","failure":"x"}]}`
	url := serve(t, reply(0, body))
	for conditions, message := range map[string]string{
		`successCondition: result.staus != 'down'`:                            "field staus, which the result does not have; did you mean status?",
		`failureCondition: result.stauts == 'down'`:                           "did you mean status?",
		`failureCondition: "result['Status'] == 'down'"`:                      "did you mean status?",
		`failureCondition: "get(result, 'stauts') == 'down'"`:                 "did you mean status?",
		`failureCondition: "default(result.stauts, 'up') == 'down'"`:          "did you mean status?",
		`failureCondition: "result.status == nil || result.stauts == 'down'"`: "did you mean status?",
		`failureCondition: "result?.db?.is_healthy == false"`:                 "did you mean isHealthy?",
		`successCondition: "all(result.checks, .failrue == nil)"`:             "did you mean failure?",
		`successCondition: "none(result.checks, 'falure' in #)"`:              "did you mean failure?",

		`successCondition: result.error == nil`:                                 "",
		`successCondition: result.data == nil && result.p99 == nil`:             "",
		`successCondition: "result?.cache?.state?.name != 'down'"`:              "",
		`successCondition: "(result.Status ?? result.status) == 'down'"`:        "",
		`successCondition: "any(result.checks, .failure == nil)"`:               "",
		`successCondition: "date('2001-02-03').Year() == 2001 && 'a' in ['a']"`: "",
	} {
		t.Run(conditions, func(t *testing.T) { checkSpelling(t, nil, message, `%s, provider: {web: {url: %q}}`, conditions, url) })
	}
	checkSpelling(t, nerdGraph(t, rows(`[{"state":"down"}]`)), "did you mean state?", `failureCondition: result.sate == 'down', provider: {newRelic: {query: SELECT 1}}`)
}

func TestMisspeltCloudWatch(t *testing.T) {
	const (
		stat    = `{id: %s, returnData: false, metricStat: {period: 60, stat: Sum, metric: {metricName: TargetResponseTime, dimensions: [{name: %s, value: %s}]}}}`
		queries = `successCondition: "all(result[0].Values, # < 0.05)", provider: {cloudWatch: {metricDataQueries: [` +
			stat + `, ` + stat + `, {id: p99, expression: "FILL(a, 0) / b"}]}}`
	)
	cloudWatch(t, page("Complete", 0, 0))
	checkSpelling(t, nil, "both TargetGruop and TargetGroup", queries, "a", "TargetGruop", "shop", "b", "TargetGroup", "shop")
	checkSpelling(t, nil, "both shpo and shop", queries, "a", "TargetGroup", "shpo", "b", "TargetGroup", "shop")
	checkSpelling(t, nil, "", queries, "a", "TargetGroup", "shop-a", "b", "TargetGroup", "shop-b")
	checkSpelling(t, nil, "did you mean Values?", `successCondition: "result[0].values == nil", provider: {`+responseTime+`}`, "5m", "shop")

	cloudWatch(t, page("Complete"))
	checkSpelling(t, nil, "both TargetGruop and TargetGroup", queries, "a", "TargetGruop", "shop", "b", "TargetGroup", "shop")
	outcome{phase: errored, message: "no data"}.check(t, measure(t, nil, queries, "a", "TargetGruop", "shop", "b", "TargetGruop", "shop"))
}

func TestMisspeltDatadog(t *testing.T) {
	t.Parallel()
	const metric, none = `successCondition: %q, provider: {datadog: {query: %q}}`, `{"series":[]}`
	point := func(value string) string { return `{"series":[{"pointlist":[[1,` + value + `]]}]}` }
	site := func(body string) secrets { return secrets{"sluice/datadog": datadogSite(t, reply(0, body))} }
	tests := map[string]struct{ query, reply, condition, message string }{
		"no data, by default":        {"sum:hits{stauts:500}", none, "default(result, 0) < 1", "tag stauts, which hits does not have; did you mean status?"},
		"no data, filled":            {"default_zero(sum:hits{service:shop AND stauts IN (500)})", point("0"), "result < 1", "did you mean status?"},
		"a tag that is left out":     {"sum:hits{!stauts:500} / sum:hits{*}", point("1"), "result > 0.9", "did you mean status?"},
		"two spellings":              {"sum:unlisted{servcie:shop}.fill(0) / sum:hits{service:shop}", point("0"), "result < 1", "both servcie and service"},
		"no errors":                  {"default_zero(sum:hits{service:shop,status:503,error_type:x})", point("0"), "result < 1", ""},
		"tags that cannot be listed": {"default_zero(sum:unlisted{stauts:500})", point("0"), "result < 1", ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) { checkSpelling(t, site(tt.reply), tt.message, metric, tt.condition, tt.query) })
	}
	outcome{phase: errored, message: "no data"}.check(t, measure(t, site(none), metric, "result != 1", "sum:unlisted{stauts:500}"))
}
