package compare

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

// series has values at from, from+10, from+20 and so on.
func series(instance string, from model.Time, values ...model.SampleValue) *model.SampleStream {
	s := &model.SampleStream{Metric: model.Metric{model.InstanceLabel: model.LabelValue(instance)}}
	for i, v := range values {
		s.Values = append(s.Values, model.SamplePair{Timestamp: from + model.Time(10*i), Value: v})
	}
	return s
}

func TestIncreaseAfterTime100(t *testing.T) {
	tests := map[string]struct {
		matrix model.Matrix
		want   float64
	}{
		"a sample on the boundary belongs to the window before": {model.Matrix{series("a", 90, 1, 5, 7, 10)}, 5},
		"the step across the boundary counts":                   {model.Matrix{series("a", 95, 5, 7, 10)}, 5},
		"a restart counts from zero":                            {model.Matrix{series("a", 100, 500, 510, 3, 8)}, 18},
		"a pod that goes is no reset":                           {model.Matrix{series("a", 100, 900, 901), series("b", 100, 1, 2, 3)}, 3},
		"a series born on a known target counts in full":        {model.Matrix{series("a", 100, 9, 9, 9), series("a", 120, 4, 6)}, 6},
		"a target back from a gap does not bring its past":      {model.Matrix{series("a", 100, 9, 9), series("b", 110, 9000, 9002)}, 2},
		"nor does a pod whose labels change":                    {model.Matrix{series("a", 100, 9000, 9001), series("a", 120, 9002, 9005)}, 4},
		"a series born after that counts in full":               {model.Matrix{series("a", 100, 9000), series("a", 110, 9001, 9001), series("a", 120, 4)}, 4},
		"another target is no evidence of a birth":              {model.Matrix{series("a", 100, 9000), series("b", 100, 1, 1), series("a", 110, 9001)}, 0},
		"no series is no increase":                              {nil, 0},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if got := increase(tt.matrix, span{from: time.UnixMilli(100)}); got != tt.want {
				t.Errorf("increase = %v, want %v", got, tt.want)
			}
		})
	}
}

func TestAStepFromBeforeTheWeightIsLeftOut(t *testing.T) {
	matrix := model.Matrix{series("a", 95, 5, 700, 710), series("a", 105, 300, 301)}
	if got := increase(matrix, span{from: time.UnixMilli(100), notBefore: time.UnixMilli(100)}); got != 11 {
		t.Errorf("increase = %v, want 11", got)
	}
}

func increase(matrix model.Matrix, s span) (sum float64) {
	g := newGrowth(s)
	for _, series := range matrix {
		g.add(series)
	}
	for _, n := range g.byTarget(g) {
		sum += n
	}
	return sum
}
