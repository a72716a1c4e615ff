package world

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

var (
	errModified = errors.New("the object has been modified")
	errDenied   = errors.New("RBAC does not allow it")
	errKilled   = errors.New("the process has been killed")
	errTimeout  = apierrors.NewTimeoutError("the request timed out", 0)
)

// faults is what is to go wrong with the engine's writes.
type faults struct {
	// next is an act that spoils writes, counting down as they come.
	next Act
	// deniedUntil is when writes to each kind are allowed again.
	deniedUntil map[string]time.Duration
}

// take returns the verb of the fault that strikes this write, if any.
func (f *faults) take() Verb {
	switch {
	case f.next.Count == 0:
		return ""
	case f.next.Skip > 0:
		f.next.Skip--
		return ""
	default:
		f.next.Count--
		return f.next.Do
	}
}

// A reader shows the engine the API server's objects, or a cache's.
type reader struct {
	world   *World
	objects *tables
}

func (r reader) Get(_ context.Context, key cluster.Key) (cluster.Object, error) {
	return r.objects.get(key), nil
}

func (r reader) List(_ context.Context, q cluster.Query) ([]cluster.Object, error) {
	if q.Kind == cluster.Pod { // They are never cached.
		return r.world.listPods(), nil
	}
	return r.objects.list(q), nil
}

// A writer is one process's connection to the API server.
type writer struct{ *process }

func (c writer) Create(_ context.Context, kind schema.GroupKind, obj cluster.Object) (cluster.Object, error) {
	key := cluster.KeyOf(kind, obj)
	return c.request(key, func() (cluster.Object, error) {
		if c.world.Get(key) != nil {
			return nil, apierrors.NewAlreadyExists(resourceOf(key), key.Name)
		}
		return c.world.create(c.author(), key, obj), nil
	})
}

func (c writer) Patch(_ context.Context, kind schema.GroupKind, seen, want cluster.Object) (cluster.Object, error) {
	key := cluster.KeyOf(kind, seen)
	return c.request(key, func() (cluster.Object, error) {
		if kind == cluster.Pod {
			return want, c.world.relabel(seen, want)
		}
		if run, ok := c.world.Get(key).(*lenient.AnalysisRun); ok && samePhase(run, seen) {
			marked := *run
			marked.Labels, marked.Annotations = want.GetLabels(), want.GetAnnotations()
			return c.world.update(c.author(), key, &marked), nil
		}
		if err := c.precondition(key, seen); err != nil {
			return nil, err
		}
		return c.world.update(c.author(), key, want), nil
	})
}

func samePhase(run *lenient.AnalysisRun, seen cluster.Object) bool {
	was, ok := seen.(*lenient.AnalysisRun)
	return ok && was.UID == run.UID && was.Status.Phase != "" && was.Status.Phase == run.Status.Phase
}

func (c writer) PatchStatus(ctx context.Context, kind schema.GroupKind, seen, want cluster.Object) (cluster.Object, error) {
	return c.Patch(ctx, kind, seen, want)
}

func (c writer) Delete(_ context.Context, kind schema.GroupKind, seen cluster.Object) error {
	key := cluster.KeyOf(kind, seen)
	_, err := c.request(key, func() (cluster.Object, error) {
		err := c.precondition(key, seen)
		if err == nil {
			c.world.remove(c.author(), key)
		}
		return nil, err
	})
	return err
}

func (c writer) Terminate(_ context.Context, run cluster.Object) (cluster.Object, error) {
	key := cluster.KeyOf(cluster.AnalysisRun, run)
	return c.request(key, func() (cluster.Object, error) {
		stored, ok := c.world.Get(key).(*lenient.AnalysisRun)
		if !ok || stored.UID != run.GetUID() {
			return nil, apierrors.NewNotFound(resourceOf(key), key.Name)
		}
		want := *stored
		want.Spec.Terminate = true
		return c.world.update(c.author(), key, &want), nil
	})
}

func (c writer) Evict(_ context.Context, pod cluster.Object) error {
	_, err := c.request(cluster.KeyOf(cluster.Pod, pod), func() (cluster.Object, error) { return nil, c.world.evict(c.author(), pod) })
	return err
}

func (c writer) precondition(key cluster.Key, seen cluster.Object) error {
	switch stored := c.world.Get(key); {
	case stored == nil:
		return apierrors.NewNotFound(resourceOf(key), key.Name)
	case stored.GetResourceVersion() != seen.GetResourceVersion():
		return apierrors.NewConflict(resourceOf(key), key.Name, errModified)
	default:
		return nil
	}
}

// request sends one write through whatever fault is due.
func (c writer) request(key cluster.Key, write func() (cluster.Object, error)) (cluster.Object, error) {
	if c.dead {
		return nil, errKilled
	}
	c.world.writes++
	if c.world.now < c.world.faults.deniedUntil[key.Kind.Kind] {
		c.pass.Refused = true
		return nil, apierrors.NewForbidden(resourceOf(key), key.Name, errDenied)
	}
	stored, err := c.spoil(key, write)
	c.pass.Failed = c.pass.Failed || err != nil
	return stored, err
}

func (c writer) spoil(key cluster.Key, write func() (cluster.Object, error)) (cluster.Object, error) {
	w := c.world
	switch w.faults.take() {
	case Conflict:
		if stored := w.Get(key); stored != nil {
			w.update(Platform, key, shallowCopy(stored))
		}
	case TimeOut:
		_, _ = write() // Whatever the answer, it is lost.
		return nil, errTimeout
	case Drop:
		return nil, errTimeout
	case Crash:
		w.crash(c.process, w.faults.next.For)
		return nil, errKilled
	default:
	}
	return write()
}

func resourceOf(key cluster.Key) schema.GroupResource {
	return schema.GroupResource{Group: key.Kind.Group, Resource: key.Kind.Kind}
}
