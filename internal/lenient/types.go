package lenient

import (
	"slices"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// AddToScheme registers this package's types in place of v1alpha1's: a scheme
// can hold only one of the two.
//
// An object with Errors lacks the values that they name. Write to it with a
// patch, since an update would erase those values from the cluster.
func AddToScheme(s *runtime.Scheme) error {
	register[Rollout](s, v1alpha1.KindRollout)
	register[AnalysisRun](s, v1alpha1.KindAnalysisRun)
	register[AnalysisTemplate](s, v1alpha1.KindAnalysisTemplate)
	register[ClusterAnalysisTemplate](s, v1alpha1.KindClusterAnalysisTemplate)
	register[Experiment](s, v1alpha1.KindExperiment)
	metav1.AddToGroupVersion(s, v1alpha1.GroupVersion)
	return nil
}

func register[T any, P object[T]](s *runtime.Scheme, kind string) {
	s.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind(kind), P(new(T)))
	s.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind(kind+"List"), &List[T, P]{})
}

type object[T any] interface {
	*T
	runtime.Object
	DeepCopy() *T
}

// List is a list of one of this package's types.
type List[T any, P object[T]] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []T `json:"items"`
}

// UnmarshalJSON spares client-go's decoder a description of every type in T,
// which it would keep for good and never use.
func (l *List[T, P]) UnmarshalJSON(data []byte) error {
	type plain List[T, P]
	return fastjson.Unmarshal(data, (*plain)(l), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// DeepCopyObject implements runtime.Object.
func (l *List[T, P]) DeepCopyObject() runtime.Object {
	out := &List[T, P]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]T, len(l.Items))}
	for i := range l.Items {
		out.Items[i] = *P(&l.Items[i]).DeepCopy()
	}
	return out
}

// Rollout is a v1alpha1.Rollout that always decodes.
type Rollout struct {
	v1alpha1.Rollout `json:",inline"`

	// Errors are the values that were left out.
	Errors field.ErrorList `json:"-"`
}

// RolloutList is a list of Rollouts.
type RolloutList = List[Rollout, *Rollout]

// UnmarshalJSON implements json.Unmarshaler.
func (o *Rollout) UnmarshalJSON(data []byte) (err error) {
	o.Errors, err = Decode(data, &o.Rollout)
	return err
}

// DeepCopy returns a copy of o, with its Errors.
func (o *Rollout) DeepCopy() *Rollout {
	return &Rollout{Rollout: *o.Rollout.DeepCopy(), Errors: slices.Clone(o.Errors)}
}

// DeepCopyObject implements runtime.Object.
func (o *Rollout) DeepCopyObject() runtime.Object { return o.DeepCopy() }

// AnalysisRun is a v1alpha1.AnalysisRun that always decodes.
type AnalysisRun struct {
	v1alpha1.AnalysisRun `json:",inline"`

	// Errors are the values that were left out.
	Errors field.ErrorList `json:"-"`
}

// AnalysisRunList is a list of AnalysisRuns.
type AnalysisRunList = List[AnalysisRun, *AnalysisRun]

// UnmarshalJSON implements json.Unmarshaler.
func (o *AnalysisRun) UnmarshalJSON(data []byte) (err error) {
	o.Errors, err = Decode(data, &o.AnalysisRun)
	return err
}

// DeepCopy returns a copy of o, with its Errors.
func (o *AnalysisRun) DeepCopy() *AnalysisRun {
	return &AnalysisRun{AnalysisRun: *o.AnalysisRun.DeepCopy(), Errors: slices.Clone(o.Errors)}
}

// DeepCopyObject implements runtime.Object.
func (o *AnalysisRun) DeepCopyObject() runtime.Object { return o.DeepCopy() }

// AnalysisTemplate is a v1alpha1.AnalysisTemplate that always decodes.
type AnalysisTemplate struct {
	v1alpha1.AnalysisTemplate `json:",inline"`

	// Errors are the values that were left out.
	Errors field.ErrorList `json:"-"`
}

// AnalysisTemplateList is a list of AnalysisTemplates.
type AnalysisTemplateList = List[AnalysisTemplate, *AnalysisTemplate]

// UnmarshalJSON implements json.Unmarshaler.
func (o *AnalysisTemplate) UnmarshalJSON(data []byte) (err error) {
	o.Errors, err = Decode(data, &o.AnalysisTemplate)
	return err
}

// DeepCopy returns a copy of o, with its Errors.
func (o *AnalysisTemplate) DeepCopy() *AnalysisTemplate {
	return &AnalysisTemplate{AnalysisTemplate: *o.AnalysisTemplate.DeepCopy(), Errors: slices.Clone(o.Errors)}
}

// DeepCopyObject implements runtime.Object.
func (o *AnalysisTemplate) DeepCopyObject() runtime.Object { return o.DeepCopy() }

// ClusterAnalysisTemplate is a v1alpha1.ClusterAnalysisTemplate that always decodes.
type ClusterAnalysisTemplate struct {
	v1alpha1.ClusterAnalysisTemplate `json:",inline"`

	// Errors are the values that were left out.
	Errors field.ErrorList `json:"-"`
}

// ClusterAnalysisTemplateList is a list of ClusterAnalysisTemplates.
type ClusterAnalysisTemplateList = List[ClusterAnalysisTemplate, *ClusterAnalysisTemplate]

// UnmarshalJSON implements json.Unmarshaler.
func (o *ClusterAnalysisTemplate) UnmarshalJSON(data []byte) (err error) {
	o.Errors, err = Decode(data, &o.ClusterAnalysisTemplate)
	return err
}

// DeepCopy returns a copy of o, with its Errors.
func (o *ClusterAnalysisTemplate) DeepCopy() *ClusterAnalysisTemplate {
	return &ClusterAnalysisTemplate{ClusterAnalysisTemplate: *o.ClusterAnalysisTemplate.DeepCopy(), Errors: slices.Clone(o.Errors)}
}

// DeepCopyObject implements runtime.Object.
func (o *ClusterAnalysisTemplate) DeepCopyObject() runtime.Object { return o.DeepCopy() }

// Experiment is a v1alpha1.Experiment that always decodes.
type Experiment struct {
	v1alpha1.Experiment `json:",inline"`

	// Errors are the values that were left out.
	Errors field.ErrorList `json:"-"`
}

// ExperimentList is a list of Experiments.
type ExperimentList = List[Experiment, *Experiment]

// UnmarshalJSON implements json.Unmarshaler.
func (o *Experiment) UnmarshalJSON(data []byte) (err error) {
	o.Errors, err = Decode(data, &o.Experiment)
	return err
}

// DeepCopy returns a copy of o, with its Errors.
func (o *Experiment) DeepCopy() *Experiment {
	return &Experiment{Experiment: *o.Experiment.DeepCopy(), Errors: slices.Clone(o.Errors)}
}

// DeepCopyObject implements runtime.Object.
func (o *Experiment) DeepCopyObject() runtime.Object { return o.DeepCopy() }
