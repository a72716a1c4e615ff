package providers_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const userKey = "NRAK-EXAMPLEKEY"

// nerdGraph stands in for New Relic's API. It checks a request as that does,
// and hands a good one to answer, with its query as the form value nrql.
func nerdGraph(t *testing.T, answer http.HandlerFunc) secrets {
	t.Helper()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Query     string
			Variables struct {
				AccountID, Timeout int
				Query              string
			}
		}
		err := json.NewDecoder(r.Body).Decode(&request)
		r.Form = url.Values{"nrql": {request.Variables.Query}}
		switch v := request.Variables; {
		case r.Header.Get("Api-Key") != userKey:
			reply(http.StatusUnauthorized, `{"errors":[{"message":"Invalid API key `+r.Header.Get("Api-Key")+`","extensions":{"error_code":"BAD_API_KEY"}}]}`)(w, r)
		case err != nil || r.Method != http.MethodPost || r.URL.Path != "/graphql" || !strings.Contains(request.Query, "nrql(query: $query, timeout: $timeout)"):
			reply(http.StatusBadRequest, `{"errors":[{"message":"not a query"}]}`)(w, r)
		case v.AccountID != 1234567:
			reply(0, `{"data":{"actor":{"account":null}}}`)(w, r)
		case v.Timeout < 1 || !strings.HasPrefix(v.Query, "SELECT") && !strings.HasPrefix(v.Query, "SHOW"):
			reply(0, `{"errors":[{"message":"NRQL Syntax Error"}]}`)(w, r)
		default:
			answer(w, r)
		}
	})
	return secrets{"sluice/newrelic": {"personal-api-key": userKey + "\n", "account-id": "1234567", "region": "eu", "base-url-nerdgraph": address + "/graphql"}}
}

func rowsJSON(rows string) string {
	return `"data":{"actor":{"account":{"nrql":{"results":` + rows + `}}}}`
}

func rows(list string) http.HandlerFunc { return reply(0, "{"+rowsJSON(list)+"}") }

func TestNewRelic(t *testing.T) {
	t.Parallel()
	const deprecated = `{"message":"This field is deprecated! Use another."}`
	tests := map[string]struct {
		answer    http.HandlerFunc
		condition string
		want      outcome
	}{
		"one row is a map":     {rows(`[{"count":4}]`), "result.count == 4", outcome{successful, `{"count":4}`, ""}},
		"many rows are a list": {rows(`[{"count":1,"beginTimeSeconds":0},{"count":9,"beginTimeSeconds":60}]`), "all(result, .count < 5)", outcome{phase: failed}},
		"facets":               {rows(`[{"facet":["a","eu"],"n":1},{"facet":["b","eu"],"n":2}]`), "result[1].facet[0] == 'b'", outcome{phase: successful}},
		"no rows":              {rows(`[]`), "true", outcome{phase: errored, message: "no data: no rows for the query `SELECT 1`"}},
		"an empty row":         {rows(`[{}]`), "true", outcome{phase: errored, message: "no data"}},
		"only nulls":           {rows(`[{"average":null,"p":{"95":null}}]`), "result.average != 5", outcome{phase: errored, message: "no data for the query `SELECT 1`"}},
		"a null among values":  {rows(`[{"count":0,"average":null}]`), "result.average < 5", outcome{phase: errored, message: "no data in a field"}},
		"a null with default":  {rows(`[{"average":null}]`), "default(result.average, 0) < 5", outcome{phase: successful}},

		"a deprecation notice":    {reply(0, `{"errors":[`+deprecated+`],`+rowsJSON(`[{"n":1}]`)+`}`), "result.n == 1", outcome{phase: successful}},
		"an error beside it":      {reply(0, `{"errors":[`+deprecated+`,{"message":"shard lost"}],`+rowsJSON(`[{"n":1}]`)+`}`), "true", outcome{phase: errored, message: "shard lost"}},
		"a timeout inside a 200":  {reply(0, `{"errors":[{"message":"slow","path":["actor",0],"extensions":{"errorClass":"TIMEOUT"}}]}`), "true", outcome{phase: errored, message: "raise newRelic.timeout"}},
		"a reply of another kind": {reply(0, `<html>`), "true", outcome{phase: errored, message: "not GraphQL"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			profile := nerdGraph(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				tt.answer(w, r)
			})
			tt.want.check(t, measure(t, profile, `successCondition: %q, provider: {newRelic: {query: SELECT 1}}`, tt.condition))
			if n := requests.Load(); n != 1 {
				t.Errorf("one measurement made %d requests", n)
			}
		})
	}
}

