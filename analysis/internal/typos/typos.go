// Package typos helps providers ask a source whether the names in a query exist,
// without asking often, and without relying on an answer.
package typos

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"k8s.io/utils/lru"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/subject"
)

const (
	// Hour is how far back to look for names.
	Hour = time.Hour
	// Week is how far back to make sure that one is absent.
	Week = 7 * 24 * time.Hour

	// patience is for all the requests of one check.
	patience = 10 * time.Second
	// keep is how long an answer holds. What a name is a near miss of may turn up later.
	keep = 5 * time.Minute
)

// Likely reports whether a typo may well give value: it selects nothing or
// everything. A ratio is not quite 1 if a little is added to avoid 0/0.
func Likely(value float64) bool {
	return value == 0 || math.IsNaN(value) || math.Abs(value-1) < 5e-4 || math.Abs(value-100) < 5e-2
}

// AllLikely reports whether Likely holds of all values, or there are none.
func AllLikely(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !Likely(v) })
}

// Ever asks about the last hour, and then about the last week, which costs more.
// A source that will not go back so far has not found anything.
func Ever(ask func(reach time.Duration) (bool, error)) (bool, error) {
	if found, err := ask(Hour); found || err != nil {
		return found, err
	}
	return Lately(ask)
}

// Lately is Ever for what the last hour is known to lack.
func Lately(ask func(reach time.Duration) (bool, error)) (bool, error) {
	found, err := ask(Week)
	if isThrottled(err) {
		return false, err
	}
	return found, nil
}

func isThrottled(err error) bool {
	_, ok := errors.AsType[*analysis.Throttled](err)
	return ok
}

// A Checker remembers what was found out about each metric of each run.
type Checker struct{ answers *lru.Cache }

type answer struct {
	problem   string
	at        time.Time
	throttled bool
}

// NewChecker returns a Checker that knows nothing yet.
func NewChecker() *Checker { return &Checker{lru.New(4096)} }

// Doubt returns the problem that find reports with the query of req, if any. It
// calls find again only after a while, or once the revision's traffic or noData
// has changed, since names come with the first data.
//
// Many gateways serve queries and nothing else, so an error of find is no doubt
// and is dropped. Only a source that throttles is waited for, once.
func (c *Checker) Doubt(ctx context.Context, req analysis.Request, noData bool, find func(context.Context) (string, error)) (*analysis.Doubt, error) {
	if subject.Lenient(req) {
		return nil, nil
	}
	about, err := json.Marshal([]any{req.Run.UID, req.Run.Namespace, req.Run.Name, req.Metric, req.Subject, noData})
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(about) // The metric may hold credentials.
	cached, _ := c.answers.Get(key)
	last, _ := cached.(answer)
	if last.throttled || req.Now.Sub(last.at) > keep {
		limited, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		problem, err := find(limited)
		if err != nil {
			problem = ""
		}
		last = answer{problem, req.Now, isThrottled(err) && !last.throttled}
		if c.answers.Add(key, last); last.throttled {
			return nil, err
		}
	}
	if last.problem == "" {
		return nil, nil
	}
	return &analysis.Doubt{Reason: "the query " + last.problem}, nil
}

// First returns the first problem or error that check finds among items.
func First[T any](ctx context.Context, items []T, check func(T) (string, error)) (string, error) {
	for _, item := range items {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		if problem, err := check(item); problem != "" || err != nil {
			return problem, err
		}
	}
	return "", nil
}

// A Memo spares a check the same request twice.
type Memo map[string][]string

// Get returns what ask gives, or gave before for key.
func (m Memo) Get(key string, ask func() ([]string, error)) ([]string, error) {
	if names, ok := m[key]; ok {
		return names, nil
	}
	names, err := ask()
	if err == nil {
		m[key] = names
	}
	return names, err
}
