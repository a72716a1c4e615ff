package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/internal/terse"
)

// An eventServer is a stand-in that takes a second for each write, and answers
// the first ones as it is told to.
type eventServer struct {
	mu      sync.Mutex
	answers []error
	stored  []string
	dropped int
}

func (s *eventServer) Create(ctx context.Context, _ terse.Ref, obj runtime.Object) (terse.Receipt, error) {
	return terse.Receipt{}, s.store(ctx, obj.(*corev1.Event).Message)
}

func (s *eventServer) Patch(ctx context.Context, _ terse.Ref, _ types.PatchType, _ []byte, _ ...string) (terse.Receipt, error) {
	return terse.Receipt{}, s.store(ctx, "again")
}

func (s *eventServer) store(ctx context.Context, what string) (err error) {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.answers) > 0 {
		err, s.answers = s.answers[0], s.answers[1:]
	}
	if err == nil {
		s.stored = append(s.stored, what)
	}
	return err
}

func (s *eventServer) receive(messages ...string) *courier {
	c := startCourier(s, funcr.New(func(_, _ string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dropped++
	}, funcr.Options{}))
	about := &corev1.ObjectReference{Namespace: "shop", Name: "app", UID: "1"}
	for _, message := range messages {
		c.send((&event{about, corev1.EventTypeNormal, "Reason", message}).object(time.Now()))
	}
	return c
}

func TestEventsOutlastPassingFaults(t *testing.T) {
	events := corev1.Resource("events")
	tests := map[string]struct {
		answers []error
		want    []string
		dropped int
	}{
		"no fault": {want: []string{"a", "b", "again"}},
		"an overloaded server": {
			answers: []error{apierrors.NewTooManyRequests("", 1), apierrors.NewServiceUnavailable(""), errors.New("connection reset")},
			want:    []string{"a", "b", "again"},
		},
		"a lost reply":     {answers: []error{errors.New("EOF"), apierrors.NewAlreadyExists(events, "")}, want: []string{"b", "again"}},
		"an expired event": {answers: []error{nil, nil, apierrors.NewNotFound(events, "")}, want: []string{"a", "b", "a"}},
		"a refusal":        {answers: []error{nil, apierrors.NewForbidden(events, "", nil)}, want: []string{"a", "again"}, dropped: 1},
		"a long outage":    {answers: slices.Repeat([]error{errors.New("EOF")}, eventRetries.Steps), want: []string{"b", "again"}, dropped: 1},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &eventServer{answers: tt.answers}
				c := server.receive("a", "b", "a")
				time.Sleep(time.Hour)
				c.drain()
				if !slices.Equal(server.stored, tt.want) || server.dropped != tt.dropped {
					t.Errorf("stored %q and logged %d as dropped; want %q and %d", server.stored, server.dropped, tt.want, tt.dropped)
				}
			})
		})
	}
}

func TestRefusedEventsDoNotHoldUpALaneForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &eventServer{answers: slices.Repeat([]error{apierrors.NewInternalError(errors.New("a webhook is down"))}, 100)}
		c := server.receive("a", "b", "c", "d", "e")
		time.Sleep(2 * refusalPatience)
		began := time.Now()
		if c.drain(); time.Since(began) > 0 || server.dropped != 5 {
			t.Errorf("the lane was busy for another %v, and %d of 5 events were logged as dropped", time.Since(began), server.dropped)
		}
	})
}

func TestEventsGetAShortTimeOnTheWayOut(t *testing.T) {
	for _, tt := range []struct {
		messages []string
		takes    time.Duration
	}{{nil, 0}, {[]string{"a", "b"}, 2 * time.Second}, {[]string{"a", "b", "c", "d", "e"}, maxDrain}} {
		synctest.Test(t, func(t *testing.T) {
			server, began := &eventServer{}, time.Now()
			server.receive(tt.messages...).drain()
			if took := time.Since(began); took != tt.takes || len(server.stored) < min(len(tt.messages), 2) {
				t.Errorf("of %q, %q were stored in %v; want it to take %v", tt.messages, server.stored, took, tt.takes)
			}
		})
	}
}
