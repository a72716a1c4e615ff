package main

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/sluice-rollouts/sluice/test/internal/process"
)

const scrapes, scrapeInterval = 3, 10 * time.Second

// measureScrapes reports what /metrics costs, if one of the controller's ports has it.
func (r *rig) measureScrapes(ctx context.Context) error {
	i := slices.IndexFunc(r.ports, func(port int) bool {
		series, err := scrape(ctx, port)
		return err == nil && series > 0
	})
	if i < 0 {
		figure("A scrape of /metrics", "not measured: no {port} serves it")
		return nil
	}
	before, err := r.usage()
	var series int
	for n := 0; n < scrapes && err == nil; n++ {
		if err = sleep(ctx, scrapeInterval); err == nil {
			series, err = scrape(ctx, r.ports[i])
		}
	}
	if err != nil {
		return err
	}
	after, err := r.usage()
	figure("A scrape of /metrics", "%d series, and %.2f s of CPU", series, (after.cpu-before.cpu).Seconds()/scrapes)
	figure("RSS with scrapes", "%s", after.memory())
	return err
}

func scrape(ctx context.Context, port int) (series int, err error) {
	page, err := process.Fetch(ctx, http.DefaultClient, "http://"+process.Loopback(port)+"/metrics")
	if err != nil {
		return 0, err
	}
	for line := range bytes.Lines(page) {
		if line[0] != '#' {
			series++
		}
	}
	return series, nil
}
