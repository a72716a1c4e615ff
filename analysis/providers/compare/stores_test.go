package compare

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/analysis/providers/prometheus"
	"github.com/sluice-rollouts/sluice/test/cluster"
)

const scrapeInterval = 15 * time.Second

// A counter is a series that grows evenly.
type counter struct {
	// labels are the metric's name and pairs such as code=500, with spaces between.
	labels    string
	perScrape float64
	// edit changes the sample of a minute of the run, or drops it.
	edit func(minute, value float64) (float64, bool)
}

// A bench is a real server, on whose past gates are run.
type bench struct {
	cluster.Store
	start time.Time
	// prefix takes the place of $ in names, so that no case sees another's series.
	prefix string
}

func TestOnRealServers(t *testing.T) {
	stores, stop, err := cluster.StartStores(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := stop(); err != nil {
			t.Error(err)
		}
	})
	for _, store := range stores {
		b := bench{Store: store, start: time.Now().Add(-2 * time.Hour).Truncate(time.Minute)}
		t.Run(store.Name, func(t *testing.T) {
			t.Run("names", b.testNames)
			t.Run("markers and gaps", b.testGaps)
			t.Run("late samples", b.testLateSamples)
			t.Run("the Istio preset", b.testPreset)
			t.Run("the templates for Istio", b.testIstioTemplates)
			t.Run("a large fleet", b.testLargeFleet)
		})
	}
}

var cases atomic.Int32

func (b bench) apart() bench {
	b.prefix = fmt.Sprintf("case%d_", cases.Add(1))
	return b
}

// store writes the samples of counters after one minute of the run, up to another.
func (b bench) store(t *testing.T, after, until float64, counters ...counter) {
	t.Helper()
	var all []cluster.Series
	for _, c := range counters {
		words := strings.Fields(strings.ReplaceAll(c.labels, "$", b.prefix))
		series := cluster.Series{Labels: map[string]string{"__name__": words[0]}}
		for _, pair := range words[1:] {
			name, value, _ := strings.Cut(pair, "=")
			series.Labels[name] = value
		}
		for n := math.Floor(after/scrapeInterval.Minutes()) + 1; n*scrapeInterval.Minutes() <= until; n++ {
			value, kept := (1000+n)*c.perScrape, true
			if c.edit != nil {
				value, kept = c.edit(n*scrapeInterval.Minutes(), value)
			}
			if kept {
				// Off the edges of windows, which servers assign differently.
				series.Samples = append(series.Samples, cluster.Sample{At: b.start.Add(time.Duration(n)*scrapeInterval - time.Second), Value: value})
			}
		}
		all = append(all, series)
	}
	if err := b.Backfill(t.Context(), all...); err != nil {
		t.Fatal(err)
	}
}

func (b bench) gate(settings string) *run {
	server := prometheus.New(egress.New(egress.Policy{}), b.URL, nil)
	return newRun(New(server, nil), b.start, "{deadline: 15m, "+strings.ReplaceAll(settings, "$", b.prefix)+"}")
}

// alike gives both sides the same queries, but for HASH.
func alike(field, part, total string) string {
	side := fmt.Sprintf("{%s: '%s', total: '%s'}", field, part, total)
	return "canary: " + strings.ReplaceAll(side, "HASH", `hash="new"`) + ", baseline: " + strings.ReplaceAll(side, "HASH", `hash="old"`)
}

var byCode = alike("bad", `$requests{HASH,code=~"5.."}`, `$requests{HASH}`)

// pod returns the counters of a pod's good and bad requests in a scrape.
func pod(hash, instance string, good, bad float64) []counter {
	labels := fmt.Sprintf("$requests hash=%s instance=%s ", hash, instance)
	counters := []counter{{labels: labels + "code=200", perScrape: good}}
	if bad > 0 {
		counters = append(counters, counter{labels: labels + "code=500", perScrape: bad})
	}
	return counters
}

func edited(counters []counter, edit func(minute, value float64) (float64, bool)) []counter {
	for i := range counters {
		counters[i].edit = edit
	}
	return counters
}
