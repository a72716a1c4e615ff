package egress

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

// The proxy and the resolver are stubs. The proxy forwards nothing, and it is all that is dialled.
func TestAProxyIsNotAskedForALinkLocalAddress(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/redirect" {
			http.Redirect(w, r, "http://local.test/", http.StatusFound)
		}
	}))
	defer proxy.Close()
	stubs := route{proxy: http.ProxyURL(parse(t, proxy.URL)), lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
		switch host {
		case "local.test":
			return []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("::ffff:169.254.0.1")}, nil
		case "public.test":
			return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
		}
		return nil, errors.New("no such host")
	}}
	for _, tt := range []struct {
		url, host string
		refused   bool
	}{
		{"http://public.test", "", false},
		{"http://known-to-the-proxy.test", "", false},
		{"http://local.test", "", true},
		{"http://public.test/redirect", "", true},
		{"http://public.test", "local.test:80", true},
		{"http://2851995649", "", true},
		{"http://0xa9.0376.1.", "", true},
		{"http://１６９.254.0.1", "", true},
	} {
		for _, policy := range []Policy{{}, {AllowLinkLocal: true}} {
			req := (&http.Request{URL: parse(t, tt.url), Host: tt.host, Header: http.Header{}}).WithContext(t.Context())
			_, err := Fetch(newNetwork(policy, stubs).Transport(false), req)
			if want := tt.refused && !policy.AllowLinkLocal; (err != nil) != want || want && !strings.Contains(err.Error(), "link-local") {
				t.Errorf("%+v under %+v: %v", tt, policy, err)
			}
		}
	}
}
