package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/outcome"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history NAME", Short: "List the revisions that a Rollout can go back to, and what became of each"}
	out := newPrinter(cmd)
	return rolloutNoun.one(cmd, withKubeFlags(cmd), func(c *connection, name client.ObjectKey) error {
		r, err := inspect.ReadRollout(cmd.Context(), c, name)
		if err != nil {
			return err
		}
		if len(r.Revisions) == 0 && len(r.Unread) > 0 {
			return fmt.Errorf("reading the history of Rollout %s: %s", name, strings.Join(r.Unread, "; "))
		}
		p := out.page()
		p.history(r)
		return out.print(r.Revisions, p.String())
	})
}

func (p *page) history(r *inspect.Rollout) {
	const none = "-"
	rows := [][]cell{cells("REVISION", "HASH", "AGE", "PODS", "ROLES", "OUTCOME", "ANALYSIS", "IMAGES", "CHANGE-CAUSE")}
	for _, rev := range slices.Backward(r.Revisions) {
		rs := rev.ReplicaSet
		rows = append(rows, cells(fmt.Sprint(rev.Number), rs.Hash, p.age(rs.Created), fmt.Sprintf("%d/%d", rs.Available, rs.Replicas),
			cmp.Or(strings.Join(rev.Roles, ","), none), string(rev.Outcome.Result), cmp.Or(verdicts(rev), none), strings.Join(rs.Images, ","), cmp.Or(rev.ChangeCause, none)))
	}
	p.section(rows...)
	if notes := outcomeNotes(r); len(notes) > 0 {
		p.line(cell{})
		for _, note := range notes {
			p.line(cell{text: note})
		}
	}
	p.unread(r.Unread)
}

// outcomeNotes say what is too long for a column: why a revision was aborted,
// and which gates it skipped.
func outcomeNotes(r *inspect.Rollout) []string {
	var notes []string
	for _, rev := range slices.Backward(r.Revisions) {
		if skipped := rev.Outcome.Skipped; len(skipped) > 0 {
			notes = append(notes, fmt.Sprintf("Revision %d skipped the %s", rev.Number, inspect.Enumerate(skipped)))
		}
		if rev.Outcome.Result == outcome.Aborted {
			notes = append(notes, fmt.Sprintf("Revision %d was %s", rev.Number, outcome.AbortedFor(rev.Outcome.Reason)))
		}
	}
	return notes
}

// verdicts lists the phases that a revision's runs and Experiments have come to,
// and whether a gate was skipped.
func verdicts(rev inspect.Revision) string {
	var phases []string
	add := func(phase v1alpha1.AnalysisPhase) {
		if !slices.Contains(phases, string(phase)) {
			phases = append(phases, string(phase))
		}
	}
	for _, e := range rev.Experiments {
		add(e.Phase)
	}
	for _, run := range rev.Runs {
		add(run.Phase)
	}
	if len(rev.Outcome.Skipped) > 0 {
		phases = append(phases, "Skipped")
	}
	return strings.Join(phases, ",")
}
