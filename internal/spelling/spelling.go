// Package spelling tells a misspelt name from one that is only absent. A sound
// service has no errors to show, so absence alone is no sign of a mistake.
package spelling

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// maxLength bounds the work of a comparison. Nobody types a longer name.
const maxLength = 120

var (
	// text leaves out values such as 4xx and hashes, which are meant to be alike.
	text       = regexp.MustCompile(`^[\pL_ -]{4,}$`)
	statusName = regexp.MustCompile(`^(http)?(response)?(status|code|statuscode)$`)

	// ordinary are usual names that are one slip from another.
	ordinary = strings.Fields(`code node mode model more core score store data date rate gate state stats stage start host post port cost
		lost last list role rule route router time type tier timer name game fail mail file line live load lead read ready pod prod env end max min`)
)

// Meant returns the name among known that written is a misspelling of, or "".
func Meant(written string, known []string) (meant string) {
	if slices.Contains(known, written) {
		return ""
	}
	for _, name := range known {
		if Near(written, name) && (meant == "" || Fold(name) == Fold(written)) {
			meant = name
		}
	}
	return meant
}

// MeantValue is Meant for the value of a label, which must be plain text.
func MeantValue(written string, known []string) string {
	if !IsText(written) {
		return ""
	}
	return Meant(written, known)
}

// IsText reports whether a value is one whose spelling can be checked.
func IsText(value string) bool { return text.MatchString(value) }

// Twins returns two of names of which one may be a misspelling of the other, as
// told by meant, or nothing. Variants may both be right, for different metrics.
func Twins(names []string, meant func(string, []string) string) (a, b string) {
	const most = 200
	var distinct []string
	for _, name := range names {
		if earlier := meant(name, distinct); earlier != "" && !Variants(earlier, name) {
			return earlier, name
		}
		if !slices.Contains(distinct, name) && len(distinct) < most {
			distinct = append(distinct, name)
		}
	}
	return "", ""
}

// Near reports whether a slip of the hand could turn a into b. Only the words in
// which they differ count, so a long prefix does not make rx_errors near tx_errors.
func Near(a, b string) bool {
	if len(a) > maxLength || len(b) > maxLength {
		return false
	}
	if gap := len(Fold(a)) - len(Fold(b)); gap < -2 || gap > 2 || digits(a) != digits(b) {
		return false
	}
	a, b = differing(a, b)
	switch length := max(len(a), len(b)); {
	case a == b:
		return true
	case length < 3 || slices.Contains(ordinary, a) && slices.Contains(ordinary, b):
		return false
	case length < 8 || a[0] != b[0]: // Opposites differ at the start: internal and external.
		return Slips(a, b) == 1
	default:
		return Slips(a, b) <= 2
	}
}

// differing returns a and b, folded, without the words that both start or end with.
func differing(a, b string) (string, string) {
	as, bs := strings.FieldsFunc(a, isSeparator), strings.FieldsFunc(b, isSeparator)
	for len(as) > 1 && len(bs) > 1 && as[0] == bs[0] {
		as, bs = as[1:], bs[1:]
	}
	for len(as) > 1 && len(bs) > 1 && as[len(as)-1] == bs[len(bs)-1] {
		as, bs = as[:len(as)-1], bs[:len(bs)-1]
	}
	return Fold(strings.Join(as, "")), Fold(strings.Join(bs, ""))
}

// Variants reports whether a and b are two ways to write a name, as errorCode and
// error_codes are. Whoever writes both means to allow for either.
func Variants(a, b string) bool {
	return strings.TrimSuffix(Fold(a), "s") == strings.TrimSuffix(Fold(b), "s")
}

// IsStatus reports whether name is one of the many for an HTTP status.
func IsStatus(name string) bool { return statusName.MatchString(Fold(name)) }

// Fold drops letter case and the signs between words.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if isSeparator(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func isSeparator(r rune) bool { return r == '_' || r == '-' || r == '.' || r == ':' || r == ' ' }

func digits(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return r
		}
		return -1
	}, name)
}

// Slips counts insertions, deletions, replacements and swaps of neighbours.
func Slips(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
