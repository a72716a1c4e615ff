// Package comparespec parses the settings of the sluice/compare gate. It is
// apart from the provider so that a Rollout can be validated without one.
package comparespec

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// Name is the gate's key under provider.plugin.
const Name = "sluice/compare"

// MaxFloor is the highest rate that may count as good enough.
const MaxFloor = 0.5

const (
	defaultWindow  = time.Minute
	defaultLag     = time.Minute
	defaultWarmup  = time.Minute
	defaultWindows = 60

	// lookback is how far before a window a series' previous sample is sought.
	// It is the age at which Prometheus itself takes a series to be gone.
	lookback = 5 * time.Minute

	maxDuration = 30 * 24 * time.Hour
	maxRatio    = 1000
)

// A Spec is a gate's settings, checked and defaulted.
type Spec struct {
	// Exactly one of Prometheus and NewRelic is set. It has no query.
	Prometheus *v1alpha1.PrometheusMetric
	NewRelic   *v1alpha1.NewRelicMetric

	Canary, Baseline Queries
	// EitherReporter means that the queries select the reports of Istio's
	// waypoints and of callers, which may be of the same requests.
	EitherReporter bool

	Test sequential.Test

	// Warmup, Window and Lag are whole seconds, as the times in a status are.
	Warmup, Window, Lag time.Duration
	// Windows is how many windows fit before the deadline.
	Windows int
}

// Longest returns how long the gate runs if it reaches its deadline.
func (s Spec) Longest() time.Duration {
	return s.Warmup + time.Duration(s.Windows)*s.Window + s.Lag
}

// RangeVector returns the query for the samples of selector that one window
// needs, and how far back from the window's end they go.
func (s Spec) RangeVector(selector string) (query string, width time.Duration) {
	width = s.Window + lookback
	return fmt.Sprintf("%s[%s]", strings.TrimSpace(selector), model.Duration(width)), width
}

// settings are a gate's settings as they are written.
type settings struct {
	Prometheus *v1alpha1.PrometheusMetric `json:"prometheus"`
	NewRelic   *v1alpha1.NewRelicMetric   `json:"newRelic"`

	Istio    *istio  `json:"istio"`
	Canary   Queries `json:"canary"`
	Baseline Queries `json:"baseline"`

	Tolerate scalar `json:"tolerate"`
	Reject   scalar `json:"reject"`
	Floor    scalar `json:"floor"`

	UsualRate scalar `json:"usualRate"`

	Warmup   scalar `json:"warmup"`
	Window   scalar `json:"window"`
	Lag      scalar `json:"lag"`
	Deadline scalar `json:"deadline"`
}

// A scalar is the text of a string or a number: a number that comes from an
// arg has to be written as a string.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = scalar(data)
	}
	return nil
}

// A parser gathers what is wrong with the settings at path.
type parser struct {
	path    *field.Path
	invalid field.ErrorList
}

func (p *parser) refuse(err *field.Error) { p.invalid = append(p.invalid, err) }

var placeholder = regexp.MustCompile(`\{\{\s*args\..*\}\}`)

// pending reports whether text waits for an arg, and so cannot be judged yet.
func pending[T ~string](text T) bool { return placeholder.MatchString(string(text)) }

// Parse reads the settings at path, for a run in namespace. Values that still
// hold an {{args.name}} are passed over, so that the rest can be checked early.
func Parse(path *field.Path, raw json.RawMessage, namespace string) (Spec, field.ErrorList) {
	p := parser{path: path}
	var s settings
	if !p.decode(raw, &s) {
		return Spec{}, p.invalid
	}
	spec := Spec{Test: p.test(s), Canary: s.Canary, Baseline: s.Baseline}
	spec.Prometheus, spec.NewRelic = p.source(s)
	if s.Istio != nil {
		spec.Canary, spec.Baseline = p.istio(s, namespace)
		spec.EitherReporter = s.Istio.Reporter == ""
	} else {
		p.queries(s)
	}
	spec.Warmup = p.duration("warmup", s.Warmup, defaultWarmup, 0)
	spec.Lag = p.duration("lag", s.Lag, defaultLag, 0)
	spec.Window = p.duration("window", s.Window, defaultWindow, time.Second)
	spec.Windows = p.windows(s, spec.Window)
	return spec, p.invalid
}

