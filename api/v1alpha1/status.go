package v1alpha1

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RolloutStatus is where a Rollout stands.
type RolloutStatus struct {
	// ObservedGeneration is the metadata.generation, in decimal, that this
	// status describes.
	ObservedGeneration string `json:"observedGeneration,omitempty"`
	// WorkloadObservedGeneration is the same for the workloadRef.
	WorkloadObservedGeneration string `json:"workloadObservedGeneration,omitempty"`
	// Phase is Healthy, Progressing, Paused or Degraded.
	Phase RolloutPhase `json:"phase,omitempty"`
	// Message says why the phase is not Healthy.
	Message string `json:"message,omitempty"`
	// Conditions are the observations behind the phase.
	Conditions []RolloutCondition `json:"conditions,omitempty"`

	// CurrentPodHash is the hash of the revision that matches the template.
	CurrentPodHash string `json:"currentPodHash,omitempty"`
	// StableRS is the hash of the stable revision.
	StableRS string `json:"stableRS,omitempty"`
	// CurrentStepHash is the hash of the canary's steps.
	CurrentStepHash string `json:"currentStepHash,omitempty"`
	// CurrentStepIndex is the running step, from 0, or the number of steps once
	// all are done.
	CurrentStepIndex *int32 `json:"currentStepIndex,omitempty"`
	// CollisionCount goes into the pod hash once a ReplicaSet's name has clashed.
	CollisionCount *int32 `json:"collisionCount,omitempty"`

	// Replicas counts the pods of all revisions.
	Replicas int32 `json:"replicas,omitempty"`
	// UpdatedReplicas counts the pods of the current revision.
	UpdatedReplicas int32 `json:"updatedReplicas,omitempty"`
	// ReadyReplicas counts ready pods; in blue-green, of the active revision.
	ReadyReplicas int32 `json:"readyReplicas,omitempty"`
	// AvailableReplicas counts those that have been ready for minReadySeconds.
	AvailableReplicas int32 `json:"availableReplicas,omitempty"`
	// HPAReplicas is the count that autoscalers read from the scale subresource.
	HPAReplicas int32 `json:"HPAReplicas,omitempty"`
	// Selector selects the pods whose metrics autoscalers read.
	Selector string `json:"selector,omitempty"`

	// PauseConditions are the controller's pauses. Clearing them resumes.
	PauseConditions []PauseCondition `json:"pauseConditions,omitempty"`
	// ControllerPause is set with a pause condition. True without one, it means
	// that someone has just resumed.
	ControllerPause bool `json:"controllerPause,omitempty"`
	// Abort returns traffic to the stable revision. Clearing it retries.
	Abort bool `json:"abort,omitempty"`
	// AbortedAt is when the controller acted on abort.
	AbortedAt *metav1.Time `json:"abortedAt,omitempty"`
	// PromoteFull skips the update's remaining steps, pauses and analysis.
	PromoteFull bool `json:"promoteFull,omitempty"`
	// RestartedAt is the spec.restartAt of the last finished restart.
	RestartedAt *metav1.Time `json:"restartedAt,omitempty"`

	// Canary is the state of a canary strategy.
	Canary CanaryStatus `json:"canary,omitempty"`
	// BlueGreen is the state of a blue-green strategy.
	BlueGreen BlueGreenStatus `json:"blueGreen,omitempty"`
	// ALB is what verification found in AWS for the first Ingress.
	ALB *ALBStatus `json:"alb,omitempty"`
	// ALBs is the same for each Ingress.
	ALBs []ALBStatus `json:"albs,omitempty"`
	// Duration times the latest update.
	Duration *RolloutDuration `json:"duration,omitempty"`
}

// RolloutPhase sums up a Rollout's state.
type RolloutPhase string

// The phases of a Rollout.
const (
	RolloutPhaseHealthy     RolloutPhase = "Healthy"
	RolloutPhaseProgressing RolloutPhase = "Progressing"
	RolloutPhasePaused      RolloutPhase = "Paused"
	RolloutPhaseDegraded    RolloutPhase = "Degraded"
)

