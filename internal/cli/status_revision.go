package cli

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/internal/inspect"
)

// awaited is the revision that status follows. Healthy on any other says nothing of it.
type awaited struct {
	// hash is given by --if-hash, or else is that of the first status that is up to date.
	hash string
	uid  types.UID
	// spec is the one that hash was taken from, unless hash was given.
	spec generations
	// name is for messages. The revision's number changes when it is returned to.
	name string
	// stable is the revision that it was to replace.
	stable string
}

// generations identify the spec, with its workload, that a status describes.
type generations struct{ rollout, workload string }

// follow returns an error once r can no longer end Healthy on the revision. With
// mayWait, it passes a status that is not up to date.
func (a *awaited) follow(r *inspect.Rollout, mayWait bool) error {
	rollout, status := fmt.Sprintf("Rollout %s/%s", r.Namespace, r.Name), &r.Object.Status
	switch {
	case r.Object.DeletionTimestamp != nil:
		return fmt.Errorf("the %s is being deleted", rollout)
	case a.uid != "" && a.uid != r.Object.UID:
		return fmt.Errorf("the %s was deleted, and another has taken its name", rollout)
	}
	a.uid = r.Object.UID
	if (r.Stale || r.CurrentHash == "") && (mayWait || a.hash == "") {
		return nil
	}
	// A collision of names gives the same template another hash.
	if spec := (generations{status.ObservedGeneration, status.WorkloadObservedGeneration}); a.hash == "" || a.spec == spec && spec.rollout != "" {
		a.hash, a.spec = r.CurrentHash, spec
	}
	if a.hash == r.CurrentHash {
		a.name, a.stable = nameRevision(r, a.hash), r.StableHash
		return nil
	}

	switch current := nameRevision(r, r.CurrentHash); {
	case a.name == "":
		return fmt.Errorf("the %s is at %s, not at %s", rollout, current, nameRevision(r, a.hash))
	case r.CurrentHash == a.stable:
		return fmt.Errorf("%s of %s was reverted: the stable revision %s has replaced it", a.name, rollout, a.stable)
	default:
		return fmt.Errorf("%s of %s was replaced by %s before it was seen Healthy", a.name, rollout, current)
	}
}

func nameRevision(r *inspect.Rollout, hash string) string {
	switch n := r.Revision(hash).Number; {
	case hash == "":
		return "no revision yet"
	case n > 0:
		return fmt.Sprintf("revision %d (%s)", n, hash)
	default:
		return "revision " + hash
	}
}
