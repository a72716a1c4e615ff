package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
	"github.com/sluice-rollouts/sluice/test/cluster"
	"github.com/sluice-rollouts/sluice/test/internal/apiproxy"
)

const (
	perNamespace = 10
	oldRevisions = 3
	// idleCPU is the share of a core below which a restart counts as over.
	idleCPU  = 0.05
	idleSpan = 20 * time.Second
)

// runSettled measures a restart among Rollouts that need nothing. They have no
// replicas, so the API server is all the cluster that they need.
func runSettled(ctx context.Context, opts options) error {
	return withRig(ctx, cluster.Options{APIOnly: true}, opts.command, func(r *rig) error {
		if err := r.settle(ctx, opts.rollouts); err != nil {
			return err
		}
		log.Print("Restarting")
		ready, rested, err := r.restart(ctx)
		if err != nil {
			return err
		}
		before, err := r.usage()
		if err == nil {
			err = sleep(ctx, idleSpan)
		}
		if err != nil {
			return err
		}
		after, err := r.usage()
		figure(fmt.Sprintf("Restart among %d Rollouts", opts.rollouts), "acts after %.1f s, and rests after %.0f s", ready.Seconds(), rested.Seconds())
		figure("CPU of the restart", "%.1f s", before.cpu.Seconds())
		writes := r.requests.take()
		maps.DeleteFunc(writes, func(q apiproxy.Request, _ int) bool { return !isWrite(q) })
		figure("Writes since the restart, Lease aside", "%d", writes.sum(isWrite))
		writes.print(1)
		figure("CPU when idle", "%.2f%% of a core", 100*(after.cpu-before.cpu).Seconds()/idleSpan.Seconds())
		figure("RSS", "%s", after.memory())
		if err != nil {
			return err
		}
		return r.measureScrapes(ctx)
	})
}

// settle creates n Rollouts with their history, and has the controller adopt them.
func (r *rig) settle(ctx context.Context, n int) error {
	log.Printf("Creating %d Rollouts", n)
	err := each(ctx, (n+perNamespace-1)/perNamespace, func(ctx context.Context, team int) error {
		namespace := fmt.Sprint("team-", team)
		err := r.createNamespace(ctx, namespace)
		for i := team * perNamespace; err == nil && i < min(n, (team+1)*perNamespace); i++ {
			err = r.createSettled(ctx, namespace, fmt.Sprint("service-", i))
		}
		return err
	})
	if err == nil {
		err = r.createNamespace(ctx, probePrefix+"0")
	}
	if err == nil {
		err = r.createSettled(ctx, probePrefix+"0", app)
	}
	if err == nil {
		log.Print("Waiting for them to settle")
		err = r.startController()
	}
	if err == nil {
		err = r.awaitRollouts(ctx, "every Rollout to be Healthy", n+1, func(ro *v1alpha1.Rollout) bool { return ro.Status.Phase == v1alpha1.RolloutPhaseHealthy })
	}
	if err != nil {
		return err
	}
	return r.awaitIdle(ctx)
}

// restart returns when the controller acted on a scale that was ordered while it
// was down, and when it had looked at everything and came to rest.
func (r *rig) restart(ctx context.Context) (ready, rested time.Duration, err error) {
	r.stopController()
	r.requests.take()
	arrival := r.requests.nextWrite(probePrefix+"0", "replicasets")
	if err := r.Client.Patch(ctx, rolloutIn(probePrefix+"0"), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":1}}`))); err != nil {
		return 0, 0, err
	}
	began := time.Now()
	if err := r.startController(); err != nil {
		return 0, 0, err
	}
	if err := r.await(ctx, "the scale", func() (bool, error) { return len(arrival) > 0, nil }); err != nil {
		return 0, 0, err
	}
	err = r.await(ctx, "it to rest", func() (bool, error) {
		rested = time.Since(began)
		before, err := r.usage()
		if err == nil {
			err = sleep(ctx, time.Second)
		}
		if err != nil {
			return false, err
		}
		after, err := r.usage()
		return (after.cpu - before.cpu).Seconds() < idleCPU, err
	})
	return (<-arrival).Sub(began), rested, err
}

func (r *rig) createSettled(ctx context.Context, namespace, name string) error {
	const current = oldRevisions + 1
	ro := &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{v1alpha1.AnnotationRevision: strconv.Itoa(current)}},
		Spec: v1alpha1.RolloutSpec{
			Replicas: new(int32(0)),
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
			Template: realisticPod(name, current),
			Strategy: v1alpha1.RolloutStrategy{Canary: &v1alpha1.CanaryStrategy{Steps: []v1alpha1.CanaryStep{
				{SetWeight: new(int32(25))}, {Pause: &v1alpha1.RolloutPause{}}, {SetWeight: new(int32(50))},
			}}},
		},
	}
	err := r.create(ctx, namespace, ro)
	for number := 1; err == nil && number <= current; number++ {
		template := realisticPod(name, number)
		hash := podtemplate.Hash(&template, nil)
		template.Labels[v1alpha1.LabelPodTemplateHash] = hash
		rs := emptyReplicaSet(name+"-"+hash, template)
		rs.Annotations = map[string]string{v1alpha1.AnnotationRevision: strconv.Itoa(number), v1alpha1.AnnotationDesiredReplicas: "0"}
		rs.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(ro, v1alpha1.GroupVersion.WithKind(v1alpha1.KindRollout))}
		err = r.create(ctx, namespace, rs)
	}
	return err
}

func emptyReplicaSet(name string, template corev1.PodTemplateSpec) *appsv1.ReplicaSet {
	selector := map[string]string{"app": template.Labels["app"]}
	if hash, ok := template.Labels[v1alpha1.LabelPodTemplateHash]; ok {
		selector[v1alpha1.LabelPodTemplateHash] = hash
	}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: maps.Clone(template.Labels)},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: selector}, Template: template},
	}
}
