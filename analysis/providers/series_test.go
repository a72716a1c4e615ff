package providers_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/smithy-go/encoding/cbor"
)

func TestEachSeriesIsJudged(t *testing.T) {
	t.Parallel()
	datadog := func(answer http.HandlerFunc) secrets { return secrets{"sluice/datadog": datadogSite(t, answer)} }
	v1 := func(first, second string) secrets {
		return datadog(reply(0, fmt.Sprintf(`{"series":[{"scope":"pod:a","pointlist":[[1,%s]]},{"scope":"pod:b","pointlist":[[1,%s]]}]}`, first, second)))
	}
	web := func(path, body string) string {
		return fmt.Sprintf(`web: {url: %q, jsonPath: %q}`, serve(t, reply(0, body)), path)
	}
	const (
		onV1, onV2, onNewRelic = `datadog: {query: q}`, `datadog: {apiVersion: v2, query: q}`, `newRelic: {query: SELECT 1}`
		checks                 = `{"checks":[{"ok":true},{"ok":%s}]}`
	)
	groups := datadog(columns(`[{"type":"group","values":[["a"],["b"]]},{"type":"number","values":[0,0.9]}]`))
	facets := nerdGraph(t, rows(`[{"facet":"a","n":1},{"facet":"b","n":9}]`))
	tests := map[string]struct {
		secrets             secrets
		provider, condition string
		want                outcome
	}{
		"Datadog v1":                      {v1("0", "0.9"), onV1, `successCondition: result < 0.01`, outcome{inconclusive, "0", "pod:b"}},
		"Datadog v1, the first fails":     {v1("0.9", "0"), onV1, `successCondition: result < 0.01`, outcome{phase: failed}},
		"Datadog v1, a pod that has gone": {v1("0", "null"), onV1, `successCondition: result < 0.01`, outcome{phase: successful}},
		"Datadog v1, the first has gone":  {v1("null", "0"), onV1, `successCondition: result < 0.01`, outcome{phase: successful}},
		"Datadog v2":                      {groups, onV2, `successCondition: "result[0] < 0.01"`, outcome{phase: inconclusive, message: "the group b"}},
		"Datadog v2, the least":           {groups, onV2, `successCondition: "min(result) < 0.01"`, outcome{phase: successful}},

		"facets":            {facets, onNewRelic, `failureCondition: "result[0].n > 5"`, outcome{phase: inconclusive, message: "the facet b"}},
		"the leading facet": {facets, onNewRelic, `successCondition: "result[0].facet == 'a'"`, outcome{phase: successful}},
		"facets over time": {
			nerdGraph(t, rows(`[{"facet":"a","n":1},{"facet":"a","n":9},{"facet":"b","n":1},{"facet":"b","n":1}]`)),
			onNewRelic, `successCondition: "result[-1].n < 5"`, outcome{phase: inconclusive, message: "the facet a"},
		},
		"one series over time": {nerdGraph(t, rows(`[{"n":9},{"n":1}]`)), onNewRelic, `successCondition: "result[-1].n < 5"`, outcome{phase: successful}},
		"a facet and its past": {
			nerdGraph(t, rows(`[{"facet":"a","comparison":"current","n":1},{"facet":"b","comparison":"previous","n":9}]`)),
			onNewRelic, `successCondition: "result[0].n < 5"`, outcome{phase: successful},
		},

		"matches":                  {nil, web("{$.checks[*].ok}", fmt.Sprintf(checks, "false")), `successCondition: result == true`, outcome{inconclusive, "true", "match 2"}},
		"a later match is null":    {nil, web("{$..ok}", fmt.Sprintf(checks, "null")), `failureCondition: result == false`, outcome{phase: inconclusive, message: "match 2"}},
		"a later match is text":    {nil, web("{$.checks[*].ok}", fmt.Sprintf(checks, `"no"`)), `successCondition: result`, outcome{phase: inconclusive, message: "match 2"}},
		"matches that are lists":   {nil, web("{$[*]}", `[[1,1],[1,2]]`), `successCondition: "all(result, # == 1)"`, outcome{phase: inconclusive, message: "match 2"}},
		"a range with a separator": {nil, web(`{range .checks[*]}{.ok}{"\n"}{end}`, fmt.Sprintf(checks, "true")), `successCondition: result`, outcome{phase: successful}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if tt.want.phase == inconclusive {
				tt.want.checkStricter(t, tt.secrets, `%s, provider: {%s}`, tt.condition, tt.provider)
			} else {
				tt.want.check(t, measure(t, tt.secrets, `%s, provider: {%s}`, tt.condition, tt.provider))
			}
		})
	}
}

