package condition

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"
)

// shared declares big, a list that has 2^40 numbers in a few hundred bytes.
const shared = `let big = reduce(1..40, [#acc, #acc], [1]); `

// long declares s, a string of 1 MB.
const long = `let s = repeat("1", 1000000); `

// repeated has long, and evaluates body a million times.
func repeated(body string) string { return long + `all(1..1000000, [` + body + `] != nil)` }

// runaways would each take minutes, or gigabytes.
var runaways = []string{
	`len(uniq(1..400000)) > 0`,
	`len(uniq(map(1..20000, [#]))) > 0`,
	`len(uniq(map(1..100000, # % 2 == 0 ? # : string(#)))) > 0`,
	`all(1..3000, all(1..3000, all(1..3000, true)))`,
	`let l = 1..3000; all(l, all(l, all(l, # > 0)))`,
	`let l = 1..3000; let m = {a: {b: 1}}; all(l, all(l, all(l, m.a.b + # > m.a.b)))`,
	`let l = 1..3000; let t = now(); all(l, all(l, t.Year() > 0))`,
	`all(1..1000000, ` + strings.Repeat("# + ", 3000) + `1 > 0)`,
	`len(1..9000000000) > 0`,
	`len(map(1..1000000, {{a: #, b: [#]}})) > 0`,
	`len(map(1..1000000, map(1..1000, #))) > 0`,
	`len(groupBy(1..5000000, #)) > 0`,
	`len(reduce(1..60, #acc + #acc, "a")) > 0`,
	`len(reduce(1..60, concat(#acc, #acc), [1])) > 0`,
	`len(reduce(1..60, toJSON(#acc), "a")) > 0`,
	`len(reduce(1..600, toBase64(#acc), "a")) > 0`,
	`len(reduce(1..60, replace(#acc, "a", "aa"), "a")) > 0`,
	`len(reduce(1..60, string([#acc, #acc]), "a")) > 0`,
	`len(reduce(1..600, date("2020-11-11").Format(#acc), "1")) > 0`,
	`len(string(reduce(1..500000, [#acc], []))) > 0`,
	`len(toJSON(reduce(1..9000, [#acc], 1..9000))) > 0`,
	`len(flatten(reduce(1..9000, [#acc], 1..500000))) > 0`,
	`median(reduce(1..9000, [#acc], 1..500000)) > 0`,

	shared + `big == big`, shared + `big in [big]`, shared + `len(uniq([big, big])) > 0`,
	shared + `len(flatten(big)) > 0`, shared + `string(big) != ""`, shared + `toJSON({a: big}) != ""`,
	shared + `max(big) > 0`, shared + `min(big) > 0`, shared + `mean(big) > 0`, shared + `median(big) > 0`,
	shared + `result[big] > 0`, shared + `result?.a[big:big] > 0`, shared + `fromPairs([big[0:1]]) != nil`,
	shared + `len(groupBy([1], toPairs({a: big})[0])) > 0`, shared + `string(groupBy([big], 1)) != ""`,

	long + `len(repeat(s, 1000)) > 0`, long + `len(replace(s, "", s)) > 0`, long + `len(join(map(1..1000, ""), s)) > 0`,
	long + `len(join(map(1..1000, s))) > 0`, long + `len(map(1..1000, s + "a")) > 0`,
	long + `len(sort(map(1..100000, s[#:]))) > 0`, long + `len(sortBy(1..100000, s[#:])) > 0`,
	long + `len(uniq(map(1..100000, s[#:]))) > 0`, long + `s + "a" in map(1..100000, s)`,
	long + `let m = fromPairs(map(1..10, [s[#:], 1])); len(merge(` + strings.Repeat("m, ", 4000) + `m)) > 0`,
	long + `trim(s, repeat("é", 100000) + "1") == ""`,
	long + `s matches "(1?){500}x"`, long + `s matches s`,
	`"a" matches repeat("a{1000}", 3000)`, `"a" matches "(?i)" + repeat("[B-\\x{1E942}]", 500)`, `"a" matches "(?i)" + repeat("\\pL", 5000)`,
	`all(1..1000000, not ("a" matches "b{900}" + string(#)))`,
	repeated(`len(s)`), repeated(`upper(s)`), repeated(`s contains "12"`), repeated(`lastIndexOf(s, "21")`), repeated(`split(s, "")`),
	repeated(`s[1:] < s`), repeated(`s endsWith s[1:]`), repeated(`{(s): 1}`), repeated(`s in {a: 1}`), repeated(`get({a: 1}, s)`),
	repeated(`fromBase64(s)`), repeated(`asFloat("0." + s)`), repeated(`s matches "1x?$"`),
	repeated(`timezone("UTC")`), repeated(`date("2020-01-01", "2006-01-02", "UTC")`), repeated(`date("Mon, 02 Jan 2006 15:04:05 MST")`),
	`let j = "[" + repeat("[],{},", 50000) + "1]"; all(1..1000, fromJSON(j) != nil)`,
	`let l = map(1..100000, # * 7919 % 10007 + 0.5); all(l, sort(l) != nil)`,
	`let l = map(1..100000, # * 7919 % 10007 + 0.5); all(l, sortBy(l, #) != nil)`,
	`let l = map(1..100000, # * 7919 % 10007 + 0.5); all(l, median(l) > 0)`,
	`let l = map(1..100000, # / 7); all(l, string(l) != "")`,
	`let l = map(1..10000, {{a: #}}); all(l, toJSON(l) != "")`,
	`let l = map(1..10000, {{a: #}}); let m = map(l, {{a: #.a}}); all(l, l == m)`,
	`let l = 1..100000; all(l, sum(l) > 0)`, `let l = 1..100000; all(l, max(l) > 0)`,
	`let l = 1..100000; all(l, !(nil in l))`, `let l = 1..100000; all(l, reverse(l) != nil)`,
	`let m = groupBy(1..50000, #); all(1..100000, keys(m) != nil)`,
}

