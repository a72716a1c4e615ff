package cluster

import (
	"context"
	"errors"
)

// A Store is a running server with Prometheus' query API.
type Store struct {
	// Name says which program it is.
	Name string
	// URL is the address to query.
	URL string
	// Backfill stores the past of series.
	Backfill func(ctx context.Context, series ...Series) error
}

// StartStores starts a Prometheus and a VictoriaMetrics, so that one table of
// cases can run against both. They run until stop.
func StartStores(ctx context.Context) (stores []Store, stop func() error, err error) {
	p, err := StartPrometheus(ctx)
	if err != nil {
		return nil, nil, err
	}
	v, err := StartVictoriaMetrics(ctx)
	if err != nil {
		return nil, nil, errors.Join(err, p.Stop())
	}
	stores = []Store{{"Prometheus", p.URL, p.Backfill}, {"VictoriaMetrics", v.URL, v.Backfill}}
	return stores, func() error { return errors.Join(p.Stop(), v.Stop()) }, nil
}
