package datadog

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/internal/spelling"
)

var (
	// scoped matches a metric's name and its scope.
	scoped = regexp.MustCompile(`:([A-Za-z][\w.]*)\s*\{([^{}]*)\}`)
	// term matches a tag in a scope, and its key.
	term  = regexp.MustCompile(`(?i)([a-z][-\w./]*)(?::[^\s,()]+|\s+(?:NOT\s+)?IN\s*\()`)
	fills = regexp.MustCompile(`\b(default_zero|default|fill|count_not_null|count_nonzero)\(`)
	omits = regexp.MustCompile(`(?i)!|\bNOT\b`)
)

// misspelt doubts a result that a typo in a scope would explain, if the metric has
// a tag that was probably meant. A tag that nothing has selects no data, which the
// query or a condition may take for 0, and to leave it out selects all data.
func (p *Provider) misspelt(ctx context.Context, req analysis.Request, account Account, result any) (*analysis.Doubt, error) {
	values, _ := result.([]float64)
	if value, ok := result.(float64); ok {
		values = []float64{value}
	}
	spec := req.Metric.Provider.Datadog
	text := strings.Join(append(slices.Sorted(maps.Values(spec.Queries)), spec.Query, spec.Formula), " ")
	// Counts are filled with zeros unasked.
	if !typos.AllLikely(values) || result != nil && !fills.MatchString(text) && !omits.MatchString(text) && !strings.Contains(text, ".as_") {
		return nil, nil
	}
	return p.typos.Doubt(ctx, req, result == nil, func(ctx context.Context) (string, error) {
		scopes := scoped.FindAllStringSubmatch(text, -1)
		var keys []string
		for _, scope := range scopes {
			for _, tag := range term.FindAllStringSubmatch(strings.ToLower(scope[2]), -1) {
				keys = append(keys, tag[1])
			}
		}
		if a, b := spelling.Twins(keys, spelling.Meant); a != "" {
			return fmt.Sprintf("has both %s and %s; correct the one that is misspelt", a, b), nil
		}
		memo := typos.Memo{}
		return typos.First(ctx, scopes, func(scope []string) (string, error) {
			return typos.First(ctx, term.FindAllStringSubmatch(strings.ToLower(scope[2]), -1), func(tag []string) (string, error) {
				known, err := memo.Get(scope[1], func() ([]string, error) { return p.tags(ctx, account, scope[1]) })
				return checkTag(scope[1], tag[1], known, keys), err
			})
		})
	})
}

// checkTag leaves values alone: a service with no errors is missing from their
// metric, and one of nearly its name may be there.
func checkTag(metric, key string, known, written []string) string {
	meant := spelling.Meant(key, known)
	if meant == "" || spelling.Variants(key, meant) && slices.Contains(written, meant) {
		return ""
	}
	return fmt.Sprintf("names the tag %s, which %s does not have; did you mean %s?", key, metric, meant)
}

// tags returns the keys of a metric's tags. A key that is scoped to queries is refused.
func (p *Provider) tags(ctx context.Context, account Account, metric string) ([]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, account.Address+"/api/v2/metrics/"+metric+"/all-tags", http.NoBody)
	if err != nil {
		return nil, err
	}
	reply, err := p.fetch(account, request)
	if err != nil {
		return nil, err
	}
	var body struct {
		Data struct{ Attributes struct{ Tags []string } }
	}
	if err := decode(reply.Body, &body); err != nil {
		return nil, err
	}
	keys := body.Data.Attributes.Tags
	for i, tag := range keys {
		keys[i], _, _ = strings.Cut(tag, ":")
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}
