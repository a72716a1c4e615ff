package providers_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// datadogSite stands in for Datadog's API, and returns the data of a Secret for it.
func datadogSite(t *testing.T, answer http.HandlerFunc) map[string]string {
	t.Helper()
	routes := http.NewServeMux()
	routes.Handle("GET /api/v1/query", answer)
	routes.Handle("POST /api/v2/query/scalar", answer)
	routes.Handle("GET /api/v2/metrics/hits/all-tags", reply(0, `{"data":{"type":"metrics","id":"hits","attributes":{"tags":["service:shop","status:500"]}}}`))
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("DD-API-KEY"); key != "api-value" || r.Header.Get("DD-APPLICATION-KEY") != "app-value" {
			reply(http.StatusForbidden, `{"errors":["Forbidden: `+key+`"]}`)(w, r)
			return
		}
		routes.ServeHTTP(w, r)
	})
	return map[string]string{"api-key": "api-value", "app-key": "app-value", "address": url}
}

func columns(list string) http.HandlerFunc {
	return reply(0, `{"data":{"type":"scalar_response","attributes":{"columns":`+list+`}}}`)
}

func TestDatadog(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		version   string
		answer    http.HandlerFunc
		condition string
		want      outcome
	}{
		"the last point":        {"v1", reply(0, `{"status":"ok","series":[{"pointlist":[[1,9],[2,0.5],[3,null]]},{"pointlist":[[1,0.7]]}]}`), "result < 1", outcome{successful, "0.5", ""}},
		"no series":             {"v1", reply(0, `{"status":"ok","series":[]}`), "result < 1", outcome{phase: errored, message: "no data for the query `avg:cpu{*}`"}},
		"no series, by default": {"v1", reply(0, `{"status":"ok","series":[]}`), "default(result, 0) < 1", outcome{phase: successful}},
		"an error in a 200":     {"v1", reply(0, `{"status":"error","error":"bad query"}`), "isNil(result)", outcome{phase: errored, message: "bad query"}},
		"no answer":             {"v1", hang, "true", outcome{phase: errored, message: "datadog.requestTimeout"}},
		"a scalar":              {"v2", columns(`[{"type":"number","values":[2.5]}]`), "result < 1", outcome{failed, "2.5", ""}},
		"groups":                {"v2", columns(`[{"type":"group","values":[["a"],["b"],["c"]]},{"type":"number","values":[1,null,3]}]`), "max(result) == 3", outcome{successful, "[1,3]", ""}},
		"one group":             {"v2", columns(`[{"type":"group","values":[["a"]]},{"type":"number","values":[1]}]`), "result[0] == 1", outcome{successful, "[1]", ""}},
		"a null":                {"v2", columns(`[{"type":"number","values":[null]}]`), "result != 1", outcome{phase: errored, message: "no data"}},
		"errors beside data":    {"v2", reply(0, `{"errors":"timed out","data":{"attributes":{"columns":[{"type":"number","values":[0]}]}}}`), "true", outcome{phase: errored, message: "timed out"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			tt.want.check(t, measure(t, secrets{"sluice/datadog": datadogSite(t, tt.answer)},
				`successCondition: %q, provider: {datadog: {apiVersion: %s, query: "avg:cpu{*}", requestTimeout: 2s}}`, tt.condition, tt.version))
		})
	}
}

func TestDatadogFormula(t *testing.T) {
	t.Parallel()
	site := datadogSite(t, func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Data struct {
				Type       string
				Attributes struct {
					From, To          int64
					Queries, Formulas []map[string]string
				}
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		got := body.Data.Attributes
		if body.Data.Type != "scalar_request" || got.To-got.From != 300_000 {
			t.Errorf("got a %s from %d to %d, want five minutes in milliseconds", body.Data.Type, got.From, got.To)
		}
		want := []map[string]string{
			{"data_source": "metrics", "aggregator": "sum", "name": "errors", "query": "sum:trace.http.request.errors{service:shop}.as_count()"},
			{"data_source": "metrics", "aggregator": "sum", "name": "hits", "query": "sum:trace.http.request.hits{service:shop}.as_count()"},
			{"formula": "errors / hits"},
		}
		if diff := cmp.Diff(want, append(got.Queries, got.Formulas...)); diff != "" {
			t.Error(diff)
		}
		columns(`[{"type":"number","values":[0.002]}]`)(w, r)
	})
	outcome{successful, "0.002", ""}.check(t, execute(t, template(t, documented(t, "datadog")), secrets{"sluice/datadog": site}))
}

func TestDatadogCredentials(t *testing.T) {
	site := datadogSite(t, func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("from"))
		if to, _ := strconv.Atoi(r.FormValue("to")); to-from != 300 || r.FormValue("query") != "a&b" {
			t.Errorf("got the query %s", r.URL.RawQuery)
		}
		reply(0, `{"series":[{"pointlist":[[1,1]]}]}`)(w, r)
	})
	const metric = `provider: {datadog: {query: "a&b", secretRef: {%s}}}`
	outcome{phase: successful}.check(t, measure(t, secrets{"shop/own": site}, metric, "name: own, namespaced: true"))
	outcome{phase: errored, message: "Secret sluice/own"}.check(t, measure(t, secrets{"shop/own": site}, metric, "name: own"))

	t.Setenv("DD_ADDRESS", site["address"])
	t.Setenv("DD_APP_KEY", site["app-key"])
	t.Setenv("DD_API_KEY", site["api-key"])
	outcome{phase: successful}.check(t, measure(t, nil, metric, ""))
	t.Setenv("DD_API_KEY", "revoked-value")
	outcome{phase: errored, message: "Forbidden: *****"}.check(t, measure(t, nil, metric, ""))
}
