package dashboard

import (
	"cmp"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// An unbound listener has an address, and no socket.
type unbound struct {
	net.Listener
	ip string
}

func (l unbound) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(l.ip), Port: 3100} }

// A bouncer stands in for an API server that turns everyone away.
type bouncer struct {
	mu      sync.Mutex
	headers []http.Header
}

func (b *bouncer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.headers = append(b.headers, r.Header)
	w.WriteHeader(http.StatusUnauthorized)
}

func newHandler(t *testing.T, ip string, opts Options) (http.Handler, *bouncer) {
	t.Helper()
	b := &bouncer{}
	api := httptest.NewTLSServer(b)
	t.Cleanup(api.Close)
	opts.Config = &rest.Config{
		Host: api.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true},
		BearerToken: "owner", Impersonate: rest.ImpersonationConfig{UserName: "admin"},
	}
	s, err := New(unbound{ip: ip}, opts)
	if err != nil {
		t.Fatal(err)
	}
	static, err := fs.Sub(embedded, "static")
	if err != nil {
		t.Fatal(err)
	}
	return s.guard(s.routes(static)), b
}

func TestRequestsThatNeverReachTheCluster(t *testing.T) {
	type header = map[string]string
	const (
		promote = "POST /tools/ro/api/rollouts/store/shop/promote"
		order   = `{"hash": "abc"}`
	)
	tests := map[string]struct {
		ip, host, request, body string
		readOnly                bool
		header                  header
		want                    int
		says                    string
	}{
		"the fleet page":               {request: "GET /tools/ro/", want: 200, says: "<title>Sluice"},
		"a script":                     {request: "GET /tools/ro/js/main.js", want: 200},
		"the top leads to the root":    {request: "GET /", want: 302, says: "/tools/ro/"},
		"the root without its slash":   {request: "GET /tools/ro", want: 307, says: "/tools/ro/"},
		"outside the root":             {request: "GET /api/session", want: 404},
		"a forwarded port":             {request: "GET /tools/ro/", host: "LOCALHOST:8080", want: 200},
		"IPv6 loopback":                {request: "GET /tools/ro/", ip: "::1", host: "[::1]:3100", want: 200},
		"another name for loopback":    {request: "GET /tools/ro/api/session", host: "other.example:3100", want: 403, says: "only to localhost"},
		"a name that begins like ours": {request: "GET /tools/ro/", host: "localhost.other.example", want: 403},

		"its own origin":            {request: "GET /tools/ro/api/session", header: header{"Origin": "http://localhost:3100"}, want: 200},
		"another origin":            {request: promote, body: order, header: header{"Origin": "http://other.example"}, want: 403},
		"another port":              {request: promote, body: order, header: header{"Origin": "http://localhost:8080"}, want: 403},
		"an opaque origin":          {request: promote, body: order, header: header{"Origin": "null"}, want: 403},
		"another site's fetch":      {request: "GET /tools/ro/api/rollouts", header: header{"Sec-Fetch-Site": "cross-site"}, want: 403},
		"a link from another site":  {request: "GET /tools/ro/", header: header{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, want: 200},
		"a verb by GET":             {request: "GET /tools/ro/api/rollouts/store/shop/promote", want: 404},
		"a verb from a form":        {request: promote, body: order, header: header{"Content-Type": "text/plain"}, want: 415},
		"a verb while read-only":    {request: promote, body: order, readOnly: true, want: 403, says: "--read-only"},
		"a verb for no revision":    {request: promote, body: `{}`, want: 400, says: "needs hash"},
		"a misspelt precondition":   {request: promote, body: `{"hash": "abc", "stpe": 1}`, want: 400, says: "stpe"},
		"an override of no state":   {request: promote + "-full", body: `{"hash": "abc", "override": true}`, want: 400, says: "needs state"},
		"a body that is too long":   {request: promote, body: strings.Repeat(" ", maxOrderBytes) + order, want: 400},
		"an unknown verb":           {request: promote + "d", body: order, want: 404, says: "there is no verb"},
		"a name with a slash":       {request: "GET /tools/ro/api/rollouts/store/a%2Fb", want: 400},
		"a namespace with a space":  {request: "GET /tools/ro/api/rollouts?namespace=a+b", want: 400},
		"shared: the pages":         {ip: "0.0.0.0", host: "sluice.example", request: "GET /tools/ro/", want: 200},
		"shared: no token":          {ip: "0.0.0.0", request: "GET /tools/ro/api/rollouts", want: 401, says: "your own Kubernetes token"},
		"shared: a verb, no token":  {ip: "192.0.2.1", request: promote, body: order, want: 401},
		"shared: an empty token":    {ip: "::", request: "GET /tools/ro/api/session", header: header{"Authorization": "Bearer "}, want: 401},
		"shared: from other origin": {ip: "::", request: promote, body: order, header: header{"Authorization": "Bearer t", "Origin": "http://other.example"}, want: 403},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			handler, api := newHandler(t, cmp.Or(tt.ip, "127.0.0.1"), Options{RootPath: "/tools/ro/", ReadOnly: tt.readOnly})
			method, path, _ := strings.Cut(tt.request, " ")
			r := httptest.NewRequest(method, path, strings.NewReader(tt.body))
			r.Host = cmp.Or(tt.host, "localhost:3100")
			r.Header.Set("Content-Type", "application/json")
			for key, value := range tt.header {
				r.Header.Set(key, value)
			}
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, r)

			if w.Code != tt.want || !strings.Contains(w.Body.String(), tt.says) {
				t.Errorf("got %d %.200s; want %d with %q", w.Code, w.Body, tt.want, tt.says)
			}
			if got := w.Header().Get("Content-Security-Policy"); got != contentPolicy {
				t.Errorf("the content policy is %q", got)
			}
			if len(api.headers) > 0 {
				t.Errorf("the cluster got %d requests", len(api.headers))
			}
		})
	}
}

