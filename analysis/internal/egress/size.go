package egress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

const (
	// MaxReply is the size in bytes of the largest reply, once decompressed.
	MaxReply = 10 << 20
	// MaxLargeReply takes its place under AllowLarge.
	MaxLargeReply = 64 << 20
)

// ErrTooLarge is in the error for a reply past its limit.
var ErrTooLarge = errors.New("the reply is larger than the limit")

type allowLarge struct{}

// AllowLarge raises the limit on replies, for a query that cannot be split. A
// reply takes several times its size to decode, so only one that is over
// MaxReply is held at a time, until its request's context ends.
func AllowLarge(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowLarge{}, true)
}

// Oversized makes a reply past its limit Inconclusive. The size of a fleet says
// nothing against a release, and asking again would not help.
func Oversized(reading analysis.Reading, err error) (analysis.Reading, error) {
	if !errors.Is(err, ErrTooLarge) {
		return reading, err
	}
	reading.Phase, reading.Message = v1alpha1.AnalysisPhaseInconclusive, err.Error()
	return reading, nil
}

// readReply reads and closes the body of resp, within the limit that ctx has.
func (b bounded) readReply(ctx context.Context, resp *http.Response) ([]byte, error) {
	defer resp.Body.Close()
	limit := int64(MaxReply)
	if ctx.Value(allowLarge{}) != nil {
		limit = MaxLargeReply
	}
	tooLarge := fmt.Errorf("%w of %d MiB; ask for less data, or aggregate it in the query", ErrTooLarge, limit>>20)
	if resp.ContentLength > limit {
		return nil, tooLarge
	}
	var body bytes.Buffer
	_, err := body.ReadFrom(io.LimitReader(resp.Body, MaxReply+1))
	if err == nil && body.Len() > MaxReply && limit > MaxReply {
		release, busy := b.slots.take(ctx, "large replies", 1)
		if busy != nil {
			return nil, fmt.Errorf("%w of %d MiB that holds while another large one is read", ErrTooLarge, MaxReply>>20)
		}
		context.AfterFunc(ctx, release)
		_, err = body.ReadFrom(io.LimitReader(resp.Body, limit-MaxReply))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the reply: %w", err)
	case int64(body.Len()) > limit:
		return nil, tooLarge
	}
	return body.Bytes(), nil
}
