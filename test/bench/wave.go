package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/cluster"
	"github.com/sluice-rollouts/sluice/test/internal/apiproxy"
)

const (
	wavePrefix = "wave-"
	waveSteps  = "[{setWeight: 25}, {analysis: {templates: [{templateName: check}]}}, {setWeight: 50}]"
)

// runWaves measures what it costs to update every Rollout at once.
func runWaves(ctx context.Context, opts options) (err error) {
	prometheus, err := cluster.StartPrometheus(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, prometheus.Stop()) }()

	return withRig(ctx, cluster.Options{}, opts.command, func(r *rig) error {
		if err := r.startController(); err != nil {
			return err
		}
		probes, err := r.prepareProbes(ctx, 2*opts.probes, prometheus.URL)
		if err != nil {
			return err
		}
		log.Printf("Deploying %d Rollouts", opts.rollouts)
		err = each(ctx, opts.rollouts, func(ctx context.Context, i int) error {
			return r.deploy(ctx, fmt.Sprint(wavePrefix, i), prometheus.URL, waveSteps)
		})
		if err == nil {
			err = r.awaitRollouts(ctx, "the first deployment", opts.rollouts, completed(0))
		}
		if err == nil {
			err = r.awaitIdle(ctx)
		}
		if err == nil {
			err = r.probe(ctx, "when idle", probes[:opts.probes])
		}
		probes = probes[opts.probes:]
		for version := 1; err == nil && version <= opts.waves; version++ {
			err, probes = r.wave(ctx, opts.rollouts, version, probes), nil
		}
		return err
	})
}

func (r *rig) wave(ctx context.Context, n, version int, probes []string) error {
	if err := r.awaitIdle(ctx); err != nil {
		return err
	}
	before, err := r.usage()
	if err != nil {
		return err
	}
	r.requests.take()
	log.Printf("Wave %d", version)
	length, err := r.update(ctx, n, version, probes)
	if err == nil {
		err = r.awaitIdle(ctx) // Events may still be on their way.
	}
	if err != nil {
		return err
	}
	requests := r.requests.take()
	after, err := r.usage()
	if err != nil {
		return err
	}

	perUpdate := func(counted func(apiproxy.Request) bool) float64 { return float64(requests.sum(counted)) / float64(n) }
	figure(fmt.Sprintf("Wave %d, of %d Rollouts", version, n), "%.0f s", length.Seconds())
	figure("Writes an update, events aside", "%.1f", perUpdate(func(q apiproxy.Request) bool { return isWrite(q) && q.Resource != "events" }))
	figure("All requests an update", "%.1f", perUpdate(func(apiproxy.Request) bool { return true }))
	requests.print(n)
	figure("CPU an update", "%.1f ms", (after.cpu-before.cpu).Seconds()*1000/float64(n))
	figure("CPU of all else on the machine", "%.0f ms", (after.others-before.others).Seconds()*1000/float64(n))
	figure("RSS", "%s", after.memory())
	return errors.Join(r.checkReplicaSets(ctx, version), r.countEvents(ctx, n*version))
}

// update returns how long the wave took. The probes start once half of the
// Rollouts are past their first step.
func (r *rig) update(ctx context.Context, n, version int, probes []string) (length time.Duration, _ error) {
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return each(ctx, n, func(ctx context.Context, i int) error { return r.setImage(ctx, fmt.Sprint(wavePrefix, i), version) })
	})
	group.Go(func() error {
		err := r.awaitRollouts(ctx, "the middle of the wave", n/2, func(ro *v1alpha1.Rollout) bool {
			step := ro.Status.CurrentStepIndex
			return strings.HasPrefix(ro.Namespace, wavePrefix) && ro.Spec.Template.Spec.Containers[0].Image == image(version) && step != nil && *step > 0
		})
		if err != nil {
			return err
		}
		return r.probe(ctx, "in the wave", probes)
	})
	group.Go(func() error {
		defer func() { length = time.Since(began) }()
		return r.awaitRollouts(ctx, "the end of the wave", n, completed(version))
	})
	err := group.Wait()
	return length, err
}

// checkReplicaSets does not take the controller's word that the wave is over.
func (r *rig) checkReplicaSets(ctx context.Context, version int) error {
	var list appsv1.ReplicaSetList
	if err := r.Client.List(ctx, &list); err != nil {
		return err
	}
	for i := range list.Items {
		rs := &list.Items[i]
		current := rs.Spec.Template.Spec.Containers[0].Image == image(version)
		if strings.HasPrefix(rs.Namespace, wavePrefix) && current != (rs.Status.Replicas > 0) {
			return fmt.Errorf("the wave has ended, and ReplicaSet %s/%s has %d pods", rs.Namespace, rs.Name, rs.Status.Replicas)
		}
	}
	return nil
}

// countEvents shows whether any were dropped. One that was merged into another
// is a line of its message.
func (r *rig) countEvents(ctx context.Context, updates int) error {
	var list corev1.EventList
	if err := r.Client.List(ctx, &list); err != nil {
		return err
	}
	var steps, weights int
	for i := range list.Items {
		if e := &list.Items[i]; strings.HasPrefix(e.Namespace, wavePrefix) {
			steps += int(e.Count) * strings.Count(e.Message, "Rollout step ")
			weights += int(e.Count) * strings.Count(e.Message, "Traffic weight updated")
		}
	}
	figure("Steps that events tell of", "%d of %d", steps, 3*updates)
	figure("Weights that events tell of", "%d of %d", weights, 4*updates)
	return nil
}
