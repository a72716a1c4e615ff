// Package kubelet stands in for the scheduler and every kubelet. It runs no
// container, and writes the pod status that one would have produced.
//
// Pods are never bound to a node, so a deleted pod goes at once.
package kubelet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const workers = 8

// A Kubelet keeps the status of every pod in a cluster.
type Kubelet struct {
	client kubernetes.Interface
	pods   corelisters.PodLister
	queue  workqueue.TypedDelayingInterface[cache.ObjectName]

	mu      sync.Mutex
	started map[types.UID]start
	serial  uint32
	held    map[string]bool // by namespace
}

// start records when a pod was first seen, since creationTimestamp has only
// whole seconds.
type start struct {
	at time.Time
	ip string
}

// Start runs a Kubelet until ctx ends.
func Start(ctx context.Context, client kubernetes.Interface) (*Kubelet, error) {
	informer := coreinformers.NewPodInformer(client, metav1.NamespaceAll, 0,
		cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	k := &Kubelet{
		client:  client,
		pods:    corelisters.NewPodLister(informer.GetIndexer()),
		queue:   workqueue.NewTypedDelayingQueue[cache.ObjectName](),
		started: map[types.UID]start{},
		held:    map[string]bool{},
	}
	if err := informer.SetTransform(dropManagedFields); err != nil {
		return nil, err
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    k.enqueue,
		UpdateFunc: func(_, obj any) { k.enqueue(obj) },
		DeleteFunc: k.forget,
	})
	if err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	context.AfterFunc(ctx, k.queue.ShutDown)
	for range workers {
		go k.work(ctx)
	}
	return k, nil
}

// Pods returns the pods that the Kubelet has seen. They must not be changed.
func (k *Kubelet) Pods(namespace string, selector labels.Selector) []*corev1.Pod {
	pods, _ := k.pods.Pods(namespace).List(selector) // a cache read cannot fail
	return pods
}

// Set changes how the first container of an existing pod behaves: Unready
// takes the pod out of service, and Succeeding or Failing ends a Job's pod.
func (k *Kubelet) Set(ctx context.Context, pod *corev1.Pod, b Behaviour) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, BehaviourAnnotation, b)
	_, err := k.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// Kill removes a pod at once, as the loss of its node would.
func (k *Kubelet) Kill(ctx context.Context, pod *corev1.Pod) error {
	return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
}

// Hold keeps a namespace's new pods Pending until release is called.
func (k *Kubelet) Hold(namespace string) (release func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.held[namespace] = true
	return func() {
		k.mu.Lock()
		delete(k.held, namespace)
		k.mu.Unlock()
		for _, pod := range k.Pods(namespace, labels.Everything()) {
			k.enqueue(pod)
		}
	}
}

func (k *Kubelet) enqueue(obj any) {
	if pod, ok := obj.(*corev1.Pod); ok {
		k.queue.Add(cache.MetaObjectToName(pod))
	}
}

func (k *Kubelet) forget(obj any) {
	if pod, ok := obj.(*corev1.Pod); ok {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.started, pod.UID)
	}
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		name, shutdown := k.queue.Get()
		if shutdown {
			return
		}
		if pod, err := k.pods.Pods(name.Namespace).Get(name.Name); err == nil {
			if again := k.sync(ctx, pod); again > 0 {
				k.queue.AddAfter(name, again)
			}
		}
		k.queue.Done(name)
	}
}

// sync writes the pod's status, and returns when it will next change, or 0.
func (k *Kubelet) sync(ctx context.Context, pod *corev1.Pod) time.Duration {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return 0
	}
	if pod.DeletionTimestamp != nil {
		// The Job controller's finalizer keeps its pods, and it may wait for this.
		if slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer) {
			return k.write(ctx, pod, killed(pod.Status, time.Now()), 0)
		}
		return 0
	}
	st, ok := k.admit(pod)
	if !ok {
		return 0
	}
	status, next := statusAt(pod, st, time.Now())
	return k.write(ctx, pod, status, next)
}

// write stores status, and returns next, or when to try again.
func (k *Kubelet) write(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus, next time.Duration) time.Duration {
	if equality.Semantic.DeepEqual(status, pod.Status) {
		return next
	}
	updated := *pod
	updated.Status = status
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) { // a watch event follows those two
		return time.Second
	}
	return next
}

// admit starts a pod unless its namespace is held.
func (k *Kubelet) admit(pod *corev1.Pod) (start, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	st, ok := k.started[pod.UID]
	if ok || k.held[pod.Namespace] {
		return st, ok
	}
	// From the block reserved for test networks. Nothing connects to them.
	k.serial++
	n := k.serial
	st = start{at: time.Now(), ip: fmt.Sprintf("198.%d.%d.%d", 18+n>>16&1, n>>8&0xff, n&0xff)}
	k.started[pod.UID] = st
	return st, true
}

func dropManagedFields(obj any) (any, error) {
	if pod, ok := obj.(*corev1.Pod); ok {
		pod.ManagedFields = nil
	}
	return obj, nil
}

// Ready reports whether a Service would send requests to pod.
func Ready(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}
