package runspec

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/condition"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

const (
	defaultConsecutiveErrorLimit = 4
	defaultRetention             = 10
)

// A Metric is ready to measure.
type Metric struct {
	// Spec has its args filled in.
	Spec  v1alpha1.Metric
	Rules verdict.Rules
}

// Resolve fills in the args of a run's metrics, and validates and parses them.
// secrets holds, by arg name, the values that come from Secrets. The error is
// worded for the run's status, and may quote those values.
func Resolve(spec *v1alpha1.AnalysisRunSpec, secrets map[string]string) ([]Metric, error) {
	m := mergerOf(spec)
	m.requireMetrics()
	c := checker{args: literals(m.spec.Args), invalid: m.invalid}
	for _, arg := range m.spec.Args {
		if value, ok := secrets[arg.Name]; ok {
			c.args[arg.Name] = &value
		} else if arg.Value == nil {
			c.unresolved = append(c.unresolved, unresolved(specPath.Child("args"), arg))
		}
	}
	metrics := c.check(m)
	switch {
	case len(c.unresolved) > 0:
		return nil, errors.New(UnresolvedPrefix + c.unresolved.ToAggregate().Error())
	case len(c.invalid) > 0:
		return nil, errors.New(InvalidPrefix + c.invalid.ToAggregate().Error())
	}
	return metrics, nil
}

// ResolveMasked is Resolve for a reader that has no access to Secrets.
func ResolveMasked(spec *v1alpha1.AnalysisRunSpec) ([]Metric, error) {
	secrets := map[string]string{}
	for _, arg := range spec.Args {
		if arg.ValueFrom != nil {
			secrets[arg.Name] = "*****"
		}
	}
	return Resolve(spec, secrets)
}

// The message of a run that ends on bad input starts with one of these.
const (
	UnresolvedPrefix = "Unable to resolve metric arguments: "
	InvalidPrefix    = "Analysis spec invalid: "
)

// A checker validates and parses the metrics of one spec.
type checker struct {
	args values
	// partial is whether unseen templates may declare more args and metrics.
	partial bool
	// open is whether the metric in hand still has placeholders.
	open bool
	// openNames is whether any metric's name has.
	openNames bool

	unresolved, invalid field.ErrorList
}

func (c *checker) all() field.ErrorList { return append(c.unresolved, c.invalid...) }

func (c *checker) refuse(err *field.Error) { c.invalid = append(c.invalid, err) }

// unknown reports whether text cannot be judged until an arg has its value.
func (c *checker) unknown(text string) bool { return c.open && strings.Contains(text, "{{") }

func (c *checker) check(m *merger) []Metric {
	metrics := make([]Metric, 0, len(m.spec.Metrics))
	names := make(map[string]bool, len(m.spec.Metrics))
	for i, written := range m.spec.Metrics {
		path := m.metricPaths[i]
		spec, open, err := c.args.substitute(written, c.partial)
		if err != nil {
			c.unresolved = append(c.unresolved, field.Invalid(path, written.Name, err.Error()))
			continue
		}
		c.open = open
		if spec.Name == "" {
			c.refuse(field.Required(path.Child("name"), "name the metric"))
		} else if names[spec.Name] {
			c.refuse(field.Duplicate(path.Child("name"), spec.Name))
		}
		names[spec.Name] = true
		c.openNames = c.openNames || c.unknown(spec.Name)

		if spec.Provider.Job == nil { // A Job's conditions are never evaluated.
			c.condition(path.Child("successCondition"), spec.SuccessCondition)
			c.condition(path.Child("failureCondition"), spec.FailureCondition)
		}
		c.provider(path.Child("provider"), spec.Provider)
		c.invalid = append(c.invalid, comparespec.CheckMetric(path, spec)...)
		metrics = append(metrics, Metric{spec, c.rules(path, spec, m.finite)})
	}
	for i, rule := range m.spec.DryRun {
		c.matching(m.dryRunPaths[i], rule.MetricName, metrics, func(r *verdict.Rules) { r.DryRun = true })
	}
	for i, rule := range m.spec.MeasurementRetention {
		// The last measurement always stays: the next is timed from it.
		c.matching(m.retentionPaths[i], rule.MetricName, metrics, func(r *verdict.Rules) { r.Retain = max(int(rule.Limit), 1) })
	}
	return metrics
}