func eval(ctx context.Context, source string, result any) (Outcome, error) {
	c, err := Compile(source)
	if err != nil {
		return Outcome{}, err
	}
	return c.Eval(NewBudget(ctx), result)
}

func label(source string) string {
	source = strings.NewReplacer(shared, "", long, "").Replace(source)
	return source[max(0, len(source)-60):]
}

func TestRunawaysAreRefused(t *testing.T) {
	for _, source := range runaways {
		t.Run(label(source), func(t *testing.T) {
			c, err := Compile(source)
			if err != nil {
				t.Fatal(err)
			}
			// With no clock, only the prices can stop it. A tenth of a Budget is quicker.
			b := &Budget{ctx: t.Context(), left: maxSteps / 10}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err = c.Eval(b, nil)
			runtime.ReadMemStats(&after)
			if !errors.Is(err, ErrTooCostly) && !errors.Is(err, errTooDeep) {
				t.Errorf("Eval() error = %.200v, want it refused for its cost", err)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 50<<20 {
				t.Errorf("it allocated %d MiB", allocated>>20)
			}
		})
	}
}

// BenchmarkRefusals shows how far each price is from the time that it stands for.
func BenchmarkRefusals(b *testing.B) {
	for _, source := range runaways {
		c, err := Compile(source)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(label(source), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = c.Eval(&Budget{ctx: b.Context(), left: maxSteps}, nil)
			}
		})
	}
}

func TestEveryFunctionOfExprHasAPrice(t *testing.T) {
	for _, f := range builtin.Builtins {
		if !f.Predicate && prices[f.Name] == nil && !slices.Contains(fixed, f.Name) {
			t.Errorf("%s is in neither prices nor fixed", f.Name)
		}
	}
}

func nest(levels int, inner, around string) string {
	for range levels {
		inner = strings.Replace(around, "_", inner, 1)
	}
	return inner
}

