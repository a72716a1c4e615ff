package outcome

import (
	"strings"
	"testing"
	"unicode/utf8"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// replicaSet reads "hash number", followed by any of "was=1,2", "replaces=a" and a record.
func replicaSet(text string) *appsv1.ReplicaSet {
	words := strings.Fields(text)
	annotations := map[string]string{v1alpha1.AnnotationRevision: words[1]}
	for _, word := range words[2:] {
		key, value, found := strings.Cut(word, "=")
		if !found {
			annotations[v1alpha1.AnnotationOutcome] = word
			continue
		}
		annotations[map[string]string{"was": v1alpha1.AnnotationRevisionHistory, "replaces": v1alpha1.AnnotationReplaces}[key]] = value
	}
	return &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.LabelPodTemplateHash: words[0]}, Annotations: annotations}}
}

func TestOf(t *testing.T) {
	const (
		atC     = "currentPodHash: c, stableRS: c"
		aborted = `{"revision":2,"result":"Aborted","reason":"why","everStable":"No"}`
	)
	tests := map[string]struct {
		sets   []string
		status string
		// want is "Result/EverStable" for each set.
		want string
	}{
		"all made by Argo Rollouts":      {[]string{"a 1", "b 2", "c 3"}, atC, "Unknown/ Unknown/ Stable/Yes"},
		"mid-update under Argo Rollouts": {[]string{"a 1", "b 2", "c 3"}, "currentPodHash: c, stableRS: a", "Stable/Yes NotPromoted/No Updating/No"},
		"no records, one not promoted": {
			[]string{"a 1", "b 2 replaces=a", "c 3 replaces=a"}, atC, "WasStable/Yes NotPromoted/No Stable/Yes",
		},
		"no records, all promoted": {
			[]string{"a 1", "b 2 replaces=a", "c 3 replaces=b"}, atC, "WasStable/Yes WasStable/Yes Stable/Yes",
		},
		"no records, undone":         {[]string{"b 2 replaces=c", "c 3 was=1"}, atC, "NotPromoted/No Stable/Yes"},
		"undone under Argo Rollouts": {[]string{"b 2", "c 3 was=1"}, atC, "Unknown/ Stable/Yes"},
		"taken over later":           {[]string{"a 1", "b 2", "c 3 replaces=a"}, atC, "WasStable/Yes NotPromoted/No Stable/Yes"},
		"followed up by Argo Rollouts": {
			[]string{`b 2 replaces=a {"revision":2,"result":"Updating","everStable":"No"}`, "c 3"}, atC, "Unknown/ Stable/Yes",
		},
		"its successor deleted":           {[]string{"a 1 replaces=z", "c 3 replaces=b"}, atC, "Unknown/ Stable/Yes"},
		"an earlier attempt left no sign": {[]string{"b 5 was=1 replaces=a", "c 6 replaces=a"}, atC, "Unknown/ Stable/Yes"},
		"a record needs no witness":       {[]string{"b 2 " + aborted, "c 9"}, atC, "Aborted/No Stable/Yes"},
		"a record of an earlier number":   {[]string{"b 4 was=2 " + aborted, "c 5"}, atC, "Unknown/ Stable/Yes"},
		"a record that status belies":     {[]string{"c 2 " + aborted}, atC, "Stable/Yes"},
		"a record that does not parse":    {[]string{"b 2 {", "c 3"}, atC, "Unknown/ Stable/Yes"},
		"aborted now":                     {[]string{"a 1", "b 2"}, "currentPodHash: b, stableRS: a, abort: true", "Stable/Yes Aborted/No"},
		"returned to, not yet renumbered": {[]string{"a 1", "b 2"}, "currentPodHash: a, stableRS: b", "Updating/ Stable/Yes"},
		"a record still in status": {
			[]string{"a 1", "b 2"}, `currentPodHash: c, stableRS: a, conditions: [{type: OutcomeCheckpoint, reason: V1, message: '{"b":` + aborted + `}'}]`,
			"Stable/Yes Aborted/No",
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var status v1alpha1.RolloutStatus
			if err := yaml.UnmarshalStrict([]byte("{"+tt.status+"}"), &status); err != nil {
				t.Fatal(err)
			}
			var sets []*appsv1.ReplicaSet
			for _, text := range tt.sets {
				sets = append(sets, replicaSet(text))
			}
			var got []string
			for _, rs := range sets {
				r := Of(rs, sets, &status)
				got = append(got, string(r.Result)+"/"+string(r.EverStable))
			}
			if strings.Join(got, " ") != tt.want {
				t.Errorf("got %s; want %s", got, tt.want)
			}
		})
	}
}

func TestALongReasonIsCutBetweenCharacters(t *testing.T) {
	if got := ReasonIn("aborted: x" + strings.Repeat("é", 5000)); len(got) > maxReason+len("…") || !utf8.ValidString(got) || !strings.HasPrefix(got, "xé") {
		t.Errorf("got %q", got)
	}
}
