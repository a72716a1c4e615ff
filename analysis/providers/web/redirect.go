package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
)

// foreignPage doubts HTML from another place than was asked for. That is how a
// login page arrives, with a status of 200.
func foreignPage(asked *url.URL, reply egress.Reply) *analysis.Doubt {
	if samePlace(asked, reply.URL) || !isHTML(reply) {
		return nil
	}
	// The query of a login page holds tokens.
	place := url.URL{Scheme: reply.URL.Scheme, Host: reply.URL.Host, Path: reply.URL.Path}
	return &analysis.Doubt{Foreign: true, Reason: fmt.Sprintf(
		"the request was redirected to %s, an HTML page that may be a login page; give web the credentials or the final url, or write a successCondition that the page meets", &place)}
}

// samePlace allows for a slash at the end, and for an upgrade to TLS.
func samePlace(from, to *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	upgraded := from.Scheme == "http" && to.Scheme == "https"
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (upgraded || port(from) == port(to)) &&
		strings.TrimRight(from.Path, "/") == strings.TrimRight(to.Path, "/")
}

func isHTML(reply egress.Reply) bool {
	return strings.Contains(strings.ToLower(reply.Header.Get("Content-Type")), "html") ||
		strings.HasPrefix(http.DetectContentType(reply.Body), "text/html")
}
