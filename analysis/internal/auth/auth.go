// Package auth adds a metric's headers and credentials to its requests.
package auth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"k8s.io/utils/lru"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/awsconfig"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// An Authenticator keeps access tokens from one measurement to the next.
type Authenticator struct {
	network analysis.Network
	tokens  *lru.Cache // digest of the client's settings → *oauth2.Token
	aws     awsconfig.Cache
	signFor SigV4Hosts
}

// New returns an Authenticator that reaches servers through network.
func New(network analysis.Network, signFor SigV4Hosts) *Authenticator {
	return &Authenticator{network: network, tokens: lru.New(256), aws: awsconfig.NewCache(), signFor: signFor}
}

// Settings are the parts of a metric that say how to talk to its server.
type Settings struct {
	Headers  []v1alpha1.Header
	Insecure bool
	// BasicAuth and OAuth2 are ignored if nil or empty.
	BasicAuth *v1alpha1.BasicAuthConfig
	OAuth2    *v1alpha1.OAuth2Config
	// SigV4, if not nil, signs for Amazon Managed Service for Prometheus. A request
	// to a host that is not trusted goes unsigned, as it may be to a signing proxy.
	SigV4 *v1alpha1.SigV4Config
}

// Transport returns a RoundTripper for one measurement. It tells secrets of
// every credential that it makes, since a server may echo them.
func (a *Authenticator) Transport(s Settings, secrets analysis.Secrets) http.RoundTripper {
	next := a.network.Transport(s.Insecure)
	return egress.Func(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		if err := a.authorize(req, s, secrets); err != nil {
			return nil, err
		}
		resp, err := next.RoundTrip(req)
		if err == nil && resp.StatusCode == http.StatusUnauthorized && s.OAuth2 != nil {
			a.tokens.Remove(digest(s)) // It was revoked before it expired.
		}
		return resp, err
	})
}

// Withholds reports whether req goes without the signature that s asks for.
func (a *Authenticator) Withholds(s Settings, req *http.Request) bool {
	req = req.Clone(req.Context())
	return s.SigV4 != nil && setHeaders(req, s.Headers) == nil && !a.signFor.trust(req)
}

func (a *Authenticator) authorize(req *http.Request, s Settings, secrets analysis.Secrets) error {
	if err := setHeaders(req, s.Headers); err != nil {
		return err
	}
	switch {
	case s.OAuth2 != nil && s.OAuth2.TokenURL != "":
		token, err := a.token(req.Context(), s, secrets)
		if err != nil {
			return fmt.Errorf("getting an OAuth2 token: %w", err)
		}
		secrets.Hide(token.AccessToken)
		token.SetAuthHeader(req)
	case s.SigV4 != nil && a.signFor.trust(req):
		return a.sign(req, *s.SigV4, secrets)
	case s.BasicAuth != nil && *s.BasicAuth != v1alpha1.BasicAuthConfig{}:
		setBasic(req, s.BasicAuth.Username, s.BasicAuth.Password, secrets)
	case req.URL.User != nil:
		password, _ := req.URL.User.Password()
		setBasic(req, req.URL.User.Username(), password, secrets)
	}
	return nil
}

func setHeaders(req *http.Request, headers []v1alpha1.Header) error {
	for _, h := range headers {
		// A Secret made with echo ends in a newline.
		value := strings.TrimSpace(h.Value)
		if !httpguts.ValidHeaderFieldName(h.Key) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("invalid header %q: its name or value holds a line break or another character that HTTP forbids", h.Key)
		}
		if http.CanonicalHeaderKey(h.Key) == "Host" {
			req.Host = value
		} else {
			req.Header.Set(h.Key, value)
		}
	}
	return nil
}

func setBasic(req *http.Request, user, password string, secrets analysis.Secrets) {
	secrets.Hide(basic(user, password))
	req.SetBasicAuth(user, password)
}

func basic(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

func (a *Authenticator) token(ctx context.Context, s Settings, secrets analysis.Secrets) (*oauth2.Token, error) {
	if cached, ok := a.tokens.Get(digest(s)); ok && cached.(*oauth2.Token).Valid() {
		return cached.(*oauth2.Token), nil
	}
	next := a.network.Transport(s.Insecure)
	// After any refusal, the library tries again with the secret in the body.
	var throttled error
	client := &http.Client{Transport: egress.Func(func(req *http.Request) (*http.Response, error) {
		if throttled != nil {
			return nil, throttled
		}
		secrets.Hide(strings.TrimPrefix(req.Header.Get("Authorization"), "Basic "))
		resp, err := next.RoundTrip(req)
		if err == nil && egress.AsksForPause(resp) {
			body, _ := io.ReadAll(resp.Body) // It is in memory.
			throttled = egress.Refusal(resp, body)
			return nil, throttled
		}
		return resp, err
	})}
	config := clientcredentials.Config{
		TokenURL: s.OAuth2.TokenURL, ClientID: s.OAuth2.ClientID, ClientSecret: s.OAuth2.ClientSecret, Scopes: s.OAuth2.Scopes,
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	var refused *oauth2.RetrieveError
	switch {
	case throttled != nil:
		return nil, throttled
	case errors.As(err, &refused):
		return nil, egress.Refusal(refused.Response, refused.Body)
	case err != nil:
		return nil, egress.WithoutURL(err)
	}
	a.tokens.Add(digest(s), token)
	return token, nil
}

// digest covers the client secret, so only one who knows it can reuse a token.
func digest(s Settings) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q %t", *s.OAuth2, s.Insecure))
}
