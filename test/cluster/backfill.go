package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

// A Series is a time series to backfill.
type Series struct {
	// Labels include the metric's name, as __name__.
	Labels  map[string]string
	Samples []Sample
}

// A Sample is the value of a Series at one time.
type Sample struct {
	At    time.Time
	Value float64
}

// Stale is the value of the sample that marks a series as gone, as when its pod is.
var Stale = math.Float64frombits(0x7ff0000000000002)

// Backfill stores the past of series, through remote write. Their samples must
// be in order of time, and from the last two weeks.
func (p *Prometheus) Backfill(ctx context.Context, series ...Series) error {
	return remoteWrite(ctx, p.URL, series)
}

func remoteWrite(ctx context.Context, address string, series []Series) error {
	var message []byte
	for _, s := range series {
		message = appendField(message, 1, s.encode())
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address+"/api/v1/write", bytes.NewReader(snappy.Encode(nil, message)))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-protobuf")
	req.Header.Set("Content-Encoding", "snappy")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("backfilling: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		reason, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("backfilling %s: %s: %s", address, resp.Status, reason)
	}
	return nil
}

// encode returns s as a TimeSeries message. The generated type would bring the
// whole of Prometheus into go.mod.
func (s Series) encode() (message []byte) {
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		label := appendField(appendField(nil, 1, []byte(name)), 2, []byte(s.Labels[name]))
		message = appendField(message, 1, label)
	}
	for _, sample := range s.Samples {
		b := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(sample.Value))
		b = protowire.AppendVarint(protowire.AppendTag(b, 2, protowire.VarintType), uint64(sample.At.UnixMilli()))
		message = appendField(message, 2, b)
	}
	return message
}

func appendField(message []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
}
