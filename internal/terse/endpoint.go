package terse

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// accept ends in the whole object, for a server that cannot give less.
const accept = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// An endpoint has all that one kind's requests share.
type endpoint struct {
	// base ends in the kind's group and version.
	base       *url.URL
	resource   string
	namespaced bool

	format  string
	encoder runtime.Encoder

	agent string

	// limiter is nil if the client has no limit.
	limiter flowcontrol.RateLimiter
	http    *http.Client
	// clientOn returns client-go's client for the kind, on another transport.
	clientOn func(http.RoundTripper) (rest.Interface, error)
}

func newEndpoint(c Connection, codecs serializer.CodecFactory, kind schema.GroupVersionKind) (*endpoint, error) {
	mapping, err := c.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	e := &endpoint{
		resource: mapping.Resource.Resource, namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace,
		format: runtime.ContentTypeJSON,
		agent:  cmp.Or(c.GetConfig().UserAgent, rest.DefaultKubernetesUserAgent()),
		http:   c.GetHTTPClient(),
		clientOn: func(t http.RoundTripper) (rest.Interface, error) {
			on := *c.GetHTTPClient()
			on.Transport = t
			return apiutil.RESTClientForGVK(kind, false, false, c.GetConfig(), codecs, &on)
		},
	}
	if clientgoscheme.Scheme.Recognizes(kind) {
		e.format = runtime.ContentTypeProtobuf
	}
	client, err := e.clientOn(e.http.Transport)
	if err == nil {
		e.base, e.limiter = client.Get().URL(), client.GetRateLimiter()
		e.encoder, err = runtime.NewClientNegotiator(codecs.WithoutConversion(), kind.GroupVersion()).Encoder(e.format, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", kind.Kind, err)
	}
	return e, nil
}

func (e *endpoint) encode(obj runtime.Object) (format string, body []byte, err error) {
	format, encoder := e.format, e.encoder
	if _, untyped := obj.(runtime.Unstructured); untyped {
		format, encoder = runtime.ContentTypeJSON, unstructured.UnstructuredJSONScheme
	}
	body, err = runtime.Encode(encoder, obj)
	return format, body, err
}

// path refuses a name that would lead to anything but the object.
func (e *endpoint) path(r *request) (string, error) {
	segments := append(make([]string, 0, 6), e.base.Path)
	if e.namespaced {
		segments = append(segments, "namespaces", r.ref.Namespace)
	}
	segments = append(segments, e.resource)
	if r.method != http.MethodPost {
		segments = append(append(segments, r.ref.Name), r.subresource...)
	}
	for _, segment := range segments[1:] {
		if segment == "" || len(rest.IsValidPathSegmentName(segment)) > 0 {
			return "", fmt.Errorf("no %s can have the name or namespace %q", r.ref.Kind.Kind, segment)
		}
	}
	return strings.Join(segments, "/"), nil
}

// header returns a new map each time, since client-go's transport for exec
// plugins writes its token into the one that it is given.
func (e *endpoint) header(format string) http.Header {
	// The transport would copy each request to add the agent.
	header := http.Header{"Accept": {accept}, "User-Agent": {e.agent}}
	if format != "" {
		header["Content-Type"] = []string{format}
	}
	return header
}

// throttle waits for the client's rate limit, if it has one.
func (e *endpoint) throttle(ctx context.Context) error {
	if e.limiter == nil {
		return nil
	}
	if err := e.limiter.Wait(ctx); err != nil {
		return fmt.Errorf("waiting for the client's rate limit: %w", err)
	}
	return nil
}
