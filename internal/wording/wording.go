// Package wording holds the parts of a Rollout's status that the controller
// writes and the tools recognise. Argo Rollouts' CRDs have no fields for these
// facts, so they travel in reasons and messages. Controllers and tools of
// different releases meet, so none of them may change.
package wording

import "strings"

// The reasons of the Waiting condition.
const (
	ScaleDownDelay     = "ScaleDownDelay"
	RoutesSettling     = "RoutesSettling"
	Restarting         = "Restarting"
	OldPodsTerminating = "OldPodsTerminating"
	RoutesUnverified   = "RoutesUnverified"
	PodsUnavailable    = "PodsUnavailable"
	AnalysisRunning    = "AnalysisRunning"
	ExperimentRunning  = "ExperimentRunning"
	TimedPause         = "TimedPause"
	AwaitingPromotion  = "AwaitingPromotion"
	Inconclusive       = "Inconclusive"
	ManuallyPaused     = "ManuallyPaused"
	ScaledToZero       = "ScaledToZero"
	RoutesUnreadable   = "RoutesUnreadable"
	WriteRefused       = "WriteRefused"
	InvalidSpec        = "InvalidSpec"
	ReadRefused        = "ReadRefused"
)

// Blocks reports whether a wait lasts until something is put right.
func Blocks(reason string) bool {
	return reason == RoutesUnreadable || reason == WriteRefused || reason == InvalidSpec || reason == ReadRefused
}

// The reasons of Warning events about a gate whose verdict the update did not go by.
const (
	// GateSkipped names a gate that a person has skipped.
	GateSkipped = "GateSkipped"
	// GateRepeated names a pass that is no evidence, and says why.
	GateRepeated = "GateRepeated"
)

// Parts of the message of an abort.
const (
	// GateFailed follows the name of the gate. Like ExperimentFailed, it is Argo Rollouts'.
	GateFailed       = " analysis phase error/failed"
	ExperimentFailed = "Experiment analysis phase is error/failed"
	// AbortIncomplete comes before what the abort waits on.
	AbortIncomplete = "; the abort is not complete: "
)

// AbortedByGate reports whether the message of an abort blames a gate.
func AbortedByGate(message string) bool {
	return strings.Contains(message, GateFailed) || strings.Contains(message, ExperimentFailed)
}

// Cannot begins the message of a request that failed. The verb is as in RBAC.
func Cannot(verb, object string) string { return "cannot " + verb + " " + object }

// PartOf names a subresource of an object.
func PartOf(subresource, object string) string { return "the " + subresource + " of " + object }

// FailedRead reports whether a wait is for a read that failed. Other waits quote
// pods and metrics, which may say anything.
func FailedRead(reason, message string) bool {
	return reason == ReadRefused || (reason == RoutesUnreadable || reason == InvalidSpec) &&
		(strings.Contains(message, Cannot("get", "")) || strings.Contains(message, Cannot("list", "")))
}
