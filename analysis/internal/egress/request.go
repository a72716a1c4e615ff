package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// WithTimeout bounds one measurement. Its error names the setting to raise.
func WithTimeout(ctx context.Context, limit time.Duration, setting string) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("timeout: no answer within %s (%s): %w", limit, setting, context.DeadlineExceeded))
}

// Seconds is a timeout that a metric gives in seconds, where 0 means fallback.
func Seconds(n *int64, fallback time.Duration) time.Duration {
	if n == nil {
		return fallback
	}
	return cmp.Or(time.Duration(*n)*time.Second, fallback)
}

// Explain returns the error to show for a request made under ctx.
func Explain(ctx context.Context, err error) error {
	if ctx.Err() != nil && !errors.Is(err, ErrTooLarge) {
		return context.Cause(ctx)
	}
	return WithoutURL(err)
}

// A Reply is a 2xx answer.
type Reply struct {
	Header http.Header
	Body   []byte
	// URL is where it came from, after any redirects.
	URL *url.URL
}

// Fetch sends req on a Network's transport. A status outside 2xx is an error.
func Fetch(transport http.RoundTripper, req *http.Request) (Reply, error) {
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return Reply{}, Explain(req.Context(), err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return Reply{}, fmt.Errorf("reading the reply: %w", err)
	}
	if resp.StatusCode/100 != 2 {
		return Reply{}, Refusal(resp, body)
	}
	return Reply{resp.Header, body, resp.Request.URL}, nil
}

// Func is a function as an http.RoundTripper.
type Func func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f Func) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
