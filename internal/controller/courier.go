package controller

import (
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"

	"github.com/sluice-rollouts/sluice/internal/terse"
)

const (
	// lanes is how many events are sent at once. A single lane falls behind the
	// workers when the API server is slow.
	lanes, laneLength = 16, 1000
	// eventTimeout frees a lane from a connection that has gone silent.
	eventTimeout = time.Minute
	// An event is tried again until it is so old. A refusal may concern only its
	// namespace, and must not hold up the lane for long.
	outagePatience, refusalPatience = 2 * time.Minute, 15 * time.Second
	// maxDrain is how long events get on the way out.
	maxDrain = 3 * time.Second
)

var (
	// By default an object gets 25 events and then one every five minutes, and ten
	// of one reason are merged. One update can have more than that to say.
	correlation  = record.CorrelatorOptions{BurstSize: 500, QPS: 1, MaxEvents: 100, LRUCacheSize: 256}
	eventRetries = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 10}
)

type eventWriter interface {
	Create(context.Context, terse.Ref, runtime.Object) (terse.Receipt, error)
	Patch(context.Context, terse.Ref, types.PatchType, []byte, ...string) (terse.Receipt, error)
}

// A courier takes events to the API server, each object's in order. client-go's
// broadcaster sends one at a time, and drops any that an overloaded server refuses.
type courier struct {
	writer     eventWriter
	log        logr.Logger
	correlator *record.EventCorrelator
	seed       maphash.Seed
	lanes      [lanes]chan *corev1.Event

	// stop tells the lanes to end once they are empty, and abandon to end at once.
	stop, abandon context.CancelFunc
	running       sync.WaitGroup
}

func startCourier(writer eventWriter, log logr.Logger) *courier {
	ctx, abandon := context.WithCancel(context.Background())
	open, stop := context.WithCancel(ctx)
	c := &courier{
		writer: writer, log: log, correlator: record.NewEventCorrelatorWithOptions(correlation), seed: maphash.MakeSeed(),
		stop: stop, abandon: abandon,
	}
	for i := range c.lanes {
		lane := make(chan *corev1.Event, laneLength)
		c.lanes[i] = lane
		c.running.Go(func() {
			for ctx.Err() == nil && (open.Err() == nil || len(lane) > 0) {
				select {
				case e := <-lane:
					c.deliver(ctx, e)
				case <-open.Done():
				}
			}
		})
	}
	return c
}

// send never blocks, since no rollout may wait for its events.
func (c *courier) send(e *corev1.Event) {
	select {
	case c.lanes[maphash.String(c.seed, string(e.InvolvedObject.UID))%lanes] <- e:
	default:
		c.drop(e, errors.New("too many are waiting for the API server"))
	}
}

// drain returns when all is sent, or after maxDrain.
func (c *courier) drain() {
	defer c.abandon()
	defer time.AfterFunc(maxDrain, c.abandon).Stop()
	c.stop()
	c.running.Wait()
}

func (c *courier) deliver(ctx context.Context, e *corev1.Event) {
	correlated, err := c.correlator.EventCorrelate(e)
	if err == nil && !correlated.Skip {
		// The last write's error says more than that the tries have run out.
		_ = wait.ExponentialBackoffWithContext(ctx, eventRetries, func(ctx context.Context) (bool, error) {
			err = c.write(ctx, correlated.Event, correlated.Patch)
			return time.Since(e.LastTimestamp.Time) >= patienceWith(err), nil
		})
	}
	// An event exists already if a try that seemed to fail has landed.
	if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		c.drop(e, err)
	}
}

// write counts a repeated event up, unless that has expired.
func (c *courier) write(ctx context.Context, e *corev1.Event, patch []byte) error {
	ctx, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	ref := terse.RefTo(corev1.SchemeGroupVersion.WithKind("Event"), e)
	if e.Count > 1 {
		if _, err := c.writer.Patch(ctx, ref, types.StrategicMergePatchType, patch); !apierrors.IsNotFound(err) {
			return err
		}
	}
	_, err := c.writer.Create(ctx, ref, e)
	return err
}

// patienceWith is zero for an outcome that another try would not change.
func patienceWith(err error) time.Duration {
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err != nil && !refused:
		return outagePatience
	case refused && (refusal.Status().Code == http.StatusTooManyRequests || refusal.Status().Code >= http.StatusInternalServerError):
		return refusalPatience
	default:
		return 0
	}
}

func (c *courier) drop(e *corev1.Event, err error) {
	about := &e.InvolvedObject
	c.log.Error(err, "Cannot record an event", "kind", about.Kind, "namespace", about.Namespace, "name", about.Name, "reason", e.Reason, "message", e.Message)
}