func TestWhoseCredentialsReachTheCluster(t *testing.T) {
	tests := map[string]struct{ ip, token, impersonated string }{
		"the owner's on loopback":      {"127.0.0.1", "Bearer owner", "admin"},
		"only the visitor's elsewhere": {"0.0.0.0", "Bearer visitor", ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			handler, api := newHandler(t, tt.ip, Options{})
			r := httptest.NewRequest(http.MethodGet, "http://localhost/api/rollouts", nil)
			r.Header.Set("Authorization", "Bearer visitor")
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, r)
			if w.Code != http.StatusUnauthorized || len(api.headers) == 0 {
				t.Fatalf("got %d %s after %d requests; want the cluster's 401", w.Code, w.Body, len(api.headers))
			}
			for _, h := range api.headers {
				if h.Get("Authorization") != tt.token || h.Get(transport.ImpersonateUserHeader) != tt.impersonated {
					t.Errorf("the cluster got %v", h)
				}
			}
		})
	}
}

func TestNewRefuses(t *testing.T) {
	tests := map[string]struct{ ip, root, says string }{
		"a pattern as the root":                {"127.0.0.1", "{x}", "root path"},
		"a root that climbs":                   {"127.0.0.1", "a/../b", "root path"},
		"to share a cluster that is not HTTPS": {"0.0.0.0", "", "not HTTPS"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			_, err := New(unbound{ip: tt.ip}, Options{RootPath: tt.root, Config: &rest.Config{Host: "http://127.0.0.1:1"}})
			if err == nil || !strings.Contains(err.Error(), tt.says) {
				t.Errorf("New() = %v; want an error with %q", err, tt.says)
			}
		})
	}
}

func TestAClusterThatIsDownIsABadGateway(t *testing.T) {
	api := httptest.NewServer(nil)
	api.Close()
	s, err := New(unbound{ip: "127.0.0.1"}, Options{Config: &rest.Config{Host: api.URL}})
	if err != nil {
		t.Fatal(err)
	}
	w := httptest.NewRecorder()
	s.routes(embedded).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/rollouts", nil))
	if body, _ := io.ReadAll(w.Body); w.Code != http.StatusBadGateway || !strings.Contains(string(body), "the cluster does not answer") {
		t.Errorf("got %d %s", w.Code, body)
	}
}

func TestThePagesParseNoHTMLAndNameNoOtherHost(t *testing.T) {
	forbidden := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|https?://\S+`)
	err := fs.WalkDir(embedded, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := embedded.ReadFile(path)
		for _, found := range forbidden.FindAllString(string(text), -1) {
			if !strings.HasPrefix(found, "http://www.w3.org/2000/svg") { // a namespace, which is not fetched
				t.Errorf("%s has %s", path, found)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
