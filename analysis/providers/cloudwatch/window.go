package cloudwatch

import (
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/sluice-rollouts/sluice/internal/lookback"
)

var (
	// fetches matches an expression that reads metrics itself, as SEARCH does.
	// Others only combine the queries beside them.
	fetches = regexp.MustCompile(`(?i)['"]|\bSELECT\b`)
	widens  = regexp.MustCompile(`(?i)\b(NOT|OR)\b|!=|<>`)
)

// window returns how far back the queries read data that may be another revision's.
func window(input []types.MetricDataQuery, interval time.Duration, hashes lookback.Hashes) time.Duration {
	var all []lookback.Selection
	for _, q := range input {
		if expression := aws.ToString(q.Expression); q.MetricStat != nil || fetches.MatchString(expression) {
			all = append(all, lookback.Selection{Window: interval, Only: func(hash string) bool {
				if q.MetricStat == nil {
					return lookback.Names(expression, hash) && !widens.MatchString(expression)
				}
				return slices.ContainsFunc(q.MetricStat.Metric.Dimensions, func(d types.Dimension) bool { return lookback.Names(*d.Value, hash) })
			}})
		}
	}
	return hashes.Of(all...)
}

// overreach returns how long before start the first point begins. CloudWatch
// rounds the start down to a whole minute.
func overreach(all []types.MetricDataResult, start time.Time) (early time.Duration) {
	for _, series := range all {
		for _, at := range series.Timestamps {
			early = max(early, start.Sub(at))
		}
	}
	return min(early, start.Sub(start.Truncate(time.Minute)))
}

// dataEnd returns when the data of the query that stopped first ends, or zero.
func dataEnd(input []types.MetricDataQuery, all []types.MetricDataResult) (end time.Time) {
	period := int32(60)
	for _, q := range input {
		period = max(period, aws.ToInt32(q.Period))
		if q.MetricStat != nil {
			period = max(period, *q.MetricStat.Period)
		}
	}
	newest := map[string]time.Time{}
	for _, series := range all {
		for _, at := range series.Timestamps {
			if id := aws.ToString(series.Id); at.After(newest[id]) {
				newest[id] = at
			}
		}
	}
	for _, at := range newest {
		if at = at.Add(time.Duration(period) * time.Second); end.IsZero() || at.Before(end) {
			end = at
		}
	}
	return end
}
