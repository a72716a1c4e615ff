package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/sluice-rollouts/sluice/test/internal/process"
)

// A VictoriaMetrics is a running single-node VictoriaMetrics. It scrapes nothing.
type VictoriaMetrics struct {
	// URL is the address to query.
	URL string

	dir     string
	process *process.Process
}

// StartVictoriaMetrics starts a VictoriaMetrics, which runs until Stop. It needs no Cluster.
func StartVictoriaMetrics(ctx context.Context) (*VictoriaMetrics, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "sluice-victoriametrics-")
	if err != nil {
		return nil, err
	}
	v := &VictoriaMetrics{URL: "http://" + process.Loopback(port), dir: dir}
	v.process, err = launch(ctx, dir, "victoria-metrics", process.Responds(http.DefaultClient, v.URL+"/health"),
		"-storageDataPath="+filepath.Join(dir, "data"),
		"-httpListenAddr="+process.Loopback(port),
		// Its cache takes the past to be fixed, which Backfill makes untrue.
		"-search.disableCache",
	)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting VictoriaMetrics: %w", err), os.RemoveAll(dir))
	}
	return v, nil
}

// Backfill stores the past of series, as Prometheus.Backfill does. They can be
// queried once it returns.
func (v *VictoriaMetrics) Backfill(ctx context.Context, series ...Series) error {
	if err := remoteWrite(ctx, v.URL, series); err != nil {
		return err
	}
	_, err := process.Fetch(ctx, http.DefaultClient, v.URL+"/internal/force_flush")
	return err
}

// Stop ends the process and removes its data.
func (v *VictoriaMetrics) Stop() error {
	v.process.Kill()
	return os.RemoveAll(v.dir)
}
