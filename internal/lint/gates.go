package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/manifest"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

// someHash stands for a revision's hash in args.
const someHash = "5cd66ff7ff"

// checkGates builds each AnalysisRun that the Rollout would start. invalid is
// what has been reported already.
func (r *rollout) checkGates(invalid field.ErrorList) {
	stored := r.asStored()
	check := func(path *field.Path, analysis *v1alpha1.RolloutAnalysis, background bool) {
		if analysis == nil || anyAbout(invalid, path.String()+".") {
			return
		}
		gate := runspec.Gate{Path: path, Analysis: analysis, Background: background, Rollout: stored, StableHash: someHash, LatestHash: someHash}
		r.checkGate(gate, func(find runspec.Lookup) (v1alpha1.AnalysisRunSpec, field.ErrorList, error) {
			return runspec.Build(gate, find)
		})
	}

	if b := r.Spec.Strategy.BlueGreen; b != nil {
		check(blueGreenPath.Child("prePromotionAnalysis"), b.PrePromotionAnalysis, false)
		check(blueGreenPath.Child("postPromotionAnalysis"), b.PostPromotionAnalysis, false)
	}
	if c := r.Spec.Strategy.Canary; c != nil && c.Analysis != nil {
		check(canaryPath.Child("analysis"), &c.Analysis.RolloutAnalysis, true)
		if start := c.Analysis.StartingStep; start != nil && *start > 0 && int(*start) >= len(c.Steps) {
			r.warnf(canaryPath.Child("analysis", "startingStep"),
				"is past the last step, so the analysis runs only just before promotion; steps count from 0, and there are %d", len(c.Steps))
		}
	}
	for i, step := range r.Spec.Steps() {
		path := canaryPath.Child("steps").Index(i)
		check(path.Child("analysis"), step.Analysis, false)
		if step.Experiment == nil {
			continue
		}
		if runspec.Endless(step.Experiment) {
			r.warnf(path.Child("experiment"), "never ends by itself, so the update waits here for a person; set duration, or requiredForCompletion on an analysis")
		}
		for j, a := range step.Experiment.Analyses {
			// An Experiment ends the analyses that it does not wait for, so those may be endless.
			analysis := &v1alpha1.RolloutAnalysis{Templates: []v1alpha1.AnalysisTemplateRef{a.TemplateRef()}, Args: a.Args}
			check(path.Child("experiment", "analyses").Index(j), analysis, !a.RequiredForCompletion)
		}
	}
}

// asStored adds the fields that a fieldRef can read only once the Rollout is in
// a cluster.
func (r *rollout) asStored() *v1alpha1.Rollout {
	stored := r.DeepCopy()
	stored.Name = cmp.Or(stored.Name, stored.GenerateName)
	stored.Namespace = cmp.Or(stored.Namespace, metav1.NamespaceDefault)
	stored.UID, stored.ResourceVersion, stored.Generation = "uid", "1", 1
	stored.CreationTimestamp = metav1.Unix(1, 0)
	stored.Spec.Replicas = new(stored.Spec.DesiredReplicas())
	return stored
}

func (r *rollout) checkGate(gate runspec.Gate, build builder) {
	if r.Spec.WorkloadRef != nil && r.workload == nil && slices.ContainsFunc(gate.Analysis.Args, readsWorkload) {
		return
	}
	spec, ok := r.merge(gate.Path, build)
	if !ok {
		return
	}
	declared := make([]string, len(spec.Args))
	for i, arg := range spec.Args {
		declared[i] = arg.Name
	}
	for i, arg := range gate.Analysis.Args {
		if !slices.Contains(declared, arg.Name) {
			r.warnf(gate.Path.Child("args").Index(i).Child("name"), "no template declares the arg %q, so it is dropped%s", arg.Name, suggest(arg.Name, declared))
		}
	}
	// It fails if the metrics depend on what a Secret holds.
	if metrics, err := runspec.ResolveMasked(&spec); err == nil && !slices.ContainsFunc(metrics, canStop) {
		r.warnf(gate.Path, "this gate cannot fail: each of its metrics is a dry run, or passes or pauses whatever it measures")
	}
}

func readsWorkload(arg v1alpha1.AnalysisRunArgument) bool {
	if arg.ValueFrom == nil || arg.ValueFrom.FieldRef == nil {
		return false
	}
	path := arg.ValueFrom.FieldRef.FieldPath
	return strings.HasPrefix(path, "spec.template") || strings.HasPrefix(path, "spec.selector")
}

func suggest(word string, candidates []string) string {
	if meant := nearest(word, candidates); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ""
}

// A builder makes the spec of a run from the templates that find gives it.
type builder func(find runspec.Lookup) (v1alpha1.AnalysisRunSpec, field.ErrorList, error)

// merge runs build on the templates among the files, and reports what goes
// wrong only in this use of them, at path.
func (s *subject) merge(path *field.Path, build builder) (spec v1alpha1.AnalysisRunSpec, ok bool) {
	conclusive := true
	var used []*template
	spec, invalid, err := build(func(name string, clusterScope bool) (*v1alpha1.AnalysisTemplateSpec, error) {
		t := s.lookUp(path, v1alpha1.AnalysisTemplateRef{TemplateName: name, ClusterScope: &clusterScope})
		// A missing template may hold any arg or metric, and a faulty one has
		// its own findings.
		if t == nil || t.faulty {
			conclusive = false
			return nil, nil
		}
		used = append(used, t)
		return &t.spec, nil
	})
	if err != nil {
		s.errorf(path, "%v", err)
	} else if conclusive {
		s.refuse(invalid)
		watched := noticesSilence(spec.Metrics, spec.DryRun)
		for _, t := range used {
			t.ifAlone, t.watched = nil, t.watched || watched
		}
	}
	return spec, err == nil && conclusive && len(invalid) == 0
}

// lookUp returns the template that ref, at path, names, or notes its absence.
func (s *subject) lookUp(path *field.Path, ref v1alpha1.AnalysisTemplateRef) *template {
	find := func(clusterScope bool) (string, *manifest.Object) {
		if clusterScope {
			kind := v1alpha1.KindClusterAnalysisTemplate
			return kind, s.files.find(s.object, v1alpha1.GroupVersion.WithKind(kind).GroupKind(), "", ref.TemplateName)
		}
		kind := v1alpha1.KindAnalysisTemplate
		return kind, s.files.beside(s.object, v1alpha1.GroupVersion.WithKind(kind).GroupKind(), ref.TemplateName)
	}
	kind, o := find(ref.IsClusterScope())
	if o != nil {
		return s.checkTemplate(o)
	}
	if otherKind, other := find(!ref.IsClusterScope()); other != nil {
		s.warnf(path, "%s %s is not among the files, but %s has that name (%s); did you mean clusterScope: %t?",
			kind, ref.TemplateName, otherKind, other.Position, !ref.IsClusterScope())
	} else {
		s.notFound(path.String(), kind, ref.TemplateName)
	}
	return nil
}
