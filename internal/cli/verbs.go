package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/operate"
)

// newClusterCommands returns the commands that read or change a cluster's Rollouts.
func newClusterCommands() []*cobra.Command {
	return []*cobra.Command{
		newAbortCommand(), newCreateCommand(), newGetCommand(), newHistoryCommand(), newListCommand(),
		newPauseCommand(), newPromoteCommand(), newRestartCommand(), newRetryCommand(), newSetCommand(),
		newStatusCommand(), newTerminateCommand(), newUndoCommand(), newWhyCommand(),
	}
}

type (
	objectVerb  func(context.Context, client.Client, client.ObjectKey) (operate.Result, error)
	rolloutVerb func(context.Context, client.Client, client.ObjectKey, operate.Seen) (operate.Result, error)
)

// printing applies a verb, and prints what it did.
func printing(cmd *cobra.Command, verb objectVerb) func(*connection, client.ObjectKey) error {
	return func(c *connection, name client.ObjectKey) error {
		result, err := verb(cmd.Context(), c, name)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), result.Message)
		return err
	}
}

// guarded is printing for a verb on a Rollout, with flags that say where the user saw it.
func guarded(cmd *cobra.Command, verb rolloutVerb) func(*connection, client.ObjectKey) error {
	const stepFlag = "if-step"
	flags, ifHash := cmd.Flags(), withHashFlag(cmd)
	var step int32
	if cmd.Name() == "promote" {
		flags.Int32Var(&step, stepFlag, 0, "fail unless status.currentStepIndex is this")
	}
	return printing(cmd, func(ctx context.Context, c client.Client, name client.ObjectKey) (operate.Result, error) {
		hash, err := ifHash()
		if err != nil {
			return operate.Result{}, err
		}
		seen := operate.Seen{Hash: hash}
		if flags.Changed(stepFlag) {
			seen.Step = &step
		}
		return verb(ctx, c, name, seen)
	})
}

// withHashFlag adds --if-hash, and returns a function that reads it.
func withHashFlag(cmd *cobra.Command) func() (string, error) {
	const name = "if-hash"
	hash := cmd.Flags().String(name, "", "fail unless status.currentPodHash is this")
	return func() (string, error) {
		if cmd.Flags().Changed(name) && *hash == "" { // A script's variable may be unset.
			return "", errors.New("--if-hash is empty; give a hash, or leave the flag out")
		}
		return *hash, nil
	}
}

func newPromoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "promote NAME",
		Short: "End a Rollout's pause",
		Long: `End a Rollout's pause. A Rollout that was paused by hand is resumed, and its running
step goes on. With no pause, the running step is skipped unless it is an analysis or
an experiment: those take -c, or --full.

The command fails if the Rollout moves to another revision or step before the
promotion is stored. For an approval that comes later, name what was approved
with --if-hash and --if-step.`,
		Example: `  sluice promote shop
  sluice promote shop -c
  sluice promote shop --full
  sluice promote shop --if-hash 6f7c9d5b8 --if-step 1`,
	}
	flags := cmd.Flags()
	full := flags.Bool("full", false, "skip all remaining steps, pauses and analysis")
	skipStep := flags.BoolP("skip-current-step", "c", false, "skip the running step, even an analysis or an experiment")
	skipAll := flags.BoolP("skip-all-steps", "a", false, "skip all steps")
	_ = flags.MarkDeprecated("skip-all-steps", "use --full") // It fails only for a flag that does not exist.
	cmd.MarkFlagsMutuallyExclusive("full", "skip-current-step", "skip-all-steps")

	return rolloutNoun.one(cmd, withKubeFlags(cmd), guarded(cmd, func(ctx context.Context, c client.Client, name client.ObjectKey, seen operate.Seen) (operate.Result, error) {
		switch {
		case *full:
			return operate.PromoteFull(ctx, c, name, seen)
		case *skipStep:
			result, err := operate.SkipStep(ctx, c, name, seen)
			if result.Changed && !result.SkippedGate {
				cmd.PrintErrln("That step was no gate. For such a step -c is deprecated: promote does it with no flag")
			}
			return result, err
		case *skipAll:
			return operate.SkipAllSteps(ctx, c, name, seen)
		default:
			return operate.Promote(ctx, c, name, seen)
		}
	}))
}

func newPauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pause NAME...", Short: "Hold a Rollout where it is, until it is promoted"}
	return rolloutNoun.many(cmd, withKubeFlags(cmd), guarded(cmd, operate.Pause))
}

func newAbortCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "abort NAME...", Short: "Stop an update, and return its traffic to the stable revision"}
	return rolloutNoun.many(cmd, withKubeFlags(cmd), guarded(cmd, operate.Abort))
}

func newRetryCommand() *cobra.Command {
	cmd, kube := newGroup("retry", "Run an aborted update or an Experiment again")
	rollout := rolloutNoun.subcommand("NAME...", "Start an aborted update again from its first step")
	experiment := experimentNoun.subcommand("NAME...", "Run an Experiment again")
	cmd.AddCommand(
		rolloutNoun.many(rollout, kube, guarded(rollout, operate.Retry)),
		experimentNoun.many(experiment, kube, printing(experiment, operate.RetryExperiment)))
	return cmd
}

func newTerminateCommand() *cobra.Command {
	cmd, kube := newGroup("terminate", "End an AnalysisRun or an Experiment early")
	run := runNoun.subcommand("NAME...", "End an AnalysisRun early")
	experiment := experimentNoun.subcommand("NAME...", "End an Experiment early")
	cmd.AddCommand(
		runNoun.many(run, kube, printing(run, operate.TerminateRun)),
		experimentNoun.many(experiment, kube, printing(experiment, operate.TerminateExperiment)))
	return cmd
}

func newRestartCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restart NAME", Short: "Replace a Rollout's pods, with no new revision", Example: "  sluice restart shop --in 10m"}
	in := cmd.Flags().DurationP("in", "i", 0, "begin after this long")
	return rolloutNoun.one(cmd, withKubeFlags(cmd), guarded(cmd, func(ctx context.Context, c client.Client, name client.ObjectKey, seen operate.Seen) (operate.Result, error) {
		if *in < 0 { // The pods that are younger would stay.
			return operate.Result{}, fmt.Errorf("--in is %s; it must not be negative", *in)
		}
		return operate.Restart(ctx, c, name, seen, time.Now().Add(*in))
	}))
}

func newUndoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undo NAME", Short: "Put back the pod template of an earlier revision", Example: "  sluice undo shop --to-revision 3"}
	revision := cmd.Flags().Int64("to-revision", 0, "the revision's number (default: the one before, passing over those that never became stable)")
	return rolloutNoun.one(cmd, withKubeFlags(cmd), guarded(cmd, func(ctx context.Context, c client.Client, name client.ObjectKey, seen operate.Seen) (operate.Result, error) {
		return operate.Undo(ctx, c, name, seen, *revision)
	}))
}

func newSetCommand() *cobra.Command {
	cmd, kube := newGroup("set", "Change a Rollout's pod template")
	var images map[string]string
	image := &cobra.Command{
		Use:               "image NAME CONTAINER=IMAGE...",
		Short:             "Change the images of a Rollout, or of its workloadRef",
		Example:           "  sluice set image shop app=shop:v2\n  sluice set image shop '*=shop:v2'",
		ValidArgsFunction: kube.complete(v1alpha1.GroupVersion.WithKind(v1alpha1.KindRollout)),
	}
	set := guarded(image, func(ctx context.Context, c client.Client, name client.ObjectKey, seen operate.Seen) (operate.Result, error) {
		return operate.SetImage(ctx, c, name, seen, images)
	})
	image.RunE = func(_ *cobra.Command, args []string) (err error) {
		var name string
		if name, images, err = parseImages(args); err != nil {
			return err
		}
		c, err := kube.connect(image)
		if err != nil {
			return err
		}
		return set(c, c.key(name))
	}
	cmd.AddCommand(image)
	return cmd
}

func parseImages(args []string) (name string, images map[string]string, err error) {
	var names []string
	images = map[string]string{}
	for _, arg := range args {
		switch container, image, isPair := strings.Cut(arg, "="); {
		case !isPair:
			names = append(names, arg)
		case container == "" || image == "" || strings.TrimSpace(image) != image:
			return "", nil, fmt.Errorf("%q is not CONTAINER=IMAGE", arg)
		case images[container] != "" && images[container] != image:
			return "", nil, fmt.Errorf("container %q is given both %s and %s", container, images[container], image)
		default:
			images[container] = image
		}
	}
	if names = rolloutNoun.names(names); len(names) != 1 || len(images) == 0 {
		return "", nil, errors.New("give the name of one Rollout, and then CONTAINER=IMAGE")
	}
	return names[0], images, nil
}
