package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

func readRuns(ctx context.Context, r cluster.Reader, s *model.Snapshot) error {
	runs, err := cluster.List[*lenient.AnalysisRun](ctx, r, cluster.Query{Kind: cluster.AnalysisRun, Namespace: s.Rollout.Namespace, Owner: s.Rollout.Name})
	if err != nil {
		return err
	}
	slices.SortFunc(runs, func(a, b *lenient.AnalysisRun) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	s.Runs = make([]model.Run, len(runs))
	for i, run := range runs {
		s.Runs[i] = model.Run{
			Name:       run.Name,
			Hash:       run.Labels[v1alpha1.LabelPodTemplateHash],
			Step:       run.Labels[v1alpha1.LabelStepIndex],
			Phase:      cmp.Or(run.Status.Phase, v1alpha1.AnalysisPhasePending),
			Message:    run.Status.Message,
			Terminated: run.Spec.Terminate,
			Foreign:    !metav1.IsControlledBy(run, s.Rollout),
		}
		if at := run.Status.CompletedAt; at != nil {
			s.Runs[i].EndedAt = at.Time
		}
		if named := s.Rollout.Status.Canary.CurrentBackgroundAnalysisRunStatus; named != nil && named.Name == run.Name {
			s.Runs[i].Exposure, s.Runs[i].Standing = evidence.ExposureOf(&run.AnalysisRun), evidence.StandingOf(&run.AnalysisRun)
		}
	}
	return nil
}

// checkGates builds every gate's run, so that a bad one is reported before any
// pod starts. It does so again only when the spec or a template has changed.
func checkGates(ctx context.Context, r cluster.Reader, s *model.Snapshot, memory *Memory) {
	changed := func(v cluster.Version) bool {
		obj, err := r.Get(ctx, v.Key)
		return err != nil || obj == nil || obj.GetResourceVersion() != v.ResourceVersion
	}
	if memory.gates != nil && !slices.ContainsFunc(memory.gates, changed) {
		return
	}
	memory.gates = nil
	templates := Templates{Reader: r, Namespace: s.Rollout.Namespace, read: []cluster.Version{}}
	stable := cmp.Or(s.Rollout.Status.StableRS, s.Hash)
	for i, step := range s.Rollout.Spec.Steps() {
		if step.Experiment == nil {
			continue
		}
		if _, err := templates.ExperimentAnalyses(ctx, s.Rollout, i, stable, s.Hash); err != nil {
			invalidate(s, err.Error())
			return
		}
	}
	for _, gate := range model.Gates(&s.Rollout.Spec.Strategy) {
		if _, err := templates.RunSpec(ctx, s.Rollout, gate, stable, s.Hash); err != nil {
			invalidate(s, err.Error())
			return
		}
	}
	memory.gates = templates.read
}

// Templates finds the analysis templates that one namespace can use.
type Templates struct {
	Reader    cluster.Reader
	Namespace string

	read []cluster.Version
}

// RunSpec builds the spec of a gate's run.
func (t *Templates) RunSpec(ctx context.Context, rollout *v1alpha1.Rollout, gate model.Gate, stable, latest string) (v1alpha1.AnalysisRunSpec, error) {
	spec, invalid, err := runspec.Build(runspec.Gate{
		Path:       gate.Path(),
		Analysis:   gate.Analysis,
		Background: gate.Type == v1alpha1.RolloutTypeBackground,
		Rollout:    rollout,
		StableHash: stable,
		LatestHash: latest,
	}, t.Lookup(ctx))
	if err != nil {
		return spec, fmt.Errorf("%s: %w", gate.Path(), err)
	}
	if len(invalid) > 0 {
		return spec, invalid[0]
	}
	return spec, nil
}

// Lookup returns the finder that package runspec asks for.
func (t *Templates) Lookup(ctx context.Context) runspec.Lookup {
	return func(name string, clusterScope bool) (*v1alpha1.AnalysisTemplateSpec, error) {
		key := cluster.Key{Kind: cluster.AnalysisTemplate, Namespace: t.Namespace, Name: name}
		if clusterScope {
			key = cluster.Key{Kind: cluster.ClusterAnalysisTemplate, Name: name}
		}
		obj, err := t.Reader.Get(ctx, key)
		var spec *v1alpha1.AnalysisTemplateSpec
		var undecodable field.ErrorList
		switch template := obj.(type) {
		case *lenient.AnalysisTemplate:
			spec, undecodable = &template.Spec, template.Errors
		case *lenient.ClusterAnalysisTemplate:
			spec, undecodable = &template.Spec, template.Errors
		default:
			return nil, err
		}
		if len(undecodable) > 0 {
			return nil, fmt.Errorf("%s: %w", key, undecodable[0])
		}
		t.read = append(t.read, cluster.Version{Key: key, ResourceVersion: obj.GetResourceVersion()})
		return spec, nil
	}
}
