package compare

import (
	"fmt"

	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/internal/promql"
)

// value says what is wrong with the value of m, a matcher that the total lacks,
// where that can be told.
func (s spelling) value(field string, name promql.Matchers, m promql.Matcher) string {
	seen := s.own.labels.values(name, m.Label)
	if promql.AreStatusCodes(seen) && m.Label != model.BucketLabel {
		if problem := m.MissesCodes(field == "bad"); problem != "" && field != "total" {
			return problem
		}
	}
	if _, meant := m.Misspelt(seen); meant != "" && len(seen) < maxValues {
		return fmt.Sprintf("has %s, but its series have %q; correct it", m, meant)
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
