package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-rollouts/sluice/internal/controller"
	"github.com/sluice-rollouts/sluice/internal/migrate"
)

type migrateFlags struct {
	kube                  configFlags
	toArgo, allNamespaces bool
	argoVersion           string
	output                format
}

func newMigrateCommand() *cobra.Command {
	f := &migrateFlags{}
	check := &cobra.Command{
		Use:   "check",
		Short: "List what a change of controller would do to each Rollout",
		Long: `List, for each Rollout, what Sluice would refuse or do differently from Argo Rollouts.
With --to-argo, list the Rollouts that a hand-back now would restart, un-abort or resize.

It reads every namespace, unless -n names one, and writes nothing. The exit code
is 1 if there is a finding other than "differs".`,
		Example: `  sluice migrate check
  sluice migrate check --to-argo --argo-version 1.8`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := check.Flags()
	f.kube.register(flags)
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "read every namespace, even with -n")
	flags.BoolVar(&f.toArgo, "to-argo", false, "check a hand-back to Argo Rollouts")
	flags.StringVar(&f.argoVersion, "argo-version", "1.9", "with --to-argo, its version; those from 1.9 on are alike")
	f.output.register(check)

	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move from Argo Rollouts to Sluice, or back",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(check)
	return cmd
}

func (f *migrateFlags) run(cmd *cobra.Command) error {
	argo, err := utilversion.ParseGeneric(f.argoVersion)
	if err != nil {
		return fmt.Errorf("--argo-version is %q; give one such as 1.8", f.argoVersion)
	}
	cluster, err := f.connect(cmd)
	if err != nil {
		return err
	}
	var results []migrate.Result
	if f.toArgo {
		results, err = cluster.ToArgo(cmd.Context(), argo.LessThan(utilversion.MajorMinor(1, 9)))
	} else {
		results, err = cluster.ToSluice(cmd.Context())
	}
	if err != nil {
		return err
	}
	return f.report(cmd.OutOrStdout(), results)
}

func (f *migrateFlags) connect(cmd *cobra.Command) (cluster migrate.Cluster, _ error) {
	logf.SetLogger(logr.Discard())
	config, err := f.kube.restConfig()
	if err != nil {
		return cluster, err
	}
	config.QPS = -1
	if cluster.Client, err = client.New(config, client.Options{Scheme: controller.Scheme()}); err != nil {
		return cluster, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	if !f.allNamespaces {
		cluster.Namespace = f.kube.Context.Namespace
	}
	cluster.Routers, err = new(routerFlags).build(cmd.Context(), cluster.Client)
	return cluster, err
}

func (f *migrateFlags) report(w io.Writer, results []migrate.Result) error {
	blocked := len(slices.DeleteFunc(slices.Clone(results), func(r migrate.Result) bool { return !r.Blocks() }))
	summary := fmt.Sprintf("Rollouts checked: %d; in need of attention first: %d", len(results), blocked)

	var text strings.Builder
	for _, result := range results {
		if len(result.Findings) == 0 && !f.toArgo {
			fmt.Fprintf(&text, "%s/%s: ok\n", result.Namespace, result.Name)
		}
		for _, finding := range result.Findings {
			// A message quotes the spec, which must not drive the terminal.
			message := strings.Join(strings.FieldsFunc(finding.Message, unicode.IsControl), " ")
			fmt.Fprintf(&text, "%s/%s: %s: %s\n", result.Namespace, result.Name, finding.Effect, message)
		}
	}
	if blocked == 0 { // A failure's summary is the command's error.
		fmt.Fprintln(&text, summary)
	}

	err := f.output.write(w, results, text.String())
	if err == nil && blocked > 0 {
		return errors.New(summary)
	}
	return err
}