func TestNewRelicProfiles(t *testing.T) {
	t.Parallel()
	tests := map[string]struct{ key, value, want string }{
		"an unknown region":    {"region", "europe", `unknown region "europe"`},
		"no key":               {"personal-api-key", "", "has no personal-api-key"},
		"a wrong key":          {"personal-api-key", "NRAK-WRONG", "Invalid API key *****"},
		"an id that is a word": {"account-id", "shop", "account-id that is a number"},
		"another's account":    {"account-id", "7654321", "check the profile's account-id"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			profile := nerdGraph(t, rows(`[{"n":1}]`))
			profile["sluice/newrelic"][tt.key] = tt.value
			outcome{phase: errored, message: tt.want}.check(t, measure(t, profile, `provider: {newRelic: {query: SELECT 1}}`))
		})
	}
	t.Run("only the controller's namespace has them", func(t *testing.T) {
		elsewhere := secrets{"shop/team": nerdGraph(t, rows(`[{"n":1}]`))["sluice/newrelic"]}
		outcome{phase: errored, message: "Secret sluice/team"}.check(t, measure(t, elsewhere, `provider: {newRelic: {profile: team, query: SELECT 1}}`))
	})
}

func TestNewRelicTimeoutCancelsTheRequest(t *testing.T) {
	t.Parallel()
	cancelled := make(chan struct{})
	profile := nerdGraph(t, func(w http.ResponseWriter, r *http.Request) {
		hang(w, r)
		close(cancelled)
	})
	start := time.Now()
	outcome{phase: errored, message: "newRelic.timeout is 1s"}.check(t, measure(t, profile, `provider: {newRelic: {query: SELECT 1, timeout: 1}}`))
	<-cancelled
	// Left to itself, the client takes 30 s for a request, and 7 s between its retries.
	if took := time.Since(start); took > 8*time.Second {
		t.Errorf("a timeout of 1s took %s", took)
	}
}

func TestNewRelicWaitsForASlowQuery(t *testing.T) {
	t.Parallel()
	profile := nerdGraph(t, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(6500 * time.Millisecond) // The query's own work, longer than the default timeout.
		rows(`[{"seconds":0.1}]`)(w, r)
	})
	outcome{phase: successful}.check(t, execute(t, template(t, documented(t, "newrelic")), profile))
}

func TestNewRelicExample(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		row  string
		want outcome
	}{
		"healthy": {`{"requests":900,"errorPercent":0.1,"latency":{"99":0.2}}`, outcome{phase: successful}},
		"broken":  {`{"requests":900,"errorPercent":7,"latency":{"99":0.2}}`, outcome{phase: failed}},
		"slow":    {`{"requests":900,"errorPercent":0,"latency":{"99":3}}`, outcome{phase: failed}},
		"idle":    {`{"requests":0,"errorPercent":null,"latency":{"99":null}}`, outcome{phase: inconclusive}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			spec := template(t, readFile(t, "examples/analysis/newrelic-transactions.yaml"), "app", "shop", "hash", "abc", "window-seconds", "0")
			tt.want.check(t, execute(t, spec, nerdGraph(t, rows("["+tt.row+"]"))))
		})
	}
}

func TestNewRelicTellsZeroFromSilence(t *testing.T) {
	t.Parallel()
	const from = " FROM Transaction WHERE hash = 'abc' SINCE 1 minute ago"
	tests := map[string]struct {
		selects, result string
		// events is the reply to a count of them, which must not be asked for if it is empty.
		events string
		want   outcome
	}{
		"a silent canary":     {"percentage(count(*), WHERE error) AS n", `[{"n":0}]`, `[{"count":0}]`, outcome{phase: errored, message: "no data"}},
		"one with no errors":  {"percentage(count(*), WHERE error) AS n", `[{"n":0}]`, `[{"count":80}]`, outcome{phase: successful}},
		"zeros beside a null": {"filter(count(*), WHERE error) AS n, percentile(d, 99) AS p", `[{"n":0,"p":{"99":null}}]`, `[{"count":0}]`, outcome{phase: errored, message: "no data"}},
		"a value":             {"rate(count(*), 1 minute) AS n", `[{"n":2}]`, "", outcome{phase: successful}},
		"a bare count":        {"count(*) AS n", `[{"n":0}]`, "", outcome{phase: successful}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			query := "SELECT " + tt.selects + from
			profile := nerdGraph(t, func(w http.ResponseWriter, r *http.Request) {
				switch got := r.FormValue("nrql"); {
				case got == query:
					rows(tt.result)(w, r)
				case got == "SELECT count(*)"+from && tt.events != "":
					rows(tt.events)(w, r)
				case strings.HasPrefix(got, "SELECT keyset()"), strings.HasPrefix(got, "SHOW"):
					shopEvents(w, r)
				default:
					t.Errorf("got the query %s", got)
				}
			})
			tt.want.checkStricter(t, profile, `successCondition: result.n < 5, provider: {newRelic: {query: %q}}`, query)
		})
	}
}

func TestABareCountOfErrorsWithACountOfRequests(t *testing.T) {
	t.Parallel()
	for requests, want := range map[string]outcome{"900": {phase: successful}, "0": {phase: inconclusive, message: `"requests"`}} {
		profile := nerdGraph(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.FormValue("nrql"), "error IS true") {
				rows(`[{"count":0}]`)(w, r)
			} else {
				rows(`[{"count":`+requests+`}]`)(w, r)
			}
		})
		want.check(t, execute(t, template(t, documented(t, "newrelic-errors"), "hash", "abc"), profile))
	}
}
