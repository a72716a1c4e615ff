package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice-rollouts/sluice/analysis/providers"
	"github.com/sluice-rollouts/sluice/analysis/providers/compare"
	"github.com/sluice-rollouts/sluice/internal/backtest"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

type backtestFlags struct {
	templateFlags
	since, every, step, endless model.Duration
	until                       string
}

// durationFlag is a flag in Prometheus's syntax, which has days and weeks.
type durationFlag struct{ *model.Duration }

func (durationFlag) Type() string { return "duration" }

func newBacktestCommand() *cobra.Command {
	f := backtestFlags{since: model.Duration(7 * 24 * time.Hour), endless: model.Duration(30 * time.Minute)}
	cmd := &cobra.Command{
		Use:   "backtest -f TEMPLATE [--arg NAME=VALUE]... [--since 7d]",
		Short: "Replay an AnalysisTemplate over the history in Prometheus",
		Long: `Replay an AnalysisTemplate over the history in Prometheus, as if a rollout had
begun at each of many times. Report how often it would have passed, failed or had
no data, its worst periods, and each metric's range beside its conditions.`,
		Example: "  sluice backtest -f success-rate.yaml --arg service=shop --since 7d --address http://localhost:9090",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.Var(durationFlag{&f.since}, "since", "how much history to replay, such as 12h or 7d")
	flags.StringVar(&f.until, "until", "", "when the history ends, in RFC 3339 (default: now)")
	flags.Var(durationFlag{&f.every}, "every", "time between the starts of runs; 0s chooses one")
	flags.Var(durationFlag{&f.step}, "step", "resolution of the range queries; 0s chooses one")
	flags.Var(durationFlag{&f.endless}, "duration", "how long to measure a metric that has an interval and no count")
	return cmd
}

func (f *backtestFlags) run(cmd *cobra.Command) error {
	opts, err := f.options()
	if err != nil {
		return err
	}
	run, err := f.load(cmd.InOrStdin())
	if err != nil {
		return err
	}
	metrics, hidden, err := run.resolve()
	secrets := newRedactor(hidden)
	if err != nil {
		return secrets.error(err)
	}
	all, err := providers.All(providers.Settings{SigV4Hosts: f.sigV4Hosts})
	if err != nil {
		return err
	}
	progress := newProgressLine(cmd.ErrOrStderr())
	opts.Prometheus = all[runspec.Prometheus].(compare.Prometheus)
	opts.Namespace, opts.Secrets = run.Namespace, secrets
	opts.Progress = func(task string, done float64) { progress.show(secrets.Apply(task), done) }

	report, err := backtest.Run(cmd.Context(), metrics, opts)
	progress.clear()
	if err != nil {
		return secrets.error(err)
	}
	report.Redact(secrets.Apply)
	return f.output.write(cmd.OutOrStdout(), report, report.Text())
}

func (f *backtestFlags) options() (opts backtest.Options, err error) {
	now := time.Now()
	opts = backtest.Options{
		To: now, Every: time.Duration(f.every), Step: time.Duration(f.step), Endless: time.Duration(f.endless), Lenient: f.lenient,
	}
	if f.until != "" {
		if opts.To, err = time.Parse(time.RFC3339, f.until); err != nil || opts.To.After(now) {
			return opts, fmt.Errorf("--until is %q; give a time in the past, such as %s", f.until, now.UTC().Format(time.RFC3339))
		}
	}
	switch {
	case f.since <= 0:
		return opts, errors.New("--since must be more than 0, such as 7d")
	case opts.Step%time.Second != 0 || opts.Every%time.Second != 0:
		return opts, errors.New("--step and --every must be whole seconds")
	}
	opts.From = opts.To.Add(-time.Duration(f.since))
	return opts, nil
}

// A progressLine rewrites one line of a terminal. In a log, it writes a line
// for each quarter of a task.
type progressLine struct {
	w        io.Writer
	terminal bool
	last     string
}

func newProgressLine(w io.Writer) *progressLine {
	file, ok := w.(*os.File)
	return &progressLine{w: w, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (p *progressLine) show(task string, done float64) {
	percent, format := int(100*done), "\r\x1b[K%s"
	if !p.terminal {
		percent, format = percent-percent%25, "%s\n"
	}
	if line := fmt.Sprintf("%s: %d%%", task, percent); line != p.last {
		fmt.Fprintf(p.w, format, line)
		p.last = line
	}
}

func (p *progressLine) clear() {
	if p.terminal {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
