// Package userinfo fits text into the part of a URL that comes before its @.
package userinfo

import (
	"net/url"
	"regexp"
	"strings"
)

// special matches an escape, or a character that RFC 3986 §3.2.1 does not allow.
var special = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^-A-Za-z0-9._~!$&'()*+,;=:]`)

// Escape percent-encodes what would end the user information or spoil the URL.
// Colons and valid escapes stay, so text may be a whole "user:password", or be
// encoded already.
func Escape(text string) string {
	return special.ReplaceAllStringFunc(text, func(match string) string {
		if len(match) > 1 && match[0] == '%' {
			return match
		}
		return strings.ReplaceAll(url.QueryEscape(match), "+", "%20")
	})
}

// Sent returns what a server gets for text: Escape's work is undone, and so are
// the escapes that text had.
func Sent(text string) string {
	decoded, _ := url.PathUnescape(Escape(text)) // Escape leaves no invalid escape.
	return decoded
}