func TestCompilingIsBounded(t *testing.T) {
	tests := map[string]struct{ source, wantErr string }{
		"nested chains of comparisons": {nest(60, "1", "(0 < _ < 2 ? 1 : 0)") + " > 0", "too large"},
		"nested ?:":                    {nest(60, "true", "(_ ?: false)"), "too large"},
		"a long regular expression":    {`result matches "` + strings.Repeat("a{1000}", 2000) + `"`, "too costly"},
		"wide ranges in any case":      {`result matches "(?i)` + strings.Repeat("[B-\U0001E942]", 2000) + `"`, "too costly"},
		"many ranges in any case":      {`result matches "(?i)` + strings.Repeat("[B-\u07FF]", 2000) + `"`, "too costly"},
		"a bad regular expression":     {`result matches "("`, "missing closing )"},
		"nested ranges":                {nest(60, "1", "(_ in 1..2 ? 1 : 0)") + " == 1", ""},
		"nested overloads":             {nest(2000, `"a"`, "trim(_)") + ` == "a"`, ""},
		"nested loops":                 {nest(1000, "true", "all([1], _)"), ""},
		"as many ?: as fit":            {nest(11, "1 < 2", "(_ ?: false)"), ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				got, err := eval(t.Context(), tt.source, "a")
				if got.Holds != (tt.wantErr == "") || !strings.Contains(fmt.Sprint(err), tt.wantErr) {
					t.Errorf("got %v, %.200v; want the error %q", got, err, tt.wantErr)
				}
			})
		})
	}
}

// The results are as large as a reply of 10 MiB gives.
func TestOrdinaryConditionsJudgeLargeResults(t *testing.T) {
	samples := make([]float64, 500_000)
	for i := range samples {
		samples[i] = float64(i*7919%100) / 100
	}
	rows := make([]any, 150_000)
	for i := range rows {
		rows[i] = map[string]any{"name": "checkout-" + fmt.Sprint(i), "code": 200.0, "errors": 1.0, "total": 100.0}
	}
	page := strings.Repeat("<p>All is well.</p>\n", 500_000) + "status: ok"
	tests := []struct {
		result  any
		sources []string
	}{
		{samples, []string{
			`len(result) > 0 && all(result, # >= 0 && # < 1) && !any(result, isNaN(#))`,
			`max(result) < 1 && mean(result) < 1 && median(result) < 1 && sum(result) / len(result) < 1`,
			`sort(result)[int(len(result) * 0.95)] < 1`,
			`len(filter(result, # > 0.5)) / len(result) < 0.5`,
			`len(uniq(map(result, # < 1))) == 1 && !(2.0 in result) && result != []`,
		}},
		{rows, []string{
			`all(result, .code in [200, 204] && .errors / .total < 0.05)`,
			`all(result, .name matches "^checkout-[0-9]+$" && .name startsWith "check")`,
			`len(groupBy(result, .code)) == 1 && len(uniq(map(result, .name))) == len(result)`,
			`last(sortBy(result, .errors)).errors < 2`,
		}},
		{page, []string{
			`result contains "status: ok" && lower(trim(result)) endsWith "ok" && len(result) > 0`,
			`result matches "status: (ok|good)" && last(split(result, "\n")) == "status: ok"`,
		}},
		{`[` + strings.Repeat(`{"name": "checkout", "region": "eu-west-1", "status": "ok", "errors": 0},`, 100_000) + `{"errors": 0}]`, []string{
			`all(fromJSON(result), .errors == 0)`,
		}},
	}
	synctest.Test(t, func(t *testing.T) { // The clock stands still, so a busy machine does not matter.
		for _, tt := range tests {
			for _, source := range tt.sources {
				if got, err := eval(t.Context(), source, tt.result); err != nil || !got.Holds {
					t.Errorf("%s: got %+v, %v", source, got, err)
				}
			}
		}
	})
}

