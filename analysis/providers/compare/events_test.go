package compare

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// A kind is a number of like events in every window.
type kind struct {
	event      string
	attributes map[string]string
	// stored are kept by New Relic, of the sent that happened. No sent means all.
	stored, sent float64
}

// An account is a stand-in for New Relic that counts events under conditions
// joined by AND. As there, a missing attribute is null and no events count 0.
type account []kind

var (
	countQuery = regexp.MustCompile(`(?s)^SELECT count\(\*\)( \* 100)? FROM (\w+)(?: WHERE (.*?))?( EXTRAPOLATE)?\nSINCE \d+ UNTIL \d+( EXTRAPOLATE)?$`)
	condition  = regexp.MustCompile(`^(\S+) (=|!=|IS NOT|IS) '?(\w+)'?$`)
)

func (a account) Query(_ context.Context, spec *v1alpha1.NewRelicMetric, _ analysis.Secrets) ([]map[string]any, error) {
	parts := countQuery.FindStringSubmatch(spec.Query)
	if parts == nil {
		return nil, fmt.Errorf("cannot run %q", spec.Query)
	}
	var count float64
	for _, k := range a {
		meets := k.event == parts[2]
		for term := range strings.SplitSeq(strings.NewReplacer("(", "", ")", "").Replace(parts[3]), " AND ") {
			if c := condition.FindStringSubmatch(term); c != nil {
				value, set := k.attributes[c[1]]
				equal := value == c[3] || !set && c[3] == "NULL"
				meets = meets && equal == (c[2] == "=" || c[2] == "IS")
			}
		}
		switch {
		case !meets:
		case parts[4]+parts[5] != "":
			count += max(k.stored, k.sent)
		default:
			count += k.stored
		}
	}
	if parts[1] != "" {
		count *= 100
	}
	return []map[string]any{{"count": count}}, nil
}

func transactions(n float64, pairs ...string) kind {
	k := kind{event: "Transaction", attributes: map[string]string{}, stored: n}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		k.attributes[name] = value
	}
	return k
}

// onEvents returns a gate whose sides have the same queries, but for HASH.
func onEvents(a account, field, part, total string) *run {
	side := func(hash string) string {
		return strings.ReplaceAll(fmt.Sprintf(`{%s: "SELECT count(*) %s", total: "SELECT count(*) %s"}`, field, part, total), "HASH", "hash = '"+hash+"'")
	}
	return newRun(New(nil, a), start, fmt.Sprintf("{newRelic: {}, deadline: 15m, canary: %s, baseline: %s}", side("new"), side("old")))
}

func TestMisspeltNRQLNeverPasses(t *testing.T) {
	const all = "FROM Transaction WHERE HASH"
	stable, elsewhere := transactions(9000, "hash=old", "code=200"), account{
		transactions(5, "hash=other", "status=500", "error=TRUE"), {event: "TransactionError", attributes: map[string]string{"hash": "other"}, stored: 5},
	}
	sound := append(account{stable, transactions(1000, "hash=new", "code=200")}, elsewhere...)
	broken := append(account{stable, transactions(500, "hash=new", "code=200"), transactions(500, "hash=new", "code=500", "error=TRUE")}, elsewhere...)
	renamed := account{stable, transactions(1000, "hash=new", "status=500")}
	tests := map[string]struct {
		account            account
		field, part, total string
		phase              v1alpha1.AnalysisPhase
		message            string
	}{
		"no errors":                        {sound, "bad", all + " AND code = '500'", all, successful, ""},
		"what only errors carry":           {sound, "bad", all + " AND error IS TRUE", all, successful, ""},
		"an event type for errors":         {sound, "bad", "FROM TransactionError WHERE HASH", all, successful, ""},
		"spelt right":                      {broken, "bad", all + " AND code = '500'", all, failed, ""},
		"an attribute in bad":              {broken, "bad", all + " AND eror IS TRUE", all, inconclusive, "canary.bad names the attribute eror"},
		"an attribute in good":             {broken, "good", all + " AND cdoe != '500'", all, inconclusive, "canary.good names the attribute cdoe"},
		"an attribute in total":            {sound, "bad", all + " AND code = '500'", all + " AND rotue != 'ping'", inconclusive, "canary.total names the attribute rotue"},
		"an event type":                    {broken, "bad", "FROM TransactionEror WHERE HASH", all, inconclusive, "the event type TransactionEror"},
		"an attribute of another type":     {broken, "bad", "FROM TransactionError WHERE HASH AND code = '500'", all, inconclusive, "the attribute code"},
		"an attribute of another service":  {broken, "bad", all + " AND status = '500'", all, inconclusive, "the attribute status"},
		"one that the canary has not kept": {renamed, "bad", all + " AND code = '500'", all, inconclusive, "canary.bad names the attribute code"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			expect(t, onEvents(tt.account, tt.field, tt.part, tt.total).finish(t), tt.phase, tt.message)
		})
	}
}

func TestSampledEventsCountForWhatTheyAre(t *testing.T) {
	var few account
	for _, k := range []kind{
		transactions(0.1, "hash=new", "error=TRUE"), transactions(9.9, "hash=new"), transactions(0.9, "hash=old", "error=TRUE"), transactions(89.1, "hash=old"),
	} {
		k.sent = 100 * k.stored
		few = append(few, k)
	}
	const all, bad = "FROM Transaction WHERE HASH", "FROM Transaction WHERE HASH AND error IS TRUE"
	for name, queries := range map[string][2]string{
		"extrapolated": {bad + " EXTRAPOLATE", all + " EXTRAPOLATE"},
		"multiplied":   {"* 100 " + bad, "* 100 " + all},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, onEvents(few, "bad", queries[0], queries[1]).finish(t), inconclusive, "canary 1%, baseline 1%")
			expect(t, onEvents(few, "bad", queries[0], queries[1]).lenient().finish(t), successful, "")
		})
	}

	t.Run("errors that their agent caps", func(t *testing.T) {
		capped := account{
			transactions(10000, "hash=new"), {"TransactionError", map[string]string{"hash": "new"}, 100, 10000},
			transactions(10000, "hash=old"), {"TransactionError", map[string]string{"hash": "old"}, 100, 100},
		}
		expect(t, onEvents(capped, "bad", "FROM TransactionError WHERE HASH", all).finish(t), failed, "lately at 100% against 1%")
	})
}
