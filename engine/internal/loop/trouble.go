package loop

import (
	"cmp"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/apply"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

const (
	minBackoff = 100 * time.Millisecond
	// maxBackoff bounds how long a Rollout stays stuck after the cause is fixed.
	// No watch tells us of a new permission.
	maxBackoff = 5 * time.Second
	// tolerance is how long conflicts and timeouts go on before they are reported.
	tolerance = 15 * time.Second
)

// trouble is an unbroken run of passes in which a request failed.
type trouble struct {
	since   time.Time
	refusal *model.Refusal
}

// troubleIn picks up the refusal that an earlier process reported, so that a
// restart does not report it again.
func troubleIn(status *v1alpha1.RolloutStatus) trouble {
	c := status.Condition(v1alpha1.ConditionWriteRefused)
	if c == nil {
		return trouble{}
	}
	progressing := status.Condition(v1alpha1.ConditionProgressing)
	newRevision := progressing != nil && progressing.Reason == v1alpha1.ReasonReplicaSetCreateError
	return trouble{refusal: &model.Refusal{Reason: c.Reason, Message: c.Message, NewRevision: newRevision}}
}

// retryAt waits as long as the trouble has lasted, which doubles each time.
func (t *trouble) retryAt(now time.Time) time.Time {
	if t.since.IsZero() {
		t.since = now
		return now
	}
	return now.Add(min(max(now.Sub(t.since), minBackoff), maxBackoff))
}

func (t *trouble) lasting(err error, now time.Time) bool {
	return apply.Refused(err) || now.Sub(t.since) >= tolerance
}

// judge takes stock of a pass's failures, and returns when to try again. The
// next plan is told of a refusal, and puts it in status.
func (p *pass) judge(rollout *v1alpha1.Rollout, failures []apply.Failure) time.Time {
	now, was := p.Observer.Now(), p.trouble.refusal
	if len(failures) == 0 {
		p.trouble = trouble{}
		if was != nil {
			return now
		}
		return time.Time{}
	}

	retryAt := p.trouble.retryAt(now)
	var worst *apply.Failure
	for i, failure := range failures {
		p.Reporter.Failure(p.name, failure.Err)
		if !apply.Refused(failure.Err) {
			p.freshness.Doubt()
		}
		if worst == nil || apply.Refused(failure.Err) && !apply.Refused(worst.Err) {
			worst = &failures[i]
		}
	}
	// A conflict along the way says nothing new about a refusal that stands.
	if !p.trouble.lasting(worst.Err, now) || was != nil && !apply.Refused(worst.Err) {
		return retryAt
	}
	refusal := refusalOf(worst.Err)
	if was != nil && *was == refusal {
		return retryAt
	}
	p.trouble.refusal = &refusal
	if worst.Action == nil { // It is the status itself, so only an event can tell.
		if stored := troubleIn(&rollout.Status).refusal; stored != nil && *stored == refusal {
			// The write was to withdraw this very report. The next pass has none to
			// make, takes that for the end of the trouble, and tries again at once.
			return now.Add(maxBackoff)
		}
		p.Reporter.Event(&lenient.Rollout{Rollout: *rollout}, model.Event{Warning: true, Reason: string(v1alpha1.ConditionWriteRefused), Message: refusal.Message})
	}
	if was == nil {
		return now
	}
	return retryAt
}

func refusalOf(err error) model.Refusal {
	refusal := model.Refusal{Reason: cmp.Or(string(apierrors.ReasonForError(err)), "Failed"), Message: err.Error()}
	var request *cluster.RequestError
	if errors.As(err, &request) {
		refusal.NewRevision = request.Verb == "create" && request.Key.Kind == cluster.ReplicaSet
	}
	return refusal
}
