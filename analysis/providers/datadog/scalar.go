package datadog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// maxGroups is how many groups' names a measurement's metadata lists.
const maxGroups = 20

// scalar is the v2 API. Its result is one value, or one for each group.
type scalar struct{ spec *v1alpha1.DatadogMetric }

func (s scalar) request(ctx context.Context, address string, from, to time.Time) (*http.Request, error) {
	named := s.spec.Queries
	if s.spec.Query != "" {
		named = map[string]string{"query": s.spec.Query}
	}
	var queries []map[string]string
	for _, name := range slices.Sorted(maps.Keys(named)) {
		queries = append(queries, map[string]string{
			"data_source": "metrics", "name": name, "query": named[name], "aggregator": cmp.Or(s.spec.Aggregator, "last"),
		})
	}
	attributes := map[string]any{"from": from.UnixMilli(), "to": to.UnixMilli(), "queries": queries}
	if s.spec.Formula != "" {
		attributes["formulas"] = []map[string]string{{"formula": s.spec.Formula}}
	}
	body, err := json.Marshal(map[string]any{"data": map[string]any{"type": "scalar_request", "attributes": attributes}})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address+"/api/v2/query/scalar", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return req, nil
}

type column struct {
	Type   string
	Values json.RawMessage
}

func (scalar) read(reply []byte, _ analysis.Request, reading *analysis.Reading) error {
	var body struct {
		Data   struct{ Attributes struct{ Columns []column } }
		Errors any
	}
	if err := decode(reply, &body); err != nil {
		return err
	}
	if list, isList := body.Errors.([]any); body.Errors != nil && body.Errors != "" && (!isList || len(list) > 0) {
		return fmt.Errorf("the query failed in Datadog: %v", body.Errors)
	}
	numbers, tags, err := split(body.Data.Attributes.Columns)
	if err != nil {
		return err
	}
	var values []float64
	var groups []string
	for row, number := range numbers {
		if number != nil {
			values, groups = append(values, *number), append(groups, strings.Join(tags[row], ","))
		}
	}
	switch {
	case len(values) == 0:
	case len(numbers) == 1 && len(tags) == 0:
		reading.Result = values[0]
	default:
		reading.Result = values
		for i, group := range groups {
			reading.Series = append(reading.Series, analysis.Series{Name: verdict.Name("the group " + group), Result: values[i : i+1]})
		}
		reading.Metadata = map[string]string{"groups": strings.Join(groups[:min(len(groups), maxGroups)], "; ")}
		if len(groups) > maxGroups {
			reading.Metadata["groups_truncated"] = "true"
		}
	}
	return nil
}

// split returns the first column of numbers and, if grouped, each row's tags.
func split(columns []column) (numbers []*float64, tags map[int][]string, err error) {
	tags = map[int][]string{}
	for _, c := range columns {
		switch {
		case c.Values == nil:
		case c.Type == "group":
			var rows [][]string
			err = decode(c.Values, &rows)
			for row, values := range rows {
				tags[row] = append(tags[row], values...)
			}
		case numbers == nil:
			err = decode(c.Values, &numbers)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return numbers, tags, nil
}
