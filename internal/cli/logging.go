package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

// logLevels has every name that Argo Rollouts accepts.
var logLevels = map[string]slog.Level{
	"trace":   slog.LevelDebug,
	"debug":   slog.LevelDebug,
	"info":    slog.LevelInfo,
	"warn":    slog.LevelWarn,
	"warning": slog.LevelWarn,
	"error":   slog.LevelError,
	"fatal":   slog.LevelError,
	"panic":   slog.LevelError,
}

type logFlags struct{ level, format string }

func (f *logFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.level, "loglevel", "info", "debug, info, warn or error")
	flags.StringVar(&f.format, "logformat", "text", "text or json")
}

// install makes a logger, and sends the libraries' logs to it too.
func (f *logFlags) install(w io.Writer) (logr.Logger, error) {
	level, ok := logLevels[strings.ToLower(f.level)]
	if !ok {
		return logr.Logger{}, fmt.Errorf("--loglevel is %q; use debug, info, warn or error", f.level)
	}
	var handler slog.Handler
	switch options := (&slog.HandlerOptions{Level: level}); strings.ToLower(f.format) {
	case "text", "":
		handler = slog.NewTextHandler(w, options)
	case "json":
		handler = slog.NewJSONHandler(w, options)
	default:
		return logr.Logger{}, fmt.Errorf("--logformat is %q; use text or json", f.format)
	}
	log := logr.FromSlogHandler(lazyHandler{Handler: handler})
	slog.SetDefault(slog.New(handler))
	logf.SetLogger(log)
	klog.SetLogger(log)
	return log, nil
}

// A lazyHandler formats its attributes only for a line that is logged. Every
// reconcile gets a logger of its own, and hardly any uses it.
type lazyHandler struct {
	slog.Handler
	attrs []slog.Attr
}

func (h lazyHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return lazyHandler{h.Handler, slices.Concat(h.attrs, attrs)}
}

func (h lazyHandler) WithGroup(name string) slog.Handler {
	return lazyHandler{Handler: h.formatted().WithGroup(name)}
}

func (h lazyHandler) Handle(ctx context.Context, r slog.Record) error {
	return h.formatted().Handle(ctx, r)
}

func (h lazyHandler) formatted() slog.Handler {
	if len(h.attrs) == 0 {
		return h.Handler
	}
	return h.Handler.WithAttrs(h.attrs)
}
