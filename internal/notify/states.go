package notify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	library "github.com/argoproj/notifications-engine/pkg/controller"
	"github.com/argoproj/notifications-engine/pkg/triggers"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/trim"
)

// recheck is how often every when is evaluated, since one may depend on the
// time, and how long one whose notification failed waits to be tried again.
const recheck = time.Minute

// stateTriggers fires the triggers that have a when: once each time it comes
// true. What has been sent is kept in the annotation that Argo Rollouts uses,
// so that neither a restart nor a change of controller repeats it.
type stateTriggers struct {
	*Notifier
	informers cache.Informers
	changed   chan struct{}
	// workloads spares the API server a read for each evaluation. Only work uses it.
	workloads map[types.NamespacedName]inherited

	failedMu sync.Mutex
	// failed holds when each claim that was not delivered may be tried again.
	failed map[claim]time.Time
}

// inherited is the workload of one generation of a Rollout.
type inherited struct {
	rollout    types.UID
	generation int64
	workload   *inspect.Workload
}

// A claim is an entry of a Rollout's annotation.
type claim struct {
	rollout types.UID
	key     string
}

type queue = workqueue.TypedInterface[types.NamespacedName]

func newStateTriggers(n *Notifier, informers cache.Informers) *stateTriggers {
	return &stateTriggers{
		Notifier: n, informers: informers, changed: make(chan struct{}, 1),
		workloads: map[types.NamespacedName]inherited{}, failed: map[claim]time.Time{},
	}
}

func (t *stateTriggers) settingsChanged() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

func (t *stateTriggers) inUse() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(t.byNamespace)), (*settings).followsState)
}

// run does nothing until some trigger has a when.
func (t *stateTriggers) run(ctx context.Context) error {
	for !t.inUse() {
		select {
		case <-ctx.Done():
			return nil
		case <-t.changed:
		}
	}
	q := workqueue.NewTyped[types.NamespacedName]()
	defer q.ShutDown()
	if err := t.watch(ctx, q); err != nil {
		return fmt.Errorf("watching Rollouts for notifications: %w", err)
	}
	go t.work(ctx, q)

	ticker := time.NewTicker(recheck)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-t.changed:
		case <-ticker.C:
		}
		t.forgetOldFailures()
		all, err := trim.All(ctx, t.informers, &lenient.Rollout{})
		if err != nil && ctx.Err() == nil {
			t.log.Error(err, "Cannot list Rollouts for notifications")
		}
		for rollout := range all {
			q.Add(client.ObjectKeyFromObject(rollout))
		}
	}
}

func (t *stateTriggers) watch(ctx context.Context, q queue) error {
	informer, err := t.informers.GetInformer(ctx, &lenient.Rollout{}, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	add := func(obj any) {
		if name, err := toolscache.DeletionHandlingObjectToName(obj); err == nil {
			q.Add(name.AsNamespacedName())
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, obj any) { add(obj) }, DeleteFunc: add})
	return err
}

func (t *stateTriggers) work(ctx context.Context, q queue) {
	for {
		name, stopped := q.Get()
		if stopped {
			return
		}
		// After a conflict the watch brings the newer Rollout.
		if err := t.evaluate(ctx, name); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			t.log.Error(err, "Cannot evaluate notification triggers", "namespace", name.Namespace, "rollout", name.Name)
		}
		q.Done(name)
	}
}

