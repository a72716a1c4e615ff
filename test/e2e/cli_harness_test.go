package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// succeeds runs a command line that must exit with 0, and print every part.
func (s *scenario) succeeds(line string, parts ...string) string {
	s.Helper()
	return s.exitsWith(0, line, parts...)
}

// fails runs a command line that must exit with 1, and print every part.
func (s *scenario) fails(line string, parts ...string) {
	s.Helper()
	s.exitsWith(1, line, parts...)
}

func (s *scenario) exitsWith(want int, line string, parts ...string) string {
	s.Helper()
	out, err := s.sluice(strings.Fields(line)...)
	s.Logf("$ sluice %s\n%s", line, out)
	code := 0
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		code, err = exit.ExitCode(), nil
	}
	s.must(err)
	s.must(expect(code == want, "the exit code is %d, want %d", code, want))
	s.must(expect(!strings.Contains(out, "\x1b"), "there is an escape sequence in a pipe"))
	s.must(contains("the output", out, parts...))
	return out
}

// operates is succeeds for a command that writes to the Rollout.
func (s *scenario) operates(line string, parts ...string) {
	s.Helper()
	s.succeeds(line, parts...)
	s.wrote(s.rollout())
}

// decodes runs a command line with -o json.
func (s *scenario) decodes(line string, into any) {
	s.Helper()
	out, err := s.sluice(append(strings.Fields(line), "-o", "json")...)
	s.must(expect(err == nil, "sluice %s: %v\n%s", line, err, out))
	s.must(json.Unmarshal([]byte(out), into))
}

// A background is a command that is still running.
type background struct {
	*scenario
	cmd *exec.Cmd
	log string
}

func (s *scenario) inBackground(line string) background {
	s.Helper()
	b := background{scenario: s, log: filepath.Join(s.TempDir(), "output")}
	file, err := os.Create(b.log)
	s.must(err)
	defer file.Close()
	b.cmd = exec.CommandContext(s.Context(), s.Sluice, append([]string{"-n", s.namespace}, strings.Fields(line)...)...)
	b.cmd.Env, b.cmd.Stdout, b.cmd.Stderr = append(os.Environ(), "KUBECONFIG="+s.Kubeconfig), file, file
	s.must(b.cmd.Start())
	return b
}

// prints waits until the command has printed every part.
func (b background) prints(parts ...string) {
	b.Helper()
	b.eventually(func() error {
		out, err := os.ReadFile(b.log)
		return errors.Join(err, contains("the output", string(out), parts...))
	})
}

// interrupt stops the command as Ctrl-C does, which must be no failure.
func (b background) interrupt() {
	b.Helper()
	b.must(b.cmd.Process.Signal(os.Interrupt))
	b.must(b.cmd.Wait())
}

// fails waits until the command has exited with 1, and printed every part.
func (b background) fails(parts ...string) {
	b.Helper()
	b.prints(parts...)
	err := b.cmd.Wait()
	b.must(expect(b.cmd.ProcessState.ExitCode() == 1, "the command ended with %v, want the exit code 1", err))
}
