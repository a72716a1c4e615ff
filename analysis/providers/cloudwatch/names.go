package cloudwatch

import (
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/spelling"
)

// misspelt doubts a series that a typo would explain, if the queries spell a
// dimension in two ways. To list the real ones takes another permission.
func misspelt(spec *v1alpha1.CloudWatchMetric, all []types.MetricDataResult) *analysis.Doubt {
	if !slices.ContainsFunc(all, func(series types.MetricDataResult) bool { return typos.AllLikely(series.Values) }) {
		return nil
	}
	var names, values []string
	for _, q := range spec.MetricDataQueries {
		if q.MetricStat != nil {
			for _, d := range q.MetricStat.Metric.Dimensions {
				names, values = append(names, d.Name), append(values, d.Value)
			}
		}
	}
	a, b := spelling.Twins(names, spelling.Meant)
	if a == "" {
		a, b = spelling.Twins(values, spelling.MeantValue)
	}
	if a == "" {
		return nil
	}
	return &analysis.Doubt{Reason: fmt.Sprintf("the dimensions have both %s and %s; correct the one that is misspelt", a, b)}
}
