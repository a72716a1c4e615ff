package terse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	clientmetrics "k8s.io/client-go/tools/metrics"
)

type request struct {
	method      string
	ref         Ref
	subresource []string
	// format is the content type of body, if there is one.
	format string
	body   []byte
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (e *endpoint) send(ctx context.Context, r request) (Receipt, error) {
	body, err := e.exchange(ctx, &r)
	if err != nil {
		return Receipt{}, err
	}
	defer body.Close()
	reply := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(reply)
	reply.Reset()
	if _, err := reply.ReadFrom(body); err != nil {
		return Receipt{}, fmt.Errorf("reading the API server's reply: %w", err)
	}
	return receiptIn(reply.Bytes())
}

// exchange goes straight to the HTTP client, since client-go's way of building a
// request costs more than sending it. Any outcome but a plain success is handed
// to client-go as if it had sent the request, to retry, warn or make an error of.
func (e *endpoint) exchange(ctx context.Context, r *request) (io.ReadCloser, error) {
	path, err := e.path(r)
	if err == nil {
		err = e.throttle(ctx)
	}
	if err != nil {
		return nil, err
	}
	response, err := e.http.Do(e.build(ctx, r, path)) //nolint:bodyclose // The caller does, or the replay.
	if err == nil && response.StatusCode/100 == 2 && response.Header["Warning"] == nil {
		clientmetrics.RequestResult.Increment(ctx, strconv.Itoa(response.StatusCode), r.method, e.base.Host)
		return response.Body, nil
	}

	first := &replay{endpoint: e, response: response}
	if err != nil { // The next client names the request again.
		first.response, first.err = nil, cmp.Or(errors.Unwrap(err), err)
	}
	defer first.discard()
	client, err := e.clientOn(first)
	if err != nil {
		return nil, err
	}
	again := client.Verb(r.method).NamespaceIfScoped(r.ref.Namespace, e.namespaced).Resource(e.resource).SetHeader("Accept", accept)
	if r.method != http.MethodPost {
		again.Name(r.ref.Name).SubResource(r.subresource...)
	}
	if r.body != nil {
		again.SetHeader("Content-Type", r.format).Body(r.body)
	}
	return again.Stream(ctx)
}

func (e *endpoint) build(ctx context.Context, r *request, path string) *http.Request {
	target := *e.base
	target.Path = path
	built := http.Request{Method: r.method, URL: &target, Header: e.header(r.format)}
	if body := r.body; body != nil {
		// With GetBody the transport can try again on a new connection.
		built.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		built.Body, built.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return built.WithContext(ctx)
}

// A replay answers its first request with an outcome that is known already.
type replay struct {
	endpoint *endpoint
	response *http.Response
	err      error
	played   bool
}

func (r *replay) RoundTrip(request *http.Request) (*http.Response, error) {
	if !r.played {
		r.played = true
		return r.response, r.err
	}
	if err := r.endpoint.throttle(request.Context()); err != nil {
		return nil, err
	}
	return cmp.Or(r.endpoint.http.Transport, http.DefaultTransport).RoundTrip(request)
}

// discard ends a response that nobody has taken.
func (r *replay) discard() {
	if !r.played && r.err == nil {
		_ = r.response.Body.Close()
	}
}
