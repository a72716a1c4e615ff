// Package lookback works out how far back a query reads data that may not be
// from the revision on trial, whatever the query's language.
package lookback

import (
	"regexp/syntax"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Unknown is the lookback of a query that cannot be read. No gate waits longer.
const Unknown = 10 * time.Minute

// longest keeps sums of windows far from overflow.
const longest = 365 * 24 * time.Hour

// Seconds returns a window of n seconds, or of a year if that is shorter.
func Seconds(n float64) time.Duration {
	return time.Duration(max(-longest.Seconds(), min(n, longest.Seconds())) * float64(time.Second))
}

// Hashes are the pod template hashes of the revision on trial and of the stable
// one. Either may be empty.
type Hashes struct{ Revision, Stable string }

// A Selection is one place where a query reads stored data.
type Selection struct {
	// Window is how far back it reads.
	Window time.Duration
	// Only reports whether it is confined to the revision with that hash.
	Only func(hash string) bool
}

// Doubtful returns a test for the selections that may hold another revision's
// data in the place of this one's. Those confined to this revision cannot. Nor
// can those confined to the stable one, if they are there for comparison.
func (h Hashes) Doubtful(all []Selection) func(Selection) bool {
	own := func(s Selection) bool { return h.Revision != "" && s.Only(h.Revision) }
	compares := h.Stable != "" && slices.ContainsFunc(all, own)
	return func(s Selection) bool {
		baseline := compares && s.Only(h.Stable)
		return !own(s) && !baseline
	}
}

// Of returns the longest window among the doubtful selections.
func (h Hashes) Of(all ...Selection) time.Duration {
	var window time.Duration
	doubtful := h.Doubtful(all)
	for _, s := range all {
		if doubtful(s) {
			window = max(window, s.Window)
		}
	}
	return window
}

// Names reports whether hash is a word of value, as it is of the name of a
// ReplicaSet or a pod.
func Names(value, hash string) bool {
	return slices.Contains(strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), hash)
}

// PatternNames reports whether all that a regular expression matches names hash.
func PatternNames(pattern, hash string) bool {
	if !strings.Contains(pattern, hash) {
		return false
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && requires(parsed, hash)
}

func requires(re *syntax.Regexp, hash string) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return Names(string(re.Rune), hash)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return requires(part, hash) })
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(choice *syntax.Regexp) bool { return !requires(choice, hash) })
	default:
		return false
	}
}
