package nrql

import (
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT count(*) FROM T WHERE a = 'x y' AND (b.c NOT IN (1, 2) OR `d e` IS NOT NULL) -- f": "T T.a T.b.c T.`d e`?",
		"FROM T, U SELECT filter(count(*), WHERE numeric(a) >= 5e2) AS 'n' WHERE b RLIKE r'c.*'":   "T U T, U.a T, U.b",
		"SELECT rate(sum(a), 1 minute) FROM Metric WHERE metricName = 'm.n'":                       "Metric Metric.a Metric.metricName Metric.`m.n`?",
		"WITH aparse(a, '*/') AS b SELECT count(*) FROM T WHERE b = \"c\"":                         "T T.a",
		"SELECT count(*) FROM T WHERE a IN (SELECT uniques(b) FROM U WHERE c IS TRUE)":             "T T.a U U.b U.c?",
		"SELECT sum(n) FROM (SELECT count(*) AS n FROM T WHERE a = 1)":                             "T T.a",
		"not a query": "",
	} {
		var got []string
		for _, n := range Parse(query).Names() {
			got = append(got, strings.TrimSuffix(n.From+"."+n.Attribute, ".")+map[bool]string{true: "?"}[n.Tested])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s names %q, want %s", query, got, want)
		}
	}
}

func TestUnscaled(t *testing.T) {
	const plain = "SELECT count(*) FROM T"
	for query, want := range map[string]string{
		plain + " EXTRAPOLATE":                         plain,
		"SELECT 10 * count(*) AS n FROM T":             plain,
		"SELECT count(*)/0.1 FROM T":                   plain,
		"SELECT rate(count(*), 1 hour) FROM T":         plain,
		plain + " WHERE a = 'EXTRAPOLATE'":             "",
		"SELECT count(*) AS n FROM T":                  "",
		"SELECT sum(n) FROM T":                         "",
		"SELECT count(*) - count(error) FROM T":        "",
		"SELECT filter(count(*), WHERE a > 2) FROM T ": "",
		"SELECT FROM T":                                "",
	} {
		if got, scaled := Parse(query).Unscaled(); scaled != (want != "") || scaled && got != want {
			t.Errorf("%s gives %s, %t; want %q", query, got, scaled, want)
		}
	}
}
