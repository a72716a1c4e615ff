package comparespec

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

const (
	preset   = "istio: {canaryService: c, stableService: s}\n"
	baseline = "baseline: {bad: stable_errors, total: stable_requests}\n"
)

func parse(t *testing.T, text string) (Spec, field.ErrorList) {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Parse(field.NewPath("gate"), raw, "shop")
}

func TestThePresetNeedsOnlyTwoServices(t *testing.T) {
	queries := func(service string) Queries {
		labels := `istio_requests_total{reporter=~"waypoint|source",destination_service=~"` + service + `\\.shop\\.svc\\..+"`
		return Queries{Good: labels + `,response_code!~"5..|0",grpc_response_status!~"2|4|12|13|14|15"}`, Total: labels + "}"}
	}
	want := Spec{
		Prometheus: &v1alpha1.PrometheusMetric{},
		Canary:     queries("c"), Baseline: queries("s"), EitherReporter: true,
		Test:   sequential.Test{Tolerate: 1.25, Reject: 2, Floor: 0.001},
		Warmup: time.Minute, Window: time.Minute, Lag: time.Minute, Windows: 60,
	}
	got, invalid := parse(t, preset)
	if diff := cmp.Diff(want, got); diff != "" || len(invalid) > 0 {
		t.Errorf("errors %v; spec (-want +got):\n%s", invalid, diff)
	}
}

func TestThePresetQuotesNames(t *testing.T) {
	got, _ := parse(t, `istio: {canaryService: 'c"} or x{a="', stableService: s, namespace: ns, reporter: destination, slowerThan: 2.5s}`)
	want := `istio_request_duration_milliseconds_bucket{reporter="destination",` +
		`destination_service=~"c\"\\} or x\\{a=\"\\.ns\\.svc\\..+",le=~"2500([.]0)?"}`
	if got.Canary.Good != want {
		t.Errorf("canary.good = %s\nwant %s", got.Canary.Good, want)
	}
}

func TestParse(t *testing.T) {
	tests := map[string]struct{ settings, want string }{
		"numbers may be strings":         {preset + `reject: "3"`, ""},
		"args are judged later":          {preset + "tolerate: 5\nreject: '{{args.r}}'\nwindow: '{{args.w}}'\ndeadline: 20s", ""},
		"brackets may be in a label":     {baseline + `canary: {bad: 'x{path=~"/(a|b)[0-9]{2}"}', total: '{__name__="y"}'}`, ""},
		"NRQL keywords may be in text":   {"newRelic: {}\n" + baseline + `canary: {bad: "SELECT count(*) FROM T WHERE a = ' since '", total: b}`, ""},
		"nothing":                        {"{}", "gate.canary: Required"},
		"not an object":                  {"[]", "gate: Invalid value: must be an object"},
		"a misspelt field":               {preset + "tolerance: 2", "gate.tolerance: Forbidden: unknown field"},
		"a misspelt field beside an arg": {preset + "Reject: '{{args.r}}'", "gate.Reject: Forbidden: unknown field"},
		"a misspelt inner field":         {preset + "prometheus: {url: x}", "gate.prometheus.url: Forbidden"},
		"a wrong type":                   {preset + "prometheus: {timeout: 5s}", "gate.prometheus.timeout: Invalid value: must be a whole number"},
		"two sources":                    {preset + "prometheus: {}\nnewRelic: {}", "gate.newRelic: Forbidden"},
		"a query on the source":          {preset + "prometheus: {query: up}", "gate.prometheus.query: Forbidden"},
		"limits in the wrong order":      {preset + "tolerate: 2", "gate.reject: Invalid value: 2: must be greater than tolerate"},
		"a broken placeholder":           {preset + "reject: '{{args.r'", "gate.reject: Invalid"},
		"a limit that is NaN":            {preset + "reject: NaN", "gate.reject: Invalid"},
		"a floor in percent":             {preset + "floor: 1", "gate.floor: Invalid"},
		"a window with no unit":          {preset + "window: 60", "gate.window: Invalid"},
		"a fraction of a second":         {preset + "window: 1500ms", "gate.window: Invalid"},
		"a negative lag":                 {preset + "lag: -1s", "gate.lag: Invalid"},
		"a deadline too near to pass":    {preset + "deadline: 5m", "gate.deadline: Invalid"},
		"one Service":                    {"istio: {canaryService: c}", "gate.istio.stableService: Required"},
		"the same Service twice":         {"istio: {canaryService: c, stableService: c}", "gate.istio.stableService: Invalid"},
		"the preset and queries":         {preset + baseline, "gate.istio: Forbidden"},
		"a latency with no unit":         {"istio: {canaryService: c, stableService: s, slowerThan: 250}", "gate.istio.slowerThan: Invalid"},
		"no total":                       {baseline + "canary: {bad: x}", "gate.canary.total: Required"},
		"bad and good":                   {baseline + "canary: {bad: x, good: g, total: t}", "gate.canary.good: Forbidden"},
		"good is everything":             {baseline + "canary: {good: t, total: t}", "gate.canary.good: Invalid"},
		"one hash for both, at rest":     {baseline + "canary: {bad: x, total: stable_requests}", ""},
		"a waypoint":                     {"istio: {canaryService: c, stableService: s, reporter: waypoint}", ""},
		"an unknown reporter":            {"istio: {canaryService: c, stableService: s, reporter: both}", "gate.istio.reporter: Unsupported"},
		"a usual rate in percent":        {preset + "usualRate: 3", "gate.usualRate: Invalid"},
		"a broken pattern":               {baseline + `canary: {bad: 'x{a=~"("}', total: t}`, "gate.canary.bad: Invalid"},
		"a matcher with no quotes":       {baseline + `canary: {bad: 'x{code=500}', total: t}`, "gate.canary.bad: Invalid"},
		"a comment":                      {baseline + `canary: {bad: 'x # errors', total: t}`, "gate.canary.bad: Invalid"},
		"a sum of counters":              {baseline + "canary: {bad: sum(x), total: t}", "gate.canary.bad: Invalid"},
		"a difference of counters":       {baseline + `canary: {bad: 'x{a="b"} - z{a="b"}', total: t}`, "gate.canary.bad: Invalid"},
		"NRQL with its own times":        {"newRelic: {}\n" + baseline + "canary: {bad: SELECT count(*) FROM T since 1 hour ago, total: t}", "gate.canary.bad: Invalid"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			_, invalid := parse(t, tt.settings)
			if (len(invalid) == 0) != (tt.want == "") || len(invalid) > 0 && !strings.HasPrefix(invalid[0].Error(), tt.want) {
				t.Errorf("errors = %v, want %q", invalid, tt.want)
			}
		})
	}
}

func TestASelectorIsWrittenAsItsServerTakesIt(t *testing.T) {
	for query, want := range map[string]string{
		`x{a!~'5..'}`:                 `{__name__="x",a!~"5..",pod="p"}`,
		`{"x.y", "service.name"="s"}`: `{__name__="x.y","service.name"="s",pod="p"}`,
		`x{service.name="s"}`:         `{__name__="x",service.name="s",pod="p"}`,
		`x{a="1" or b="2"}`:           `{__name__="x",a="1",pod="p" or __name__="x",b="2",pod="p"}`,
	} {
		selector, err := ParseSelector(query)
		if got := selector.With(`pod="p"`); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", query, got, err, want)
		}
	}
}
