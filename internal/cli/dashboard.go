package cli

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/sluice-rollouts/sluice/internal/dashboard"
)

type dashboardFlags struct {
	dashboard.Options
	kube    kubeFlags
	address string
	port    uint16
}

func newDashboardCommand() *cobra.Command {
	f := &dashboardFlags{}
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve a web dashboard",
		Long: `Serve a web dashboard of the Rollouts in every namespace, or in the one given.

On loopback it acts with your kubeconfig. On any other address it uses none of
your credentials, and asks each visitor for a Kubernetes token of their own.`,
		Example: `  sluice dashboard
  sluice dashboard -n shop --read-only`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.kube = withKubeFlags(cmd)
	flags := cmd.Flags()
	flags.Uint16VarP(&f.port, "port", "p", 3100, "the port to listen on; 0 picks a free one")
	flags.StringVar(&f.address, "address", "127.0.0.1", "the address to listen on")
	flags.StringVar(&f.RootPath, "root-path", "rollouts", "the path that the pages are under")
	flags.BoolVar(&f.ReadOnly, "read-only", false, "refuse to promote, abort, retry and undo")
	return cmd
}

func (f *dashboardFlags) run(cmd *cobra.Command) error {
	opts, err := f.options(cmd)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", net.JoinHostPort(f.address, strconv.Itoa(int(f.port))))
	if err != nil {
		return fmt.Errorf("%w; choose another --port or --address", err)
	}
	defer listener.Close()
	server, err := dashboard.New(listener, opts)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "The dashboard of %s is at %s\n", opts.Cluster, server.URL())
	if server.Shared() {
		fmt.Fprintln(cmd.ErrOrStderr(), "That is not loopback, so each visitor needs a Kubernetes token. Put TLS in front of it, or tokens travel in the clear.")
	}
	return server.Serve(cmd.Context())
}

func (f *dashboardFlags) options(cmd *cobra.Command) (dashboard.Options, error) {
	opts, loader := f.Options, f.kube.loader()
	config, err := f.kube.restConfig()
	if err != nil {
		return opts, err
	}
	opts.Config = config
	opts.Config.QPS = -1                           // Each page paces itself.
	opts.Config.WarningHandler = rest.NoWarnings{} // They would come again with every look.

	if opts.HomeNamespace, _, err = loader.Namespace(); err != nil {
		return opts, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	opts.Namespace = f.kube.Context.Namespace
	kubeconfig, _ := loader.RawConfig() // In a pod there is none, and the server's address will do.
	opts.Cluster = cmp.Or(f.kube.ClusterInfo.Server, f.kube.Context.Cluster, f.kube.CurrentContext, kubeconfig.CurrentContext, config.Host)

	opts.Routers, err = new(routerFlags).build(cmd.Context(), nil) // With no flags, none of them reads by itself.
	return opts, err
}
