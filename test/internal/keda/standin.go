// Package keda runs KEDA for the end-to-end tests: its real operator and metrics
// adapter, or a stand-in for both.
package keda

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/internal/process"
)

const pollInterval = 500 * time.Millisecond

// A StandIn does for one ScaledObject what KEDA's documentation says of its
// operator and adapter. It knows the metrics-api trigger with an AverageValue,
// the pause annotations, idleReplicaCount and a static fallback. It has no cooldown.
type StandIn struct {
	// Client has KEDA's types in its scheme.
	Client       client.Client
	ScaledObject client.ObjectKey

	mu    sync.Mutex
	value float64
	err   error
}

// Run works until ctx ends, and passes on what fails. It tries again by itself.
func (s *StandIn) Run(ctx context.Context, failed func(error)) {
	failures := int32(0)
	for {
		var so kedav1alpha1.ScaledObject
		err := s.Client.Get(ctx, s.ScaledObject, &so)
		if err == nil {
			err = s.reconcile(ctx, &so, &failures)
		}
		if client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
			failed(err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}

// External answers the HPA's query for the trigger's metric.
func (s *StandIn) External(string, []*corev1.Pod) (float64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value, s.err
}

func (s *StandIn) reconcile(ctx context.Context, so *kedav1alpha1.ScaledObject, failures *int32) error {
	hpa := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: so.Namespace, Name: "keda-hpa-" + so.Name}}
	if so.NeedToBePausedByAnnotation() {
		paused, err := so.GetPausedReplicaCount()
		if err := errors.Join(err, client.IgnoreNotFound(s.Client.Delete(ctx, hpa))); err != nil {
			return err
		}
		return s.scale(ctx, so, func(now int32) int32 { return ptr.Deref(paused, now) })
	}

	trigger := so.Spec.Triggers[0].Metadata
	target, err := resource.ParseQuantity(trigger["targetValue"])
	if err != nil {
		return fmt.Errorf("the trigger's targetValue: %w", err)
	}
	value, triggerErr := read(ctx, trigger["url"], trigger["valueLocation"])
	if *failures++; triggerErr == nil {
		*failures = 0
	}
	if f := so.Spec.Fallback; f != nil && *failures > f.FailureThreshold {
		value, triggerErr = float64(f.Replicas)*target.AsApproximateFloat64(), nil
	}
	s.mu.Lock()
	s.value, s.err = value, triggerErr
	s.mu.Unlock()

	if _, err := controllerutil.CreateOrPatch(ctx, s.Client, hpa, func() error { return s.describe(hpa, so, target) }); err != nil {
		return err
	}
	return s.scale(ctx, so, func(now int32) int32 {
		lowest := *so.GetHPAMinReplicas()
		switch {
		case triggerErr != nil:
		case value > 0 && now < lowest && !so.NeedToPauseScaleOut():
			return lowest
		case value == 0 && !so.NeedToPauseScaleIn() && (so.Spec.IdleReplicaCount != nil || ptr.Deref(so.Spec.MinReplicaCount, 0) == 0):
			return ptr.Deref(so.Spec.IdleReplicaCount, 0)
		}
		return now
	})
}

// describe makes hpa the ScaledObject's. It leaves the server's defaults in place.
func (s *StandIn) describe(hpa *autoscalingv2.HorizontalPodAutoscaler, so *kedav1alpha1.ScaledObject, target resource.Quantity) error {
	ref := so.Spec.ScaleTargetRef
	hpa.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name}
	hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas = so.GetHPAMinReplicas(), so.GetHPAMaxReplicas()
	hpa.Spec.Metrics = []autoscalingv2.MetricSpec{{Type: autoscalingv2.ExternalMetricSourceType, External: &autoscalingv2.ExternalMetricSource{
		Metric: autoscalingv2.MetricIdentifier{Name: "s0-metric-api"},
		Target: autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: &target},
	}}}

	var asked *autoscalingv2.HorizontalPodAutoscalerBehavior
	if advanced := so.Spec.Advanced; advanced != nil && advanced.HorizontalPodAutoscalerConfig != nil {
		asked = advanced.HorizontalPodAutoscalerConfig.Behavior
	}
	behavior := cmp.Or(hpa.Spec.Behavior, asked, &autoscalingv2.HorizontalPodAutoscalerBehavior{})
	behavior.ScaleUp = paused(behavior.ScaleUp, so.NeedToPauseScaleOut())
	behavior.ScaleDown = paused(behavior.ScaleDown, so.NeedToPauseScaleIn())
	hpa.Spec.Behavior = behavior
	return controllerutil.SetControllerReference(so, hpa, s.Client.Scheme())
}

func paused(rules *autoscalingv2.HPAScalingRules, is bool) *autoscalingv2.HPAScalingRules {
	rules = cmp.Or(rules, &autoscalingv2.HPAScalingRules{})
	rules.SelectPolicy = new(autoscalingv2.MaxChangePolicySelect)
	if is {
		rules.SelectPolicy = new(autoscalingv2.DisabledPolicySelect)
	}
	return rules
}

// scale writes the Rollout's scale subresource, if want asks for a change.
func (s *StandIn) scale(ctx context.Context, so *kedav1alpha1.ScaledObject, want func(now int32) int32) error {
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: so.Namespace, Name: so.Spec.ScaleTargetRef.Name}}
	var scale autoscalingv1.Scale
	if err := s.Client.SubResource("scale").Get(ctx, rollout, &scale); err != nil {
		return err
	}
	replicas := want(scale.Spec.Replicas)
	if replicas == scale.Spec.Replicas {
		return nil
	}
	scale.Spec.Replicas = replicas
	return s.Client.SubResource("scale").Update(ctx, rollout, client.WithSubResourceBody(&scale), client.FieldOwner("keda"))
}

func read(ctx context.Context, url, key string) (float64, error) {
	page, err := process.Fetch(ctx, http.DefaultClient, url)
	if err != nil {
		return 0, err
	}
	var body map[string]float64
	err = json.Unmarshal(page, &body)
	return body[key], err
}