func TestEachSeriesOfACloudWatchQueryIsJudged(t *testing.T) {
	series := func(id, label string, values ...float64) cbor.Value {
		result := page("Complete", values...)["MetricDataResults"].(cbor.List)[0].(cbor.Map)
		result["Id"], result["Label"] = cbor.String(id), cbor.String(label)
		return result
	}
	tests := map[string]struct {
		series cbor.List
		index  int
		want   outcome
	}{
		"a search":                        {cbor.List{series("s", "a", 0), series("s", "b", 9)}, 0, outcome{phase: inconclusive, message: "for s b"}},
		"a search after a query":          {cbor.List{series("q", "", 9), series("s", "a", 0), series("s", "b", 9)}, 1, outcome{phase: inconclusive, message: "for s b"}},
		"separate queries":                {cbor.List{series("q", "", 0), series("r", "", 9)}, 0, outcome{phase: successful}},
		"a pod that has gone":             {cbor.List{series("s", "a", 0), series("s", "gone")}, 0, outcome{phase: successful}},
		"an empty first series":           {cbor.List{series("s", "gone"), series("s", "b", 9)}, 0, outcome{phase: inconclusive, message: "for s b"}},
		"an empty query that is not read": {cbor.List{series("q", "", 0), series("r", "")}, 0, outcome{phase: successful}},
		"an empty query":                  {cbor.List{series("q", ""), series("r", "", 0)}, 0, outcome{phase: errored, message: "no data"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			cloudWatch(t, cbor.Map{"MetricDataResults": tt.series})
			tt.want.check(t, measure(t, nil, `successCondition: "all(result[%d].Values, # < 1)", provider: {`+responseTime+`}`, tt.index, "5m", "shop"))
		})
	}
}

func TestALargeFleetsReplyNeverAborts(t *testing.T) {
	t.Parallel()
	// 1,500 series of 8 kB each, of which only the last is bad.
	fleet := func(open, series, end string) string {
		entries := make([]string, 1500)
		for i := range entries {
			entries[i] = fmt.Sprintf(series, fmt.Sprintf("pod-%d-%s", i, strings.Repeat("x", 8000)), 1+i/(len(entries)-1))
		}
		return open + strings.Join(entries, ",") + end
	}
	endless := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for chunk := strings.Repeat(" ", 1<<20); ; {
			if _, err := io.WriteString(w, chunk); err != nil {
				return
			}
		}
	})
	for name, tt := range map[string]struct{ provider, value, body string }{
		"Prometheus": {`prometheus: {address: %q, query: up}`, "result[0]",
			fleet(`{"status":"success","data":{"resultType":"vector","result":[`, `{"metric":{"pod":%q},"value":[1,"%d"]}`, `]}}`)},
		"Datadog": {`datadog: {query: %q, requestTimeout: 30s}`, "result", fleet(`{"series":[`, `{"scope":%q,"pointlist":[[1,%d]]}`, `]}`)},
		"New Relic": {`newRelic: {query: %q, timeout: 30}`, "result[0].n",
			fleet(`{"data":{"actor":{"account":{"nrql":{"results":[`, `{"facet":%q,"n":%d}`, `]}}}}}`)},
	} {
		t.Run(name, func(t *testing.T) {
			metric, url := `successCondition: "%s < %d", provider: {`+tt.provider+`}`, serve(t, reply(0, tt.body))
			outcome{phase: successful}.check(t, measure(t, profilesAt(url), metric, tt.value, 3, url))
			outcome{phase: inconclusive, message: "pod-1499"}.check(t, measure(t, profilesAt(url), metric, tt.value, 2, url))
			outcome{phase: inconclusive, message: "limit of 64 MiB"}.check(t, measure(t, profilesAt(endless), metric, tt.value, 3, endless))
		})
	}
}
