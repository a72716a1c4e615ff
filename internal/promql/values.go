package promql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/internal/spelling"
)

// maxWords bounds the work on a list of values. A longer one was not typed.
const maxWords = 32

// statusCode has 0 for a request that got no response.
var statusCode = regexp.MustCompile(`^(0|[1-5]\d\d)$`)

// AreStatusCodes reports whether the values of a label are HTTP's.
func AreStatusCodes(values []model.LabelValue) bool {
	return slices.ContainsFunc(values, func(v model.LabelValue) bool { return v != "0" }) &&
		!slices.ContainsFunc(values, func(v model.LabelValue) bool { return !statusCode.MatchString(string(v)) })
}

// MissesCodes says what is wrong if m is to select bad status codes and accepts
// none or, with bad false, is to leave them out and refuses none.
func (m Matcher) MissesCodes(bad bool) string {
	for code := range 600 {
		if (code == 0 || code >= 100) && m.Accepts(model.LabelValue(strconv.Itoa(code))) == bad {
			return ""
		}
	}
	switch {
	case bad:
		return fmt.Sprintf(`has %s, which no status code matches; write it as in %s=~"5.."`, m, m.Label)
	case m.Value != "":
		return fmt.Sprintf(`has %s, which every status code matches; write it as in %s!~"5.."`, m, m.Label)
	}
	return ""
}

// Words returns the values that m lists, as in outcome=~"error|lost".
func (m Matcher) Words() []string { return strings.Split(m.Value, "|") }

// Misspelt returns a word of m that is a near miss of one of its label's values,
// and that value, or nothing.
func (m Matcher) Misspelt(values []model.LabelValue) (written, meant string) {
	var missed []string
	for _, value := range values {
		if m.Accepts(value) == m.IsNegative {
			missed = append(missed, string(value))
		}
	}
	words := m.Words()
	for _, word := range words[:min(len(words), maxWords)] {
		if meant := spelling.MeantValue(word, missed); meant != "" && !slices.Contains(values, model.LabelValue(word)) {
			return word, meant
		}
	}
	return "", ""
}
