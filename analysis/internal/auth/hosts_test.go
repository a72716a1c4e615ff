package auth

import (
	"net/http"
	"net/url"
	"testing"
)

// The rule is a pure function: nothing here is dialled.
func TestWhoGetsASignature(t *testing.T) {
	listed := SigV4Hosts{"Prometheus.example.test", "*.aps.test:443"}
	for host, want := range map[string]bool{
		"aps-workspaces.us-east-1.amazonaws.com":                     true,
		"APS-workspaces-fips.us-gov-west-1.amazonaws.com.:443":       true,
		"aps-workspaces.cn-north-1.amazonaws.com.cn":                 true,
		"aps-workspaces.eu-west-1.api.aws":                           true,
		"vpce-0a1b-c2d3.aps-workspaces.eu-west-1.vpce.amazonaws.com": true,
		"prometheus.example.test:9090":                               true,
		"eu.aps.test":                                                true,
		"eu.aps.test:8443":                                           false,
		"maps.test":                                                  false,
		"sub.prometheus.example.test":                                false,
		"aps-workspaces.us-east-1.amazonaws.com.other.test":          false,
		"aps-workspaces.s3.amazonaws.com":                            false,
		"aps-workspaces.s3-us-west-2.amazonaws.com":                  false,
		"aps-workspaces-1.us-east-1.elb.amazonaws.com":               false,
		"abc123.execute-api.us-east-1.amazonaws.com":                 false,
		"vpce-0a1b.vpce-svc-0c2d.us-east-1.vpce.amazonaws.com":       false,
	} {
		if got := listed.trust(&http.Request{URL: &url.URL{Scheme: "https", Host: host}}); got != want {
			t.Errorf("%s is trusted: %t", host, got)
		}
	}
}
