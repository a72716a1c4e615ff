package cluster

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
)

func TestAChangeWakesJustTheRolloutsThatReadTheObject(t *testing.T) {
	rollouts := []types.NamespacedName{{Namespace: "shop", Name: "a"}, {Namespace: "shop", Name: "b"}, {Namespace: "shop", Name: "c"}}
	services := []Key{{Service, "shop", "x"}, {Service, "shop", "y"}}
	rapid.Check(t, func(t *rapid.T) {
		var w Watchers
		reads := map[types.NamespacedName][]Key{}
		readersOf := func(keys ...Key) []types.NamespacedName {
			return slices.DeleteFunc(slices.Clone(rollouts), func(r types.NamespacedName) bool {
				return !slices.ContainsFunc(keys, func(key Key) bool { return slices.Contains(reads[r], key) })
			})
		}
		for range rapid.IntRange(1, 40).Draw(t, "changes") {
			rollout := rapid.SampledFrom(rollouts).Draw(t, "rollout")
			if rapid.Bool().Draw(t, "add") {
				key := rapid.SampledFrom(services).Draw(t, "key")
				w.Add(rollout, key)
				reads[rollout] = append(reads[rollout], key)
			} else {
				kept := rapid.SliceOfN(rapid.SampledFrom(services), 0, 2).Draw(t, "kept")
				w.Keep(rollout, kept)
				reads[rollout] = slices.DeleteFunc(reads[rollout], func(key Key) bool { return !slices.Contains(kept, key) })
			}

			for _, key := range services {
				changed := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
				if got, want := w.Of(Service, changed), readersOf(key); !slices.Equal(got, want) {
					t.Fatalf("%s wakes %v, want %v", key, got, want)
				}
			}
			got := w.OfKind(Service)
			slices.SortFunc(got, func(a, b types.NamespacedName) int { return strings.Compare(a.Name, b.Name) })
			if want := readersOf(services...); !slices.Equal(got, want) {
				t.Fatalf("Services wake %v, want %v", got, want)
			}
		}

		for _, rollout := range rollouts {
			w.Keep(rollout, nil)
		}
		if left := len(w.byName) + len(w.readers.first) + len(w.readers.others); left > 0 {
			t.Fatalf("%d entries outlast their Rollouts", left)
		}
	})
}
