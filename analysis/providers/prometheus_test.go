package providers_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/test/cluster"
)

const oneSample = `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"1"]}]}}`

// sidecars exposes what Istio's proxies would for four Services.
func sidecars(start time.Time) http.HandlerFunc {
	services := map[string]struct{ perSecond, errors, slow float64 }{
		"healthy": {1000, 0.001, 0.001},
		"broken":  {1000, 0.1, 0.001},
		"slow":    {1000, 0.001, 0.1},
		"quiet":   {2, 0, 0},
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		for name, s := range services {
			total := s.perSecond * time.Since(start).Seconds()
			labels := fmt.Sprintf(`reporter="source",destination_service="%s.shop.svc.cluster.local",destination_service_name=%[1]q`, name)
			fmt.Fprintf(w, "istio_requests_total{%s,response_code=\"200\"} %f\n", labels, total*(1-s.errors))
			fmt.Fprintf(w, "istio_requests_total{%s,response_code=\"503\"} %f\n", labels, total*s.errors)
			fmt.Fprintf(w, "istio_request_duration_milliseconds_bucket{%s,le=\"100\"} %f\n", labels, total*(1-s.slow))
			fmt.Fprintf(w, "istio_request_duration_milliseconds_bucket{%s,le=\"2500\"} %f\n", labels, total)
			fmt.Fprintf(w, "istio_request_duration_milliseconds_bucket{%s,le=\"+Inf\"} %f\n", labels, total)
			fmt.Fprintf(w, "istio_request_duration_milliseconds_count{%s} %f\n", labels, total)
		}
	}
}

