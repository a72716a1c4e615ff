// Package newrelic measures NRQL queries, through NerdGraph.
package newrelic

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/newrelic/newrelic-client-go/v2/pkg/config"
	"github.com/newrelic/newrelic-client-go/v2/pkg/logging"
	"github.com/newrelic/newrelic-client-go/v2/pkg/nerdgraph"
	"github.com/newrelic/newrelic-client-go/v2/pkg/region"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/analysis/internal/subject"
	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/nrql"
)

const (
	defaultProfile = "newrelic"
	defaultTimeout = 5 * time.Second

	// transit is added to the timeout, which NerdGraph applies to the query
	// alone, for the way there and back.
	transit = time.Second

	document = `query($accountId: Int!, $query: Nrql!, $timeout: Seconds!) {
  actor { account(id: $accountId) { nrql(query: $query, timeout: $timeout) { results } } }
}`
)

// Provider measures the metrics that set provider.newRelic.
type Provider struct {
	network analysis.Network
	typos   *typos.Checker
}

// New returns a Provider.
func New(network analysis.Network) *Provider { return &Provider{network, typos.NewChecker()} }

// Measure runs the query. The result is a map for one row, and a list of maps
// for several. No rows is an error.
func (p *Provider) Measure(ctx context.Context, req analysis.Request) (analysis.Reading, error) {
	spec := req.Metric.Provider.NewRelic
	reading := analysis.Reading{Query: analysis.Query{Key: "ResolvedNewRelicQuery", Text: spec.Query}}
	query := nrql.Parse(spec.Query)
	reading.OverTime = true
	reading.Lookback = query.Lookback(req.Now, subject.Hashes(req))
	rows, err := p.Query(egress.AllowLarge(ctx), spec, req.Secrets)
	switch {
	case err != nil:
		return egress.Oversized(reading, err)
	case len(rows) == 0 || len(rows) == 1 && len(rows[0]) == 0:
		return reading, fmt.Errorf("no data: no rows for the query `%s`", spec.Query)
	}
	reading.Result, reading.Series, reading.NoData = resultOf(rows), facets(rows), every(rows, isNull)
	if subject.Lenient(req) {
		return reading, nil
	}
	if !reading.NoData && every(rows, isNullOrZero) {
		if reading.NoData, err = p.hasNoEvents(ctx, *spec, query, req.Secrets); err != nil {
			return reading, err
		}
	}
	if reading.Doubt, err = p.misspelt(ctx, req, query, rows, reading.NoData); reading.Doubt != nil || err != nil {
		return reading, err
	}
	err = p.addCutFacets(ctx, req, query, rows, &reading)
	return reading, err
}

// hasNoEvents tells a query's zeros from silence: New Relic gives 0 for the
// percentage of errors among no requests. A bare count of errors is truly 0.
func (p *Provider) hasNoEvents(ctx context.Context, spec v1alpha1.NewRelicMetric, query nrql.Query, secrets analysis.Secrets) (bool, error) {
	if spec.Query = query.CountEvents(); spec.Query == "" || query.Counts() != nil {
		return false, nil
	}
	rows, err := p.Query(ctx, &spec, secrets)
	if err != nil {
		return false, fmt.Errorf("counting the events behind a result of 0: %w", err)
	}
	return every(rows, isNullOrZero), nil
}

// Query sends spec.Query with the profile and timeout of spec, and returns its rows.
func (p *Provider) Query(ctx context.Context, spec *v1alpha1.NewRelicMetric, secrets analysis.Secrets) ([]map[string]any, error) {
	cfg, account, err := loadProfile(ctx, cmp.Or(spec.Profile, defaultProfile), secrets)
	if err != nil {
		return nil, err
	}
	timeout := egress.Seconds(spec.Timeout, defaultTimeout)
	ctx, cancel := egress.WithTimeout(ctx, timeout+transit, fmt.Sprintf("newRelic.timeout is %s", timeout))
	defer cancel()

	exchange := &exchange{ctx: ctx, next: p.network.Transport(false)}
	cfg.HTTPTransport = exchange
	cfg.Timeout = new(time.Duration(0)) // The client's own 30 s would cut a longer timeout short.
	client := nerdgraph.New(cfg)

	var data struct {
		Actor struct {
			Account struct {
				NRQL *struct{ Results []map[string]any }
			}
		}
	}
	variables := map[string]any{"accountId": account, "query": spec.Query, "timeout": int(timeout.Seconds())}
	err = client.QueryWithResponseAndContext(ctx, document, variables, &data)
	switch {
	case exchange.err != nil:
		return nil, exchange.err
	case err != nil:
		return nil, fmt.Errorf("reading NerdGraph's reply: %w", err)
	case data.Actor.Account.NRQL == nil:
		return nil, fmt.Errorf("no data: NerdGraph did not run the query `%s`; check the profile's account-id", spec.Query)
	}
	return data.Actor.Account.NRQL.Results, nil
}

func loadProfile(ctx context.Context, name string, secrets analysis.Secrets) (cfg config.Config, account int, err error) {
	data, err := secrets.Read(ctx, analysis.ControllerNamespace, name, "region", "account-id")
	if err != nil {
		return cfg, 0, fmt.Errorf("reading the New Relic profile: %w", err)
	}
	get := func(key string) string { return strings.TrimSpace(data[key]) }

	cfg = config.New()
	cfg.ServiceName, cfg.Logger = "sluice", logging.NewLogrusLogger()
	if cfg.PersonalAPIKey = get("personal-api-key"); cfg.PersonalAPIKey == "" {
		return cfg, 0, fmt.Errorf("the New Relic profile %q has no personal-api-key", name)
	}
	if account, err = strconv.Atoi(get("account-id")); err != nil {
		return cfg, 0, fmt.Errorf("the New Relic profile %q needs an account-id that is a number", name)
	}
	// An id of a few digits would also match most measured values.
	if len(get("account-id")) > 4 {
		secrets.Hide(get("account-id"))
	}
	// The client itself would fall back to the US, and send the key there.
	regionName, err := region.Parse(cmp.Or(get("region"), "us"))
	if err != nil {
		return cfg, 0, fmt.Errorf("the New Relic profile %q has the unknown region %q; use us, eu, jp or gov", name, get("region"))
	}
	endpoints, err := region.Get(regionName)
	if err != nil {
		return cfg, 0, fmt.Errorf("the New Relic profile %q: %w", name, err)
	}
	if _, err := url.Parse(get("base-url-nerdgraph")); err != nil {
		return cfg, 0, fmt.Errorf("base-url-nerdgraph in the New Relic profile %q: %w", name, egress.WithoutURL(err))
	}
	endpoints.SetNerdGraphBaseURL(get("base-url-nerdgraph"))
	return cfg, account, cfg.SetRegion(endpoints)
}
