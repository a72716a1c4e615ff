// Package terse sends the requests that most of an update consists of: writes,
// and checks of an object's version.
//
// Their callers know the object already, so it asks for metadata alone in reply,
// and decodes three fields of that. A usual client spends more on decoding a
// reply than on all the rest of the request.
package terse

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// A Connection is what a manager has to reach a cluster with.
type Connection interface {
	GetConfig() *rest.Config
	GetHTTPClient() *http.Client
	GetScheme() *runtime.Scheme
	GetRESTMapper() meta.RESTMapper
}

// A Client is safe for concurrent use. Its errors are client-go's.
type Client struct {
	connection Connection
	codecs     serializer.CodecFactory
	endpoints  sync.Map // schema.GroupVersionKind → *endpoint
}

// A Ref names an object.
type Ref struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string
}

// RefTo returns the reference to an object of the given kind.
func RefTo(kind schema.GroupVersionKind, obj metav1.Object) Ref {
	return Ref{Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// New returns a client that shares c's connections.
func New(c Connection) *Client {
	return &Client{connection: c, codecs: serializer.NewCodecFactory(c.GetScheme())}
}

// Get reads an object's version from storage.
func (c *Client) Get(ctx context.Context, ref Ref) (Receipt, error) {
	e, err := c.endpoint(ref.Kind)
	if err != nil {
		return Receipt{}, err
	}
	return e.send(ctx, request{method: http.MethodGet, ref: ref})
}

// Create stores obj, which ref names.
func (c *Client) Create(ctx context.Context, ref Ref, obj runtime.Object) (Receipt, error) {
	e, err := c.endpoint(ref.Kind)
	if err != nil {
		return Receipt{}, err
	}
	r := request{method: http.MethodPost, ref: ref}
	if r.format, r.body, err = e.encode(obj); err != nil {
		return Receipt{}, fmt.Errorf("encoding %s %s: %w", ref.Kind.Kind, ref.Name, err)
	}
	return e.send(ctx, r)
}

// Patch changes an object, or one of its subresources.
func (c *Client) Patch(ctx context.Context, ref Ref, format types.PatchType, patch []byte, subresource ...string) (Receipt, error) {
	e, err := c.endpoint(ref.Kind)
	if err != nil {
		return Receipt{}, err
	}
	return e.send(ctx, request{method: http.MethodPatch, ref: ref, subresource: subresource, format: string(format), body: patch})
}

func (c *Client) endpoint(kind schema.GroupVersionKind) (*endpoint, error) {
	if known, ok := c.endpoints.Load(kind); ok {
		return known.(*endpoint), nil
	}
	e, err := newEndpoint(c.connection, c.codecs, kind)
	if err != nil {
		return nil, err
	}
	known, _ := c.endpoints.LoadOrStore(kind, e)
	return known.(*endpoint), nil
}
