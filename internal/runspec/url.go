package runspec

import (
	"regexp"
	"strings"

	"github.com/sluice-rollouts/sluice/internal/userinfo"
)

var (
	// urlField matches the paths of a metric's URLs, a plugin's among them.
	urlField = regexp.MustCompile(`^provider\.(plugin\.[^.]+\.)?\w+\.(address|url|authentication\.oauth2\.tokenUrl)$`)
	scheme   = regexp.MustCompile(`^\s*[A-Za-z][A-Za-z0-9+.-]*://`)
)

// escapeCredentials encodes the args that stand before the @ of a URL. Left as
// it is, the password 123/x would make https://ci:123/x@prom a request to ci:123.
//
// The shape of the URL is taken from what its author wrote, and from an arg that
// brings the scheme, since that one is a URL itself.
func escapeCredentials(pieces []piece) {
	skip := len(scheme.FindString(join(pieces))) // The bytes of the scheme that are still ahead.
	var args []*piece
	for i := range pieces {
		p := &pieces[i]
		if p.kind == argValue && skip == 0 {
			args = append(args, p)
			continue
		}
		n := min(skip, len(p.text))
		authority := p.text[n:]
		skip -= n
		end := strings.IndexAny(authority, "/?#")
		if end >= 0 {
			authority = authority[:end]
		}
		if strings.Contains(authority, "@") {
			for _, arg := range args {
				arg.text = userinfo.Escape(arg.text)
			}
			args = nil
		}
		if end >= 0 {
			return
		}
	}
}
