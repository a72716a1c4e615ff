package runspec

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// filled returns a provider as JSON, with the arg a filled in.
func filled(t *testing.T, provider, a string) (string, error) {
	t.Helper()
	metric, _, err := values{"a": &a, "user": new("c/i")}.substitute(*decode[v1alpha1.Metric](t, "{name: m, provider: {"+provider+"}}"), false)
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(metric.Provider); err != nil {
		t.Fatal(err)
	}
	return text.String(), err
}

func TestArgsBeforeTheAtOfAURLAreEncoded(t *testing.T) {
	tests := map[string]struct{ url, a, want string }{
		"a slash":                   {"https://ci:{{args.a}}@prom", "123/x", "https://ci:123%2Fx@prom"},
		"all that ends a host":      {"https://ci:{{ args.a }}@prom/a", `?#@\ [é`, "https://ci:%3F%23%40%5C%20%5B%C3%A9@prom/a"},
		"escapes that are valid":    {"https://ci:{{args.a}}@prom", "a%2Fb%zz/%4", "https://ci:a%2Fb%25zz%2F%254@prom"},
		"a user too":                {"https://{{args.user}}:x{{args.a}}y@prom", "/", "https://c%2Fi:x%2Fy@prom"},
		"a user with its password":  {"https://{{args.a}}@prom", "ci:123/x", "https://ci:123%2Fx@prom"},
		"a password like a URL":     {"https://ci:{{args.a}}@prom", "http://x", "https://ci:http:%2F%2Fx@prom"},
		"after a user with an @":    {"https://ci@corp:{{args.a}}@prom", "1/x", "https://ci@corp:1%2Fx@prom"},
		"after a scheme in an arg":  {"{{args.a}}://{{args.user}}@prom", "https", "https://c%2Fi@prom"},
		"after a prefix in an arg":  {"{{args.a}}{{args.user}}@prom", "https://", "https://c%2Fi@prom"},
		"not a whole URL":           {"{{args.a}}", "https://ci:p@prom/a?b", "https://ci:p@prom/a?b"},
		"not a host with a path":    {"https://ci:p@{{args.a}}", "prom/a@b", "https://ci:p@prom/a@b"},
		"not before an @ in a path": {"https://{{args.a}}/@me", "host/users", "https://host/users/@me"},
		"not in a query":            {"https://host?to={{args.a}}@corp", "a/b", "https://host?to=a/b@corp"},
		"not after a URL's path":    {"{{args.a}}{{args.user}}@corp", "https://host/to/", "https://host/to/c/i@corp"},
	}
	for _, provider := range []string{
		`prometheus: {address: %q}`,
		`prometheus: {authentication: {oauth2: {tokenUrl: %q}}}`,
		`web: {url: %q}`,
		`web: {authentication: {oauth2: {tokenUrl: %q}}}`,
		`plugin: {sluice/compare: {prometheus: {address: %q}}}`,
		`plugin: {sluice/compare: {prometheus: {authentication: {oauth2: {tokenUrl: %q}}}}}`,
	} {
		for name, tt := range tests {
			if got, err := filled(t, fmt.Sprintf(provider, tt.url), tt.a); err != nil || !strings.Contains(got, `"`+tt.want+`"`) {
				t.Errorf("%s: got %s, %v; want %s", name, got, err, tt.want)
			}
		}
	}
}

func TestAURLInABodyIsText(t *testing.T) {
	got, err := filled(t, `web: {jsonBody: {url: "https://ci:{{args.a}}@prom", "{{args.a}}": 9007199254740993}}`, "1/x")
	if want := `{"1/x":9007199254740993,"url":"https://ci:1/x@prom"}`; err != nil || !strings.Contains(got, want) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestAJobKeepsTheBracesOfOtherTemplates(t *testing.T) {
	tests := map[string]struct{ text, want, wantErr string }{
		"Vault's":           {text: `{{- with secret "db/{{args.a}}" -}}{{ .Data.key }}{{ end }}`, want: `{{- with secret \"db/shop\" -}}{{ .Data.key }}{{ end }}`},
		"a field of args":   {text: `{{ .args.a }} {{args}} {{}}`, want: `{{ .args.a }} {{args}} {{}}`},
		"an undeclared arg": {text: `{{ end }}{{args.b}}`, wantErr: "declare b under args"},
	}
	for name, tt := range tests {
		for _, job := range []string{`job: {spec: {template: {metadata: {annotations: {a: %q}}}}}`, `job: {spec: {template: {spec: {containers: [{args: [%q]}]}}}}`} {
			got, err := filled(t, fmt.Sprintf(job, tt.text), "shop")
			if (err != nil) != (tt.wantErr != "") || !strings.Contains(fmt.Sprint(err), tt.wantErr) || !strings.Contains(got, tt.want) {
				t.Errorf("%s: got %s, %v; want %s%s", name, got, err, tt.want, tt.wantErr)
			}
		}
	}
	if _, err := filled(t, `prometheus: {query: "{{ arg.a }}"}`, "shop"); err == nil {
		t.Error("outside a Job, a misspelt placeholder was accepted")
	}
}
