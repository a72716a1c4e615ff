package packed

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

func checkRoundTrip(t *testing.T, obj runtime.Object) {
	t.Helper()
	packed := reflect.ValueOf(obj).Elem()
	got := reflect.New(packed.Type())
	pack(packed).unpack(got.Elem())
	if !reflect.DeepEqual(got.Interface(), obj) {
		everything := cmp.Exporter(func(reflect.Type) bool { return true })
		t.Fatalf("a %T came back changed (-packed +unpacked):\n%s", obj, cmp.Diff(obj, got.Interface(), everything))
	}
}

func TestRandomObjectsComeBackTheSame(t *testing.T) {
	for seed := range int64(100) {
		// An empty list, map or struct is as likely as none.
		filler := randfill.NewWithSeed(seed).NilChance(0.3).NumElements(0, 2).Funcs(
			func(raw *runtime.RawExtension, c randfill.Continue) { c.Fill(&raw.Raw) },
		)
		for _, obj := range []runtime.Object{
			&v1alpha1.Rollout{}, &v1alpha1.AnalysisRun{}, &v1alpha1.Experiment{}, &appsv1.ReplicaSet{},
			&corev1.Service{}, &networkingv1.Ingress{}, &autoscalingv2.HorizontalPodAutoscaler{},
		} {
			filler.Fill(obj)
			checkRoundTrip(t, obj)
		}
	}
}

func TestUnusualValuesComeBackTheSame(t *testing.T) {
	created := func(at time.Time) runtime.Object {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(at), DeletionTimestamp: &metav1.Time{}}}
	}
	for name, obj := range map[string]runtime.Object{
		"nothing":                &corev1.Service{},
		"a decoded time":         created(time.Unix(1_700_000_000, 0)),
		"a time before 1970":     created(time.Unix(-1, 0)),
		"a time in UTC":          created(time.Unix(1_700_000_000, 0).UTC()),
		"a time with a fraction": created(time.Unix(1_700_000_000, 1)),
		"quantities": &corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{
			"cpu": resource.MustParse("0.5"), "memory": resource.MustParse("1Gi"), "pods": {},
		}}},
		"a JSON tree": &unstructured.Unstructured{Object: map[string]any{
			"null": nil, "": "", "text": "\x00\xff", "no": false, "yes": true,
			"numbers": []any{int64(0), int64(math.MinInt64), 0.0, 1.0, math.MaxFloat64},
			"empty":   []any{[]any{}, []any(nil), map[string]any{}, map[string]any(nil), nil},
			"foreign": []any{int32(1), []string{"a"}},
		}},
	} {
		t.Run(name, func(t *testing.T) { checkRoundTrip(t, obj) })
	}
}
