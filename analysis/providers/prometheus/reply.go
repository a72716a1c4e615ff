package prometheus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
)

// A reply is what the client made of a server's answer, and what it left out.
type reply struct {
	value    model.Value
	warnings promv1.Warnings
	// victoria is whether the server is VictoriaMetrics.
	victoria bool
	// lackedSignature is whether it denied a request that sigv4 did not sign.
	lackedSignature bool
}

// inspect reads what the client drops: the headers, and the field by which
// VictoriaMetrics marks a partial reply in place of a warning.
func (r *reply) inspect(resp *http.Response) error {
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return fmt.Errorf("reading the reply: %w", err)
	}
	if egress.AsksForPause(resp) {
		return egress.Refusal(resp, body)
	}
	var flags struct{ IsPartial bool }
	if bytes.Contains(body, []byte(`"isPartial"`)) && json.Unmarshal(body, &flags) == nil && flags.IsPartial {
		return errors.New("the server marked this as a partial response (isPartial); check its storage nodes")
	}
	// A proxy may drop the header, and a reply of raw samples has no statistics.
	r.victoria = resp.Header.Get("X-Server-Hostname") != "" || bytes.Contains(body, []byte(`"seriesFetched":`))
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

// explain adds the body of a refusal, which the client's own message leaves out.
func (r *reply) explain(ctx context.Context, err error) error {
	refused, ok := errors.AsType[*promv1.Error](err)
	if !ok {
		return egress.Explain(ctx, err)
	}
	if r.lackedSignature {
		err = fmt.Errorf("not signed, since the host is neither AWS's nor in --analysis-sigv4-hosts: %w", err)
	}
	if refused.Detail != "" {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(refused.Detail))
	}
	return err
}

// dropStaleMarkers removes the NaN with which VictoriaMetrics ends the series of
// a pod that has gone. It sends no other NaN, while one from Prometheus is a value.
func (r *reply) dropStaleMarkers() {
	matrix, ok := r.value.(model.Matrix)
	if !ok || !r.victoria {
		return
	}
	for _, series := range matrix {
		series.Values = slices.DeleteFunc(series.Values, func(s model.SamplePair) bool { return math.IsNaN(float64(s.Value)) })
	}
	r.value = slices.DeleteFunc(matrix, func(series *model.SampleStream) bool { return len(series.Values) == 0 })
}

// harmless begins each of PromQL's remarks that comes with a whole result. Its
// other warnings mean that samples were dropped or that the value is void, and
// so may one that is not known here.
var harmless = []string{
	"PromQL info:",
	"PromQL warning: sort is ineffective",
	"PromQL warning: conflicting counter resets",
	"PromQL warning: this native histogram metric is not a ",
	"PromQL warning: sample has start time that overlaps",
}

// relayed matches what each level of a distributed Thanos puts before a warning.
var relayed = regexp.MustCompile(`^(remote query warning( \([^()]*\))?: )+`)

// checkComplete refuses a reply with warnings, which is how Thanos, Mimir and
// remote read say that a store did not answer.
func checkComplete(warnings promv1.Warnings) error {
	for _, warning := range warnings {
		remark := relayed.ReplaceAllString(warning, "")
		if !slices.ContainsFunc(harmless, func(start string) bool { return strings.HasPrefix(remark, start) }) {
			return fmt.Errorf("the server warned that this may be a partial response: %s", warning)
		}
	}
	return nil
}

// checkFloats refuses native histograms, whose Value would read as 0.
func checkFloats(value model.Value) error {
	errHistogram := errors.New("the query returned a native histogram; reduce it to a number with histogram_quantile, histogram_avg or histogram_count")
	switch v := value.(type) {
	case *model.Scalar:
	case model.Vector:
		for _, sample := range v {
			if sample == nil {
				return errors.New("the reply has a null sample")
			}
			if sample.Histogram != nil {
				return errHistogram
			}
		}
	case model.Matrix:
		for _, series := range v {
			if series == nil {
				return errors.New("the reply has a null series")
			}
			if len(series.Histograms) > 0 {
				return errHistogram
			}
		}
	default:
		return errors.New("the reply holds no scalar, vector or matrix")
	}
	return nil
}
