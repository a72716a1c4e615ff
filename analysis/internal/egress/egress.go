// Package egress carries the HTTP requests of providers. It decides where they
// may go, bounds their concurrency and the size of replies, and reuses
// connections.
package egress

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"
)

const (
	// MaxPerEndpoint bounds the requests in flight to one path of one server.
	// New Relic allows a user 25.
	MaxPerEndpoint = 16
	// MaxPerServer bounds the requests in flight to all paths of one server,
	// and leaves room for the others when one of them hangs.
	MaxPerServer = 3 * MaxPerEndpoint
)

// A Network is the providers' shared way out.
type Network struct {
	verifying, trusting http.RoundTripper
}

// New returns a Network that enforces policy.
func New(policy Policy) *Network {
	return newNetwork(policy, route{http.ProxyFromEnvironment, net.DefaultResolver.LookupNetIP})
}

func newNetwork(policy Policy, route route) *Network {
	slots := &slots{}
	return &Network{
		verifying: newTransport(policy, route, slots, nil),
		trusting:  newTransport(policy, route, slots, &tls.Config{InsecureSkipVerify: true}), // Only for metrics that set insecure.
	}
}

// Transport returns a RoundTripper that follows redirects itself, so that
// credentials which a caller adds to each request are added only once. With
// insecure, it accepts any certificate.
func (n *Network) Transport(insecure bool) http.RoundTripper {
	if insecure {
		return n.trusting
	}
	return n.verifying
}

type transport struct {
	policy Policy
	client *http.Client
}

func newTransport(policy Policy, route route, slots *slots, config *tls.Config) transport {
	dialer := &net.Dialer{
		Timeout: 30 * time.Second,
		Control: func(_, address string, _ syscall.RawConn) error { return policy.checkDial(address) },
	}
	pool := &http.Transport{
		Proxy:                  route.checkedProxy(policy),
		DialContext:            dialer.DialContext,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    10 * time.Second,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConns:           256,
		MaxIdleConnsPerHost:    MaxPerServer,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
	return transport{policy, &http.Client{Transport: bounded{pool, slots}, CheckRedirect: policy.checkRedirect}}
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.policy.checkURL(req.URL); err != nil {
		return nil, abandon(req, err)
	}
	resp, err := t.client.Do(req)
	if err != nil {
		return nil, withoutDoubtfulHost(req.URL, WithoutURL(err))
	}
	return resp, nil
}

// bounded makes one exchange, within the limits on concurrency and size.
type bounded struct {
	next  http.RoundTripper
	slots *slots
}

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, server := req.Context(), req.URL.Host
	leaveEndpoint, err := b.slots.take(ctx, server+" "+req.URL.Path, MaxPerEndpoint)
	if err != nil {
		return nil, abandon(req, err)
	}
	defer leaveEndpoint()
	leaveServer, err := b.slots.take(ctx, server, MaxPerServer)
	if err != nil {
		return nil, abandon(req, err)
	}
	defer leaveServer()

	resp, err := b.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := b.readReply(ctx, resp)
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// abandon closes the body of a request that will not be sent, as a
// RoundTripper must.
func abandon(req *http.Request, err error) error {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return err
}
