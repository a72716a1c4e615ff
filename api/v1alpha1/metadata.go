package v1alpha1

// Metadata is labels and annotations to put on another object.
type Metadata struct {
	// Labels are added to the object's labels.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are added to the object's annotations.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Labels shared with Argo Rollouts.
const (
	// LabelPodTemplateHash names a revision. It is on ReplicaSets, pods, runs
	// and Experiments, and in the selectors of managed Services.
	LabelPodTemplateHash = "rollouts-pod-template-hash"
	// LabelInstanceID assigns an object to the controller with that instance ID.
	LabelInstanceID = "argo-rollouts.argoproj.io/controller-instance-id"
	// LabelRolloutType holds an AnalysisRun's RolloutType.
	LabelRolloutType = "rollout-type"
	// LabelStepIndex holds the index of the step that started an AnalysisRun.
	LabelStepIndex = "step-index"
	// LabelAnalysisRunUID ties a Job and its pods to their AnalysisRun.
	LabelAnalysisRunUID = "analysisrun.argoproj.io/uid"
)

// RolloutType is the part that an AnalysisRun plays in an update.
type RolloutType string

// The values of LabelRolloutType.
const (
	RolloutTypeStep          RolloutType = "Step"
	RolloutTypeBackground    RolloutType = "Background"
	RolloutTypePrePromotion  RolloutType = "PrePromotion"
	RolloutTypePostPromotion RolloutType = "PostPromotion"
)

// Annotations shared with Argo Rollouts.
const (
	// AnnotationRevision numbers a Rollout's revisions, from 1.
	AnnotationRevision = "rollout.argoproj.io/revision"
	// AnnotationRevisionHistory lists a ReplicaSet's earlier revision numbers,
	// separated by commas.
	AnnotationRevisionHistory = "rollout.argoproj.io/revision-history"
	// AnnotationDesiredReplicas, on a ReplicaSet, is the Rollout's replica
	// count and not the ReplicaSet's own.
	AnnotationDesiredReplicas = "rollout.argoproj.io/desired-replicas"
	// AnnotationEphemeralMetadata records, as JSON, the Metadata that a
	// ReplicaSet's template carries for its present role.
	AnnotationEphemeralMetadata = "rollout.argoproj.io/ephemeral-metadata"
	// AnnotationWorkloadGeneration is the generation of a Rollout's workloadRef.
	AnnotationWorkloadGeneration = "rollout.argoproj.io/workload-generation"
	// AnnotationScaleDownDeadline is the RFC 3339 time until which a ReplicaSet
	// without traffic keeps its pods.
	AnnotationScaleDownDeadline = "scale-down-deadline"
	// AnnotationManagedBy names the Rollout that manages a Service or a
	// DestinationRule.
	AnnotationManagedBy = "argo-rollouts.argoproj.io/managed-by-rollouts"
	// AnnotationManagedALBAnnotations, on an Ingress, is a JSON map from the
	// name of a Rollout to the annotation keys that it manages.
	AnnotationManagedALBAnnotations = "rollouts.argoproj.io/managed-alb-annotations"
	// AnnotationManagedALBActions is the older form of
	// AnnotationManagedALBAnnotations.
	AnnotationManagedALBActions = "rollouts.argoproj.io/managed-alb-actions"
	// AnnotationNotified records which notifications have been sent.
	AnnotationNotified = "notified.notifications.argoproj.io"
	// AnnotationAnalysisRunName, on a Job, is the name of its AnalysisRun.
	AnnotationAnalysisRunName = "analysisrun.argoproj.io/name"
	// AnnotationAnalysisRunNamespace, on a Job, is its AnalysisRun's namespace.
	AnnotationAnalysisRunNamespace = "analysisrun.argoproj.io/namespace"
	// AnnotationMetricName, on a Job, is the metric that it measures.
	AnnotationMetricName = "analysisrun.argoproj.io/metric-name"
	// AnnotationExperimentName is on an Experiment's ReplicaSets and Services.
	AnnotationExperimentName = "experiment.argoproj.io/name"
	// AnnotationExperimentTemplateName is the Experiment's template that a
	// ReplicaSet or Service was made for.
	AnnotationExperimentTemplateName = "experiment.argoproj.io/template-name"
)

// Sluice's own settings. They are annotations because Argo Rollouts' CRDs,
// which Sluice also runs on, prune unknown fields.
const (
	// AnnotationRouteSettle is how long a Rollout's routes must be unchanged
	// before they count as in effect, such as "10s". It overrides the
	// controller's --route-settle.
	AnnotationRouteSettle = "sluice/route-settle"
	// AnnotationLenientVerdicts, when "true", lets a metric pass without a
	// successful measurement, as it does in Argo Rollouts.
	AnnotationLenientVerdicts = "sluice/lenient-verdicts"
	// AnnotationReplaces, on a ReplicaSet, lists the hashes of the revisions that
	// were stable while it was being rolled out. The controller writes it.
	AnnotationReplaces = "sluice/replaces"
	// AnnotationOutcome, on a ReplicaSet, records as JSON how its last attempt
	// ended, and which gates it skipped. The controller writes it.
	AnnotationOutcome = "sluice/outcome"
	// AnnotationRelabelling, on a ReplicaSet, holds the keys of role metadata
	// that its pods may have yet to get or lose. The controller writes it.
	AnnotationRelabelling = "sluice/relabelling"
	// AnnotationExperimentTraffic, on the Experiment of a step with weights, says
	// whether the Rollout's traffic is "awaited" or "routed". The controller
	// writes it, and removes it once the traffic has left.
	AnnotationExperimentTraffic = "sluice/traffic"
)
