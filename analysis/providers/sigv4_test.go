package providers_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/sluice-rollouts/sluice/analysis/providers"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// measureSigned is measure on a controller whose operator has listed the tests' host.
func measureSigned(t *testing.T, format string, args ...any) v1alpha1.AnalysisRunStatus {
	t.Helper()
	return executeWith(t, providers.Settings{SigV4Hosts: []string{"127.0.0.1"}}, runOf(t, format, args...), nil)
}

// The stand-in checks a signature as AWS does: by signing again what it received.
func TestSigV4(t *testing.T) {
	t.Parallel()
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := r.Header.Get("Authorization")
		again, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.RequestURI, strings.NewReader(string(body)))
		for name, values := range r.Header {
			if name != "Authorization" && strings.Contains(got, strings.ToLower(name)) {
				again.Header[name] = values
			}
		}
		at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		credentials := aws.Credentials{AccessKeyID: "AKIDEXAMPLE", SecretAccessKey: "example", SessionToken: sessionToken}
		err := sigv4.NewSigner().SignHTTP(r.Context(), credentials, again, fmt.Sprintf("%x", sha256.Sum256(body)), "aps", "us-east-2", at)
		if err != nil || again.Header.Get("Authorization") != got {
			reply(http.StatusForbidden, "the signature does not match; token "+r.Header.Get("X-Amz-Security-Token"))(w, r)
			return
		}
		reply(0, oneSample)(w, r)
	})
	const metric = `provider: {prometheus: {address: "%s/workspaces/ws-1", query: up, authentication: {sigv4: {region: %s}}}}`
	outcome{phase: successful}.check(t, measureSigned(t, metric, server, "us-east-2"))
	outcome{phase: errored, message: "does not match; token *****"}.check(t, measureSigned(t, metric, server, "eu-north-1"))
}

func TestSigV4AssumesARole(t *testing.T) {
	const role = "arn:aws:iam::111122223333:role/reader"
	t.Setenv("AWS_ENDPOINT_URL_STS", serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("Action") != "AssumeRole" || r.FormValue("RoleArn") != role {
			t.Errorf("STS got %v", r.Form)
		}
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMED</AccessKeyId>
			<SecretAccessKey>s</SecretAccessKey><SessionToken>assumed-token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); !strings.Contains(got, "Credential=ASSUMED/") {
			t.Errorf("the request was signed with %s", got)
		}
		reply(0, oneSample)(w, r)
	})
	outcome{phase: successful}.check(t, measureSigned(t, `provider: {prometheus: {address: %q, query: up, authentication: {sigv4: {roleArn: %q}}}}`, server, role))
}

func TestAForeignHostGetsNoSignature(t *testing.T) {
	t.Parallel()
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization") + r.Header.Get("X-Amz-Security-Token"); got != "" {
			t.Errorf("the server got %s", got)
		}
		if r.FormValue("query") == "guarded" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		reply(0, oneSample)(w, r)
	})
	const metric = `provider: {prometheus: {address: "%s/aps-workspaces", query: %s, headers: [%s], authentication: {sigv4: {region: us-east-1}}}}`
	outcome{phase: successful}.check(t, measure(t, nil, metric, server, "up", ""))
	outcome{phase: errored, message: "--analysis-sigv4-hosts"}.check(t, measure(t, nil, metric, server, "guarded", ""))
	outcome{phase: successful}.check(t, measureSigned(t, metric, server, "up", "{key: Host, value: other.test}"))
}

func TestSigV4RefusesBadSettings(t *testing.T) {
	t.Parallel()
	outcome{phase: errored, message: "is not an AWS region"}.check(t,
		measureSigned(t, `provider: {prometheus: {address: %q, query: up, authentication: {sigv4: {region: "other.test/"}}}}`, serve(t, reply(0, oneSample))))
	if _, err := providers.All(providers.Settings{SigV4Hosts: []string{"https://a.test"}}); err == nil || !strings.Contains(err.Error(), "is not a host") {
		t.Errorf("a URL among the hosts gave %v", err)
	}
}