// RolloutCondition is one observation about a Rollout.
type RolloutCondition struct {
	// Type is what was observed.
	Type RolloutConditionType `json:"type"`
	// Status is True, False or Unknown.
	Status corev1.ConditionStatus `json:"status"`
	// LastUpdateTime is when the condition was last written.
	LastUpdateTime metav1.Time `json:"lastUpdateTime"`
	// LastTransitionTime is when its status last changed.
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
	// Reason is the cause, in one word.
	Reason string `json:"reason"`
	// Message is the cause, for people.
	Message string `json:"message"`
}

// RolloutConditionType is the subject of a RolloutCondition.
type RolloutConditionType string

// The condition types shared with Argo Rollouts.
const (
	ConditionProgressing    RolloutConditionType = "Progressing"
	ConditionAvailable      RolloutConditionType = "Available"
	ConditionHealthy        RolloutConditionType = "Healthy"
	ConditionCompleted      RolloutConditionType = "Completed"
	ConditionPaused         RolloutConditionType = "Paused"
	ConditionInvalidSpec    RolloutConditionType = "InvalidSpec"
	ConditionReplicaFailure RolloutConditionType = "ReplicaFailure"
)

// The conditions that Sluice adds. Each is present only while it is true.
const (
	// ConditionWaiting says what the Rollout waits on, and since when.
	ConditionWaiting RolloutConditionType = "Waiting"
	// ConditionWriteRefused names a write that the API server keeps refusing.
	ConditionWriteRefused RolloutConditionType = "WriteRefused"
	// ConditionCheckpoint holds the controller's notes on an unfinished update.
	// Its message is not meant for other programs.
	ConditionCheckpoint RolloutConditionType = "Checkpoint"
	// ConditionReplicasOverridden says why revisions are sized from another count
	// than spec.replicas. Its message begins "Sizing revisions from N replicas".
	ConditionReplicasOverridden RolloutConditionType = "ReplicasOverridden"
	// ConditionAutoscalerProblem names an autoscaler that is set up wrongly, or
	// the permission that is missing to read it.
	ConditionAutoscalerProblem RolloutConditionType = "AutoscalerProblem"
	// ConditionScalingCheckpoint holds the controller's notes on an autoscaler.
	// Its message is not meant for other programs.
	ConditionScalingCheckpoint RolloutConditionType = "ScalingCheckpoint"
	// ConditionOutcomeCheckpoint holds the outcome of a revision that has just been
	// replaced, until its ReplicaSet does. Its message is not meant for other programs.
	ConditionOutcomeCheckpoint RolloutConditionType = "OutcomeCheckpoint"
)

// The reasons of conditions shared with Argo Rollouts.
const (
	ReasonNewReplicaSetCreated     = "NewReplicaSetCreated"
	ReasonFoundNewReplicaSet       = "FoundNewReplicaSet"
	ReasonReplicaSetUpdated        = "ReplicaSetUpdated"
	ReasonReplicaSetNotAvailable   = "ReplicaSetNotAvailable"
	ReasonNewReplicaSetAvailable   = "NewReplicaSetAvailable"
	ReasonReplicaSetCreateError    = "ReplicaSetCreateError"
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
	ReasonRolloutPaused            = "RolloutPaused"
	ReasonRolloutResumed           = "RolloutResumed"
	ReasonRolloutRetry             = "RolloutRetry"
	ReasonRolloutAborted           = "RolloutAborted"
	ReasonRolloutHealthy           = "RolloutHealthy"
	ReasonRolloutCompleted         = "RolloutCompleted"
	ReasonAvailable                = "AvailableReason"
	ReasonInvalidSpec              = "InvalidSpec"
)

