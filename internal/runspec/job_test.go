package runspec

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

const jobArgs = `args: [{name: plain, value: "{{args.a-b}}$"}, {name: plain},
	{name: a-b, valueFrom: {secretKeyRef: {name: s, key: one}}}, {name: a_b, valueFrom: {secretKeyRef: {name: s, key: two}}}]`

var kubeletToken = regexp.MustCompile(`(?s)\$\$|\$\([^)]*\)|\$.`)

// expand follows Kubernetes' third_party/forked/golang/expansion/expand.go.
func expand(text string, env map[string]string) string {
	return kubeletToken.ReplaceAllStringFunc(text, func(token string) string {
		if token == "$$" {
			return "$"
		}
		if value, ok := env[token[2:max(2, len(token)-1)]]; ok {
			return value
		}
		return token
	})
}

// started returns the words and variables that the kubelet gives c.
func started(c corev1.Container, secrets map[string]string) (words []string, env map[string]string) {
	env = map[string]string{}
	for _, v := range c.Env {
		if env[v.Name] = expand(v.Value, env); v.ValueFrom != nil {
			env[v.Name] = secrets[v.ValueFrom.SecretKeyRef.Key]
		}
	}
	for _, word := range append(c.Command, c.Args...) {
		words = append(words, expand(word, env))
	}
	return words, env
}

func TestAContainerGetsTheSameTextByReference(t *testing.T) {
	texts := []string{"{{args.a-b}}", "Bearer {{ args.a_b }}{{args.a-b}}", "echo $(curl -H {{args.a-b}} $$) $(OWN) $$(OWN)", "{{args.plain}}{{args.a_b}}"}
	parts := []string{"$", "$$", "(", ")", "$(", "$(OWN)", "x ", "{{args.a-b}}", "{{args.a_b}}", "{{args.plain}}", "{{ end }}"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text string
		for range 1 + random.IntN(7) {
			text += parts[random.IntN(len(parts))]
		}
		texts = append(texts, text)
	}
	spec := decode[v1alpha1.AnalysisRunSpec](t, `{`+jobArgs+`, metrics: [{name: m, provider: {job: {spec: {}}}}]}`)
	written := &spec.Metrics[0].Provider.Job.Spec.Template.Spec
	secrets := map[string]string{"one": "swordfish", "two": "hunter2"}
	for _, text := range texts {
		written.Containers = []corev1.Container{{Command: []string{text}, Args: []string{"-", text},
			Env: []corev1.EnvVar{{Name: "OWN", Value: "own"}, {Name: "SLUICE_ARG_A_B", Value: text}}}}
		written.InitContainers = written.Containers
		metrics, err := Resolve(spec, map[string]string{"a-b": secrets["one"], "a_b": secrets["two"]})
		if err != nil {
			t.Fatal(err)
		}
		pod := &metrics[0].Spec.Provider.Job.Spec.Template.Spec
		wantWords, wantEnv := started(pod.Containers[0], nil)

		ReferToSecrets(pod, written, spec.Args)
		if stored, _ := json.Marshal(pod); strings.Contains(string(stored), "swordfish") || strings.Contains(string(stored), "hunter2") {
			t.Fatalf("%s: a Secret is in %s", text, stored)
		}
		for _, c := range []corev1.Container{pod.InitContainers[0], pod.Containers[0]} {
			if words, env := started(c, secrets); !cmp.Equal(words, wantWords) || env["SLUICE_ARG_A_B"] != wantEnv["SLUICE_ARG_A_B"] {
				t.Fatalf("%s, stored as %s, gives %q and %q; want %q", text, c.Command[0], words, env, wantWords)
			}
		}
	}
}

func TestExposures(t *testing.T) {
	spec := decode[v1alpha1.AnalysisRunSpec](t, `{`+jobArgs+`, metrics: [{provider: {job: {
		metadata: {labels: {"{{args.a_b}}": "{{args.plain}}"}},
		spec: {template: {metadata: {annotations: {token: "{{args.a-b}}"}}, spec: {containers: [{
			command: ["{{args.a-b}}"], env: [{name: "{{args.a_b}}", value: "{{args.a-b}}"}],
			readinessProbe: {exec: {command: ["{{args.a-b}}"]}}}]}}}}}}]}`)
	got, err := Exposures(spec.Metrics[0].Provider.Job, spec.Args)
	want := []Exposure{
		{"metadata.labels", "a_b"},
		{"spec.template.metadata.annotations.token", "a-b"},
		{"spec.template.spec.containers[0].env[0].name", "a_b"},
		{"spec.template.spec.containers[0].readinessProbe.exec.command[0]", "a-b"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
