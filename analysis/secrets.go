package analysis

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/mask"
	"github.com/sluice-rollouts/sluice/internal/runspec"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// KeyUnresolved marks an open measurement whose message is not its provider's,
// because its args could not be resolved. It holds the time since when.
const KeyUnresolved = "unresolved"

// unresolvedPatience is how long that may last before a person has to judge.
const unresolvedPatience = 10 * time.Minute

// A SecretSource returns the data of a Secret.
type SecretSource func(ctx context.Context, namespace, name string) (map[string][]byte, error)

// A vault reads Secrets for one measurement, and remembers what to mask in
// whatever is said about it. Nothing that it reads outlives the measurement.
type vault struct {
	source                            SecretSource
	runNamespace, controllerNamespace string
	mask                              mask.Mask
}

// Read implements Secrets.
func (v *vault) Read(ctx context.Context, scope Scope, name string, plain ...string) (map[string]string, error) {
	namespace := v.runNamespace
	if scope == ControllerNamespace {
		namespace = v.controllerNamespace
	}
	raw, err := v.get(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	data := make(map[string]string, len(raw))
	for key, value := range raw {
		data[key] = string(value)
		if !slices.Contains(plain, key) {
			v.Hide(data[key])
		}
	}
	return data, nil
}

// Hide implements Secrets.
func (v *vault) Hide(value string) { v.mask.Add(value) }

func (v *vault) get(ctx context.Context, namespace, name string) (map[string][]byte, error) {
	data, err := v.source(ctx, namespace, name)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s/%s: %w", namespace, name, err)
	}
	return data, nil
}

// resolve fills in the args of spec's metrics. Its error is not yet masked.
func (v *vault) resolve(ctx context.Context, spec *v1alpha1.AnalysisRunSpec) ([]runspec.Metric, error) {
	values := map[string]string{}
	secrets := map[string]map[string][]byte{}
	for _, arg := range spec.Args {
		if arg.ValueFrom == nil || arg.ValueFrom.SecretKeyRef == nil {
			continue
		}
		ref := arg.ValueFrom.SecretKeyRef
		if _, read := secrets[ref.Name]; !read {
			data, err := v.get(ctx, v.runNamespace, ref.Name)
			if err != nil {
				return nil, fmt.Errorf("%sargs.%s: %w", runspec.UnresolvedPrefix, arg.Name, err)
			}
			secrets[ref.Name] = data
		}
		value, ok := secrets[ref.Name][ref.Key]
		if !ok {
			return nil, fmt.Errorf("%sargs.%s: Secret %s/%s has no key %q", runspec.UnresolvedPrefix, arg.Name, v.runNamespace, ref.Name, ref.Key)
		}
		values[arg.Name] = string(value)
		v.mask.AddWithWords(string(value))
	}
	return runspec.Resolve(spec, values)
}

// holdOpen keeps a measurement open while its args cannot be resolved. An Error
// would start a second Job, and the outcome of the first would never be read.
func holdOpen(open *v1alpha1.Measurement, now time.Time, cause error) Reading {
	since := timeIn(open, KeyUnresolved, now)
	state := map[string]string{}
	maps.Copy(state, open.Metadata)
	state[KeyUnresolved] = since.UTC().Format(time.RFC3339)
	end := since.Add(unresolvedPatience)
	if !now.Before(end) {
		return Reading{
			Phase: v1alpha1.AnalysisPhaseInconclusive, Final: true, State: state,
			Message: fmt.Sprintf("%v; gave up after %.0f minutes", cause, unresolvedPatience.Minutes()),
		}
	}
	return Reading{
		Phase: v1alpha1.AnalysisPhaseRunning, ResumeAt: now.Add(verdict.ErrorRetry), State: state,
		Message: fmt.Sprintf("%v; waiting until %s", cause, end.UTC().Format(time.RFC3339)),
	}
}
