package kube

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
)

func TestTheIndexAgreesWithASearchOfEverything(t *testing.T) {
	groups := []string{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		x, stored := newIndex(cluster.Object.GetFinalizers), map[string]cluster.Object{}
		for range rapid.IntRange(1, 30).Draw(t, "changes") {
			obj := &corev1.Service{ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "name"),
				Finalizers: rapid.SliceOfN(rapid.SampledFrom(groups), 0, 3).Draw(t, "groups"),
			}}
			if rapid.Bool().Draw(t, "delete") {
				x.remove(obj)
				delete(stored, obj.Name)
			} else {
				if before := x.put(obj, obj); before != stored[obj.Name] {
					t.Fatalf("put replaced %v, want %v", before, stored[obj.Name])
				}
				stored[obj.Name] = obj
			}

			if got := x.get("shop", obj.Name); got != stored[obj.Name] {
				t.Fatalf("get gave %v, want %v", got, stored[obj.Name])
			}
			byName := func(a, b cluster.Object) int { return strings.Compare(a.GetName(), b.GetName()) }
			for _, g := range groups {
				want := slices.DeleteFunc(slices.SortedFunc(maps.Values(stored), byName), func(obj cluster.Object) bool {
					return !slices.Contains(obj.GetFinalizers(), g)
				})
				if got := slices.SortedFunc(slices.Values(x.in(g)), byName); !slices.Equal(got, want) {
					t.Fatalf("group %s has %v, want %v", g, got, want)
				}
				if _, kept := x.groups[g]; kept && len(want) == 0 {
					t.Fatalf("the empty group %s takes memory", g)
				}
			}
		}
	})
}
