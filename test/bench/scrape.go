package main

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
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
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", port), nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		if !strings.HasPrefix(lines.Text(), "#") {
			series++
		}
	}
	return series, lines.Err()
}
