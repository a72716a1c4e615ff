package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// throttlePatience is how long a source may refuse before a person has to judge.
const throttlePatience = 10 * time.Minute

// Keys in the metadata of a measurement that its source has put off. Both hold times.
const (
	keyThrottledSince = "throttledSince"
	keyRetryAt        = "retryAt"
)

// ask calls the provider, unless its source has asked for more time than is
// left. Throttling says nothing of the revision, so it is never an Error.
func ask(req *Request, measure func() (Reading, error)) (Reading, error) {
	since, retryAt := req.Now, req.Now
	if open := verdict.Open(&req.Result); open != nil {
		since, retryAt = timeIn(open, keyThrottledSince, since), timeIn(open, keyRetryAt, retryAt)
	}
	end := since.Add(throttlePatience)
	if retryAt.After(end) && !req.Now.Before(end) {
		return gaveUp(carryOver(req), errors.New("it throttles them until "+retryAt.UTC().Format(time.RFC3339))), nil
	}
	reading, err := measure()
	var throttled *Throttled
	if !errors.As(err, &throttled) {
		return reading, err
	}
	if reading.State == nil {
		reading.State = carryOver(req).State
	}
	if !req.Now.Before(end) {
		return gaveUp(reading, err), nil
	}

	retryAt = roundUp(time.Now().Add(cmp.Or(max(0, throttled.RetryAfter), verdict.ErrorRetry)))
	held := Reading{
		Phase: v1alpha1.AnalysisPhaseRunning, Query: reading.Query, ResumeAt: retryAt,
		Message: fmt.Sprintf("waits until %s, since its source is not taking requests: %v", retryAt.UTC().Format(time.RFC3339), err),
		State: map[string]string{
			evidence.KeyAwaits: "source", keyThrottledSince: since.UTC().Format(time.RFC3339), keyRetryAt: retryAt.UTC().Format(time.RFC3339),
		},
	}
	maps.Copy(held.State, reading.State)
	if retryAt.After(end) {
		held.ResumeAt = end
	}
	return held, nil
}

func gaveUp(reading Reading, cause error) Reading {
	return Reading{
		Phase: v1alpha1.AnalysisPhaseInconclusive, Final: true, Query: reading.Query, State: reading.State,
		Message: fmt.Sprintf("its source has not taken requests for %s: %v", throttlePatience, cause),
	}
}

func timeIn(m *v1alpha1.Measurement, key string, otherwise time.Time) time.Time {
	if t, err := time.Parse(time.RFC3339, m.Metadata[key]); err == nil {
		return t
	}
	return otherwise
}