// evaluate records what it is about to send before it sends it. The write's
// precondition makes sure that a cache which trails sends nothing twice.
func (t *stateTriggers) evaluate(ctx context.Context, name types.NamespacedName) error {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	var seen lenient.Rollout
	if err := t.cached.Get(ctx, name, &seen, client.UnsafeDisableDeepCopy); err != nil {
		delete(t.workloads, name)
		return err
	}
	sent := library.NewStateFromRes(&seen)
	before := maps.Clone(sent)
	due, err := t.due(ctx, &seen.Rollout, sent)
	if err != nil {
		return err
	}
	if !maps.Equal(sent, before) {
		want := seen.DeepCopy()
		if want.Annotations, err = sent.Persist(&seen); err != nil {
			return err
		}
		if err := t.cached.Patch(ctx, want, client.MergeFromWithOptions(&seen, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("recording what has been sent: %w", err)
		}
	}
	for c, l := range due {
		t.setRetry(c, time.Time{})
		l.undelivered = func() { t.setRetry(c, time.Now().Add(recheck)) }
		t.outbox.post(l)
	}
	return nil
}

// due returns the letters to send, and brings sent up to date.
func (t *stateTriggers) due(ctx context.Context, rollout *v1alpha1.Rollout, sent library.NotificationsState) (map[claim]*letter, error) {
	subject := sync.OnceValues(func() (resolved, error) { return t.withVariables(ctx, rollout) })
	due := map[claim]*letter{}
	for _, a := range t.audiences(rollout) {
		for trigger, destinations := range a.byTrigger {
			if !a.hasWhen(trigger) {
				continue
			}
			s, err := subject()
			if err != nil {
				return nil, err
			}
			results, err := a.triggers.Run(trigger, s.variables)
			if err != nil {
				return nil, err
			}
			for _, result := range results {
				for _, to := range destinations {
					l := &letter{settings: a.settings, to: to, trigger: trigger, rollout: s.rollout, templates: result.Templates}
					if c, isDue := t.mark(sent, l, result); isDue {
						due[c] = l
					}
				}
			}
		}
	}
	return due, nil
}

// resolved is a Rollout as a when and its letters see it.
type resolved struct {
	rollout   *v1alpha1.Rollout
	variables map[string]any
}

func (t *stateTriggers) withVariables(ctx context.Context, stored *v1alpha1.Rollout) (r resolved, err error) {
	if r.rollout, err = t.resolve(ctx, stored); err == nil {
		r.variables, err = t.variables(ctx, r.rollout)
	}
	return r, err
}

// resolve fills in what a Rollout inherits, as the engine does for an event.
func (t *stateTriggers) resolve(ctx context.Context, rollout *v1alpha1.Rollout) (*v1alpha1.Rollout, error) {
	name := client.ObjectKeyFromObject(rollout)
	if known := t.workloads[name]; known.rollout == rollout.UID && known.generation == rollout.Generation && !known.workload.Unobserved(rollout) {
		return known.workload.Resolve(rollout), nil
	}
	delete(t.workloads, name)
	// A failure that may pass must not make a when false, which would then fire twice.
	workload, err := inspect.ReadWorkload(ctx, t.live, rollout)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	if workload != nil {
		t.workloads[name] = inherited{rollout.UID, rollout.Generation, workload}
	}
	return workload.Resolve(rollout), nil
}

// mark notes the result of a letter's when in sent, and reports whether to send it.
func (t *stateTriggers) mark(sent library.NotificationsState, l *letter, result triggers.ConditionResult) (c claim, isDue bool) {
	s := l.settings
	c = claim{l.rollout.UID, library.StateItemKey(s.selfService, s.namespace, l.trigger, result, l.to)}
	changed := sent.SetAlreadyNotified(s.selfService, s.namespace, l.trigger, result, l.to, result.Triggered)
	return c, result.Triggered && (changed || t.mayRetry(c))
}

func (t *stateTriggers) setRetry(c claim, at time.Time) {
	t.failedMu.Lock()
	defer t.failedMu.Unlock()
	if t.failed[c] = at; at.IsZero() {
		delete(t.failed, c)
	}
}

func (t *stateTriggers) mayRetry(c claim) bool {
	t.failedMu.Lock()
	defer t.failedMu.Unlock()
	at, failed := t.failed[c]
	return failed && !time.Now().Before(at)
}

// forgetOldFailures drops those that no recheck has taken up: their when is no
// longer true, or their Rollout is gone.
func (t *stateTriggers) forgetOldFailures() {
	t.failedMu.Lock()
	defer t.failedMu.Unlock()
	maps.DeleteFunc(t.failed, func(_ claim, at time.Time) bool { return time.Since(at) > 3*recheck })
}