func TestRealPrometheus(t *testing.T) {
	t.Parallel()
	server, err := cluster.StartPrometheus(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	if err := server.AddTarget(serve(t, sidecars(time.Now()))); err != nil {
		t.Fatal(err)
	}
	outcome{phase: successful}.check(t, measure(t, nil, `interval: 250ms, count: 400, failureLimit: -1, consecutiveSuccessLimit: 1,
		successCondition: "len(result) > 0", provider: {prometheus: {address: %q, query: "count_over_time(up[1m]) > 2"}}`, server.URL))

	queries := map[string]struct {
		query, conditions string
		want              outcome
	}{
		"a vector":                {`vector(0.99)`, `successCondition: "result[0] >= 0.95"`, outcome{successful, "[0.99]", ""}},
		"a scalar":                {`scalar(vector(2))`, `successCondition: "result == 2"`, outcome{successful, "2", ""}},
		"a matrix":                {`vector(3)[3s:1s]`, `successCondition: "all(result, # == 3)"`, outcome{phase: successful}},
		"a failure":               {`vector(0.5)`, `successCondition: "result[0] >= 0.95"`, outcome{failed, "[0.5]", "failureLimit (0): value [0.5]: successCondition `result[0] >= 0.95` is false"}},
		"an index into nothing":   {`absent_metric`, `successCondition: "result[0] > 0"`, outcome{errored, "[]", "no data for the query `absent_metric`"}},
		"all of nothing":          {`absent_metric`, `successCondition: "all(result, # > 0)"`, outcome{errored, "[]", "no data"}},
		"a guard against nothing": {`absent_metric`, `successCondition: "len(result) == 0 || result[0] > 0"`, outcome{phase: successful}},
		"no traffic":              {`vector(0) / 0`, `failureCondition: "result[0] > 0.05"`, outcome{inconclusive, "[NaN]", "isNaN()"}},
		"no traffic, as foreseen": {`vector(0) / 0`, `successCondition: "isNaN(result[0]) || result[0] < 0.05"`, outcome{phase: successful}},
		"a string":                {`"text"`, `successCondition: "true"`, outcome{phase: errored}},
		"a syntax error":          {`sum(`, `successCondition: "true"`, outcome{phase: errored, message: "parse error"}},
	}
	for name, tt := range queries {
		t.Run(name, func(t *testing.T) {
			status := measure(t, nil, `%s, provider: {prometheus: {address: %q, query: %q}}`, tt.conditions, server.URL, tt.query)
			tt.want.check(t, status)
			if got := status.MetricResults[0].Metadata["ResolvedPrometheusQuery"]; got != tt.query {
				t.Errorf("the result shows the query %q", got)
			}
		})
	}

	t.Run("the documented range query", func(t *testing.T) {
		outcome{phase: successful}.check(t, execute(t, template(t, documented(t, "prometheus"), "address", server.URL, "job", "local"), nil))
	})

	t.Run("a Secret that breaks the query", func(t *testing.T) {
		spec := template(t, fmt.Sprintf(`spec: {args: [{name: key, valueFrom: {secretKeyRef: {name: s, key: k}}}],
			metrics: [{name: m, provider: {prometheus: {address: %q, query: 'up{tenant="{{args.key}}"}'}}}]}`, server.URL))
		status := execute(t, spec, secrets{"shop/s": {"k": `swordfish"hunter2`}})
		outcome{phase: errored, message: "parse error"}.check(t, status)
		checkHidden(t, status, "swordfish", "hunter2")
	})

	examples := []struct {
		template, service string
		want              outcome
	}{
		{"istio-success-rate", "healthy", outcome{phase: successful}},
		{"istio-success-rate", "broken", outcome{phase: failed}},
		{"istio-success-rate", "quiet", outcome{phase: inconclusive}},
		{"istio-latency", "healthy", outcome{phase: successful}},
		{"istio-latency", "slow", outcome{phase: failed}},
		{"istio-latency", "quiet", outcome{phase: inconclusive}},
	}
	for _, tt := range examples {
		t.Run(tt.template+" on "+tt.service, func(t *testing.T) {
			spec := template(t, readFile(t, "examples/analysis/"+tt.template+".yaml"),
				"prometheus", server.URL, "service", tt.service, "namespace", "shop", "window", "20s")
			// The windows overlap, to spare the test their length.
			spec.Metrics[0].InitialDelay, spec.Metrics[0].Interval = "", "10ms"
			tt.want.check(t, execute(t, spec, nil))
		})
	}
}

func TestPrometheusReplies(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		server http.HandlerFunc
		want   string
	}{
		"a partial response":               {reply(0, `{"warnings":["store 10.0.0.7 unavailable"],`+oneSample[1:]), "partial response: store 10.0.0.7"},
		"a relayed loss":                   {reply(0, `{"warnings":["remote query warning (eu:10901): store (a): PromQL info: down"],`+oneSample[1:]), "(eu:10901): store"},
		"a PromQL warning":                 {reply(0, `{"warnings":["PromQL warning: mixed classic and native histograms"],`+oneSample[1:]), "mixed classic"},
		"a loss behind a harmless warning": {reply(0, `{"warnings":["PromQL info: a remark","store down"],`+oneSample[1:]), "store down"},
		"a reply flagged as partial":       {reply(0, `{"isPartial":true,`+oneSample[1:]), "partial response"},
		"a native histogram": {reply(0, `{"status":"success","data":{"resultType":"vector","result":[
			{"metric":{},"histogram":[1,{"count":"2","sum":"3","buckets":[[0,"1","2","2"]]}]}]}}`), "native histogram"},
		"native histograms in a range": {reply(0, `{"status":"success","data":{"resultType":"matrix","result":[
			{"metric":{},"histograms":[[1,{"count":"2","sum":"3","buckets":[[0,"1","2","2"]]}]]}]}}`), "native histogram"},
		"a gateway's refusal": {reply(http.StatusServiceUnavailable, "no healthy upstream"), "no healthy upstream"},
		"a login page":        {reply(0, "<html>"), "bad_response"},
		"no result":           {reply(0, `{"status":"success"}`), "no scalar, vector or matrix"},
		"no answer":           {hang, "no answer within 1s (prometheus.timeout)"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			outcome{phase: errored, message: tt.want}.check(t,
				measure(t, nil, `failureCondition: "result[0] > 5", provider: {prometheus: {address: %q, query: up, timeout: 1}}`, serve(t, tt.server)))
		})
	}
}

