package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestLintCommand(t *testing.T) {
	const template = `apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: t}
spec:
  metrics:
  - name: m
    provider: {prometheus: {query: up}}
`
	tests := map[string]struct{ args, stdin, wantOut, wantErr string }{
		"a warning passes": {args: "-f -", stdin: template, wantOut: "set successCondition or failureCondition\n1 object checked: 0 errors, 1 warning\n"},
		"an error fails": {
			args: "-f -", stdin: template + "    cuont: 1\n",
			wantOut: `<stdin>:8: error: AnalysisTemplate/t: spec.metrics[0].cuont: unknown field; did you mean "count"?`,
			wantErr: "1 object checked: 1 error, 0 warnings",
		},
		"nothing to check":       {args: "-f -", wantOut: "nothing was checked"},
		"what a glob expands to": {args: "-f - absent.yaml", wantOut: "absent.yaml: error: cannot be read", wantErr: "1 error"},
		"JSON":                   {args: "-f - -o json", stdin: template, wantOut: `"line": 6,`},
		"YAML":                   {args: "-f - -o yaml", stdin: template, wantOut: "severity: warning"},
		"another format":         {args: "-f - -o xml", wantErr: "use json or yaml"},
		"no files":               {wantErr: "with -f"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			cmd := newLintCommand()
			cmd.SetArgs(strings.Fields(tt.args))
			cmd.SetIn(strings.NewReader(tt.stdin))
			cmd.SetOut(&out)
			cmd.SetErr(io.Discard)

			err := cmd.ExecuteContext(t.Context())
			if (err != nil) != (tt.wantErr != "") || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
				t.Errorf("error = %v; want %q", err, tt.wantErr)
			}
			if !strings.Contains(out.String(), tt.wantOut) {
				t.Errorf("printed %q; want %q", &out, tt.wantOut)
			}
		})
	}
}

func TestLintEndsOnASignal(t *testing.T) {
	stdin, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	ctx, signal := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(writer, "kind: ") // It returns once lint is reading.
		signal()
	}()
	if _, err := lintUntilSignal(ctx, []string{"-"}, stdin); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the signal", err)
	}
}
