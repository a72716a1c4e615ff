package cli

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/internal/operate"
)

// completionTimeout keeps a shell from hanging on a cluster that does not answer.
const completionTimeout = 5 * time.Second

// kubeFlags connect a command to the cluster that kubectl would use.
type kubeFlags struct{ *configFlags }

// withKubeFlags gives a command, and those below it, kubectl's flags.
func withKubeFlags(cmd *cobra.Command) kubeFlags {
	f := addKubeFlags(cmd.PersistentFlags())

	// Registering fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("namespace", f.complete(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}))
	_ = cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := f.loader().RawConfig() // A broken kubeconfig has no contexts to offer.
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	return f
}

func addKubeFlags(flags *pflag.FlagSet) kubeFlags {
	f := kubeFlags{&configFlags{}}
	f.register(flags)

	var logging flag.FlagSet
	klog.InitFlags(&logging)
	flags.AddGoFlag(logging.Lookup("v"))

	// Argo Rollouts' plugin has these on every command. We log nothing of our own.
	flags.AddFlag(&pflag.Flag{Name: "kloglevel", Value: flags.Lookup("v").Value, Hidden: true})
	flags.String("loglevel", "", "")
	flags.Lookup("loglevel").Hidden = true
	return f
}

// ignoringKubeFlags lets a command that needs no cluster take kubectl's flags, as
// a pipeline's wrapper may pass them to every command.
func ignoringKubeFlags(cmd *cobra.Command) *cobra.Command {
	var ignored pflag.FlagSet
	addKubeFlags(&ignored)
	ignored.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	cmd.Flags().AddFlagSet(&ignored)
	return cmd
}

// A connection is a client, and the namespace that the user is in.
type connection struct {
	client.WithWatch
	namespace string
	// namespaceGiven means that it came from a flag, not from the kubeconfig.
	namespaceGiven bool
}

func (f kubeFlags) connect(cmd *cobra.Command) (*connection, error) {
	config, err := f.restConfig()
	if err != nil {
		return nil, err
	}
	c := &connection{}
	if c.namespace, c.namespaceGiven, err = f.loader().Namespace(); err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	scheme, err := operate.Scheme()
	if err != nil {
		return nil, err
	}
	if !cmd.Flags().Changed("v") && !cmd.Flags().Changed("kloglevel") { // The client logs the errors that it also returns.
		cmd.SetContext(klog.NewContext(cmd.Context(), logr.Discard()))
	}
	config.QPS = -1 // A command's few requests need no limit but the server's.
	config.WarningHandler = rest.NewWarningWriter(cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	if c.WithWatch, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return c, nil
}

func (c *connection) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.namespace, Name: name}
}

// complete offers the names of a kind's objects.
func (f kubeFlags) complete(kind schema.GroupVersionKind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		c, err := f.connect(cmd)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		if err := c.List(ctx, &list, client.InNamespace(c.namespace)); err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var names []string
		for _, item := range list.Items {
			if strings.HasPrefix(item.Name, prefix) && !slices.Contains(args, item.Name) {
				names = append(names, item.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
