// Package batch makes a busy client read from the API server in batches.
//
// Most of what a reply or a watch event costs is waking up for it: system calls,
// the scheduler, and CPU caches that have gone cold. So while many requests are in
// flight, connections are read on a beat, as a network card coalesces interrupts.
package batch

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

const (
	beat = 50 * time.Millisecond
	// busy is more requests than one Rollout and its events have in flight.
	busy = 4
)

type hurryKey struct{}

// Hurry returns a context whose requests are answered without waiting for a beat.
func Hurry(ctx context.Context) context.Context { return context.WithValue(ctx, hurryKey{}, true) }

// Hurried reports whether ctx comes from [Hurry].
func Hurried(ctx context.Context) bool { return ctx.Value(hurryKey{}) != nil }

// NextBeat returns the first beat after t. A timer that is set for it shares its
// wake-up with the reads, and with other timers.
func NextBeat(t time.Time) time.Time { return t.Add(beat - t.Sub(t.Truncate(beat))) }

// Reads makes the clients that are built from config batch their reads.
func Reads(config *rest.Config) {
	l, dial := &load{eased: make(chan struct{})}, config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext // As client-go's.
	}
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &conn{Conn: c, load: l}, nil
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{next, l} })
}

// load counts the requests that wait for a reply. A watch does so only as it starts.
type load struct {
	mu                sync.Mutex
	requests, hurried int
	// eased is closed, and replaced, when a hurried request starts.
	eased chan struct{}
}

func (l *load) add(n int, hurried bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests += n
	if !hurried {
		return
	}
	if l.hurried += n; n > 0 {
		close(l.eased)
		l.eased = make(chan struct{})
	}
}

// pause waits for the next beat, if there is reason to.
func (l *load) pause() {
	l.mu.Lock()
	batching, eased := l.requests >= busy && l.hurried == 0, l.eased
	l.mu.Unlock()
	if !batching {
		return
	}
	select {
	case <-time.After(time.Until(NextBeat(time.Now()))):
	case <-eased:
	}
}

type transport struct {
	next http.RoundTripper
	load *load
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	hurried := Hurried(r.Context())
	t.load.add(1, hurried)
	defer t.load.add(-1, hurried)
	return t.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

type conn struct {
	net.Conn
	load *load
	// drained means that the last read took all there was. A listing never pauses.
	drained bool
}

func (c *conn) Read(p []byte) (int, error) {
	if c.drained {
		c.load.pause()
	}
	n, err := c.Conn.Read(p)
	c.drained = n < len(p)
	return n, err
}
