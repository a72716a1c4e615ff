package auth

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const regionPattern = `[a-z]{2,4}(-[a-z]+)+-\d+`

var (
	awsRegion = regexp.MustCompile(`^` + regionPattern + `$`)
	// managedHost matches the service's public, FIPS, dual-stack and VPC endpoints.
	// Anyone can rent other names under amazonaws.com, such as a bucket's.
	managedHost = regexp.MustCompile(`^(vpce-[a-z0-9-]+\.)?aps-workspaces(-fips)?\.` + regionPattern +
		`\.((vpce\.)?amazonaws\.(com|com\.cn|eu)|api\.aws|api\.amazonwebservices\.com\.cn)$`)

	listedHost = regexp.MustCompile(`^((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(:\d+)?$`)
)

// SigV4Hosts are the hosts, besides AWS's own, that may get the controller's
// signature and session token. Each is a name or *.domain, with or without a port.
type SigV4Hosts []string

// Validate refuses an entry that would match no host.
func (h SigV4Hosts) Validate() error {
	for _, entry := range h {
		if !listedHost.MatchString(strings.ToLower(entry)) {
			return fmt.Errorf("--analysis-sigv4-hosts: %q is not a host; write prometheus.example.com or *.example.com, with a port if you like", entry)
		}
	}
	return nil
}

// trust reports whether req may be signed. Its Host header counts too, since
// proxies and gateways route by it.
func (h SigV4Hosts) trust(req *http.Request) bool {
	return h.has(req.URL.Scheme, req.URL.Host) && h.has(req.URL.Scheme, cmp.Or(req.Host, req.URL.Host))
}

func (h SigV4Hosts) has(scheme, hostPort string) bool {
	split := func(text string) (name, port string) {
		u := url.URL{Host: strings.ToLower(text)}
		return strings.TrimSuffix(u.Hostname(), "."), u.Port()
	}
	name, port := split(hostPort)
	port = cmp.Or(port, map[string]string{"http": "80", "https": "443"}[scheme])
	return managedHost.MatchString(name) || slices.ContainsFunc(h, func(entry string) bool {
		want, wantPort := split(entry)
		domain, wild := strings.CutPrefix(want, "*")
		return (name == want || wild && strings.HasSuffix(name, domain)) && cmp.Or(wantPort, port) == port
	})
}
