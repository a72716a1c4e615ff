package outcome

import (
	"encoding/json"
	"strings"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// PendingFormat is the reason of the condition that holds [Pending].
const PendingFormat = "V1"

// maxReason is in bytes. The run, while it lasts, has the whole story.
const maxReason = 200

// Pending are the records, by hash, that have yet to reach their ReplicaSets.
type Pending map[string]Record

// PendingIn returns the records that a status holds.
func PendingIn(status *v1alpha1.RolloutStatus) Pending {
	c := status.Condition(v1alpha1.ConditionOutcomeCheckpoint)
	if c == nil || c.Reason != PendingFormat {
		return nil
	}
	var p Pending
	if json.Unmarshal([]byte(c.Message), &p) != nil {
		return nil
	}
	return p
}

// String is the message of the condition.
func (p Pending) String() string {
	text, _ := json.Marshal(p) //nolint:errchkjson // Strings and numbers cannot fail.
	return string(text)
}

// IsAborted reports whether the update is aborted, or is about to be. A full
// promotion overrides only an abort that the controller has acknowledged.
func IsAborted(status *v1alpha1.RolloutStatus) bool {
	return status.Abort && status.CurrentPodHash != status.StableRS && (status.AbortedAt == nil || !status.PromoteFull)
}

// AbortReason says briefly why the update was aborted.
func AbortReason(status *v1alpha1.RolloutStatus) string {
	if c := status.Condition(v1alpha1.ConditionProgressing); c != nil && c.Reason == v1alpha1.ReasonRolloutAborted && status.AbortedAt != nil {
		return ReasonIn(c.Message)
	}
	return ByHand
}

// ReasonIn returns the reason in the message of an abort.
func ReasonIn(message string) string {
	switch _, reason, _ := strings.Cut(message, ": "); {
	case reason == "":
		return ByHand
	case len(reason) > maxReason:
		return strings.ToValidUTF8(reason[:maxReason], "") + "…"
	default:
		return reason
	}
}

// AbortedFor words a reason: "aborted by hand", or "aborted: " and the cause.
func AbortedFor(reason string) string {
	if reason == ByHand {
		return "aborted " + reason
	}
	return "aborted: " + reason
}
