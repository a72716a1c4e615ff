package runspec

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

var (
	// expandedField matches the paths in a Job where the kubelet expands $(NAME).
	expandedField = regexp.MustCompile(`^spec\.template\.spec\.(containers|initContainers)\[\d+\]\.((command|args)\[\d+\]|env\[\d+\]\.value)$`)
	notInVariable = regexp.MustCompile(`[^A-Z0-9]`)
)

// An Exposure is a Secret arg in a field of a Job that can hold only its value.
type Exposure struct {
	// Field is the path under provider.job.
	Field string
	Arg   string
}

// Advice says what is wrong with the field, and what to do.
func (e Exposure) Advice() string {
	return "the Secret arg " + e.Arg + " would show to all who can read Jobs or pods; use it only in a container's command, args or env, or make it a plain arg"
}

// Exposures lists the uses of Secret args that ReferToSecrets cannot take out of a Job.
func Exposures(written *v1alpha1.JobMetric, args []v1alpha1.Argument) ([]Exposure, error) {
	data, err := json.Marshal(written)
	if err != nil {
		return nil, err
	}
	secrets := secretArgs(args)
	var found []Exposure
	_, err = rewriteStrings(data, func(path, text string) string {
		for _, p := range split(text) {
			if _, secret := secrets[p.arg]; secret && p.kind == argPlaceholder && !expandedField.MatchString(path) {
				found = append(found, Exposure{path, p.arg})
			}
		}
		return text
	})
	return found, err
}

func secretArgs(args []v1alpha1.Argument) map[string]v1alpha1.SecretKeyRef {
	secrets := map[string]v1alpha1.SecretKeyRef{}
	for _, arg := range args {
		if arg.ValueFrom != nil && arg.ValueFrom.SecretKeyRef != nil {
			secrets[arg.Name] = *arg.ValueFrom.SecretKeyRef
		}
	}
	return secrets
}

// ReferToSecrets takes the values of Secret args out of the commands, args and
// env of pod, which is written with args filled in. It has the kubelet put them
// back, and returns the references that it added to pod for that.
func ReferToSecrets(pod, written *corev1.PodSpec, args []v1alpha1.Argument) []*corev1.SecretKeySelector {
	// A run may declare an arg twice, if only one of the two has a value.
	r := referrer{values: literals(mergerOf(&v1alpha1.AnalysisRunSpec{Args: args}).spec.Args), secrets: secretArgs(args)}
	for i := range written.InitContainers {
		r.container(&pod.InitContainers[i], &written.InitContainers[i])
	}
	for i := range written.Containers {
		r.container(&pod.Containers[i], &written.Containers[i])
	}
	return r.added
}

type referrer struct {
	values  values
	secrets map[string]v1alpha1.SecretKeyRef
	added   []*corev1.SecretKeySelector
}

func (r *referrer) container(c, written *corev1.Container) {
	var variables []corev1.EnvVar
	names := map[string]string{} // by arg
	variable := func(arg string) string {
		if names[arg] == "" {
			name := "SLUICE_ARG_" + notInVariable.ReplaceAllString(strings.ToUpper(arg), "_")
			for taken := func(v corev1.EnvVar) bool { return v.Name == name }; slices.ContainsFunc(c.Env, taken) || slices.ContainsFunc(variables, taken); {
				name += "_"
			}
			names[arg], variables = name, append(variables, corev1.EnvVar{Name: name, ValueFrom: r.source(arg)})
		}
		return names[arg]
	}
	for i, env := range written.Env {
		switch texts, args := r.cut(env.Value); {
		case len(args) == 1 && texts[0]+texts[1] == "":
			c.Env[i].Value, c.Env[i].ValueFrom = "", r.source(args[0])
		case len(args) > 0:
			c.Env[i].Value = withReferences(texts, args, variable)
		}
	}
	for _, list := range []struct{ filled, written []string }{{c.Command, written.Command}, {c.Args, written.Args}} {
		for i, word := range list.written {
			if texts, args := r.cut(word); len(args) > 0 {
				list.filled[i] = withReferences(texts, args, variable)
			}
		}
	}
	// A variable can refer only to those before it.
	c.Env = append(variables, c.Env...)
}

func (r *referrer) source(arg string) *corev1.EnvVarSource {
	ref := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: r.secrets[arg].Name}, Key: r.secrets[arg].Key}
	r.added = append(r.added, ref)
	return &corev1.EnvVarSource{SecretKeyRef: ref}
}

// cut returns the Secret args of written, and the texts around them with the
// other args filled in. There is one more of texts than of args.
func (r *referrer) cut(written string) (texts, args []string) {
	var text strings.Builder
	for _, p := range split(written) {
		_, secret := r.secrets[p.arg]
		switch value := r.values[p.arg]; {
		case p.kind == argPlaceholder && secret:
			texts, args = append(texts, text.String()), append(args, p.arg)
			text.Reset()
		case p.kind == argPlaceholder && value != nil:
			text.WriteString(*value)
		default:
			text.WriteString(p.text)
		}
	}
	return append(texts, text.String()), args
}

// withReferences joins texts with a $(VARIABLE) for each of args, such that the
// kubelet makes of the texts what it would have with the values between them.
//
// The kubelet takes $$ for a $. It reads from $( to the next ), and leaves all of
// that as it is unless it names a variable. So it would miss the references in
// $$(PRICE) and in the shell's $(curl -H $(TOKEN)), unless the first $ is doubled.
func withReferences(texts, args []string, variable func(arg string) string) string {
	// No process can be given a NUL, so one can stand for each arg.
	const hole = "\x00"
	for i := range texts {
		texts[i] = strings.ReplaceAll(texts[i], hole, "")
	}
	text := strings.Join(texts, hole)
	closable := strings.LastIndexByte(text, ')')
	var escaped strings.Builder
	for i := 0; i < len(text); {
		token := text[i : i+1]
		if token == "$" {
			token = text[i:min(i+2, len(text))]
		}
		if token == "$(" && i < closable {
			token = text[i : i+strings.IndexByte(text[i:], ')')+1]
		}
		if i += len(token); token == "$(" || strings.Contains(token, hole) {
			token = strings.ReplaceAll(token, "$", "$$")
		}
		escaped.WriteString(token)
	}
	texts = strings.Split(escaped.String(), hole)
	for i, arg := range args {
		texts[i] += "$(" + variable(arg) + ")"
	}
	return strings.Join(texts, "")
}
