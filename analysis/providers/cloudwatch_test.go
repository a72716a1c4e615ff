package providers_test

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/smithy-go/encoding/cbor"
)

// cloudWatch stands in for GetMetricData, in the RPC v2 CBOR protocol. It
// gives out pages in order, and one with a __type is an error.
func cloudWatch(t *testing.T, pages ...cbor.Map) {
	t.Helper()
	t.Setenv("AWS_ENDPOINT_URL_CLOUDWATCH", serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		decoded, err := cbor.Decode(body)
		if err != nil || !strings.HasSuffix(r.URL.Path, "/operation/GetMetricData") || !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/monitoring/") {
			t.Errorf("got %s %s signed by %s: %v", r.Method, r.URL, r.Header.Get("Authorization"), err)
			return
		}
		request := decoded.(cbor.Map)
		stat := request["MetricDataQueries"].(cbor.List)[0].(cbor.Map)["MetricStat"].(cbor.Map)
		if stat["Period"] != cbor.Uint(60) || stat["Metric"].(cbor.Map)["MetricName"] != cbor.String("TargetResponseTime") {
			t.Errorf("got the statistic %v", stat)
		}
		token, _ := request["NextToken"].(cbor.String)
		n, _ := strconv.Atoi(string(token))
		if n+1 < len(pages) {
			pages[n]["NextToken"] = cbor.String(strconv.Itoa(n + 1))
		}
		w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
		w.Header().Set("Content-Type", "application/cbor")
		if pages[n]["__type"] != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = w.Write(cbor.Encode(pages[n]))
	}))
}

func page(status string, values ...float64) cbor.Map {
	list := cbor.List{}
	for _, v := range values {
		list = append(list, cbor.Float64(v))
	}
	return cbor.Map{"MetricDataResults": cbor.List{cbor.Map{"Id": cbor.String("p99"), "StatusCode": cbor.String(status), "Values": list}}}
}

func TestCloudWatch(t *testing.T) {
	var endless []cbor.Map
	for range 20 {
		endless = append(endless, page("PartialData", 0.1))
	}
	tests := map[string]struct {
		pages     []cbor.Map
		condition string
		want      outcome
	}{
		"one page":                   {pages: []cbor.Map{page("Complete", 0.1, 0.2, 0.3)}, want: outcome{successful, "[[0.1 0.2 0.3]]", ""}},
		"a bad point on a late page": {pages: []cbor.Map{page("PartialData", 0.1, 0.2, 0.3), page("Complete", 4)}, want: outcome{failed, "[[0.1 0.2 0.3 4]]", ""}},
		"a series that stays short":  {pages: []cbor.Map{page("PartialData", 0.1, 0.2, 0.3)}, want: outcome{phase: errored, message: "not complete: PartialData"}},
		"an error on an early page":  {pages: []cbor.Map{page("InternalError"), page("Complete", 0.1, 0.2, 0.3)}, want: outcome{phase: errored, message: "InternalError"}},
		"no points":                  {pages: []cbor.Map{page("Complete")}, condition: "all(result[0].Values, # < 1)", want: outcome{phase: errored, message: "no data for the query `p99 = "}},
		"too many pages":             {pages: endless, want: outcome{phase: inconclusive, message: "more than 10 pages"}},
		"too many metrics": {
			pages: []cbor.Map{{"Messages": cbor.List{cbor.Map{"Code": cbor.String("MaxMetricsExceeded")}}}},
			want:  outcome{phase: inconclusive, message: "MaxMetricsExceeded"},
		},
		"a refusal": {
			pages: []cbor.Map{{"__type": cbor.String("com.amazonaws.cloudwatch#AccessDenied"), "message": cbor.String("Denied for " + sessionToken)}},
			want:  outcome{phase: errored, message: "Denied for *****"},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			cloudWatch(t, tt.pages...)
			spec := template(t, documented(t, "cloudwatch"))
			if tt.condition != "" {
				spec.Metrics[0].SuccessCondition = tt.condition
			}
			tt.want.check(t, execute(t, spec, nil))
		})
	}
}
