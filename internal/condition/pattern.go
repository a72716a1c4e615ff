package condition

import (
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/expr-lang/expr/vm/runtime"
)

var (
	ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	// wideRange matches the end of a range that may span all of Unicode.
	wideRange = regexp.MustCompile(`-(\\x\{|[^\x00-\x{7FF}])`)
)

// A pattern is the regular expression of a matches operator.
type pattern struct {
	*regexp.Regexp
	// instructions is how many the matcher may have to run for each character.
	instructions int
	// prefix is text that every match starts with.
	prefix string
}

// pattern compiles source, once.
func (b *Budget) pattern(source string) (*pattern, error) {
	b.spend(len(source) / 16)
	if p := b.patterns[source]; p != nil {
		return p, nil
	}
	// The parser copies a table for each \p, and folds a range one letter at a time.
	b.spend(1000 + 100*len(source) + 20_000*(strings.Count(source, `\p`)+strings.Count(source, `\P`)))
	if ignoresCase.MatchString(source) {
		b.spend(20_000*strings.Count(source, "-") + 800_000*len(wideRange.FindAllStringIndex(source, -1)))
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &pattern{instructions: instructions(tree)}
	b.spend(100 * p.instructions)
	if p.Regexp, err = regexp.Compile(source); err != nil {
		return nil, err
	}
	if tree.Op == syntax.OpConcat {
		tree = tree.Sub[0]
	}
	if tree.Op == syntax.OpLiteral {
		p.prefix, _ = p.LiteralPrefix()
	}
	if b.patterns == nil {
		b.patterns = map[string]*pattern{}
	}
	b.patterns[source] = p
	return p, nil
}

func instructions(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		n *= max(re.Min, re.Max, 1)
	}
	return n
}

// matches stands in for expr's operator, which could not be stopped in a long text.
func (b *Budget) matches(subject, source any) (bool, error) {
	if runtime.IsNil(subject) || runtime.IsNil(source) {
		return false, nil
	}
	if raw, ok := subject.([]byte); ok {
		b.spend(len(raw) / 2)
		subject = string(raw)
	}
	s, isText := asText(subject)
	if _, ok := asText(source); !ok || !isText {
		return false, fmt.Errorf("invalid operation: %T matches %T", subject, source)
	}
	p, err := b.pattern(text(source))
	if err != nil {
		return false, err
	}
	if p.prefix != "" {
		b.spend(search(b, operands{s, p.prefix}))
		at := strings.Index(s, p.prefix)
		if at < 0 {
			return false, nil
		}
		s = s[at:]
	}
	// Few of the instructions are run for most characters. Where all are, the
	// Budget's clock ends it.
	perRune := 2 + p.instructions/8
	if steps := len(s) * perRune; steps < stepsPerCheck {
		b.spend(steps)
		return p.MatchString(s), nil
	}
	return p.MatchReader(&paidReader{strings.NewReader(s), b, perRune}), nil
}

// A paidReader spends on each rune that is read from it.
type paidReader struct {
	runes   io.RuneReader
	budget  *Budget
	perRune int
}

func (r *paidReader) ReadRune() (char rune, size int, err error) {
	r.budget.spend(r.perRune)
	return r.runes.ReadRune()
}
