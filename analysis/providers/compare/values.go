package compare

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/internal/comparespec"
)

var (
	statusCode = regexp.MustCompile(`^(0|[1-5]\d\d)$`)
	// word leaves out values such as 4xx and 5xx, which are meant to be alike.
	word = regexp.MustCompile(`^[\pL_ -]{4,}$`)
)

// value says what is wrong with the value of m, a matcher that the total lacks,
// where that can be told.
func (s spelling) value(field string, name comparespec.Matchers, m comparespec.Matcher) string {
	seen := s.own.labels.values(name, m.Label)
	notCode := func(value model.LabelValue) bool { return !statusCode.MatchString(string(value)) }
	if m.Label != model.BucketLabel && slices.ContainsFunc(seen, func(v model.LabelValue) bool { return v != "0" }) && !slices.ContainsFunc(seen, notCode) {
		switch {
		case field == "bad" && !someCode(m, true):
			return fmt.Sprintf(`has %s, which no status code matches; write it as in %s=~"5.."`, m, m.Label)
		case field == "good" && m.Value != "" && !someCode(m, false):
			return fmt.Sprintf(`has %s, which every status code matches; write it as in %s!~"5.."`, m, m.Label)
		}
	}
	for written := range strings.SplitSeq(m.Value, "|") {
		if !word.MatchString(written) || slices.Contains(seen, model.LabelValue(written)) || len(seen) >= maxValues {
			continue
		}
		for _, value := range seen {
			if m.Accepts(value) == m.IsNegative && oneSlip(strings.ToLower(written), strings.ToLower(string(value))) {
				return fmt.Sprintf("has %s, but its series have %q; correct it", m, value)
			}
		}
	}
	if !s.own.unmatched || m.IsRegexp || m.IsNegative || len(s.total) != 1 {
		return ""
	}
	for _, whole := range s.total[0] {
		if whole.Label == m.Label && !whole.Accepts(model.LabelValue(m.Value)) {
			return fmt.Sprintf("matches no series, and has %s where the total has %s; correct it", m, whole)
		}
	}
	return ""
}

// someCode reports whether m accepts any HTTP status code or, with accepted
// false, refuses any. A request that got no response has code 0.
func someCode(m comparespec.Matcher, accepted bool) bool {
	for code := range 600 {
		if (code == 0 || code >= 100) && m.Accepts(model.LabelValue(strconv.Itoa(code))) == accepted {
			return true
		}
	}
	return false
}

// oneSlip reports whether a and b differ at most in one letter, or in the order of two.
func oneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
