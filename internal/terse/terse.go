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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// accept ends in the whole object, for a server that cannot give less.
const accept = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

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

type endpoint struct {
	rest.Interface
	resource   string
	namespaced bool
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
	request, err := c.request(http.MethodGet, ref)
	if err != nil {
		return Receipt{}, err
	}
	return send(ctx, request.Name(ref.Name))
}

// Create stores obj, which ref names.
func (c *Client) Create(ctx context.Context, ref Ref, obj runtime.Object) (Receipt, error) {
	request, err := c.request(http.MethodPost, ref)
	if err != nil {
		return Receipt{}, err
	}
	if _, untyped := obj.(runtime.Unstructured); !untyped {
		return send(ctx, request.Body(obj))
	}
	// Its kind may be one that is otherwise sent as protobuf.
	body, err := runtime.Encode(unstructured.UnstructuredJSONScheme, obj)
	if err != nil {
		return Receipt{}, fmt.Errorf("encoding %s %s: %w", ref.Kind.Kind, ref.Name, err)
	}
	return send(ctx, request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
}

// Patch changes an object, or one of its subresources.
func (c *Client) Patch(ctx context.Context, ref Ref, format types.PatchType, patch []byte, subresource ...string) (Receipt, error) {
	request, err := c.request(http.MethodPatch, ref)
	if err != nil {
		return Receipt{}, err
	}
	return send(ctx, request.Name(ref.Name).SubResource(subresource...).SetHeader("Content-Type", string(format)).Body(patch))
}

func (c *Client) request(method string, ref Ref) (*rest.Request, error) {
	e, err := c.endpoint(ref.Kind)
	if err != nil {
		return nil, err
	}
	request := e.Verb(method).NamespaceIfScoped(ref.Namespace, e.namespaced).Resource(e.resource).SetHeader("Accept", accept)
	if agent := c.connection.GetConfig().UserAgent; agent != "" {
		request.SetHeader("User-Agent", agent) // The transport would copy the request to add it.
	}
	return request, nil
}

func (c *Client) endpoint(kind schema.GroupVersionKind) (*endpoint, error) {
	if known, ok := c.endpoints.Load(kind); ok {
		return known.(*endpoint), nil
	}
	mapping, err := c.connection.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	client, err := apiutil.RESTClientForGVK(kind, false, false, c.connection.GetConfig(), c.codecs, c.connection.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", kind.Kind, err)
	}
	known, _ := c.endpoints.LoadOrStore(kind, &endpoint{client, mapping.Resource.Resource, mapping.Scope.Name() == meta.RESTScopeNameNamespace})
	return known.(*endpoint), nil
}