// Condition returns the condition of the given type, or nil.
func (s *RolloutStatus) Condition(t RolloutConditionType) *RolloutCondition {
	for i := range s.Conditions {
		if s.Conditions[i].Type == t {
			return &s.Conditions[i]
		}
	}
	return nil
}

// PauseCondition is a pause that the controller began.
type PauseCondition struct {
	// Reason is why it paused.
	Reason PauseReason `json:"reason"`
	// StartTime is when.
	StartTime metav1.Time `json:"startTime"`
}

// PauseReason is why the controller paused an update.
type PauseReason string

// The reasons for a pause.
const (
	PauseReasonCanaryPauseStep         PauseReason = "CanaryPauseStep"
	PauseReasonBlueGreenPause          PauseReason = "BlueGreenPause"
	PauseReasonInconclusiveAnalysisRun PauseReason = "InconclusiveAnalysisRun"
	PauseReasonInconclusiveExperiment  PauseReason = "InconclusiveExperiment"
)

// CanaryStatus is the state of a canary strategy.
type CanaryStatus struct {
	// CurrentStepAnalysisRunStatus is the run of the current analysis step.
	CurrentStepAnalysisRunStatus *RolloutAnalysisRunStatus `json:"currentStepAnalysisRunStatus,omitempty"`
	// CurrentBackgroundAnalysisRunStatus is the background run.
	CurrentBackgroundAnalysisRunStatus *RolloutAnalysisRunStatus `json:"currentBackgroundAnalysisRunStatus,omitempty"`
	// CurrentExperiment names the Experiment of the current step.
	CurrentExperiment string `json:"currentExperiment,omitempty"`
	// Weights are the weights last written to the routers.
	Weights *TrafficWeights `json:"weights,omitempty"`
	// StablePingPong is the stable side: ping, or otherwise pong.
	StablePingPong PingPongSide `json:"stablePingPong,omitempty"`
	// StepPluginStatuses are written by Argo Rollouts' step plugins.
	StepPluginStatuses []StepPluginStatus `json:"stepPluginStatuses,omitempty"`
}

// PingPongSide is one of the two Services of a PingPong.
type PingPongSide string

// The values of CanaryStatus.StablePingPong.
const (
	Ping PingPongSide = "ping"
	Pong PingPongSide = "pong"
)

// TrafficWeights is how traffic is split.
type TrafficWeights struct {
	// Canary is the new revision's weight.
	Canary WeightDestination `json:"canary"`
	// Stable is the stable revision's weight.
	Stable WeightDestination `json:"stable"`
	// Additional are the weights of an experiment's templates.
	Additional []WeightDestination `json:"additional,omitempty"`
	// Verified is whether the load balancer reports these weights. It is absent
	// where they cannot be verified.
	Verified *bool `json:"verified,omitempty"`
}

// WeightDestination is a backend and its weight.
type WeightDestination struct {
	// Weight is out of 100, or trafficRouting.maxTrafficWeight.
	Weight int32 `json:"weight"`
	// ServiceName is the backend's Service.
	ServiceName string `json:"serviceName,omitempty"`
	// PodTemplateHash is the revision behind it.
	PodTemplateHash string `json:"podTemplateHash,omitempty"`
}

// RolloutAnalysisRunStatus is a Rollout's note of one of its AnalysisRuns.
type RolloutAnalysisRunStatus struct {
	// Name is the run's name.
	Name string `json:"name"`
	// Status is the run's phase.
	Status AnalysisPhase `json:"status"`
	// Message is the run's message.
	Message string `json:"message,omitempty"`
}

