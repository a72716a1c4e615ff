package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"
	recordutil "k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/tools/reference"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/sluice-rollouts/sluice/internal/terse"
)

// eventSource is Argo Rollouts' own, which people filter events by.
const eventSource = "rollouts-controller"

// A sender records events through a folder.
type sender struct {
	scheme  *runtime.Scheme
	log     logr.Logger
	folder  folder
	courier *courier
}

func newRecorder(mgr manager.Manager) (recorder record.EventRecorder, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &sender{scheme: mgr.GetScheme(), log: mgr.GetLogger(), courier: startCourier(terse.New(mgr), mgr.GetLogger())}
	s.folder = folder{objects: map[types.UID]*backlog{}, send: func(e event) { s.courier.send(e.object(time.Now())) }}
	go wait.UntilWithContext(ctx, func(context.Context) { s.folder.sweep(time.Now()) }, time.Second)
	return s, func() {
		cancel()
		s.folder.flush()
		s.courier.drain()
	}
}

func (s *sender) Event(obj runtime.Object, kind, reason, message string) {
	if about, ok := s.refer(obj, reason); ok {
		s.folder.add(event{about, kind, reason, message}, time.Now())
	}
}

func (s *sender) Eventf(obj runtime.Object, kind, reason, format string, args ...any) {
	s.Event(obj, kind, reason, fmt.Sprintf(format, args...))
}

// AnnotatedEventf goes round the folder, which has no place for annotations.
func (s *sender) AnnotatedEventf(obj runtime.Object, annotations map[string]string, kind, reason, format string, args ...any) {
	if about, ok := s.refer(obj, reason); ok {
		e := (&event{about, kind, reason, fmt.Sprintf(format, args...)}).object(time.Now())
		e.Annotations = annotations
		s.courier.send(e)
	}
}

func (s *sender) refer(obj runtime.Object, reason string) (*corev1.ObjectReference, bool) {
	about, err := reference.GetReference(s.scheme, obj)
	if err != nil {
		s.log.Error(err, "Cannot record an event", "reason", reason)
	}
	return about, err == nil
}

func (e *event) object(now time.Time) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(e.about.Namespace, metav1.NamespaceDefault), Name: recordutil.GenerateEventName(e.about.Name, now.UnixNano()),
		},
		InvolvedObject: *e.about, Type: e.kind, Reason: e.reason, Message: e.message,
		Source: corev1.EventSource{Component: eventSource}, ReportingController: eventSource,
		Count: 1, FirstTimestamp: metav1.NewTime(now), LastTimestamp: metav1.NewTime(now),
	}
}
