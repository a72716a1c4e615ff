package compare

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

func (b bench) testNames(t *testing.T) {
	const all, errors = `$requests{HASH}`, `$requests{HASH,code=~"5.."}`
	with := func(counters []counter, labels ...string) []counter {
		counters = slices.Clone(counters)
		for _, l := range labels {
			counters = append(counters, counter{labels: l, perScrape: 500})
		}
		return counters
	}
	stable := pod("old", "a", 2500, 0)
	sound, broken := slices.Concat(stable, pod("new", "b", 500, 0)), slices.Concat(stable, pod("new", "b", 250, 250))
	inBaseline := func(old, misspelt string) string {
		canary, baseline, _ := strings.Cut(byCode, "baseline")
		return canary + "baseline" + strings.ReplaceAll(baseline, old, misspelt)
	}
	tests := map[string]struct {
		counters []counter
		settings string
		phase    v1alpha1.AnalysisPhase
		message  string
	}{
		"spelt right":             {broken, byCode, failed, "grossly worse"},
		"no errors":               {sound, byCode, successful, "under the floor"},
		"no errors, by good":      {sound, alike("good", `$requests{HASH,code!~"5.."}`, all), successful, ""},
		"no errors, no baseline":  {pod("new", "b", 500, 0), byCode, successful, ""},
		"no errors in a counter":  {with(sound, "$errors hash=older instance=c"), alike("bad", `$errors{HASH}`, all), successful, ""},
		"a label only errors get": {with(sound, "$requests instance=c", "$requests instance=c error_type=x"), alike("bad", `$requests{HASH,error_type!=""}`, all), successful, ""},
		"a label of other pods":   {with(sound, "$requests instance=c env=test"), strings.ReplaceAll(byCode, "{hash", `{env!="test",hash`), successful, ""},

		"a label in bad":               {broken, alike("bad", `$requests{HASH,cdoe=~"5.."}`, all), inconclusive, "canary.bad names the label cdoe"},
		"a label in good":              {broken, alike("good", `$requests{HASH,cdoe!~"5.."}`, all), inconclusive, "canary.good names the label cdoe"},
		"one of two labels":            {broken, alike("good", `$requests{HASH,code!~"4..",grcp!="2"}`, all), inconclusive, "the label grcp"},
		"a label in total":             {sound, alike("bad", errors, `$requests{HASH,ptah!="/ping"}`), inconclusive, "canary.total names the label ptah"},
		"a label that gives none":      {sound, strings.ReplaceAll(byCode, "{hash", "{hsah"), inconclusive, "canary.total names the label hsah"},
		"a label in the baseline":      {sound, inBaseline("code", "cdoe"), inconclusive, "baseline.bad names the label cdoe"},
		"a metric in the baseline":     {sound, inBaseline("requests", "reqests"), inconclusive, "baseline.total names the metric"},
		"a metric":                     {broken, alike("bad", `$reqests{HASH,code=~"5.."}`, all), inconclusive, "reqests, which has no series"},
		"a label of a counter":         {with(broken, "$errors hash=new instance=b"), alike("bad", `$errors{HASH,knd="x"}`, all), inconclusive, "the label knd"},
		"another service's label":      {with(broken, "$requests instance=c status=500"), alike("bad", `$requests{HASH,status=~"5.."}`, all), inconclusive, "the label status"},
		"a label the canary lost":      {with(stable, "$requests hash=new instance=b status=500"), byCode, inconclusive, "canary.bad names the label code"},
		"a pattern for no code":        {broken, alike("bad", `$requests{HASH,code=~"5xx"}`, all), inconclusive, "no status code matches"},
		"a pattern taken as text":      {broken, alike("good", `$requests{HASH,code!="5.."}`, all), inconclusive, "every status code matches"},
		"a value unlike the total's":   {broken, strings.Replace(byCode, `hash="new",code`, `hash="nwe",code`, 1), inconclusive, `has hash="nwe" where the total has hash="new"`},
		"a value in bad":               {with(stable, "$requests hash=new outcome=ok", "$requests hash=new outcome=error"), alike("bad", `$requests{HASH,outcome="eror"}`, all), inconclusive, `its series have "error"`},
		"a value in good":              {with(stable, "$requests hash=new outcome=ok", "$requests hash=new outcome=error"), alike("good", `$requests{HASH,outcome!~"ERROR|lost"}`, all), inconclusive, `its series have "error"`},
		"a value that is yet to occur": {with(nil, "$requests hash=old class=2xx", "$requests hash=new class=2xx"), alike("bad", `$requests{HASH,class="5xx"}`, all), successful, ""},
		"a baseline of both sides":     {sound, inBaseline(`hash="old"`, `hash=~".+"`), inconclusive, "both select"},
		"good outside the total": {
			append(slices.Concat(stable, pod("new", "b", 500, 10)), counter{labels: "$requests hash=new instance=b code=200 path=/ping", perScrape: 10}),
			alike("good", `$requests{HASH,code="200"}`, `$requests{HASH,path!="/ping"}`), inconclusive, `add path!="/ping" to it`,
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			b := b.apart()
			b.store(t, -2, 20, tt.counters...)
			expect(t, b.gate(tt.settings).finish(t), tt.phase, tt.message)
		})
	}

	t.Run("a lenient run does not check", func(t *testing.T) {
		b := b.apart()
		b.store(t, -2, 20, sound...)
		expect(t, b.gate(alike("bad", `$errors{HASH}`, all)).lenient().finish(t), successful, "")
	})
	t.Run("the hashes swapped", func(t *testing.T) {
		b := b.apart()
		b.store(t, -2, 20, sound...)
		g := b.gate(byCode)
		g.req.Subject = analysis.Subject{Hash: "old", StableHash: "new", WeightSince: b.start}
		expect(t, g.finish(t), inconclusive, "the stable revision's hash")
	})
	t.Run("a total that finds nothing, in background", func(t *testing.T) {
		b := b.apart()
		b.store(t, -2, 20, sound...)
		g := b.gate(strings.ReplaceAll(byCode, "{hash", "{hsah"))
		g.req.Subject = analysis.Subject{Hash: "new", Background: true, WeightSince: b.start}
		expect(t, g.finish(t), inconclusive, "the label hsah")
	})
}
