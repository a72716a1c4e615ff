// The buttons that change a Rollout, and what each says that it will do.

import { post, rolloutPath } from "./api.js";
import { confirm } from "./confirm.js";
import { h } from "./dom.js";

const allTraffic = "The revision gets all of the traffic as its pods become available.";

function describe(gates) {
  return new Intl.ListFormat("en-GB").format(gates.map((gate) => `the ${gate.inconclusive ? "inconclusive " : ""}${gate.name}`));
}

const verbs = {
  promote: {
    label: "Promote",
    question: (name) => `Promote ${name}?`,
    effect(rollout) {
      const i = rollout.steps.findIndex((step) => step.state === "running");
      const where = i < 0 ? "" : ` It is at step ${i + 1} of ${rollout.steps.length}, ${rollout.steps[i].title} ${rollout.steps[i].detail}.`;
      const undecided = rollout.gates?.find((gate) => gate.inconclusive);
      if (undecided?.step && rollout.steps[i]?.title === "Analysis") return `This overrides ${describe([undecided])}: the update goes on without its pass.`;
      if (undecided) return `This ends the pause, and runs ${describe([undecided])} again.`;
      return (rollout.phase === "Paused" ? "This ends the pause, and the update goes on." : "This skips the running step.") + where;
    },
  },
  skip: {
    label: "Skip the gate", dangerous: true,
    question: (name) => `Skip the running gate of ${name}?`,
    effect: (rollout) => `This skips ${describe(rollout.gates.slice(0, 1))} without waiting for its verdict.`,
  },
  "promote-full": {
    label: "Promote fully", dangerous: true,
    question: (name) => `Promote ${name} fully?`,
    effect: ({ gates }) => `This skips every remaining step and pause${gates ? `, and ${describe(gates)}` : ""}. ${allTraffic}`,
  },
  abort: {
    label: "Abort", kind: "danger", dangerous: true,
    question: (name) => `Abort the update of ${name}?`,
    effect: () => "Traffic returns to the stable revision. The Rollout is Degraded until it is retried, undone or given a new template.",
  },
  retry: {
    label: "Retry", kind: "primary",
    question: (name) => `Retry the update of ${name}?`,
    effect: () => "The update starts again from its first step, and its analyses run anew.",
  },
  undo: {
    label: "Undo", kind: "small",
    question: (name, revision) => `Undo ${name} to revision ${revision}?`,
    effect: () => "This puts back the pod template of the revision below. A GitOps tool may revert that at its next sync.",
  },
};

// A full promotion is this once a gate has failed, and the server takes no other.
const override = {
  label: "Override the failed gate", dangerous: true,
  question: (name) => `Override the failed gate of ${name}?`,
  effect: () => `A gate failed this revision. This ships it all the same, and runs no gate again. ${allTraffic}`,
};

function outcomeOf({ result, reason, everStable }) {
  if (result === "Aborted") return `Aborted (${reason})`;
  return everStable === "No" && "It never became stable";
}

/** The verb is bound to the Rollout as it is shown now. The server refuses it if that has moved on. */
export function verbButton(rollout, verb, { revision, cluster, disabled }) {
  const overrides = verb === "promote-full" && Boolean(rollout.failedGate);
  const { label, kind, dangerous, question, effect } = overrides ? override : verbs[verb];
  const subject = revision ?? rollout.revisions.find((rev) => rev.replicaSet.hash === rollout.currentHash);
  const order = { hash: rollout.currentHash, step: rollout.canary?.step, state: rollout.state, override: overrides, revision: revision?.revision };
  const onclick = () => confirm({
    title: question(rollout.name, revision?.revision),
    effect: effect(rollout),
    facts: [
      ["Cluster", cluster],
      ["Namespace", rollout.namespace],
      ["Revision", subject?.revision || rollout.currentHash],
      ["Image", subject?.replicaSet.images?.join(", ")],
      ["Failure", overrides && rollout.failedGate],
      ["Outcome", revision && outcomeOf(revision.outcome)],
    ],
    label,
    dangerous,
    act: () => post(`${rolloutPath(rollout)}/${verb}`, order),
  });
  const name = revision && `Undo to revision ${revision.revision}`;
  // Promote stands out only when it is asked for.
  const look = verb === "promote" && rollout.urgency === "waiting" ? "primary" : kind;
  return h("button", { type: "button", class: look, "data-key": verb, "aria-label": name, disabled, onclick }, revision ? "Undo to this" : label);
}
