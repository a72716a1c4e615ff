package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/providers"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// analyzeExitCodes leave 1 to mean that the command could not run, as in all others.
var analyzeExitCodes = map[v1alpha1.AnalysisPhase]int{
	v1alpha1.AnalysisPhaseFailed:       2,
	v1alpha1.AnalysisPhaseInconclusive: 3,
	v1alpha1.AnalysisPhaseError:        4,
}

type analyzeFlags struct {
	templateFlags
	once    bool
	timeout time.Duration
}

func newAnalyzeCommand() *cobra.Command {
	var f analyzeFlags
	cmd := &cobra.Command{
		Use:   "analyze -f TEMPLATE [--arg NAME=VALUE]...",
		Short: "Run an AnalysisTemplate now, with no cluster",
		Long: `Run an AnalysisTemplate now, with no cluster, and exit with its verdict:

  0  Successful
  1  the template or the flags are invalid
  2  Failed
  3  Inconclusive, or out of time
  4  Error

Metrics keep their counts and intervals. One that would run for ever is measured once.`,
		Example: "  sluice analyze -f success-rate.yaml --arg service=shop",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.once, "once", false, "measure each metric one time and at once, whatever its count, delay and limits")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "give up after this long (default: no limit)")
	return cmd
}

func (f *analyzeFlags) run(cmd *cobra.Command) error {
	run, err := f.load(cmd.InOrStdin())
	if err != nil {
		return err
	}
	if err := f.bound(run); err != nil {
		return err
	}
	all, err := providers.All(providers.Settings{SigV4Hosts: f.sigV4Hosts})
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	if f.timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	status, err := analysis.Execute(ctx, run.AnalysisRun, analysis.Local{
		Providers: all, Namespace: run.Namespace, Secrets: run.secret, Progress: measurementLog(cmd.ErrOrStderr()),
	})
	if errors.Is(err, context.DeadlineExceeded) {
		status.Phase, status.Message = v1alpha1.AnalysisPhaseInconclusive, fmt.Sprintf("no verdict within --timeout %s", f.timeout)
	} else if err != nil {
		return fmt.Errorf("stopped before a verdict: %w", err)
	}
	err = f.output.write(cmd.OutOrStdout(), status, describeVerdict(status))
	if err != nil || status.Phase == v1alpha1.AnalysisPhaseSuccessful {
		return err
	}
	return exitCode(analyzeExitCodes[status.Phase])
}

// bound makes sure that every metric of run can be measured here, and ends.
func (f *analyzeFlags) bound(run *localRun) error {
	metrics, hidden, err := run.resolve()
	if err != nil {
		return newRedactor(hidden).error(err)
	}
	for i, resolved := range metrics {
		m := &run.Spec.Metrics[i]
		_, compares := m.Provider.Plugin[comparespec.Name]
		switch {
		case m.Provider.Job != nil:
			return fmt.Errorf("metric %q uses the job provider, which needs a cluster", m.Name)
		case f.once && compares:
			return fmt.Errorf("metric %q uses %s, which cannot judge from one measurement; leave out --once", m.Name, comparespec.Name)
		case f.once:
			m.InitialDelay = ""
			measureOnce(m)
		case resolved.Rules.Count == 0 && resolved.Rules.ConsecutiveSuccessLimit == 0:
			measureOnce(m)
		}
	}
	return nil
}

// measureOnce makes the first measurement of m its verdict, be that an Error.
func measureOnce(m *v1alpha1.Metric) {
	m.Interval, m.Count = "", nil
	m.FailureLimit, m.InconclusiveLimit, m.ConsecutiveSuccessLimit = nil, nil, nil
	m.ConsecutiveErrorLimit = new(intstr.FromInt32(0))
}

// measurementLog returns a function that prints each measurement as it comes.
func measurementLog(w io.Writer) func(v1alpha1.AnalysisRunStatus) {
	printed := map[string]*v1alpha1.Measurement{}
	return func(status v1alpha1.AnalysisRunStatus) {
		for _, result := range status.MetricResults {
			m := verdict.Last(&result)
			if m == nil || reflect.DeepEqual(m, printed[result.Name]) {
				continue
			}
			printed[result.Name] = m
			fmt.Fprintf(w, "%s  %s  %s  %s\n", time.Now().Format(time.TimeOnly), result.Name, m.Phase, printable(cmp.Or(m.Message, m.Value)))
		}
	}
}

func describeVerdict(status v1alpha1.AnalysisRunStatus) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "METRIC\tPHASE\tLAST VALUE")
	for _, result := range status.MetricResults {
		name, value := result.Name, "none"
		if result.DryRun {
			name += " (dry run)"
		}
		if m := verdict.Last(&result); m != nil && m.Value != "" {
			value = m.Value
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", name, result.Phase, printable(value))
	}
	_ = table.Flush() // A Builder takes every write.
	fmt.Fprintf(&b, "\n%s", status.Phase)
	if status.Message != "" {
		fmt.Fprintf(&b, ": %s", printable(status.Message))
	}
	return b.String() + "\n"
}

// printable keeps a server's reply from moving the cursor or starting a line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func writeIndented(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
