package providers_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// shopEvents answers questions about names as an account does in which the app
// shop has Transactions with http.statusCode, and another has httpResponseCode.
func shopEvents(w http.ResponseWriter, r *http.Request) {
	const own = `{"key":"appName","type":"string"},{"key":"error","type":"boolean"},{"key":"http.statusCode","type":"numeric"},{"key":"outcome","type":"string"}`
	switch query := r.FormValue("nrql"); {
	case strings.HasPrefix(query, "SHOW EVENT TYPES"):
		rows(`[{"eventType":"Transaction"},{"eventType":"Span"}]`)(w, r)
	case strings.HasPrefix(query, "SELECT count(*)") && strings.Contains(query, "appNmae"):
		rows(`[{"count":0}]`)(w, r)
	case strings.HasPrefix(query, "SELECT count(*)"):
		rows(`[{"count":80}]`)(w, r)
	case strings.HasPrefix(query, "SELECT uniques(appName"):
		rows(`[{"uniques.appName":["shop","shops"]}]`)(w, r)
	case strings.HasPrefix(query, "SELECT uniques(outcome"):
		rows(`[{"uniques.outcome":["done","failed"]}]`)(w, r)
	case strings.HasPrefix(query, "SELECT keyset() FROM Transaction SINCE"):
		rows(`[`+own+`,{"key":"httpResponseCode","type":"string"},{"key":"outcomes","type":"string"}]`)(w, r)
	case strings.HasPrefix(query, "SELECT keyset() FROM Transaction WHERE (appName = 'shop') SINCE"):
		rows(`[`+own+`]`)(w, r)
	default:
		rows(`[]`)(w, r)
	}
}

func TestMisspeltNRQL(t *testing.T) {
	t.Parallel()
	share := func(where string) string {
		return "SELECT percentage(count(*), WHERE " + where + ") AS n FROM Transaction WHERE appName = 'shop'"
	}
	const count = "SELECT count(*) AS n FROM "
	tests := map[string]struct{ query, row, message string }{
		"in a percentage":             {share("eror IS true"), `"n":0`, "attribute eror, which its Transaction events do not have; did you mean error?"},
		"in one of successes":         {share("`http.statsuCode` IS NULL OR `http.statsuCode` < 500"), `"n":100`, "did you mean http.statusCode?"},
		"in a filter, beside a count": {"SELECT count(*), filter(count(*), WHERE Error) AS n FROM Transaction", `"count":80,"n":0`, "did you mean error?"},
		"in WHERE":                    {count + "Transaction WHERE appNmae = 'shop' AND error", `"n":0`, "did you mean appName?"},
		"in WHERE, leaving no events": {share("error") + " AND appNmae = 'shop'", `"n":0`, "did you mean appName?"},
		"another agent's name":        {share("httpResponseCode LIKE '5%'"), `"n":0`, "did you mean http.statusCode?"},
		"an event type":               {count + "Transacton WHERE error", `"n":0`, "event type Transacton, which has no events; did you mean Transaction?"},
		"a value":                     {share("outcome = 'faild'"), `"n":0`, `its events have "failed"`},
		"an app":                      {count + "Transaction WHERE appName IN ('shpo') AND error", `"n":0`, `its events have "shop"`},

		"no errors":                    {share("error IS true"), `"n":0`, ""},
		"no errors to count":           {count + "Transaction WHERE appName = 'shop' AND error", `"n":0`, ""},
		"an attribute only errors get": {share("error.class IS NOT NULL"), `"n":0`, ""},
		"an attribute of other events": {share("outcomes IS NOT NULL"), `"n":0`, ""},
		"either name for the status":   {share("httpResponseCode LIKE '5%' OR http.statusCode >= 500"), `"n":0`, ""},
		"an event type with no events": {count + "TransactionError WHERE appName = 'shop'", `"n":0`, ""},
		"a value that is yet to occur": {share("outcome = 'lost'"), `"n":0`, ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			profile := nerdGraph(t, func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("nrql") == tt.query {
					rows("[{"+tt.row+"}]")(w, r)
				} else {
					shopEvents(w, r)
				}
			})
			checkSpelling(t, profile, tt.message, `successCondition: "result.n in [0, 100]", provider: {newRelic: {query: %q}}`, tt.query)
		})
	}
}

func TestNewRelicIsAskedForNamesSparingly(t *testing.T) {
	t.Parallel()
	const query = "SELECT percentage(count(*), WHERE eror IS NULL) AS n FROM Transaction"
	for value, want := range map[string]int32{"99.5": 0, "100": 1} {
		var extra atomic.Int32
		profile := nerdGraph(t, func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("nrql") == query {
				rows(`[{"n":`+value+`}]`)(w, r)
				return
			}
			extra.Add(1)
			reply(0, `{"errors":[{"message":"not allowed"}]}`)(w, r)
		})
		checkSpelling(t, profile, "", `count: 3, interval: 1ms, provider: {newRelic: {query: %q}}`, query)
		if got := extra.Load(); got != want {
			t.Errorf("three measurements of %s made %d more requests, want %d", value, got, want)
		}
	}
}

func TestFacetsPastTheDefaultLimit(t *testing.T) {
	t.Parallel()
	const (
		byHost = "SELECT percentage(count(*), WHERE error) AS n FROM Transaction FACET host"
		each   = "all(result, .n < 5)"
	)
	tests := map[string]struct {
		query, condition string
		// Of that many hosts, the one with the fewest requests has the value last.
		hosts, last int
		message     string
		requests    int32
	}{
		"a bad one is cut off":     {byHost, each, 11, 50, "all 11 facets", 2},
		"with a lone index":        {byHost, "result[0].n < 5", 11, 50, "the facet host-11", 2},
		"after a comment":          {byHost + " -- by host", each, 11, 50, "all 11 facets", 2},
		"in a subquery":            {"SELECT max(n) AS n FROM (" + byHost + ")", "result.n < 5", 11, 50, "LIMIT MAX", 2},
		"more than can be had":     {byHost, each, 5001, 50, "5000 facets", 2},
		"all are sound":            {byHost, each, 30, 2, "", 2},
		"a page that is just full": {byHost, each + " && len(result) == 10", 10, 2, "", 2},
		"a page with room":         {byHost, each, 9, 2, "", 1},
		"the author's own limit":   {byHost + " LIMIT 10", each, 11, 50, "", 1},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			profile := nerdGraph(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				query, limit := r.FormValue("nrql"), 10
				if strings.Contains(query, "FACET host LIMIT MAX") {
					limit = 5000
				}
				list, n := make([]string, min(tt.hosts, limit)), 2
				for i := range list {
					if i+1 == tt.hosts {
						n = tt.last
					}
					list[i] = fmt.Sprintf(`{"facet":"host-%d","n":%d}`, i+1, n)
				}
				if strings.HasPrefix(query, "SELECT max") {
					list = []string{fmt.Sprintf(`{"n":%d}`, n)}
				}
				rows("["+strings.Join(list, ",")+"]")(w, r)
			})
			checkSpelling(t, profile, tt.message, `successCondition: %q, provider: {newRelic: {query: %q}}`, tt.condition, tt.query)
			if tt.message != "" {
				requests.Add(-1) // The lenient run's.
			}
			if got := requests.Load(); got != tt.requests {
				t.Errorf("made %d requests, want %d", got, tt.requests)
			}
		})
	}
}