func TestPayingChangesNoValue(t *testing.T) {
	type series struct {
		Label  *string
		Values []float64
	}
	result := map[string]any{"list": []any{3.0, 1.0, 3.0}, "name": "shop-1", "none": nil, "key": "name", "series": []series{{new("p99"), []float64{1, 2}}}}
	for _, source := range []string{
		`uniq(result.list)`, `sort(result.list, "desc")`, `sortBy(result.list, -#, "desc")`, `groupBy(result.list, # > 2)[true]`,
		`reduce(result.list, #acc + # * #index, 1)`, `filter(result.list, # > 2)[0]`, `sum(result.list, # * 2)`, `count([true, false])`,
		`result[result.key]`, `result.none?.[result.key]`, `result.none?.a ?? result.name`, `result.list[len("a"):len("ab")]`, `{(result.key): 1}`,
		`result.name + "x"`, `replace(result.name, "-", "_", 1)`, `split(result.name, "-")`, `result.name | upper() | repeat(2)`,
		`result.name matches "op-\\d$"`, `result.name matches "^op"`, `result.name matches "p\\b-"`, `result.name matches "(?i)SHOP"`,
		`result.name not matches result.key`, `result.none matches "a"`, `b"abc" matches "b"`,
		`result.series[0].Label matches "p9+"`, `upper(result.series[0].Label)`, `result.series[0].Label == "p99"`, `max(result.series[0].Values, 1)`,
		`int(result.list[0]) in -1..9000000000`, `len(result.list) not in 4..5`, `2.5 in 1..3`, `result.list[0] in 1..3`, `"name" in result`,
		`1 < len(result.list) < 4`, `(len(result.name) > 9) ?: true`, `let a = result.list; let b = a; a == b`, `$env.result.name`,
		`date("2020-01-01").In(timezone("UTC")).Add(duration("5s")).Format(result.name)`, `date("2020-01-02") - date("2020-01-01") > duration("1h")`,
		`fromJSON(toJSON(result.list))`, `flatten([result.list, [[1]]])`, `fromPairs(toPairs({a: 1}))`, `get(result, "name")`,
	} {
		want, err := expr.Eval(source, map[string]any{"result": result})
		if strings.Contains(source, "9000000000") {
			want, err = true, nil // expr.Eval does not optimize.
		}
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		d, err := check(source, []expr.Option{expr.Env(scope{})}, comparisons{})
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		p, err := d.compile()
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		if got, seen, err := p.run(smallBudget(), result); err != nil || fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) || len(seen.held) > 0 {
			t.Errorf("%s = %#v, %v; want %#v", source, got, err, want)
		}
	}
}

func TestAnExpressionCannotReachItsHooks(t *testing.T) {
	if got, err := eval(t.Context(), `keys($env) == ["result"] && $env["sluice" + " tick"] == nil`, nil); err != nil || !got.Holds {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABudgetEndsEarly(t *testing.T) {
	c, err := Compile(`all(1..1000, all(1..1000, true))`)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, late, used := NewBudget(ctx), NewBudget(t.Context()), NewBudget(t.Context())
		cancel()
		if _, err := c.Eval(cancelled, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("with its context ended, got %v", err)
		}
		evaluations := 0
		for ; evaluations < 20; evaluations++ {
			if _, err := c.Eval(used, nil); err != nil {
				break
			}
		}
		if evaluations == 0 || evaluations == 20 {
			t.Errorf("one Budget paid for %d evaluations, want a few", evaluations)
		}
		time.Sleep(time.Second)
		if _, err := c.Eval(late, nil); !errors.Is(err, ErrTooCostly) {
			t.Errorf("after a second, got %v", err)
		}
		if got, err := eval(ctx, `result < 1`, 0.0); err != nil || !got.Holds {
			t.Errorf("a small condition got %+v, %v; want it judged whatever the time", got, err)
		}
	})
}

func TestATimeIsBounded(t *testing.T) {
	if _, err := Time(`now() - duration("1s") * len(uniq(1..400000))`, time.Now()); !errors.Is(err, ErrTooCostly) {
		t.Errorf("Time() error = %v", err)
	}
}