// StepPluginStatus is the state of a step plugin of Argo Rollouts.
type StepPluginStatus struct {
	// Index is the step's index.
	Index int32 `json:"index"`
	// Name is the plugin's name.
	Name string `json:"name"`
	// Operation is Run, Terminate or Abort.
	Operation string `json:"operation"`
	// Phase is Running, Successful, Failed or Error.
	Phase string `json:"phase,omitempty"`
	// Message explains the phase.
	Message string `json:"message,omitempty"`
	// StartedAt is when the operation began.
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// UpdatedAt is when the plugin was last called.
	UpdatedAt *metav1.Time `json:"updatedAt,omitempty"`
	// FinishedAt is when the operation ended.
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	// Backoff is the wait before the next call.
	Backoff DurationString `json:"backoff,omitempty"`
	// Executions counts the calls.
	Executions int32 `json:"executions,omitempty"`
	// Disabled is whether the plugin was turned off.
	Disabled bool `json:"disabled,omitempty"`
	// Status is the plugin's own state, as any JSON.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Status json.RawMessage `json:"status,omitempty"`
}

// BlueGreenStatus is the state of a blue-green strategy.
type BlueGreenStatus struct {
	// ActiveSelector is the hash that the active Service selects.
	ActiveSelector string `json:"activeSelector,omitempty"`
	// PreviewSelector is the hash that the preview Service selects.
	PreviewSelector string `json:"previewSelector,omitempty"`
	// ScaleUpPreviewCheckPoint is true once the preview may grow to full size.
	ScaleUpPreviewCheckPoint bool `json:"scaleUpPreviewCheckPoint,omitempty"`
	// PrePromotionAnalysisRunStatus is the run before the switch.
	PrePromotionAnalysisRunStatus *RolloutAnalysisRunStatus `json:"prePromotionAnalysisRunStatus,omitempty"`
	// PostPromotionAnalysisRunStatus is the run after the switch.
	PostPromotionAnalysisRunStatus *RolloutAnalysisRunStatus `json:"postPromotionAnalysisRunStatus,omitempty"`
}

// ALBStatus is the AWS resources behind an Ingress.
type ALBStatus struct {
	// Ingress is the Ingress's name.
	Ingress string `json:"ingress,omitempty"`
	// LoadBalancer is its load balancer.
	LoadBalancer AWSResourceRef `json:"loadBalancer,omitempty,omitzero"`
	// CanaryTargetGroup is the canary Service's target group.
	CanaryTargetGroup AWSResourceRef `json:"canaryTargetGroup,omitempty,omitzero"`
	// StableTargetGroup is the stable Service's target group.
	StableTargetGroup AWSResourceRef `json:"stableTargetGroup,omitempty,omitzero"`
}

// AWSResourceRef identifies a load balancer or a target group.
type AWSResourceRef struct {
	// Name is the resource's name.
	Name string `json:"name"`
	// ARN is its Amazon Resource Name.
	ARN string `json:"arn"`
	// FullName is the end of the ARN, as CloudWatch dimensions use it.
	FullName string `json:"fullName,omitempty"`
}

// RolloutDuration times an update.
type RolloutDuration struct {
	// RolloutStartedAt is when the update began.
	RolloutStartedAt *metav1.Time `json:"rolloutStartedAt,omitempty"`
	// ManualPauseStartedAt is when the present wait for a person began.
	ManualPauseStartedAt *metav1.Time `json:"manualPauseStartedAt,omitempty"`
	// TotalManualPauseDurationSeconds adds up the earlier waits for a person.
	TotalManualPauseDurationSeconds *int64 `json:"totalManualPauseDurationSeconds,omitempty"`
	// FinishedAt is when the update ended.
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	// CompletionStatus is how it ended.
	CompletionStatus CompletionStatus `json:"completionStatus,omitempty"`
}

// CompletionStatus is how an update ended.
type CompletionStatus string

// The ways in which an update ends.
const (
	CompletionPromoted       CompletionStatus = "Promoted"
	CompletionFastPromoted   CompletionStatus = "FastPromoted"
	CompletionAborted        CompletionStatus = "Aborted"
	CompletionSuperseded     CompletionStatus = "Superseded"
	CompletionRolledBack     CompletionStatus = "RolledBack"
	CompletionFastRolledBack CompletionStatus = "FastRolledBack"
)
