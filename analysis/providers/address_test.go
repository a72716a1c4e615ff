package providers_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// reset drops the connection, which gives an error that names both its ends.
func reset(w http.ResponseWriter, _ *http.Request) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	}
}

func TestAPasswordThatBreaksAURLStaysHidden(t *testing.T) {
	t.Parallel()
	server := strings.TrimPrefix(serve(t, reset), "http://")
	// With the server's host as the user, a URL that is misread still leads to it.
	user, port, _ := net.SplitHostPort(server)
	address := func(password string) string { return "http://" + user + ":" + password + "@" + server }
	// An arg that is the whole URL cannot be told apart into its pieces.
	const inArg = "{{args.url}}"
	providers := map[string]string{
		"web":               fmt.Sprintf(`web: {url: %q}`, inArg),
		"prometheus":        fmt.Sprintf(`prometheus: {address: %q, query: up}`, inArg),
		"web oauth2":        fmt.Sprintf(`web: {url: "http://%s", authentication: {oauth2: {tokenUrl: %q, clientId: a, clientSecret: b}}}`, server, inArg),
		"prometheus oauth2": fmt.Sprintf(`prometheus: {address: "http://%s", query: up, authentication: {oauth2: {tokenUrl: %q, clientId: a, clientSecret: b}}}`, server, inArg),
		"datadog v1":        `datadog: {query: q}`,
		"datadog v2":        `datadog: {apiVersion: v2, query: q}`,
		"newRelic":          `newRelic: {query: q}`,
	}
	passwords := map[string]struct{ password, part string }{
		"no port":         {"Tr0ub-4dor&3/x", "Tr0ub"},
		"no escape":       {"ab%zqcd", "zq"},
		"port and path":   {port + "/x", port},
		"port and query":  {port + "?x", port},
		"port and anchor": {port + "#x", port},
	}
	for provider, settings := range providers {
		for name, tt := range passwords {
			t.Run(provider+", "+name, func(t *testing.T) {
				var spec v1alpha1.AnalysisRunSpec
				decode(t, `{args: [{name: url, valueFrom: {secretKeyRef: {name: s, key: k}}}], metrics: [{name: m, provider: {`+settings+`}}]}`, &spec)
				status := execute(t, spec, secrets{
					"shop/s":          {"k": address(tt.password)},
					"sluice/datadog":  {"api-key": "API-KEY", "app-key": "APP-KEY", "address": address(tt.password)},
					"sluice/newrelic": {"personal-api-key": userKey, "account-id": "1", "base-url-nerdgraph": address(tt.password)},
				})
				outcome{phase: errored, message: "percent-encode"}.check(t, status)
				checkHidden(t, status, tt.part)
			})
		}
	}
}

func TestAPasswordInAnArgReachesItsHost(t *testing.T) {
	t.Parallel()
	for written, sent := range map[string]string{"123/x": "123/x", "1?a#b@c d%zq": "1?a#b@c d%zq", "123%2Fx": "123/x"} {
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "ci" || password != sent {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = fmt.Fprintf(w, `{"password": %q}`, sent)
		})
		var spec v1alpha1.AnalysisRunSpec
		decode(t, `{args: [{name: password, valueFrom: {secretKeyRef: {name: s, key: k}}}],
			metrics: [{name: m, provider: {web: {url: "`+strings.Replace(server, "//", "//ci:{{args.password}}@", 1)+`"}}}]}`, &spec)
		status := execute(t, spec, secrets{"shop/s": {"k": written}})
		outcome{phase: successful}.check(t, status)
		checkHidden(t, status, sent)
	}
}

func TestAnAtSignMayFollowTheHost(t *testing.T) {
	t.Parallel()
	outcome{phase: successful}.check(t, measure(t, nil, `provider: {web: {url: "%s/users/a@b?cc=c@d"}}`, serve(t, reply(0, `{}`))))
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	t.Parallel()
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, true)
		if regexp.MustCompile(`(?i)authorization|-value|key`).Match(request) {
			t.Errorf("another server got\n%s", request)
		}
		w.WriteHeader(http.StatusNotFound)
	})
	for _, code := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		url := serve(t, http.RedirectHandler(other, code).ServeHTTP)
		for _, provider := range []string{
			`datadog: {query: q}`, `datadog: {apiVersion: v2, query: q}`, `newRelic: {query: q}`,
			`prometheus: {address: "` + url + `", query: up, authentication: {basicAuth: {username: a, password: b}}}`,
			`web: {url: "` + strings.Replace(url, "//", "//me:secret-value@", 1) + `"}`,
			`web: {url: "` + other + `", authentication: {oauth2: {tokenUrl: "` + url + `", clientId: a, clientSecret: secret-value}}}`,
		} {
			outcome{phase: errored}.check(t, measure(t, profilesAt(url), `provider: {%s}`, provider))
		}
	}
}
