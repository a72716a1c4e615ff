package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/outcome"
)

// A statusWatch reports on one Rollout until its update has ended.
type statusWatch struct {
	out     *printer
	watch   bool
	timeout time.Duration
	awaited awaited

	latest *inspect.Rollout
	// phase and progress are the lines that describe latest.
	phase    string
	progress []string
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Wait until a Rollout is Healthy or Degraded",
		Long: `Wait until a Rollout is Healthy or Degraded, and print its progress. A pause is waited out.

It follows one revision: the first that it sees, or the one that --if-hash names. The
exit code is 1 if that is replaced, if the Rollout is Degraded, or if the time runs out.`,
		Example: "  sluice status shop --timeout 10m",
	}
	w := &statusWatch{out: newPrinter(cmd)}
	cmd.Flags().BoolVarP(&w.watch, "watch", "w", true, "wait; with --watch=false, print the status once")
	cmd.Flags().DurationVarP(&w.timeout, "timeout", "t", 0, "give up after this long (default: never)")
	ifHash := withHashFlag(cmd)
	return rolloutNoun.one(cmd, withKubeFlags(cmd), func(c *connection, name client.ObjectKey) (err error) {
		if w.awaited.hash, err = ifHash(); err != nil {
			return err
		}
		return w.run(cmd.Context(), c, name)
	})
}

func (w *statusWatch) run(ctx context.Context, c *connection, name client.ObjectKey) error {
	if w.timeout < 0 {
		return fmt.Errorf("--timeout is %s; it must not be negative", w.timeout)
	}
	if w.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.timeout)
		defer cancel()
	}
	err := follower[*inspect.Rollout]{
		kind: v1alpha1.KindRollout, name: name, refresh: refreshInterval, warnings: w.out.cmd.ErrOrStderr(),
		read: func(ctx context.Context) (*inspect.Rollout, error) { return inspect.ReadRollout(ctx, c, name) },
		show: w.show,
	}.run(ctx, c)
	if w.latest != nil && w.out.format != "" {
		err = errors.Join(err, w.out.print(w.latest, ""))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil:
		return fmt.Errorf("the wait for Rollout %s exceeded its timeout of %s; see what holds it with: sluice why %s -n %s", name, w.timeout, name.Name, name.Namespace)
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("the wait for Rollout %s was interrupted", name)
	case err == nil && w.latest.Phase == v1alpha1.RolloutPhaseDegraded: // Its message has just been printed.
		return fmt.Errorf("the Rollout %s is in a degraded state; see what would move it with: sluice why %s -n %s", name, name.Name, name.Namespace)
	}
	return err
}

// show prints the lines that are new, and reports whether the wait is over.
func (w *statusWatch) show(r *inspect.Rollout) (done bool, err error) {
	w.latest = r
	if !w.watch && outcome.IsAborted(&r.Object.Status) && r.Object.Status.AbortedAt == nil {
		// A watch would see this in a moment.
		r.Phase, r.Message = v1alpha1.RolloutPhaseDegraded, v1alpha1.ReasonRolloutAborted+": waiting for the abort to be observed"
	}
	if err := w.awaited.follow(r, w.watch); err != nil {
		return true, err
	}
	done = !w.watch || r.Phase == v1alpha1.RolloutPhaseHealthy || r.Phase == v1alpha1.RolloutPhaseDegraded
	if w.out.format != "" {
		return done, nil
	}
	p := w.out.page()
	if phase := joinSet(" - ", string(r.Phase), r.Message); phase != w.phase {
		w.phase = phase
		p.line(cell{phase, state(r.Phase).colour})
	}
	var progress []string
	switch {
	case r.Phase == v1alpha1.RolloutPhaseDegraded:
		progress = failureOf(r)
	case !done:
		progress = progressOf(r)
	}
	for _, line := range progress {
		if done || !slices.Contains(w.progress, line) {
			p.line(cell{text: "  " + line})
		}
	}
	w.progress = progress
	return done, w.out.print(nil, p.String())
}

// progressOf gives the step, the pods, and the metrics that are being measured
// or that hold the update.
func progressOf(r *inspect.Rollout) []string {
	current := r.Current()
	if r.Stale || current.ReplicaSet.Name == "" {
		return nil
	}
	var step, weight string
	if c := r.Canary; c != nil && r.CurrentHash != r.StableHash {
		if weight = fmt.Sprintf("weight %d", c.ActualWeight); int(c.Step) < c.Steps {
			step = fmt.Sprintf("step %d of %d", c.Step+1, c.Steps)
		}
	}
	pods := fmt.Sprintf("%d of %d pods available", current.ReplicaSet.Available, current.ReplicaSet.Replicas)
	lines := []string{fmt.Sprintf("revision %d: %s", current.Number, joinSet(", ", step, weight, pods))}

	runs := current.AllRuns()
	for i, run := range runs {
		holds := i == len(runs)-1 && run.Phase == v1alpha1.AnalysisPhaseInconclusive && r.Phase == v1alpha1.RolloutPhasePaused
		for _, m := range run.Metrics {
			switch {
			case holds && inspect.Unsuccessful(m.Phase):
				lines = append(lines, m.String())
			case !run.Phase.Completed() && metricInfo(m) != "":
				lines = append(lines, fmt.Sprintf("metric %q: %s", m.Name, metricInfo(m)))
			}
		}
	}
	return lines
}

// failureOf gives the metric, value and condition that aborted an update.
func failureOf(r *inspect.Rollout) []string {
	var lines []string
	for _, m := range r.Culprits() {
		lines = append(lines, m.String())
	}
	return lines
}
