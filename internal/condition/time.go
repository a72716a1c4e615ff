package condition

import (
	"fmt"
	"time"

	"github.com/expr-lang/expr"
)

// Time evaluates an expression that gives a time, such as
// now() - duration("5m"). Its now() is the time given here, so that a range
// query can be replayed over history.
func Time(source string, now time.Time) (time.Time, error) {
	clock := expr.Function("now", func(...any) (any, error) { return now, nil }, new(func() time.Time))
	d, err := check(source, []expr.Option{expr.Env(scope{}), clock})
	if err != nil {
		return time.Time{}, err
	}
	program, err := d.compile()
	if err != nil {
		return time.Time{}, err
	}
	value, _, err := program.run(smallBudget(), nil)
	if err != nil {
		return time.Time{}, err
	}
	t, ok := value.(time.Time)
	if !ok {
		return time.Time{}, fmt.Errorf(`expected a time, such as now() - duration("5m"), but got %T`, value)
	}
	return t, nil
}
