package terse

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

var shop = Ref{Kind: corev1.SchemeGroupVersion.WithKind("Service"), Namespace: "prod", Name: "shop"}

// A standIn is an API server that gives scripted answers, and then successes.
type standIn struct {
	config *rest.Config
	client *http.Client

	mu              sync.Mutex
	script          []http.HandlerFunc
	heard, warnings []string
}

func serve(t *testing.T, script ...http.HandlerFunc) *standIn {
	t.Helper()
	s := &standIn{script: script}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.config, s.client = &rest.Config{Host: server.URL + "/proxy", QPS: -1, WarningHandler: s}, server.Client()
	return s
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	answer := succeed
	s.mu.Lock()
	s.heard = append(s.heard, strings.TrimSpace(fmt.Sprintf("%s %s %s %.3s", r.Method, r.RequestURI, r.Header.Get("Content-Type"), body)))
	if len(s.script) > 0 {
		answer, s.script = s.script[0], s.script[1:]
	}
	s.mu.Unlock()
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	answer(w, r)
}

func (s *standIn) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.heard)
}

func (s *standIn) HandleWarningHeader(_ int, _, text string) { s.warnings = append(s.warnings, text) }
func (s *standIn) GetConfig() *rest.Config                   { return s.config }
func (s *standIn) GetHTTPClient() *http.Client               { return s.client }
func (s *standIn) GetScheme() *runtime.Scheme                { return clientgoscheme.Scheme }

func (s *standIn) GetRESTMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(shop.Kind, meta.RESTScopeNamespace)
	return mapper
}

func succeed(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, `{"metadata":{"resourceVersion":"7"}}`)
}

func refuse(code int, reason, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(code)
		_, _ = fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":"no"}`, code, reason)
	}
}

func TestARetryIsTheSameRequest(t *testing.T) {
	const services = "/proxy/api/v1/namespaces/prod/services"
	untyped := &unstructured.Unstructured{Object: map[string]any{"kind": "Service"}}
	for want, send := range map[string]func(*Client) (Receipt, error){
		"GET " + services + "/shop": func(c *Client) (Receipt, error) { return c.Get(t.Context(), shop) },
		"POST " + services + " application/vnd.kubernetes.protobuf k8s": func(c *Client) (Receipt, error) {
			return c.Create(t.Context(), shop, &corev1.Service{})
		},
		"POST " + services + ` application/json {"k`: func(c *Client) (Receipt, error) { return c.Create(t.Context(), shop, untyped) },
		"PATCH " + services + "/shop/status application/merge-patch+json {}": func(c *Client) (Receipt, error) {
			return c.Patch(t.Context(), shop, types.MergePatchType, []byte("{}"), "status")
		},
	} {
		s := serve(t, refuse(http.StatusTooManyRequests, "TooManyRequests", "0"))
		if receipt, err := send(New(s)); err != nil || receipt.ResourceVersion != "7" {
			t.Errorf("%s gave %+v, %v", want, receipt, err)
		}
		if got := s.requests(); !slices.Equal(got, []string{want, want}) {
			t.Errorf("the server heard %q, want %q twice", got, want)
		}
	}
}

func TestAWriteIsSentOnceWhateverComesOfIt(t *testing.T) {
	tests := map[string]struct {
		answer   http.HandlerFunc
		is       func(error) bool
		warnings []string
	}{
		"a success":  {answer: succeed, is: func(err error) bool { return err == nil }},
		"a conflict": {answer: refuse(http.StatusConflict, "Conflict", ""), is: apierrors.IsConflict},
		"a proxy's page": {
			answer: func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusForbidden) },
			is:     apierrors.IsForbidden,
		},
		"no answer": {
			answer: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			is:     func(err error) bool { return err != nil && strings.Contains(err.Error(), "services/shop") },
		},
		"a warning": {
			answer:   func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Warning", `299 - "old"`); succeed(w, r) },
			is:       func(err error) bool { return err == nil },
			warnings: []string{"old"},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := serve(t, tt.answer)
			if _, err := New(s).Patch(t.Context(), shop, types.MergePatchType, []byte("{}")); !tt.is(err) {
				t.Errorf("the error is %v", err)
			}
			if got := s.requests(); len(got) != 1 || !slices.Equal(s.warnings, tt.warnings) {
				t.Errorf("the server heard %q, and the client the warnings %q", got, s.warnings)
			}
		})
	}
}

func TestANameStaysAName(t *testing.T) {
	s := serve(t)
	for _, text := range []string{"", ".", "..", "../secrets/key", "a%2Fb"} {
		for _, ref := range []Ref{{shop.Kind, "prod", text}, {shop.Kind, text, "shop"}} {
			if _, err := New(s).Get(t.Context(), ref); err == nil {
				t.Errorf("%+v was read", ref)
			}
		}
	}
	if _, err := New(s).Get(t.Context(), Ref{shop.Kind, "prod", "a?watch=true"}); err != nil {
		t.Error(err)
	}
	if got, want := s.requests(), "GET /proxy/api/v1/namespaces/prod/services/a%3Fwatch=true"; !slices.Equal(got, []string{want}) {
		t.Errorf("the server heard %q, want only %q", got, want)
	}
}

func TestTheClientsRateLimitHolds(t *testing.T) {
	s := serve(t)
	s.config.QPS, s.config.Burst = 0.001, 2
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := New(s)
	for i := range 3 {
		if _, err := c.Get(ctx, shop); (err == nil) != (i < 2) {
			t.Errorf("request %d of a burst of 2 gave %v", i+1, err)
		}
	}
}

func TestTheClientsRateLimitHoldsForRetries(t *testing.T) {
	s := serve(t, succeed, refuse(http.StatusTooManyRequests, "TooManyRequests", "0"))
	s.config.QPS, s.config.Burst = 0.001, 2
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := New(s)
	if _, err := c.Get(ctx, shop); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Get(ctx, shop); err == nil || len(s.requests()) != 2 {
		t.Errorf("with a burst of 2 the server heard %q, and the error is %v", s.requests(), err)
	}
}

func TestTheClientsTimeoutHolds(t *testing.T) {
	stall := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for name, script := range map[string][]http.HandlerFunc{
		"a first try": {stall},
		"a retry":     {refuse(http.StatusTooManyRequests, "TooManyRequests", "0"), stall},
	} {
		s := serve(t, script...)
		s.client.Timeout = 300 * time.Millisecond
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		if _, err := New(s).Patch(ctx, shop, types.MergePatchType, []byte("{}")); err == nil || ctx.Err() != nil {
			t.Errorf("%s outlasted the timeout, and gave %v", name, err)
		}
		cancel()
	}
}

// A tokenIssuer does as client-go's transport for exec plugins does: it writes
// into the request, unless that has credentials already.
type tokenIssuer struct {
	next   http.RoundTripper
	issued int
}

func (i *tokenIssuer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Header.Get("Authorization") == "" {
		i.issued++
		r.Header.Set("Authorization", fmt.Sprint("Bearer ", i.issued))
	}
	return i.next.RoundTrip(r)
}

func TestEachRequestGetsTheCredentialsOfItsTime(t *testing.T) {
	s := serve(t, succeed, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer 2" {
			t.Errorf("the second request came with %q", got)
		}
		succeed(w, r)
	})
	s.client.Transport = &tokenIssuer{next: s.client.Transport}
	c := New(s)
	for range 2 {
		if _, err := c.Get(t.Context(), shop); err != nil {
			t.Fatal(err)
		}
	}
}
