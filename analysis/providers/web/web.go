// Package web measures the reply to an HTTP request.
package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/jsonpath"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/auth"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

const defaultTimeout = 10 * time.Second

// Provider measures the metrics that set provider.web.
type Provider struct{ auth *auth.Authenticator }

// New returns a Provider.
func New(network analysis.Network) *Provider { return &Provider{auth.New(network, nil)} }

// Measure makes the request. The result is the first match of jsonPath in a
// JSON reply, or the text of any other.
func (p *Provider) Measure(ctx context.Context, req analysis.Request) (analysis.Reading, error) {
	spec := req.Metric.Provider.Web
	ctx, cancel := egress.WithTimeout(ctx, egress.Seconds(&spec.TimeoutSeconds, defaultTimeout), "web.timeoutSeconds")
	defer cancel()
	request, err := requestFor(ctx, spec)
	if err != nil {
		return analysis.Reading{}, err
	}
	reply, err := egress.Fetch(p.auth.Transport(auth.Settings{
		Headers:   spec.Headers,
		Insecure:  spec.Insecure,
		BasicAuth: spec.Authentication.BasicAuth,
		OAuth2:    spec.Authentication.OAuth2,
	}, req.Secrets), request)
	if err != nil {
		return analysis.Reading{}, err
	}

	var reading analysis.Reading
	var document any
	path, metric := runspec.JSONPath(spec.JSONPath), req.Metric
	if json.Unmarshal(reply.Body, &document) != nil {
		text := string(reply.Body)
		reading.Result, reading.Value, reading.Doubt = text, text, foreignPage(request.URL, reply)
		// A login page meets no failureCondition that was written for a field.
		reading.NoData = path != runspec.WholeReply && metric.SuccessCondition == "" && metric.FailureCondition != ""
		return reading, nil
	}
	matches, err := find(document, path)
	if err != nil {
		return analysis.Reading{}, err
	}
	reading.Result = matches[0]
	// With no conditions, the status code is the whole answer.
	if metric.SuccessCondition != "" || metric.FailureCondition != "" {
		reading.NoData = isEmpty(reading.Result)
		for i, value := range matches[1:] {
			reading.Series = append(reading.Series, analysis.Series{Name: match(i + 2), Result: value, Unseen: true, NoData: isEmpty(value)})
		}
	}
	return reading, nil
}

// A match is the number of one of jsonPath's, from 1.
type match int

func (m match) String() string { return fmt.Sprintf("match %d of jsonPath", int(m)) }

func requestFor(ctx context.Context, spec *v1alpha1.WebMetric) (*http.Request, error) {
	body := []byte(spec.Body)
	if spec.JSONBody != nil {
		body = spec.JSONBody
	}
	req, err := http.NewRequestWithContext(ctx, cmp.Or(spec.Method, http.MethodGet), strings.TrimSpace(spec.URL), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("web.url: %w", egress.WithoutURL(err))
	}
	// net/http would send a space as it is, and so end the request line early.
	req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, " ", "%20")
	if spec.JSONBody != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	return req, nil
}

// find returns the matches of path, of which there is at least one.
func find(document any, path string) ([]any, error) {
	if path == runspec.WholeReply {
		return []any{document}, nil
	}
	finder := jsonpath.New("")
	if err := finder.Parse(path); err != nil {
		return nil, fmt.Errorf("web.jsonPath %s: %w", path, err)
	}
	matches, err := finder.FindResults(document)
	if err != nil {
		return nil, fmt.Errorf("no data: web.jsonPath %s matches nothing in the reply: %w", path, err)
	}
	var values []any
	for _, value := range slices.Concat(matches...) {
		// A bare string is the path's own text, such as the {"\n"} in a range.
		if value.IsValid() && (len(values) == 0 || value.Kind() != reflect.String) {
			values = append(values, value.Interface())
		}
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("no data: web.jsonPath %s matches nothing in the reply", path)
	}
	return values, nil
}

func isEmpty(result any) bool {
	switch v := result.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return result == nil
}