func TestPrometheusKeepsAWarningThatLosesNoSamples(t *testing.T) {
	t.Parallel()
	for _, remark := range []string{
		"PromQL info: metric might not be a counter",
		// Thanos, in pkg/query/remote_engine.go.
		"remote query warning (10.0.0.7:10901): PromQL info: metric might not be a counter",
		"remote query warning ([fd00::7]:10901): remote query warning (dns:///eu:10901): PromQL warning: sort is ineffective",
		"PromQL warning: sort is ineffective for range queries since results are always ordered by labels (1:1)",
		"PromQL warning: conflicting counter resets during histogram aggregation (1:26)",
		"PromQL warning: this native histogram metric is not a counter: latency (1:31)",
		"PromQL warning: this native histogram metric is not a gauge: latency (1:31)",
		"PromQL warning: sample has start time that overlaps with previous sample timestamp",
	} {
		status := measure(t, nil, `provider: {prometheus: {address: %q, query: up}}`, serve(t, reply(0, `{"warnings":["`+remark+`"],`+oneSample[1:])))
		outcome{phase: successful}.check(t, status)
		if got := status.MetricResults[0].Measurements[0].Metadata["warnings"]; got != remark {
			t.Errorf("the measurement's warnings are %q, want %q", got, remark)
		}
	}
}

func TestPrometheusSendsItsSettings(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		got := strings.Join([]string{r.URL.Path, r.Header.Get("X-Scope-OrgID"), user, password, r.FormValue("timeout")}, " ")
		if want := "/prometheus/api/v1/query shop reader pass 45s"; got != want {
			t.Errorf("the server got %q, want %q", got, want)
		}
		reply(0, oneSample)(w, r)
	}))
	defer server.Close()
	const metric = `provider: {prometheus: {address: "%s/prometheus/", query: up, timeout: 45, insecure: %t,
		headers: [{key: X-Scope-OrgID, value: shop}], authentication: {basicAuth: {username: reader, password: pass}, sigv4: {}, oauth2: {}}}}`
	outcome{phase: successful}.check(t, measure(t, nil, metric, server.URL, true))
	outcome{phase: errored, message: "certificate"}.check(t, measure(t, nil, metric, server.URL, false))
}

func TestPrometheusDefaultAddress(t *testing.T) {
	const metric = `provider: {prometheus: {query: up}}`
	t.Setenv("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS", "")
	outcome{phase: errored, message: "set prometheus.address"}.check(t, measure(t, nil, metric))
	t.Setenv("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS", serve(t, reply(0, oneSample)))
	outcome{phase: successful}.check(t, measure(t, nil, metric))
}

func TestAMetricCannotRerouteTheControllersPassword(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "other.test" {
			t.Errorf("a request for %s has the credentials %q", r.Host, r.Header.Get("Authorization"))
		}
		reply(0, oneSample)(w, r)
	})
	t.Setenv("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS", strings.Replace(server, "//", "//sluice:swordfish@", 1))
	outcome{phase: successful}.check(t, measure(t, nil, `provider: {prometheus: {query: up, headers: [{key: host, value: other.test}]}}`))
}

func TestOAuth2(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != "right" || r.FormValue("scope") != "read" {
			reply(http.StatusUnauthorized, `{"error":"invalid_client"}`)(w, r)
			return
		}
		issued.Add(1)
		reply(0, `{"access_token":"issued-token","token_type":"bearer","expires_in":3600}`)(w, r)
	})
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer issued-token" || r.FormValue("query") == "forbidden" {
			reply(http.StatusUnauthorized, "refused "+got)(w, r)
			return
		}
		reply(0, oneSample)(w, r)
	})
	const metric = `count: 3, interval: 1ms, provider: {prometheus: {address: %q, query: %s,
		authentication: {oauth2: {tokenUrl: %q, clientId: sluice, clientSecret: %s, scopes: [read]}}}}`

	outcome{phase: successful}.check(t, measure(t, nil, metric, server, "up", issuer, "right"))
	if n := issued.Load(); n != 1 {
		t.Errorf("three measurements took %d tokens, want 1", n)
	}
	outcome{phase: errored, message: "invalid_client"}.check(t, measure(t, nil, metric, server, "up", issuer, "wrong"))
	outcome{phase: errored, message: "refused Bearer *****"}.check(t, measure(t, nil, metric, server, "forbidden", issuer, "right"))
}

func TestEchoedBasicAuthIsHidden(t *testing.T) {
	t.Parallel()
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply(http.StatusUnauthorized, r.Header.Get("Authorization"))(w, r)
	})
	status := measure(t, nil, `provider: {prometheus: {address: %q, query: up, authentication: {basicAuth: {username: me, password: swordfish}}}}`, server)
	outcome{phase: errored, message: "Basic *****"}.check(t, status)
	checkHidden(t, status, base64.RawStdEncoding.EncodeToString([]byte("me:swordfish")))
}
