package compare

import (
	"maps"
	"time"

	"github.com/prometheus/common/model"
)

// reporterLabel says which of Istio's proxies counted a request.
const reporterLabel = "reporter"

// A target is a process that Prometheus scrapes. A proxy of Istio's is one for
// each of the roles that it reports in.
type target struct{ job, instance, reporter model.LabelValue }

func targetOf(series model.Metric) target {
	return target{series[model.JobLabel], series[model.InstanceLabel], series[reporterLabel]}
}

// A scrape is one reading of a target. All its samples have the same time.
type scrape struct {
	target
	at model.Time
}

// A growth sums how much counters grew in a span. Every step from one sample to
// the next belongs to the window that holds the later one, so no request is
// counted twice or lost between windows.
type growth struct {
	from, to, notBefore model.Time

	steps map[target]float64
	// firsts holds the values of series' first samples.
	firsts map[scrape]float64
	// followed holds the scrapes in which a series carries on from an earlier
	// sample, and so shows that the target is labelled as it was.
	followed map[scrape]bool
	// silentSince is the newest last sample of the series that stop short of the span's end.
	silentSince time.Time
}

func newGrowth(s span) *growth {
	return &growth{
		from: model.Time(s.from.UnixMilli()), to: model.Time(s.to.UnixMilli()), notBefore: model.Time(s.notBefore.UnixMilli()),
		steps: map[target]float64{}, firsts: map[scrape]float64{}, followed: map[scrape]bool{},
	}
}

// add takes in a series, which has at least one sample.
func (g *growth) add(series *model.SampleStream) {
	source, samples := targetOf(series.Metric), series.Values
	var sum model.SampleValue
	for i, sample := range samples {
		switch {
		case sample.Timestamp <= g.from:
		case i == 0:
			g.firsts[scrape{source, sample.Timestamp}] += float64(sample.Value)
		case samples[i-1].Timestamp < g.notBefore:
		default:
			g.followed[scrape{source, sample.Timestamp}] = true
			if step := sample.Value - samples[i-1].Value; step >= 0 {
				sum += step
			} else { // The process restarted.
				sum += sample.Value
			}
		}
	}
	g.steps[source] += float64(sum)

	last, interval := samples[len(samples)-1].Timestamp, g.to-g.from
	for i := 1; i < len(samples); i++ {
		interval = min(interval, samples[i].Timestamp-samples[i-1].Timestamp)
	}
	if last+interval <= g.to && last.Time().After(g.silentSince) {
		g.silentSince = last.Time()
	}
}

// byTarget returns each target's increase.
//
// A series that appears in a scrape that total has followed started from zero:
// the code="500" series is born with the first errors, which increase() misses.
// Any other first sample only sets the starting point, because after a gap in
// scraping or a change of the pod's labels it holds the process's whole life.
func (g *growth) byTarget(total *growth) map[target]float64 {
	sums := maps.Clone(g.steps)
	for first, value := range g.firsts {
		if total.followed[first] {
			sums[first.target] += value
		}
	}
	return sums
}
