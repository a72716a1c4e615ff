package view

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/outcome"
	"github.com/sluice-rollouts/sluice/internal/wording"
)

// A Verb is something that a visitor can do to a Rollout.
type Verb string

// The verbs, as in package operate.
const (
	Promote     Verb = "promote"
	Skip        Verb = "skip"
	PromoteFull Verb = "promote-full"
	Abort       Verb = "abort"
	Retry       Verb = "retry"
	Undo        Verb = "undo"
)

// A Rollout is a Rollout's page.
type Rollout struct {
	*Row      `json:",inline"`
	Revisions []inspect.Revision `json:"revisions"`
	Steps     []Step             `json:"steps"`
	// Verbs are those that would change something now. Undo goes by revision.
	Verbs []Verb `json:"verbs"`
	// State is what a confirmation holds for.
	State string `json:"state"`
	// Gates are those that the update has yet to pass.
	Gates inspect.Gates `json:"gates,omitempty"`
	// FailedGate is the reason of the abort, if a gate caused it.
	FailedGate string `json:"failedGate,omitempty"`
	// Shares are percentages of the traffic, by pod template hash.
	Shares map[string]float64 `json:"shares"`
	// Charts are by AnalysisRun, and in the order of its metrics.
	Charts  map[string][]Chart `json:"charts"`
	Scaling Scaling            `json:"scaling"`
	// Events are null if they could not be read.
	Events []Event `json:"events"`
	// Unread lists the reads that failed. What they would have shown is missing.
	Unread []string `json:"unread,omitempty"`
}

// ReadRollout reads a Rollout's page. Only a failure to read the Rollout itself
// is an error.
func ReadRollout(ctx context.Context, c client.Reader, name client.ObjectKey) (*Rollout, error) {
	tree, err := inspect.ReadRollout(ctx, c, name)
	if err != nil {
		return nil, err
	}
	r := tree.Object
	page := &Rollout{
		Row: rowOf(r, tree.Summary), Revisions: tree.Revisions, Unread: tree.Unread,
		Steps: stepsOf(r), Verbs: verbsFor(r), Shares: sharesOf(tree), Charts: chartsOf(tree),
		State: inspect.StateOf(r), Gates: inspect.GatesOf(r), FailedGate: failedGate(r),
	}
	if page.Scaling, err = readScaling(ctx, c, r); err != nil {
		page.Unread = append(page.Unread, err.Error())
	}
	if page.Events, err = readEvents(ctx, c, r); err != nil {
		page.Unread = append(page.Unread, err.Error())
	}
	return page, nil
}

func verbsFor(r *v1alpha1.Rollout) []Verb {
	status, verbs := &r.Status, []Verb{}
	switch {
	case status.CurrentPodHash == "":
		return verbs
	case failedGate(r) != "":
		return append(verbs, Retry, PromoteFull)
	case status.Abort:
		return append(verbs, Retry)
	}
	updating := status.StableRS != "" && status.CurrentPodHash != status.StableRS
	hasStep := status.CurrentStepIndex != nil && int(*status.CurrentStepIndex) < len(r.Spec.Steps())
	switch gate, gated := inspect.GatesOf(r).Running(); {
	case r.Spec.Paused || len(status.PauseConditions) > 0 || updating && hasStep && !gated:
		verbs = append(verbs, Promote)
	case gate.Step:
		verbs = append(verbs, Skip)
	}
	if updating {
		verbs = append(verbs, PromoteFull, Abort)
	}
	return verbs
}

func failedGate(r *v1alpha1.Rollout) string {
	if reason := outcome.AbortReason(&r.Status); outcome.IsAborted(&r.Status) && wording.AbortedByGate(reason) {
		return reason
	}
	return ""
}

// sharesOf goes by the weights that status reports, or else by available pods.
func sharesOf(tree *inspect.Rollout) map[string]float64 {
	status, parts := &tree.Object.Status, map[string]float64{}
	switch weights := status.Canary.Weights; {
	case tree.Object.Spec.Strategy.BlueGreen != nil:
		parts[status.BlueGreen.ActiveSelector] = 1
	case tree.Object.Spec.TrafficRouting() == nil:
		for _, rev := range tree.Revisions {
			parts[rev.ReplicaSet.Hash] = float64(rev.ReplicaSet.Available)
		}
	case weights == nil:
		parts[status.StableRS] = 1
	default:
		parts[cmp.Or(weights.Stable.PodTemplateHash, status.StableRS)] += float64(weights.Stable.Weight)
		parts[cmp.Or(weights.Canary.PodTemplateHash, status.CurrentPodHash)] += float64(weights.Canary.Weight)
		for _, other := range weights.Additional {
			parts[other.PodTemplateHash] += float64(other.Weight)
		}
	}
	var whole float64
	for _, part := range parts {
		whole += part
	}
	shares := map[string]float64{}
	for hash, part := range parts {
		if hash != "" && part > 0 {
			shares[hash] = 100 * part / whole
		}
	}
	return shares
}

func chartsOf(tree *inspect.Rollout) map[string][]Chart {
	charts := map[string][]Chart{}
	for _, rev := range tree.Revisions {
		runs := slices.Clone(rev.Runs)
		for _, e := range rev.Experiments {
			runs = append(runs, e.Runs...)
		}
		for _, run := range runs {
			for _, m := range run.Metrics {
				charts[run.Name] = append(charts[run.Name], chartOf(m))
			}
		}
	}
	return charts
}
