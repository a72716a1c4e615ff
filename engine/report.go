package engine

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/apply"
	"github.com/sluice-rollouts/sluice/engine/internal/guard"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/metrics"
)

var (
	vetoes = promauto.With(ctrlmetrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "sluice_guard_vetoes_total",
		Help: "Planned writes that broke a safety rule and were held back. Each is a bug in Sluice.",
	})
	refusals = promauto.With(ctrlmetrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "sluice_refused_requests_total",
		Help: "Requests for a Rollout that the API server refused as forbidden or invalid.",
	})
)

// reporter passes what the loop has to tell on to events, logs and metrics.
type reporter struct {
	log      logr.Logger
	recorder record.EventRecorder
	// observeOnly means that what an event tells of has not happened.
	observeOnly bool
}

func (r reporter) Event(rollout *lenient.Rollout, e model.Event) {
	if r.observeOnly {
		return
	}
	r.log.Info(e.Message, "namespace", rollout.Namespace, "rollout", rollout.Name, "reason", e.Reason)
	r.recorder.Event(rollout, eventType(e), e.Reason, e.Message)
}

func eventType(e model.Event) string {
	if e.Warning {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

func (r reporter) Veto(rollout *v1alpha1.Rollout, v guard.Veto) {
	vetoes.Inc()
	r.log.Error(nil, "The guard vetoed a planned write; please report this as a bug", "namespace", rollout.Namespace, "rollout", rollout.Name, "veto", v.String())
}

func (r reporter) Failure(name types.NamespacedName, err error) {
	log := r.log.WithValues("namespace", name.Namespace, "rollout", name.Name)
	if apply.Outdated(err) || errors.Is(err, context.Canceled) {
		log.V(1).Info("Planning again", "cause", err.Error())
		return
	}
	metrics.Rollouts.Failed(name)
	if apply.Refused(err) {
		refusals.Inc()
	}
	log.Error(err, "Request failed; trying again")
}
