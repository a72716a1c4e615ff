package providers_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"

	"github.com/sluice-rollouts/sluice/analysis"
)

// notThrottled stands for a plain error where a pause is expected.
const notThrottled = -1

func checkPause(t *testing.T, err error, want time.Duration) {
	t.Helper()
	got := time.Duration(notThrottled)
	if throttled, ok := errors.AsType[*analysis.Throttled](err); ok {
		got = throttled.RetryAfter
	}
	if err == nil || got != want {
		t.Errorf("got a pause of %s and the error %v; want %s", got, err, want)
	}
}

func TestEveryProviderReportsThrottling(t *testing.T) {
	const date = "Fri, 01 Jan 2027 00:00:00 GMT" // 1798761600
	refusals := map[string]struct {
		code          int
		header, value string
		want          time.Duration
	}{
		"seconds":                    {429, "Retry-After", "120", 2 * time.Minute},
		"a date, by the same clock":  {429, "Retry-After", "Fri, 01 Jan 2027 00:01:30 GMT", 90 * time.Second},
		"a date that is past":        {429, "Retry-After", "Thu, 31 Dec 2026 00:00:00 GMT", 0},
		"nonsense":                   {429, "Retry-After", "soon", 0},
		"more than a duration holds": {429, "Retry-After", "1e300", 1e9 * time.Second},
		"Datadog's reset":            {429, "X-RateLimit-Reset", "45", 45 * time.Second},
		"a reset as a Unix time":     {429, "X-RateLimit-Reset", "1798761630", 30 * time.Second},
		"an overload with an end":    {503, "Retry-After", "10", 10 * time.Second},
		"an outage":                  {503, "X-RateLimit-Reset", "45", notThrottled},
		"a failure":                  {500, "Retry-After", "10", notThrottled},
		"an AWS error code":          {400, "X-Amzn-ErrorType", "ThrottlingException:", 0},
	}
	for provider, settings := range map[string]string{
		"prometheus":  `prometheus: {address: %[1]q, query: up}`,
		"range query": `prometheus: {address: %[1]q, query: up, rangeQuery: {start: now(), end: now(), step: 1s}}`,
		"web":         `web: {url: %[1]q}`,
		"oauth2":      `prometheus: {address: %[1]q, query: up, authentication: {oauth2: {tokenUrl: %[1]q, clientId: a, clientSecret: b}}}`,
		"datadog v1":  `datadog: {query: %[1]q}`,
		"datadog v2":  `datadog: {apiVersion: v2, query: %[1]q}`,
		"newRelic":    `newRelic: {query: %[1]q}`,
		"cloudWatch":  `cloudWatch: {metricDataQueries: [{id: a, expression: %[1]q}]}`,
	} {
		for name, tt := range refusals {
			t.Run(provider+", "+name, func(t *testing.T) {
				var requests atomic.Int32
				url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
					requests.Add(1)
					w.Header().Set("Date", date)
					w.Header().Set(tt.header, tt.value)
					w.WriteHeader(tt.code)
				})
				t.Setenv("AWS_ENDPOINT_URL_CLOUDWATCH", url)
				_, err := readOnce(t, profilesAt(url), analysis.Subject{}, settings, url)
				checkPause(t, err, tt.want)
				if n := requests.Load(); n != 1 && tt.want != notThrottled {
					t.Errorf("a source that asked for a pause got %d requests", n)
				}
			})
		}
	}
}

// profilesAt returns the controller's profiles, all with the same address.
func profilesAt(url string) secrets {
	return secrets{
		"sluice/datadog":  {"api-key": "api-value", "app-key": "app-value", "address": url},
		"sluice/newrelic": {"personal-api-key": userKey, "account-id": "1234567", "base-url-nerdgraph": url},
	}
}

func TestNerdGraphThrottlesInsideA200(t *testing.T) {
	t.Parallel()
	for problem, want := range map[string]time.Duration{
		`{"message":"slow down","extensions":{"errorClass":"TOO_MANY_REQUESTS"}}`:            0,
		`{"message":"Query rate limit exceeded","extensions":{"errorClass":"SERVER_ERROR"}}`: 0,
		`{"message":"NRQL Syntax Error: unexpected 'rate limit'"}`:                           notThrottled,
	} {
		_, err := readOnce(t, nerdGraph(t, reply(0, fmt.Sprintf(`{"errors":[%s]}`, problem))), analysis.Subject{}, `newRelic: {query: SELECT 1}`)
		checkPause(t, err, want)
	}
}

func TestCloudWatchThrottlesWithA400(t *testing.T) {
	cloudWatch(t, cbor.Map{"__type": cbor.String("com.amazonaws.cloudwatch#Throttling"), "message": cbor.String("Rate exceeded")})
	_, err := readOnce(t, nil, analysis.Subject{}, responseTime, "5m", "shop")
	checkPause(t, err, 0)
}