func (p *parser) source(s settings) (*v1alpha1.PrometheusMetric, *v1alpha1.NewRelicMetric) {
	const ownQueries = "the gate's queries go under canary and baseline"
	switch {
	case s.Prometheus != nil && s.NewRelic != nil:
		p.refuse(field.Forbidden(p.path.Child("newRelic"), "set prometheus or newRelic, not both"))
	case s.NewRelic != nil:
		if s.NewRelic.Query != "" {
			p.refuse(field.Forbidden(p.path.Child("newRelic", "query"), ownQueries))
		}
		return nil, s.NewRelic
	case s.Prometheus == nil:
		return &v1alpha1.PrometheusMetric{}, nil
	case s.Prometheus.Query != "":
		p.refuse(field.Forbidden(p.path.Child("prometheus", "query"), ownQueries))
	case s.Prometheus.RangeQuery != nil:
		p.refuse(field.Forbidden(p.path.Child("prometheus", "rangeQuery"), "the gate chooses its own ranges; set window"))
	}
	return s.Prometheus, nil
}

func (p *parser) test(s settings) sequential.Test {
	t := sequential.Test{
		Tolerate: p.number("tolerate", s.Tolerate, sequential.Default.Tolerate, 1, maxRatio),
		Reject:   p.number("reject", s.Reject, sequential.Default.Reject, 1, maxRatio),
		Floor:    p.number("floor", s.Floor, sequential.Default.Floor, 0, MaxFloor),

		UsualRate: p.number("usualRate", s.UsualRate, 0, 0, 1),
	}
	if t.Reject <= t.Tolerate && !pending(s.Tolerate+s.Reject) {
		p.refuse(field.Invalid(p.path.Child("reject"), t.Reject, fmt.Sprintf("must be greater than tolerate (%g)", t.Tolerate)))
	}
	return t
}

func (p *parser) windows(s settings, window time.Duration) int {
	if s.Deadline == "" || pending(s.Deadline) {
		return defaultWindows
	}
	n := int(p.duration("deadline", s.Deadline, defaultWindows*window, time.Second) / window)
	if n < sequential.MinPassWindows && !pending(s.Window) {
		p.refuse(field.Invalid(p.path.Child("deadline"), string(s.Deadline),
			fmt.Sprintf("a pass takes %d windows of %s; raise deadline or shorten window", sequential.MinPassWindows, window)))
	}
	return n
}

func (p *parser) number(name string, text scalar, fallback, least, most float64) float64 {
	if text == "" || pending(text) {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if inRange := n >= least && n <= most; err != nil || !inRange {
		p.refuse(field.Invalid(p.path.Child(name), string(text), fmt.Sprintf("must be a number from %g to %g", least, most)))
		return fallback
	}
	return n
}

func (p *parser) duration(name string, text scalar, fallback, least time.Duration) time.Duration {
	if text == "" || pending(text) {
		return fallback
	}
	d, err := time.ParseDuration(string(text))
	if err != nil || d < least || d > maxDuration || d%time.Second != 0 {
		p.refuse(field.Invalid(p.path.Child(name), string(text),
			fmt.Sprintf("must be a duration in whole seconds, such as 30s or 5m, from %s to %gh", least, maxDuration.Hours())))
		return fallback
	}
	return d
}

// Uses reports whether m is measured by the gate.
func Uses(m v1alpha1.Metric) bool {
	_, ok := m.Provider.Plugin[Name]
	return ok
}

// CheckMetric refuses the fields of m, which is at path, that would have no
// effect because m uses the gate.
func CheckMetric(path *field.Path, m v1alpha1.Metric) (invalid field.ErrorList) {
	if !Uses(m) {
		return nil
	}
	const ownVerdict = "reaches its own verdict; tune its tolerate, reject and floor"
	for _, f := range []struct {
		name   string
		set    bool
		advice string
	}{
		{"interval", m.Interval != "", "keeps its own schedule; set its window"},
		{"count", m.Count != nil, "stops at a verdict; set its deadline"},
		{"successCondition", m.SuccessCondition != "", ownVerdict},
		{"failureCondition", m.FailureCondition != "", ownVerdict},
		{"failureLimit", m.FailureLimit != nil, ownVerdict},
		{"inconclusiveLimit", m.InconclusiveLimit != nil, ownVerdict},
		{"consecutiveSuccessLimit", m.ConsecutiveSuccessLimit != nil, ownVerdict},
	} {
		if f.set {
			invalid = append(invalid, field.Forbidden(path.Child(f.name), Name+" "+f.advice))
		}
	}
	return invalid
}
