package controller

import (
	"context"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// A mapper remembers the mappings that it has found. The clients ask before most
// requests, and the answer takes a search of every API group.
type mapper struct {
	meta.RESTMapper
	found  sync.Map // schema.GroupVersionKind → *meta.RESTMapping
	missed sync.Map // schema.GroupVersionKind → error
	server rest.Interface
}

const discoveryTimeout = 10 * time.Second

func newMapper(config *rest.Config, c *http.Client) (meta.RESTMapper, error) {
	dynamic, err := apiutil.NewDynamicRESTMapper(config, c)
	if err != nil {
		return nil, err
	}
	server, err := discovery.NewDiscoveryClientForConfigAndClient(config, c)
	if err != nil {
		return nil, err
	}
	return &mapper{RESTMapper: dynamic, server: server.RESTClient()}, nil
}

func (m *mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if len(versions) > 1 {
		return m.RESTMapper.RESTMapping(kind, versions...)
	}
	key := kind.WithVersion("")
	if len(versions) == 1 {
		key.Version = versions[0]
	}
	if mapping, ok := m.found.Load(key); ok {
		return mapping.(*meta.RESTMapping), nil
	}
	if err, ok := m.missed.Load(key); ok && m.lacksGroup(kind.Group) {
		return nil, err.(error)
	}
	mapping, err := m.RESTMapper.RESTMapping(kind, versions...)
	if err == nil {
		m.found.Store(key, mapping)
	} else if meta.IsNoMatchError(err) && kind.Group != "" {
		m.missed.Store(key, err)
	}
	return mapping, err
}

// lacksGroup is one small request. A kind such as KEDA's may be looked for every
// few seconds for good, and each search would fetch every group again.
func (m *mapper) lacksGroup(group string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), discoveryTimeout)
	defer cancel()
	return apierrors.IsNotFound(m.server.Get().AbsPath("apis", group).Do(ctx).Error())
}
