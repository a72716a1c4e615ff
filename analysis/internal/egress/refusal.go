package egress

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
)

// A count of seconds above this, 31 years, is a Unix time.
const leastUnixTime = 1e9

// Refusal is the error for a reply whose status is not 2xx: an
// *analysis.Throttled if the server asks for a pause. It quotes all of the
// body: cutting must wait until Secrets have been masked.
func Refusal(resp *http.Response, body []byte) error {
	status := strings.TrimSpace(fmt.Sprintf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	if text := strings.TrimSpace(string(body)); text != "" {
		status += ": " + text
	}
	err := fmt.Errorf("received non 2xx response code: %s", status)
	if AsksForPause(resp) {
		return Throttle(resp.Header, err)
	}
	return err
}

// AsksForPause reports whether resp refuses a request for now, and not for good.
func AsksForPause(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		return true
	case http.StatusServiceUnavailable:
		return resp.Header.Get("Retry-After") != ""
	default:
		return resp.StatusCode >= 400 && strings.HasPrefix(resp.Header.Get("X-Amzn-Errortype"), "Throttling")
	}
}

// Throttle marks cause as a request for a pause, as long as header says.
func Throttle(header http.Header, cause error) error {
	// A time is by the server's clock, which may differ from ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	// Datadog sends the second, in seconds. Others put a Unix time in it.
	for _, name := range []string{"Retry-After", "X-RateLimit-Reset", "RateLimit-Reset"} {
		if wait := pause(header.Get(name), now); wait > 0 {
			return &analysis.Throttled{RetryAfter: wait, Cause: cause}
		}
	}
	return &analysis.Throttled{Cause: cause}
}

func pause(value string, now time.Time) time.Duration {
	if until, err := http.ParseTime(value); err == nil {
		return until.Sub(now)
	}
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(seconds) || seconds < 0 {
		return 0
	}
	if seconds > leastUnixTime {
		seconds -= float64(now.Unix())
	}
	return time.Duration(min(seconds, leastUnixTime) * float64(time.Second))
}
