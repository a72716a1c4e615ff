package nrql

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/internal/lookback"
)

func TestLookback(t *testing.T) {
	const m, count = time.Minute, "SELECT count(*) FROM T "
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for query, want := range map[string]time.Duration{
		count: time.Hour,
		"from T select count(*) since 90 SECONDS ago":                                          90 * time.Second,
		count + "SINCE 5 minutes ago UNTIL 1 minute ago":                                       5 * m,
		count + "SINCE 2 minutes ago COMPARE WITH 1 hour ago":                                  62 * m,
		count + "SINCE 1798761480000":                                                          2 * m,
		count + "SINCE '2026-12-31T23:57:00Z'":                                                 3 * m,
		count + "SINCE today":                                                                  lookback.Unknown,
		count + "WHERE a = 'SINCE 1 second ago'":                                               time.Hour,
		count + "-- SINCE 1 second ago\n// SINCE 1 second ago":                                 time.Hour,
		"SELECT max(n) FROM (" + count + "SINCE 2 minutes ago)":                                2 * m,
		"SELECT max(n) FROM (" + count + ") SINCE 1 minute ago":                                m,
		count + "WHERE a IN (SELECT uniques(a) FROM U SINCE 3 minutes ago) SINCE 1 minute ago": 3 * m,
		count + "WHERE (":                  lookback.Unknown,
		count + strings.Repeat("(", 1<<20): lookback.Unknown,

		count + "WHERE app = 'shop' AND hash = 'new1'":                              0,
		count + "WHERE app = 'shop' WHERE (pod LIKE 'shop-new1-%')":                 0,
		count + "WHERE hash IN ('new1') AND (a = 1 OR b = 2)":                       0,
		count + "WHERE pod RLIKE r'shop-new1-.*'":                                   0,
		"SELECT max(n) FROM (" + count + "WHERE hash = 'new1' FACET p)":             0,
		"SELECT count(*) / (" + count + "WHERE h = 'old1') FROM T WHERE h = 'new1'": 0,
		count + "WHERE hash = 'old1'":                                               time.Hour,
		count + "WHERE hash != 'new1'":                                              time.Hour,
		count + "WHERE NOT hash = 'new1'":                                           time.Hour,
		count + "WHERE hash NOT LIKE 'new1'":                                        time.Hour,
		count + "WHERE hash IN ('new1', 'other')":                                   time.Hour,
		count + "WHERE hash = 'new1' AND a = 1 OR b = 2":                            time.Hour,
		count + "/* WHERE hash = 'new1' */":                                         time.Hour,
		"SELECT filter(count(*), WHERE hash = 'new1') / count(*) FROM T":            time.Hour,
	} {
		if got := Parse(query).Lookback(now, lookback.Hashes{Revision: "new1", Stable: "old1"}); got != want {
			t.Errorf("%.100s reads %s back, want %s", query, got, want)
		}
	}
}

func TestCounts(t *testing.T) {
	for selects, want := range map[string][]string{
		"count(*)": {"count"},
		"COUNT(*) as 'All of them', sum(`a.b`), uniqueCount(user)": {"All of them", "sum.a.b", "uniqueCount.user"},
		"count(*), average(duration)":                              nil,
		"count(*) / sum(n)":                                        nil,
		"filter(count(*), WHERE error)":                            nil,
		"":                                                         nil,
	} {
		if got := Parse("SELECT " + selects + " FROM T").Counts(); !slices.Equal(got, want) {
			t.Errorf("%s has the counts %q, want %q", selects, got, want)
		}
	}
}

func TestCountEvents(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT percentage(count(*), WHERE error) AS limit FROM T WHERE a = 'it\\'s FACET' SINCE 5 minutes ago UNTIL 1 minute ago":       "SELECT count(*) FROM T WHERE a = 'it\\'s FACET' SINCE 5 minutes ago UNTIL 1 minute ago",
		"FROM A, B SELECT rate(count(*), 1 minute) WHERE x // why\n TIMESERIES 1 minute SINCE 1 hour ago COMPARE WITH 1 day ago LIMIT 5": "FROM A, B SELECT count(*) WHERE x SINCE 1 hour ago",
		"WITH aparse(m, '* ms') AS d SELECT max(d) FROM Log WHERE d IS NOT NULL":                                                         "WITH aparse(m, '* ms') AS d SELECT count(*) FROM Log WHERE d IS NOT NULL",
		"SELECT 1": "",
	} {
		if got := Parse(query).CountEvents(); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("SELECT count() AS 'a FROM (FROM T SELECT 1 WHERE (a IN ()) OR SINCE) COMPARE")
	f.Fuzz(func(t *testing.T, text string) {
		q := Parse(text)
		if got := q.Lookback(time.Now(), lookback.Hashes{Revision: "a"}); got < 0 {
			t.Errorf("reads %s back", got)
		}
		if len(q.Counts()) > 0 && len(q.body("FROM")) > 0 && !strings.Contains(q.CountEvents(), "count(*)") {
			t.Errorf("its events are counted by %s", q.CountEvents())
		}
	})
}
