package datadog

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lookback"
)

var (
	// braces holds a query's scope or, after by, its grouping.
	braces = regexp.MustCompile(`(\bby\s*)?\{([^{}]*)\}`)
	// part matches a word, a number or a parenthesis.
	part = regexp.MustCompile(`[()]|[-\w.]+`)

	inOne = regexp.MustCompile(`(?i)\s+IN\s*\(\s*([^,()\s]+)\s*\)`)
	and   = regexp.MustCompile(`(?i),|\sAND\s`)
	or    = regexp.MustCompile(`(?i)(^|\s)OR(\s|$)`)
	tag   = regexp.MustCompile(`^(\w[^\s:]*):(\S+)$`)

	shifts = map[string]time.Duration{
		"hour_before": time.Hour, "day_before": 24 * time.Hour, "week_before": 7 * 24 * time.Hour, "month_before": 28 * 24 * time.Hour,
		"calendar_shift": 24 * time.Hour,
	}
)

// window returns how far back the queries read data that may be another revision's.
func window(spec *v1alpha1.DatadogMetric, interval time.Duration, hashes lookback.Hashes) time.Duration {
	queries := append(slices.Collect(maps.Values(spec.Queries)), spec.Query)
	interval += reach(spec.Formula)
	var all []lookback.Selection
	for _, query := range queries {
		scopes := slices.DeleteFunc(braces.FindAllStringSubmatch(query, -1), func(match []string) bool { return match[1] != "" })
		if len(scopes) == 0 && query != "" {
			scopes = [][]string{{"", "", "*"}}
		}
		back := interval + reach(query)
		for _, scope := range scopes {
			all = append(all, lookback.Selection{Window: back, Only: func(hash string) bool { return confines(scope[2], hash) }})
		}
	}
	return hashes.Of(all...)
}

// reach returns how much further than its interval the functions in text read:
// the longest shift, and the longest rollup, whose first bucket starts early.
func reach(text string) time.Duration {
	var shift, rollup time.Duration
	var calls []string
	name := ""
	for _, word := range part.FindAllString(braces.ReplaceAllString(text, " "), -1) {
		n, err := strconv.ParseFloat(word, 64)
		switch {
		case word == "(":
			calls, shift = append(calls, name), max(shift, shifts[name])
		case len(calls) == 0:
		case word == ")":
			calls = calls[:len(calls)-1]
		case err != nil || math.IsNaN(n):
		case calls[len(calls)-1] == "timeshift":
			shift = max(shift, lookback.Seconds(-n))
		case strings.HasSuffix(calls[len(calls)-1], "rollup"):
			rollup = max(rollup, lookback.Seconds(n))
		}
		name = word
	}
	return shift + rollup
}

// confines reports whether all that a scope selects has a tag that names hash.
// Tags with one key are alternatives, even after a comma.
func confines(scope, hash string) bool {
	scope = outsideParentheses(inOne.ReplaceAllString(scope, ":$1"))
	if or.MatchString(scope) {
		return false
	}
	others := map[string]bool{} // by key, whether a tag does not name it
	for _, term := range and.Split(scope, -1) {
		if match := tag.FindStringSubmatch(strings.TrimSpace(term)); match != nil {
			others[match[1]] = cmp.Or(others[match[1]], !lookback.Names(match[2], hash))
		}
	}
	return slices.Contains(slices.Collect(maps.Values(others)), false)
}

func outsideParentheses(text string) string {
	depth := 0
	return strings.Map(func(r rune) rune {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
			return ' '
		}
		if depth > 0 {
			return ' '
		}
		return r
	}, text)
}
