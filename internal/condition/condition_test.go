package condition

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestEval(t *testing.T) {
	row := map[string]any{"errors": 0.0, "total": 0.0, "average": nil}
	tests := map[string]struct {
		source  string
		result  any
		want    Outcome
		wantErr string
	}{
		"indexes a vector":             {source: "result[0] >= 0.95", result: []float64{0.99}, want: Outcome{Holds: true}},
		"compares floats with ints":    {source: "result == 1", result: 1.0, want: Outcome{Holds: true}},
		"chains comparisons":           {source: "0 < result < 1", result: 0.5, want: Outcome{Holds: true}},
		"loops":                        {source: "all(result, {# < 3}) && sum(map(result, # * 2)) == 6", result: []float64{1, 2}, want: Outcome{Holds: true}},
		"counts and filters":           {source: "count(result, # > 1) > 0 && len(filter(result, # > 1)) == 1", result: []float64{1, 2}, want: Outcome{Holds: true}},
		"compares times":               {source: `date(result) < now() - duration("1h")`, result: "2001-01-01", want: Outcome{Holds: true}},
		"converts text":                {source: "asInt(result) == 7 && asFloat(result) == 7.0", result: "7\n", want: Outcome{Holds: true}},
		"keeps large integers exact":   {source: "asInt(result) % 10 == 3", result: "9007199254740993", want: Outcome{Holds: true}},
		"sees either infinity":         {source: "isInf(result)", result: math.Inf(-1), want: Outcome{Holds: true}},
		"default acts on its argument": {source: "default(result.average, 5) == 5 && default(result.total, 5) == 0", result: row, want: Outcome{Holds: true, SawEmpty: true}},
		"isNil acts on its argument":   {source: "isNil(result.average) && !isNil(result)", result: row, want: Outcome{Holds: true, SawEmpty: true}},
		"an empty list is not nil":     {source: "isNil(result)", result: []float64{}},
		"notices a NaN operand":        {source: "result[0] > 1", result: []float64{math.NaN()}, want: Outcome{ComparedNaN: true}},
		"notices a computed NaN":       {source: "result.errors / result.total > 0.1", result: row, want: Outcome{ComparedNaN: true}},
		"refuses a list for a number":  {source: "result == 0", result: []float64{0}, wantErr: "mismatched types"},
		"refuses text for a boolean":   {source: "result == false", result: "<html>", wantErr: "mismatched types"},
		"refuses a number as verdict":  {source: "result", result: 1.0, wantErr: "expected bool"},
		"refuses nil as verdict":       {source: "result.average", result: row, wantErr: "expected bool"},
		"refuses NaN as an integer":    {source: "asInt(result) < 1", result: math.NaN(), wantErr: "does not fit"},
		"refuses words as a number":    {source: "asFloat(result) < 1", result: "ok", wantErr: `"ok" is not a number`},
		"stops a runaway loop":         {source: "all(result, all(result, all(result, true)))", result: make([]float64, 2000), wantErr: "steps"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			c, err := Compile(tt.source)
			if err != nil {
				t.Fatal(err)
			}
			got, err := c.Eval(NewBudget(t.Context()), tt.result)
			if (err != nil) != (tt.wantErr != "") || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
				t.Fatalf("Eval() error = %v, want %q", err, tt.wantErr)
			}
			if got != tt.want {
				t.Errorf("Eval() = %+v, want %+v", got, tt.want)
			}
		})
	}
}

func TestCompileRefuses(t *testing.T) {
	tests := map[string]struct{ source, want string }{
		"bad syntax":        {"result >", "unexpected token"},
		"an unknown name":   {"reslt > 1", "unknown name reslt"},
		"a missing arg":     {"default(result)", "not enough arguments"},
		"a length as truth": {"len(result) && true", "mismatched types"},
		"too long a source": {strings.Repeat("true && ", MaxLength) + "true", "too large"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			_, err := Compile(tt.source)
			if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("Compile() error = %v, want one line with %q", err, tt.want)
			}
		})
	}
}

func TestCompileFindsAMentionOfNaN(t *testing.T) {
	tests := map[string]bool{
		"result[0] > 1":                     false,
		"len(result) == 0 || result[0] > 1": false,
		"isNaN(result) || result > 1":       true,
	}
	for source, want := range tests {
		c, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if c.HandlesNaN != want {
			t.Errorf("%s: handles NaN %v, want %v", source, c.HandlesNaN, want)
		}
		if again, _ := Compile(source); again != c {
			t.Errorf("%s was compiled twice", source)
		}
	}
}

func TestTime(t *testing.T) {
	now := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	got, err := Time(`now() - duration("5m")`, now)
	if want := now.Add(-5 * time.Minute); err != nil || !got.Equal(want) {
		t.Errorf("Time() = %v, %v; want %v", got, err, want)
	}
	if _, err := Time("5", now); err == nil {
		t.Error("Time() accepted a number")
	}
}
