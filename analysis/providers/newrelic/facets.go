package newrelic

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/internal/nrql"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// addCutFacets has the facets judged that New Relic leaves out of rows. With no
// LIMIT it sends ten, and for a percentage those are the busiest, not the worst.
// The result stays what the query gives, so the others can only hold back a pass.
func (p *Provider) addCutFacets(ctx context.Context, req analysis.Request, query nrql.Query, rows []map[string]any, reading *analysis.Reading) error {
	spec, shown := *req.Metric.Provider.NewRelic, len(reading.Series)
	var nested bool
	if spec.Query, nested = query.AllFacets(); nested || spec.Query != "" && shown >= nrql.DefaultFacets {
		all, err := p.Query(egress.AllowLarge(ctx), &spec, req.Secrets)
		if _, throttled := errors.AsType[*analysis.Throttled](err); throttled {
			return err
		} else if err != nil {
			reading.Doubt = &analysis.Doubt{Reason: fmt.Sprintf("New Relic sends %d facets with no LIMIT, and asking for the rest failed; add a LIMIT: %v", nrql.DefaultFacets, err)}
			return nil
		}
		name, series := "the query with LIMIT MAX", facets(all)
		if len(series) > shown && len(rows) > 1 {
			name, reading.Series = fmt.Sprintf("all %d facets, of which New Relic sends %d with no LIMIT,", len(series), shown), series
		}
		if len(all) > 0 && (nested || len(series) > shown) {
			reading.Series = append(reading.Series, analysis.Series{Name: verdict.Name(name), Result: resultOf(all), Unseen: true})
		}
		shown = len(series)
	}
	if shown >= nrql.MaxFacets {
		reading.Doubt = &analysis.Doubt{Reason: fmt.Sprintf("New Relic sends at most %d facets, so some may be missing; narrow the query, or give it a lower LIMIT", nrql.MaxFacets)}
	}
	return nil
}