// matching applies a dryRun or retention rule to the metrics that it names.
func (c *checker) matching(path *field.Path, pattern string, metrics []Metric, apply func(*verdict.Rules)) {
	re, err := regexp.Compile(pattern)
	matched := false
	for i := range metrics {
		if name := metrics[i].Rules.Name; name == pattern || err == nil && re.MatchString(name) {
			apply(&metrics[i].Rules)
			matched = true
		}
	}
	switch {
	case matched:
	case err != nil:
		c.refuse(field.Invalid(path, pattern, err.Error()))
	case !c.partial && !c.openNames && len(c.unresolved) == 0:
		c.refuse(field.Invalid(path, pattern, "matches no metric's name"))
	}
}

func (c *checker) condition(path *field.Path, source string) {
	if source == "" || c.unknown(source) {
		return
	}
	if _, err := condition.Compile(source); err != nil {
		c.refuse(field.Invalid(path, field.OmitValueType{}, err.Error()))
	}
}

func (c *checker) rules(path *field.Path, m v1alpha1.Metric, finite bool) verdict.Rules {
	allParsed := true
	number := func(name string, value *intstr.IntOrString, fallback, least int32) int32 {
		n, ok := c.number(path.Child(name), value, fallback, least)
		allParsed = allParsed && ok
		return n
	}
	r := verdict.Rules{
		Name:                    m.Name,
		Interval:                c.duration(path.Child("interval"), m.Interval),
		InitialDelay:            c.duration(path.Child("initialDelay"), m.InitialDelay),
		Count:                   number("count", m.Count, 0, 0),
		FailureLimit:            number("failureLimit", m.FailureLimit, 0, verdict.NoLimit),
		InconclusiveLimit:       number("inconclusiveLimit", m.InconclusiveLimit, 0, 0),
		ConsecutiveErrorLimit:   number("consecutiveErrorLimit", m.ConsecutiveErrorLimit, defaultConsecutiveErrorLimit, 0),
		ConsecutiveSuccessLimit: number("consecutiveSuccessLimit", m.ConsecutiveSuccessLimit, 0, 0),
		Retain:                  defaultRetention,
	}
	if allParsed {
		c.limits(path, r, m.Interval != "", finite)
	}
	switch {
	case comparespec.Uses(m):
		// The gate says when it has ended. In background it passes many times first.
		r.Count = math.MaxInt32
	case r.Count == 0 && m.Interval == "":
		r.Count = 1
	case r.Count == 0:
		// Endless with no pause would flood the provider and the API server.
		r.Interval = max(r.Interval, time.Second)
	}
	return r
}

// limits checks the count, as written, and the limits against each other.
func (c *checker) limits(path *field.Path, r verdict.Rules, repeats, finite bool) {
	count := path.Child("count")
	needed := int64(max(r.FailureLimit, 0)) + int64(r.ConsecutiveSuccessLimit)
	switch {
	case r.FailureLimit == verdict.NoLimit && r.ConsecutiveSuccessLimit == 0:
		c.refuse(field.Invalid(path.Child("failureLimit"), r.FailureLimit, "with no consecutiveSuccessLimit, the metric could never fail"))
	case r.Count == 0 && repeats && finite:
		c.refuse(field.Required(count, fmt.Sprintf("metric %q runs indefinitely, which only background analysis may do", r.Name)))
	case r.Count > 1 && !repeats:
		c.refuse(field.Required(path.Child("interval"), "interval must be specified when count > 1"))
	case r.Count > 0 && r.Count < r.InconclusiveLimit:
		c.refuse(field.Invalid(count, r.Count, fmt.Sprintf("must be >= inconclusiveLimit (%d)", r.InconclusiveLimit)))
	case r.Count > 0 && int64(r.Count) < needed:
		c.refuse(field.Invalid(count, r.Count, fmt.Sprintf("must be >= failureLimit + consecutiveSuccessLimit (%d)", needed)))
	}
}

func (c *checker) number(path *field.Path, value *intstr.IntOrString, fallback, least int32) (n int32, ok bool) {
	if value == nil {
		return fallback, true
	}
	text := value.String()
	if c.unknown(text) {
		return fallback, false
	}
	parsed, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || int32(parsed) < least {
		c.refuse(field.Invalid(path, text, fmt.Sprintf("must be a whole number >= %d", least)))
		return fallback, false
	}
	return int32(parsed), true
}

func (c *checker) duration(path *field.Path, text v1alpha1.DurationString) time.Duration {
	if c.unknown(string(text)) {
		return 0
	}
	d, err := text.Duration()
	if err != nil || d < 0 {
		c.refuse(field.Invalid(path, string(text), "must be a duration such as 30s or 5m, and not negative"))
	}
	return d
}
