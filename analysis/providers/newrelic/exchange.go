package newrelic

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
)

// An exchange is the HTTP transport of one query. It makes up for three habits
// of the New Relic client:
//
//   - It drops the caller's context, so the exchange binds each request to it.
//   - It retries up to 16 times, with sleeps that cannot be cancelled, and so
//     adds to the load that hit a rate limit. The exchange keeps the failure and
//     shows the client an empty reply. The run retries on its own schedule.
//   - It ignores every error in a reply that has a deprecation notice.
type exchange struct {
	ctx  context.Context // The client gives no other way to pass it.
	next http.RoundTripper
	// err is why the query failed. It outranks whatever the client returns.
	err error
}

func (e *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	reply, err := egress.Fetch(e.next, req.WithContext(e.ctx))
	if err == nil {
		err = replyError(reply)
	}
	body := reply.Body
	if err != nil {
		e.err, body = fmt.Errorf("querying NerdGraph: %w", err), []byte("{}")
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body)), Request: req}, nil
}

// rateLimit matches the refusals of the database behind NerdGraph, which have no
// documented class. A syntax error quotes the query, so it stops at a quote.
var rateLimit = regexp.MustCompile(`(?i)^[^'"]*\b(rate.limit(s|ed)?|too many requests)\b`)

// replyError returns the errors that NerdGraph reports with HTTP 200. Data
// that comes with them may be partial.
func replyError(answer egress.Reply) error {
	var reply struct {
		Errors []struct {
			Message    string
			Extensions struct {
				Class string `json:"errorClass"`
				Code  string `json:"error_code"`
			}
		}
	}
	if err := json.Unmarshal(answer.Body, &reply); err != nil {
		return fmt.Errorf("the reply is not GraphQL: %w", err)
	}
	var messages []string
	throttled := false
	for _, e := range reply.Errors {
		switch {
		case strings.HasPrefix(e.Message, "This field is deprecated!"):
		case e.Extensions.Class == "TOO_MANY_REQUESTS" || e.Extensions.Code == "TOO_MANY_REQUESTS" || rateLimit.MatchString(e.Message):
			messages, throttled = append(messages, e.Message+" (a rate limit; measure less often)"), true
		case e.Extensions.Class == "TIMEOUT":
			messages = append(messages, e.Message+" (TIMEOUT: raise newRelic.timeout)")
		case e.Extensions.Code == "BAD_API_KEY":
			messages = append(messages, e.Message+" (BAD_API_KEY: check the profile's personal-api-key and region)")
		default:
			messages = append(messages, strings.TrimSpace(e.Message+" "+e.Extensions.Class))
		}
	}
	if len(messages) == 0 {
		return nil
	}
	err := errors.New(strings.Join(messages, "; "))
	if throttled {
		return egress.Throttle(answer.Header, err)
	}
	return err
}
