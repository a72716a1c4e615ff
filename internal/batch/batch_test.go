package batch

import (
	"context"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

// A flood is a connection that always has so many bytes to read.
type flood struct {
	net.Conn
	bytes int
}

func (f flood) Read(p []byte) (int, error) { return min(f.bytes, len(p)), nil }

// silence is a server that answers no request before that is cancelled.
type silence struct{}

func (silence) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestReadsPauseOnlyUnderRoutineLoad(t *testing.T) {
	const reads, buffer, soon = 4, 10, beat / 10
	tests := map[string]struct {
		requests, waiting int
		// meanwhile may send a request, or end those in flight.
		meanwhile func(send func(context.Context), end func())
		want      time.Duration
	}{
		"few requests":     {requests: busy - 1, waiting: 1},
		"many requests":    {requests: busy, waiting: 1, want: (reads - 1) * beat},
		"a listing":        {requests: busy, waiting: buffer},
		"the end of those": {requests: busy, waiting: 1, meanwhile: func(_ func(context.Context), end func()) { end() }, want: beat},
		"a hurried request": {requests: busy, waiting: 1, want: soon, meanwhile: func(send func(context.Context), _ func()) {
			send(Hurry(context.Background()))
		}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				config := &rest.Config{Dial: func(context.Context, string, string) (net.Conn, error) { return flood{bytes: tt.waiting}, nil }}
				Reads(config)
				client := config.WrapTransport(silence{})
				inFlight, end := context.WithCancel(t.Context())
				defer end()
				send := func(ctx context.Context) {
					ctx, cancel := context.WithCancel(ctx)
					context.AfterFunc(inFlight, cancel)
					go client.RoundTrip((&http.Request{}).WithContext(ctx)) //nolint:errcheck // It never has an answer.
				}
				for range tt.requests {
					send(t.Context())
				}
				synctest.Wait()
				if tt.meanwhile != nil {
					time.AfterFunc(soon, func() { tt.meanwhile(send, end) })
				}

				c, _ := config.Dial(t.Context(), "tcp", "")
				began := time.Now()
				for range reads {
					if n, err := c.Read(make([]byte, buffer)); n != tt.waiting || err != nil {
						t.Fatalf("Read() = %d, %v", n, err)
					}
				}
				if took := time.Since(began); took != tt.want {
					t.Errorf("%d reads took %v, want %v", reads, took, tt.want)
				}
			})
		})
	}
}
