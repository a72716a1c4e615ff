package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-rollouts/sluice/internal/lint"
)

func newLintCommand() *cobra.Command {
	var files []string
	var output string
	cmd := &cobra.Command{
		Use:   "lint -f FILE|DIR|-",
		Short: "Check manifests, with no cluster",
		Long: `Check Rollouts, analysis templates, AnalysisRuns and Experiments, with no cluster.

All of the files are checked together, so give their Services, routes and
autoscalers too. The exit code is 1 if there is an error. Warnings, and
references to objects that are not among the files, do not change it.`,
		Example: `  sluice lint -f rollout.yaml
  sluice lint -f manifests/
  helm template shop ./chart | sluice lint -f -`,
		// Arguments are files too, so that -f *.yaml checks all that it matches.
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(files)+len(args) == 0 {
				return errors.New("give a file, a directory or - with -f")
			}
			write, ok := lintWriters[output]
			if !ok {
				return fmt.Errorf("unknown output format %q; use json or yaml", output)
			}
			report, err := lintUntilSignal(cmd.Context(), append(files, args...), cmd.InOrStdin())
			if err != nil {
				return err
			}
			if err := write(cmd.OutOrStdout(), report); err != nil {
				return fmt.Errorf("writing the report: %w", err)
			}
			if report.Count(lint.Error) > 0 {
				return errors.New(report.Summary())
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a file, a directory, or - for standard input; may be repeated")
	cmd.Flags().StringVarP(&output, "output", "o", "", "output format: json or yaml")
	return ignoringKubeFlags(cmd)
}

// lintUntilSignal returns as soon as ctx ends, though a read of standard input
// cannot be interrupted. The checks hold nothing, so they can go with the process.
func lintUntilSignal(ctx context.Context, paths []string, stdin io.Reader) (lint.Report, error) {
	done := make(chan lint.Report, 1)
	go func() { done <- lint.Run(ctx, paths, stdin) }()
	select {
	case report := <-done:
		return report, context.Cause(ctx) // Checks that were cut short are no report.
	case <-ctx.Done():
		return lint.Report{}, context.Cause(ctx)
	}
}

var lintWriters = map[string]func(io.Writer, lint.Report) error{
	"": func(w io.Writer, report lint.Report) error {
		var text strings.Builder
		for _, finding := range report.Findings {
			fmt.Fprintln(&text, finding)
		}
		// A failure's summary is the command's error.
		if report.Count(lint.Error) == 0 {
			fmt.Fprintln(&text, report.Summary())
		}
		_, err := io.WriteString(w, text.String())
		return err
	},
	"json": func(w io.Writer, report lint.Report) error { return writeIndented(w, report) },
	"yaml": func(w io.Writer, report lint.Report) error { return writeYAML(w, report) },
}
