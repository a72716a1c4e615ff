package promql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metricsql"
	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/internal/lookback"
)

const (
	// instantStep is the step that VictoriaMetrics gives an instant query, and so
	// the window of rate(x).
	instantStep = 5 * time.Minute
	// usualScrape is the least that it widens such a window to, for two samples.
	usualScrape = time.Minute
	// usualRule is the window assumed of a rule such as job:errors:rate.
	usualRule = 5 * time.Minute
)

var (
	ruleWindow   = regexp.MustCompile(`(\d+[smhdw])(?:$|[_:])`)
	ruleOverTime = regexp.MustCompile(`[_:](rate|increase|ratio)($|[_:])`)
)

// A Reach says how far back a query reads data that may be another revision's.
type Reach struct {
	// Window is as far as its text says.
	Window time.Duration
	// Latest are its selectors with no range. Each reads its series' last samples,
	// whose age only the server knows.
	Latest []Latest
}

// A Latest is a selector with no range.
type Latest struct {
	// Selector is in PromQL.
	Selector string
	// Window is the time that a sample sums up, if it is a recording rule's.
	Window time.Duration
}

// ReachOf reads query, as evaluated at the given time. step is that of a range
// query, or 0.
func ReachOf(query string, at time.Time, step time.Duration, hashes lookback.Hashes) Reach {
	tree, err := Parse(query)
	if err != nil {
		return Reach{Window: lookback.Unknown}
	}
	w := walker{at: at, revision: hashes.Revision}
	w.visit(tree, scope{step: cmp.Or(step, instantStep)})

	selections := make([]lookback.Selection, len(w.found))
	for i, s := range w.found {
		selections[i] = lookback.Selection{Window: s.back + recorded(s.filters), Only: s.only}
	}
	reach, doubtful := Reach{Window: hashes.Of(selections...)}, hashes.Doubtful(selections)
	seen := map[string]bool{}
	for i, s := range w.found {
		if text := s.String(); !s.past && doubtful(selections[i]) && !seen[text] {
			seen[text], reach.Latest = true, append(reach.Latest, Latest{text, selections[i].Window})
		}
	}
	return reach
}

// A scope is what the expressions around a selector do to it.
type scope struct {
	// back is how far they reach, and past whether any has a range or an offset.
	back time.Duration
	past bool
	step time.Duration
}

// A selector is one set of matchers: MetricsQL's {a="1" or b="2"} is two.
type selector struct {
	scope
	filters []metricsql.LabelFilter
	// joined is the hash of the revision whose pods alone a join keeps, if any.
	joined string
}

func (s selector) only(hash string) bool {
	return s.joined == hash || slices.ContainsFunc(s.filters, func(f metricsql.LabelFilter) bool {
		if f.IsRegexp {
			return !f.IsNegative && lookback.PatternNames(f.Value, hash)
		}
		return !f.IsNegative && lookback.Names(f.Value, hash)
	})
}

func (s selector) String() string {
	operators := map[[2]bool]string{{false, false}: "=", {true, false}: "!=", {false, true}: "=~", {true, true}: "!~"}
	matchers := make([]string, len(s.filters))
	for i, f := range s.filters {
		label := f.Label
		if !model.LegacyValidation.IsValidLabelName(label) {
			label = strconv.Quote(label)
		}
		matchers[i] = fmt.Sprintf("%s%s%q", label, operators[[2]bool{f.IsNegative, f.IsRegexp}], f.Value)
	}
	return "{" + strings.Join(matchers, ",") + "}"
}

type walker struct {
	at       time.Time
	revision string
	found    []selector
}

func (w *walker) visit(node metricsql.Expr, in scope) {
	switch n := node.(type) {
	case *metricsql.MetricExpr:
		for _, filters := range n.LabelFilterss {
			w.found = append(w.found, selector{scope: in, filters: filters})
		}
	case *metricsql.RollupExpr:
		w.visit(n.Expr, w.within(n, in))
	case *metricsql.FuncExpr:
		// In PromQL, timestamp takes no range.
		ranged := metricsql.GetRollupArgIdx(n)
		for i, arg := range n.Args {
			inner := in
			if rollup, ok := arg.(*metricsql.RollupExpr); i == ranged && n.Name != "timestamp" && (!ok || rollup.Window == nil) {
				inner.back, inner.past = in.back+max(in.step, usualScrape), true
			}
			w.visit(arg, inner)
		}
	case *metricsql.AggrFuncExpr:
		for _, arg := range n.Args {
			w.visit(arg, in)
		}
	case *metricsql.BinaryOpExpr:
		w.visitBoth(n, in)
	}
}

func (w *walker) within(n *metricsql.RollupExpr, in scope) scope {
	length := func(d *metricsql.DurationExpr) time.Duration {
		return lookback.Seconds(float64(d.Duration(in.step.Milliseconds())) / 1000)
	}
	back := in.back
	switch at := n.At.(type) {
	case nil:
	case *metricsql.NumberExpr:
		back = lookback.Seconds(float64(w.at.Unix()) - at.N)
	default:
		if bound, ok := at.(*metricsql.FuncExpr); !ok || bound.Name != "start" && bound.Name != "end" {
			back += lookback.Unknown
		}
	}
	back += length(n.Window) + length(n.Offset)
	return scope{back: lookback.Seconds(back.Seconds()), past: in.past || back != 0, step: cmp.Or(length(n.Step), in.step)}
}

// visitBoth knows the usual way to select a revision by a label that only
// kube-state-metrics has: x * on (pod) kube_pod_labels{…="hash"}.
func (w *walker) visitBoth(n *metricsql.BinaryOpExpr, in scope) {
	start := len(w.found)
	w.visit(n.Left, in)
	middle := len(w.found)
	w.visit(n.Right, in)

	byPod := strings.EqualFold(n.GroupModifier.Op, "on") && slices.Contains(n.GroupModifier.Args, "pod")
	if !byPod || keepsUnmatched(n) || w.revision == "" {
		return
	}
	confined := func(side []selector) bool {
		return len(side) > 0 && !slices.ContainsFunc(side, func(s selector) bool { return !s.only(w.revision) })
	}
	if confined(w.found[start:middle]) || confined(w.found[middle:]) {
		for i := start; i < len(w.found); i++ {
			w.found[i].joined = w.revision
		}
	}
}

// recorded returns the window that the name of a recording rule gives, as
// job:errors:rate5m does. Only such names have a colon.
func recorded(filters []metricsql.LabelFilter) (window time.Duration) {
	for _, f := range filters {
		colon := strings.Index(f.Value, ":")
		if f.Label != model.MetricNameLabel || f.IsNegative || colon < 0 {
			continue
		}
		for _, match := range ruleWindow.FindAllStringSubmatch(f.Value[colon:], -1) {
			if d, err := model.ParseDuration(match[1]); err == nil {
				window = max(window, lookback.Seconds(time.Duration(d).Seconds()))
			}
		}
		if window == 0 && ruleOverTime.MatchString(f.Value[colon:]) {
			window = usualRule
		}
	}
	return window
}
