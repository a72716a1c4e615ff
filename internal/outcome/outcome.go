// Package outcome tells what became of a Rollout's revisions.
//
// The controller keeps a Record on a ReplicaSet, but an ordinary update writes
// none of its own, and other controllers write none at all. So [Of] puts the
// record together with what the Rollout's status and the other ReplicaSets show.
package outcome

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// A Result is how a revision's last attempt ended.
type Result string

// The results. Controllers and tools of different releases meet, so none may change.
const (
	Updating   Result = "Updating"
	Stable     Result = "Stable"
	WasStable  Result = "WasStable"
	Aborted    Result = "Aborted"
	Superseded Result = "Superseded"
	// NotPromoted is Aborted or Superseded, with no record to say which.
	NotPromoted Result = "NotPromoted"
	Unknown     Result = "Unknown"
)

// An Ever says whether a revision became stable in any attempt. It is empty if
// that is not known.
type Ever string

// The known values of an Ever.
const (
	Yes Ever = "Yes"
	No  Ever = "No"
)

// ByHand is the reason of an abort that a person asked for.
const ByHand = "by hand"

// A Record is what became of one revision.
type Record struct {
	// Revision is the number that it had then. A controller that keeps no
	// records may since have tried it again, under another.
	Revision int64  `json:"revision"`
	Result   Result `json:"result"`
	// Reason is why it was aborted.
	Reason string `json:"reason,omitempty"`
	// Skipped are the gates that a person skipped, such as "analysis at step 2".
	Skipped    []string `json:"skipped,omitempty"`
	EverStable Ever     `json:"everStable,omitempty"`
}

// String is the value of [v1alpha1.AnnotationOutcome].
func (r Record) String() string {
	text, _ := json.Marshal(r) //nolint:errchkjson // Strings and numbers cannot fail.
	return string(text)
}

// Stored returns the record on a ReplicaSet. One that does not parse is as good as none.
func Stored(rs *appsv1.ReplicaSet) Record {
	var r Record
	if text := rs.Annotations[v1alpha1.AnnotationOutcome]; text == "" || json.Unmarshal([]byte(text), &r) != nil {
		return Record{}
	}
	return r
}

// Of returns all that is known of rs, which is one of a Rollout's sets.
func Of(rs *appsv1.ReplicaSet, sets []*appsv1.ReplicaSet, status *v1alpha1.RolloutStatus) Record {
	hash := hashOf(rs)
	r, pending := PendingIn(status)[hash]
	if !pending {
		r = Stored(rs)
	}
	wasStable := r.EverStable == Yes || hash == status.StableRS ||
		slices.ContainsFunc(sets, func(other *appsv1.ReplicaSet) bool { return slices.Contains(replaced(other), hash) })
	// An attempt that is over and still on record as running may have gone either way.
	if r.Revision != numberOf(rs) {
		r = Record{Revision: numberOf(rs)}
	} else if r.Result == Updating && hash != status.CurrentPodHash {
		r.Result, r.EverStable = "", ""
	}
	switch {
	case wasStable:
		r.EverStable = Yes
	case r.EverStable == "" && neverStable(rs, sets, status):
		r.EverStable = No
	}

	switch {
	case hash == status.StableRS:
		r.Result, r.Reason = Stable, ""
	case hash == status.CurrentPodHash && IsAborted(status):
		r.Result, r.Reason = Aborted, AbortReason(status)
	case hash == status.CurrentPodHash:
		r.Result, r.Reason = Updating, ""
	case r.Result == Aborted || r.Result == Superseded:
	case r.EverStable == Yes:
		r.Result = WasStable
	case r.EverStable == No:
		r.Result = NotPromoted
	default:
		r.Result = Unknown
	}
	return r
}

// neverStable reports whether every attempt of rs is known to have ended, or to
// be going on, without its becoming stable. That is so for any that came after
// the stable revision's. Of an earlier one, the next attempt may be a witness:
// Sluice notes on each revision which one it is to replace.
func neverStable(rs *appsv1.ReplicaSet, sets []*appsv1.ReplicaSet, status *v1alpha1.RolloutStatus) bool {
	stable := slices.IndexFunc(sets, func(other *appsv1.ReplicaSet) bool { return hashOf(other) == status.StableRS })
	for _, n := range Numbers(rs) {
		if stable >= 0 && numberOf(sets[stable]) > 0 && n > numberOf(sets[stable]) {
			continue
		}
		i := slices.IndexFunc(sets, func(next *appsv1.ReplicaSet) bool { return slices.Contains(Numbers(next), n+1) })
		if i < 0 {
			return false
		}
		// With several numbers, it does not say under which Sluice had it.
		next := Numbers(sets[i])
		if len(next) == 1 && len(replaced(sets[i])) == 0 || len(next) > 1 && len(replaced(rs)) == 0 {
			return false
		}
	}
	return true
}

// Numbers returns the revision numbers that a ReplicaSet has had, the present one last.
func Numbers(rs *appsv1.ReplicaSet) []int64 {
	var numbers []int64
	for text := range strings.SplitSeq(rs.Annotations[v1alpha1.AnnotationRevisionHistory], ",") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	return append(numbers, numberOf(rs))
}

func numberOf(rs *appsv1.ReplicaSet) int64 {
	n, _ := strconv.ParseInt(rs.Annotations[v1alpha1.AnnotationRevision], 10, 64) // It is 0 if there is none.
	return n
}

func hashOf(rs *appsv1.ReplicaSet) string { return rs.Labels[v1alpha1.LabelPodTemplateHash] }

func replaced(rs *appsv1.ReplicaSet) []string {
	return strings.FieldsFunc(rs.Annotations[v1alpha1.AnnotationReplaces], func(r rune) bool { return r == ',' })
}
