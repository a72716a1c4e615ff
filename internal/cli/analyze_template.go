package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/manifest"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

// templateFlags are how analyze and backtest are given a template.
type templateFlags struct {
	files, args              []string
	name, namespace, address string
	output                   format
	lenient                  bool
	sigV4Hosts               []string
}

func (f *templateFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "file or directory with the template, its includes and its Secrets, or - for stdin; may be repeated")
	flags.StringVar(&f.name, "template", "", "name of the template, if the files hold several")
	flags.StringArrayVar(&f.args, "arg", nil, "value of one of the template's args, as name=value; may be repeated")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "namespace that the run would be in (default: the template's, or \"default\")")
	flags.StringVar(&f.address, "address", "", "URL of Prometheus, in place of the template's")
	flags.BoolVar(&f.lenient, "lenient-verdicts", false, "judge as Argo Rollouts does, like the annotation "+v1alpha1.AnnotationLenientVerdicts)
	flags.StringSliceVar(&f.sigV4Hosts, "analysis-sigv4-hosts", nil, sigV4HostsUsage)
	f.output.register(cmd)
}

// A localRun is an AnalysisRun made from files, for no cluster.
type localRun struct {
	*v1alpha1.AnalysisRun
	// secrets holds the data of Secrets, by name.
	secrets map[string]map[string][]byte
}

// load makes a run of the template that the flags name.
func (f *templateFlags) load(stdin io.Reader) (*localRun, error) {
	if len(f.files) == 0 {
		return nil, errors.New("name the template's file with -f")
	}
	files, err := readTemplateFiles(f.files, stdin)
	if err != nil {
		return nil, err
	}
	template, err := files.choose(f.name)
	if err != nil {
		return nil, err
	}
	run := &localRun{&v1alpha1.AnalysisRun{ObjectMeta: metav1.ObjectMeta{Name: template.Name, Namespace: metav1.NamespaceDefault}}, files.secrets}
	for _, namespace := range []string{template.Namespace, f.namespace} {
		if namespace != "" {
			run.Namespace = namespace
		}
	}
	if f.lenient {
		run.Annotations = map[string]string{v1alpha1.AnnotationLenientVerdicts: "true"}
	}
	args, err := run.takeArgs(f.args, files.declaredArgs())
	if err != nil {
		return nil, err
	}
	spec, invalid, _ := runspec.FromTemplate(&template.Spec, args, files.find) // find returns no error.
	if len(invalid) > 0 {
		problems := make(manifest.Errors, len(invalid))
		for i, e := range invalid {
			message := strings.Replace(e.Error(), "give it a value", "give it a value with --arg", 1)
			problems[i] = &manifest.Error{Position: template.object.Locate(e.Field), Message: template.object.String() + ": " + message}
		}
		return nil, problems
	}
	run.Spec = *spec.DeepCopy()
	return run, run.redirect(f.address)
}

// takeArgs parses --arg. A value for an arg that comes from a Secret is put in
// that Secret, so that it is masked as it would be in a cluster.
func (r *localRun) takeArgs(given []string, declared map[string]v1alpha1.Argument) (args []v1alpha1.Argument, err error) {
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		arg, known := declared[name]
		switch {
		case !ok:
			return nil, errors.New("each --arg must be name=value")
		case !known:
			return nil, fmt.Errorf("--arg %s: the template has no such arg; it has %q", name, slices.Sorted(maps.Keys(declared)))
		case arg.ValueFrom != nil && arg.ValueFrom.SecretKeyRef != nil:
			r.setSecret(arg.ValueFrom.SecretKeyRef, value)
		default:
			args = append(args, v1alpha1.Argument{Name: name, Value: &value})
		}
	}
	return args, nil
}

func (r *localRun) setSecret(ref *v1alpha1.SecretKeyRef, value string) {
	if r.secrets[ref.Name] == nil {
		r.secrets[ref.Name] = map[string][]byte{}
	}
	r.secrets[ref.Name][ref.Key] = []byte(value)
}

// secret is an analysis.SecretSource. Files have no namespaces to keep apart.
func (r *localRun) secret(_ context.Context, _, name string) (map[string][]byte, error) {
	data, ok := r.secrets[name]
	if !ok {
		return nil, errors.New("it is not in the files; add its manifest with -f")
	}
	return data, nil
}

// resolve returns the run's metrics with their args filled in, and the values
// that came from Secrets, which the metrics and the error may hold.
func (r *localRun) resolve() (metrics []runspec.Metric, hidden map[string]string, err error) {
	hidden = map[string]string{}
	for _, arg := range r.Spec.Args {
		if arg.ValueFrom == nil || arg.ValueFrom.SecretKeyRef == nil {
			continue
		}
		ref := arg.ValueFrom.SecretKeyRef
		value, ok := r.secrets[ref.Name][ref.Key]
		if !ok {
			return nil, nil, fmt.Errorf("args.%[1]s is the key %[2]q of Secret %[3]s; add that Secret with -f, or give --arg %[1]s=VALUE", arg.Name, ref.Key, ref.Name)
		}
		hidden[arg.Name] = string(value)
	}
	metrics, err = runspec.Resolve(&r.Spec, hidden)
	return metrics, hidden, err
}

// redirect points the metrics that read Prometheus at address, if there is one.
func (r *localRun) redirect(address string) error {
	if address == "" {
		return nil
	}
	for _, metric := range r.Spec.Metrics {
		if p := metric.Provider.Prometheus; p != nil {
			p.Address = address
		}
		if settings, ok := metric.Provider.Plugin[comparespec.Name]; ok {
			redirected, err := comparespec.WithAddress(settings, address)
			if err != nil {
				return fmt.Errorf("metric %q: %w", metric.Name, err)
			}
			metric.Provider.Plugin[comparespec.Name] = redirected
		}
	}
	return nil
}
