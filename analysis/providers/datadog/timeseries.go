package datadog

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/subject"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// timeseries is the v1 API. Its result is the latest value of the first series
// that has one.
type timeseries struct{ spec *v1alpha1.DatadogMetric }

func (t timeseries) request(ctx context.Context, address string, from, to time.Time) (*http.Request, error) {
	params := url.Values{
		"query": {t.spec.Query},
		"from":  {strconv.FormatInt(from.Unix(), 10)},
		"to":    {strconv.FormatInt(to.Unix(), 10)},
	}
	return http.NewRequestWithContext(ctx, http.MethodGet, address+"/api/v1/query?"+params.Encode(), http.NoBody)
}

func (timeseries) read(reply []byte, req analysis.Request, reading *analysis.Reading) error {
	var body struct {
		Status, Error string
		Errors        []string
		Series        []series
	}
	if err := decode(reply, &body); err != nil {
		return err
	}
	// A query that does not parse is answered with HTTP 200.
	if body.Status == "error" || body.Error != "" || len(body.Errors) > 0 {
		return fmt.Errorf("the query failed in Datadog: %s", cmp.Or(body.Error, strings.Join(body.Errors, "; ")))
	}
	if subject.Lenient(req) {
		body.Series = body.Series[:min(1, len(body.Series))]
	}
	var newest time.Time
	for i, s := range body.Series {
		value, end, ok := s.latest()
		switch {
		case !ok:
		case reading.Result == nil:
			reading.Result = value
		default:
			name := cmp.Or(s.Scope, s.Expression, strings.Join(s.Tags, ","), fmt.Sprint("series ", i+1))
			reading.Series = append(reading.Series, analysis.Series{Name: verdict.Name(name), Result: value, Unseen: true})
		}
		if end.After(newest) {
			newest = end
		}
	}
	reading.Doubt = subject.Stale(req, reading.Lookback, newest)
	return nil
}

type series struct {
	Scope, Expression string
	Tags              []string `json:"tag_set"`
	// Interval is the seconds that a point covers.
	Interval float64
	// A point is a time in milliseconds and a value, which is null in a gap.
	Pointlist [][2]*float64
}

// latest returns the last value, and the end of the time that it covers.
func (s series) latest() (value float64, end time.Time, ok bool) {
	for _, point := range slices.Backward(s.Pointlist) {
		if point[0] != nil && point[1] != nil {
			return *point[1], time.UnixMilli(int64(*point[0] + s.Interval*1000)), true
		}
	}
	return 0, time.Time{}, false
}
