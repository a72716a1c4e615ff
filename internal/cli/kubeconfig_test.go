package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
)

const twoContexts = `
apiVersion: v1
kind: Config
current-context: a
clusters:
  - {name: a, cluster: {server: "https://127.0.0.1:1"}}
  - {name: b, cluster: {server: "https://127.0.0.1:2", insecure-skip-tls-verify: true}}
users:
  - {name: a, user: {token: one, as: admin, as-user-extra: {team: [web]}}}
  - {name: b, user: {}}
contexts:
  - {name: a, context: {cluster: a, user: a, namespace: shop}}
  - {name: b, context: {cluster: b, user: b}}
`

func bothFlagSets(passwords bool) (ours *configFlags, kubectl *genericclioptions.ConfigFlags, sets [2]pflag.FlagSet) {
	ours, kubectl = &configFlags{passwords: passwords}, genericclioptions.NewConfigFlags(true)
	if passwords {
		kubectl.WithDeprecatedPasswordFlag()
	}
	ours.register(&sets[0])
	kubectl.AddFlags(&sets[1])
	return ours, kubectl, sets
}

func TestTheConnectionFlagsAreKubectls(t *testing.T) {
	for _, passwords := range []bool{false, true} {
		_, _, sets := bothFlagSets(passwords)
		var shapes [2][]string
		for i := range sets {
			sets[i].SortFlags = true
			sets[i].VisitAll(func(f *pflag.Flag) { shapes[i] = append(shapes[i], f.Name+" "+f.Shorthand+" "+f.Value.Type()) })
		}
		if diff := cmp.Diff(shapes[1], shapes[0]); diff != "" {
			t.Errorf("with passwords %t, the flags differ (-kubectl +ours):\n%s", passwords, diff)
		}
	}
}

func TestTheConnectionFlagsMeanWhatKubectlsDo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(twoContexts), 0o600); err != nil {
		t.Fatal(err)
	}
	tests := map[string]string{
		"the current context":  "",
		"another context":      "--context b",
		"parts of another":     "--cluster b --user b -n web",
		"a server and a token": "-s https://127.0.0.1:3 --token two --tls-server-name api --request-timeout 3s --disable-compression",
		"no verification":      "--insecure-skip-tls-verify --cache-dir /nowhere",
		"certificates":         "--certificate-authority " + path + " --client-certificate " + path + " --client-key " + path,
		"impersonation":        "--as dev --as-uid 7 --as-group x --as-group y --as-user-extra k=1 --as-user-extra k=a=b --as-user-extra junk",
		"a password":           "--context b --username dev --password secret",
	}
	for name, args := range tests {
		t.Run(name, func(t *testing.T) {
			ours, kubectl, sets := bothFlagSets(strings.Contains(args, "--password"))
			for i := range sets {
				if err := sets[i].Parse(append(strings.Fields(args), "--kubeconfig", path)); err != nil {
					t.Fatal(err)
				}
			}
			got, err := ours.restConfig()
			want, wantErr := kubectl.ToRESTConfig()
			if err != nil || wantErr != nil {
				t.Fatalf("our error is %v, and kubectl's %v", err, wantErr)
			}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(rest.Config{}, "AuthConfigPersister")); diff != "" {
				t.Errorf("the configuration differs (-kubectl +ours):\n%s", diff)
			}
			namespace, given, _ := ours.loader().Namespace()
			if want, wantGiven, _ := kubectl.ToRawKubeConfigLoader().Namespace(); namespace != want || given != wantGiven {
				t.Errorf("the namespace is %q, given %t; want %q, %t", namespace, given, want, wantGiven)
			}
		})
	}
}
