package nrql

import (
	"regexp"
	"slices"
	"strings"
)

// lexeme matches a comment, a string, a name in backquotes, a word or a sign.
var lexeme = regexp.MustCompile(`(?s)--[^\n]*|//[^\n]*|/\*.*?(?:\*/|$)|[rR]?'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|` + "`[^`]*`?" + `|[\pL\pN_.$:]+|[!<>]=|\S`)

// A token is a lexeme, or a pair of parentheses with what they hold.
type token struct {
	// text is as written, and starts at that offset of the query.
	text   string
	offset int
	inside tokens
}

type tokens []token

func (t token) is(word string) bool { return strings.EqualFold(t.text, word) }

func (t token) isGroup() bool { return t.text[0] == '(' }

// literal returns the contents of a string.
func (t token) literal() (string, bool) {
	text := strings.TrimLeft(t.text, "rR")
	if len(text) < 2 || text[0] != '\'' && text[0] != '"' {
		return "", false
	}
	return text[1 : len(text)-1], true
}

// scan reports false if the parentheses of query do not match.
func scan(query string) (tokens, bool) {
	open := []token{{}}
	for _, span := range lexeme.FindAllStringIndex(query, -1) {
		next := token{text: query[span[0]:span[1]], offset: span[0]}
		switch {
		case slices.Contains([]string{"--", "//", "/*"}, next.text[:min(2, len(next.text))]):
			continue
		case next.text == "(":
			open = append(open, next)
			continue
		case next.text == ")" && len(open) == 1:
			return nil, false
		case next.text == ")":
			next, open = open[len(open)-1], open[:len(open)-1]
			next.text = query[next.offset:span[1]]
		}
		parent := &open[len(open)-1]
		parent.inside = append(parent.inside, next)
	}
	return open[0].inside, len(open) == 1
}

func (ts tokens) split(separator string) []tokens {
	parts := []tokens{nil}
	for _, t := range ts {
		if t.is(separator) {
			parts = append(parts, nil)
		} else {
			parts[len(parts)-1] = append(parts[len(parts)-1], t)
		}
	}
	return parts
}

// in returns the text of query from the first token to the last.
func (ts tokens) in(query string) string {
	last := ts[len(ts)-1]
	return query[ts[0].offset : last.offset+len(last.text)]
}
