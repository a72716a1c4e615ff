package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// configFlags are kubectl's own flags, which say what cluster to use and as whom.
//
// k8s.io/cli-runtime has them too, and a test holds ours to those. But it links
// Kustomize and Go's plugin loader, which keeps the linker from dropping any
// unused code, and the controller would carry all of that in its memory.
type configFlags struct {
	clientcmd.ConfigOverrides
	path       string
	userExtras []string
	// passwords adds basic authentication, which Argo Rollouts' controller takes.
	passwords bool
}

func (f *configFlags) register(flags *pflag.FlagSet) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	if !f.passwords {
		names.AuthOverrideFlags.Username, names.AuthOverrideFlags.Password = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&f.ConfigOverrides, flags, names)

	flags.StringVar(&f.path, clientcmd.RecommendedConfigPathFlag, "", "The kubeconfig file to use")
	flags.StringArrayVar(&f.userExtras, "as-user-extra", nil, "A key=value to impersonate; it may be repeated")
	flags.String("cache-dir", "", "") // Sluice caches nothing on disk.
	flags.Lookup("cache-dir").Hidden = true
}

func (f *configFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.DefaultClientConfig, rules.ExplicitPath = &clientcmd.DefaultClientConfig, f.path

	overrides := f.ConfigOverrides
	overrides.ClusterDefaults = clientcmd.ClusterDefaults
	extras := map[string][]string{}
	for _, extra := range f.userExtras {
		if key, value, ok := strings.Cut(extra, "="); ok {
			extras[key] = append(extras[key], value)
			overrides.AuthInfo.ImpersonateUserExtra = extras
		}
	}
	if f.passwords {
		return clientcmd.NewInteractiveDeferredLoadingClientConfig(rules, &overrides, os.Stdin)
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)
}

func (f *configFlags) restConfig() (*rest.Config, error) {
	config, err := f.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it names no cluster; give one that does with --kubeconfig or $KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	return config, nil
}
