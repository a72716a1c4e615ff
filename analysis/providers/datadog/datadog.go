// Package datadog measures Datadog metrics queries, with the v1 or the v2 API.
package datadog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/analysis/internal/subject"
	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

const (
	defaultAddress  = "https://api.datadoghq.com"
	defaultSecret   = "datadog"
	defaultInterval = 5 * time.Minute
	defaultTimeout  = 10 * time.Second
)

// An Account is a Datadog site and the keys for it.
type Account struct{ APIKey, AppKey, Address string }

// Provider measures the metrics that set provider.datadog.
type Provider struct {
	network analysis.Network
	account Account
	typos   *typos.Checker
}

// New returns a Provider. Metrics with no secretRef use account, or the Secret
// datadog if account lacks a key.
func New(network analysis.Network, account Account) *Provider {
	return &Provider{network, account, typos.NewChecker()}
}

// A query is one version of the API.
type query interface {
	request(ctx context.Context, address string, from, to time.Time) (*http.Request, error)
	// read sets the Result of reading from the reply, or leaves it nil for no data.
	read(reply []byte, req analysis.Request, reading *analysis.Reading) error
}

// Measure runs the query. The result is a float, a list of floats for a
// grouped v2 query, or nil for no data.
func (p *Provider) Measure(ctx context.Context, req analysis.Request) (analysis.Reading, error) {
	spec := req.Metric.Provider.Datadog
	reading := analysis.Reading{Query: analysis.Query{Key: "ResolvedDatadogQuery", Text: describe(spec)}}
	account, err := p.accountFor(ctx, spec.SecretRef, req.Secrets)
	if err != nil {
		return reading, err
	}
	interval, err := spec.Interval.Duration()
	if err != nil {
		return reading, fmt.Errorf("datadog.interval: %w", err)
	}
	timeout, err := spec.RequestTimeout.Duration()
	if err != nil {
		return reading, fmt.Errorf("datadog.requestTimeout: %w", err)
	}
	ctx, cancel := egress.WithTimeout(egress.AllowLarge(ctx), cmp.Or(timeout, defaultTimeout), "datadog.requestTimeout")
	defer cancel()

	interval = cmp.Or(interval, defaultInterval)
	reading.OverTime = true
	reading.Lookback = window(spec, interval, subject.Hashes(req))
	var q query = timeseries{spec}
	if spec.APIVersion == "v2" {
		q = scalar{spec}
	}
	account.Address = strings.TrimRight(cmp.Or(account.Address, defaultAddress), "/")
	request, err := q.request(ctx, account.Address, req.Now.Add(-interval), req.Now)
	if err != nil {
		return reading, fmt.Errorf("the Datadog address: %w", egress.WithoutURL(err))
	}
	reply, err := p.fetch(account, request)
	if err != nil {
		return egress.Oversized(reading, fmt.Errorf("querying Datadog: %w", err))
	}
	err = q.read(reply.Body, req, &reading)
	reading.NoData = reading.Result == nil
	if err == nil && reading.Doubt == nil {
		reading.Doubt, err = p.misspelt(ctx, req, account, reading.Result)
	}
	return reading, err
}

func (p *Provider) fetch(account Account, request *http.Request) (egress.Reply, error) {
	request.Header.Set("DD-API-KEY", account.APIKey)
	request.Header.Set("DD-APPLICATION-KEY", account.AppKey)
	return egress.Fetch(p.network.Transport(false), request)
}

func (p *Provider) accountFor(ctx context.Context, ref v1alpha1.DatadogSecretRef, secrets analysis.Secrets) (Account, error) {
	if ref.Name == "" && p.account.APIKey != "" && p.account.AppKey != "" {
		secrets.Hide(p.account.APIKey)
		secrets.Hide(p.account.AppKey)
		return p.account, nil
	}
	scope, name := analysis.ControllerNamespace, cmp.Or(ref.Name, defaultSecret)
	if ref.Namespaced {
		scope = analysis.RunNamespace
	}
	data, err := secrets.Read(ctx, scope, name)
	if err != nil {
		return Account{}, fmt.Errorf("reading the Datadog keys: %w", err)
	}
	get := func(key string) string { return strings.TrimSpace(data[key]) }
	account := Account{APIKey: get("api-key"), AppKey: get("app-key"), Address: get("address")}
	if account.APIKey == "" || account.AppKey == "" {
		return Account{}, fmt.Errorf("the Secret %q needs both api-key and app-key", name)
	}
	return account, nil
}

func describe(spec *v1alpha1.DatadogMetric) string {
	if spec.Query != "" {
		return spec.Query
	}
	return strings.TrimSpace(fmt.Sprint(spec.Formula, " ", strings.TrimPrefix(fmt.Sprint(spec.Queries), "map")))
}

func decode(reply []byte, into any) error {
	if err := json.Unmarshal(reply, into); err != nil {
		return fmt.Errorf("reading Datadog's reply: %w", err)
	}
	return nil
}
