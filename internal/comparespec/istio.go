package comparespec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// istio is the preset for Istio's standard metrics.
type istio struct {
	CanaryService string `json:"canaryService"`
	StableService string `json:"stableService"`
	Namespace     string `json:"namespace"`
	Reporter      string `json:"reporter"`
	SlowerThan    scalar `json:"slowerThan"`
}

// istioSucceeded leaves out HTTP's server errors, and gRPC's: Unknown,
// DeadlineExceeded, Unimplemented, Internal, Unavailable and DataLoss. Code 0 is
// a request that got no response, which is all that a hung canary shows.
const istioSucceeded = `response_code!~"5..|0",grpc_response_status!~"2|4|12|13|14|15"`

func (p *parser) istio(s settings, namespace string) (canary, baseline Queries) {
	path, preset := p.path.Child("istio"), s.Istio
	switch {
	case s.NewRelic != nil:
		p.refuse(field.Forbidden(path, "the preset reads Prometheus; for New Relic, give canary and baseline queries"))
	case s.Canary != Queries{} || s.Baseline != Queries{}:
		p.refuse(field.Forbidden(path, "set the preset or the canary and baseline queries, not both"))
	case preset.CanaryService == "":
		p.refuse(field.Required(path.Child("canaryService"), "name the Service of the canary"))
	case preset.StableService == "":
		p.refuse(field.Required(path.Child("stableService"), "name the Service of the stable revision"))
	case preset.CanaryService == preset.StableService:
		p.refuse(field.Invalid(path.Child("stableService"), preset.StableService, "must differ from canaryService"))
	}
	// Only a waypoint or the caller's proxy sees requests that never reached a pod.
	reporter := `reporter=~"waypoint|source"`
	if preset.Reporter != "" {
		reporter = fmt.Sprintf("reporter=%q", preset.Reporter)
		if known := []string{"waypoint", "source", "destination"}; !slices.Contains(known, preset.Reporter) && !pending(preset.Reporter) {
			p.refuse(field.NotSupported(path.Child("reporter"), preset.Reporter, known))
		}
	}

	good, total := "istio_requests_total{%s,"+istioSucceeded+"}", "istio_requests_total{%s}"
	if preset.SlowerThan != "" && !pending(preset.SlowerThan) {
		good = "istio_request_duration_milliseconds_bucket{%s," + p.bucket(path.Child("slowerThan"), preset.SlowerThan) + "}"
		total = "istio_request_duration_milliseconds_count{%s}"
	}
	queries := func(service string) Queries {
		// For a request that reached no pod, older proxies give the namespace as
		// "unknown", but the host in full. The cluster's domain may be any.
		host := regexp.QuoteMeta(service+"."+cmp.Or(preset.Namespace, namespace)+".svc.") + ".+"
		labels := fmt.Sprintf("%s,destination_service=~%q", reporter, host)
		return Queries{Good: fmt.Sprintf(good, labels), Total: fmt.Sprintf(total, labels)}
	}
	return queries(preset.CanaryService), queries(preset.StableService)
}

// bucket matches the histogram bucket whose edge is text. Prometheus 3 stores
// le="250" as le="250.0".
func (p *parser) bucket(path *field.Path, text scalar) string {
	edge, err := time.ParseDuration(string(text))
	if err != nil || edge <= 0 {
		p.refuse(field.Invalid(path, string(text), "must be the edge of a histogram bucket, such as 250ms or 1s"))
	}
	milliseconds := strconv.FormatFloat(float64(edge)/float64(time.Millisecond), 'f', -1, 64)
	return fmt.Sprintf(`le=~"%s([.]0)?"`, strings.ReplaceAll(milliseconds, ".", "[.]"))
}
