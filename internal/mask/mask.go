// Package mask hides the values of Secrets in text.
package mask

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice-rollouts/sluice/internal/userinfo"
)

// Stars stands in for a hidden value.
const Stars = "*****"

// word matches the parts of a value that are long enough to give some of it away.
var word = regexp.MustCompile(`[\pL\pN_]{6,}`)

// A Mask is a set of values to hide. The zero Mask is empty and ready, and it
// is safe for concurrent use.
type Mask struct {
	mu    sync.Mutex
	forms map[string]struct{}
}

// Add hides value, in each encoding that a request or an error may give it.
func (m *Mask) Add(value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.forms == nil {
		m.forms = map[string]struct{}{}
	}
	// A value made with echo ends in a newline, which a server may trim.
	// One with escapes is decoded, if it is the password of a URL.
	for _, v := range []string{value, strings.TrimSpace(value), userinfo.Sent(value)} {
		for _, form := range encodings(v) {
			// A reply that quotes the value is itself stored as JSON.
			for _, quoted := range quotings(form) {
				m.forms[quoted] = struct{}{}
			}
		}
	}
	delete(m.forms, "")
}

// AddWithWords also hides the longer words of value. It is for values put in
// text that gets parsed: a syntax error quotes one token, not the whole.
func (m *Mask) AddWithWords(value string) {
	m.Add(value)
	for _, w := range word.FindAllString(value, -1) {
		m.Add(w)
	}
}

func encodings(value string) []string {
	raw := []byte(value)
	return append(quotings(value),
		url.QueryEscape(value),
		url.PathEscape(value),
		(&url.URL{Path: value}).EscapedPath(),
		url.User(value).String(),
		userinfo.Escape(value),
		base64.RawStdEncoding.EncodeToString(raw),
		base64.RawURLEncoding.EncodeToString(raw),
		hex.EncodeToString(raw),
	)
}

// quotings returns value as it is, and as it reads inside Go and JSON strings.
func quotings(value string) []string {
	inGo := strconv.Quote(value)
	inJSON, _ := json.Marshal(value) // A string always marshals.
	return []string{value, inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1])}
}

// Apply returns text with each hidden stretch replaced by Stars. Values that
// overlap make one stretch, so hiding one never uncovers part of another.
func (m *Mask) Apply(text string) string {
	hidden := m.find(text)
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(Stars)
		}
	}
	return out.String()
}

// find marks the bytes of text to hide. It returns nil if there are none.
func (m *Mask) find(text string) (hidden []bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for form := range m.forms {
		for from := 0; ; {
			at := strings.Index(text[from:], form)
			if at < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := range len(form) {
				hidden[from+at+i] = true
			}
			from += at + len(form)
		}
	}
	return hidden
}

// Cut masks text and then shortens it, so that as JSON it takes at most limit
// bytes. In the other order, a cut through a value would leave its start showing.
func (m *Mask) Cut(text string, limit int) string {
	const ellipsis = "..."
	text = strings.ToValidUTF8(m.Apply(text), "?")
	size, end := 0, 0
	for i, r := range text {
		if size <= limit-len(ellipsis) {
			end = i
		}
		if size += encodedSize(r); size > limit {
			return text[:end] + ellipsis
		}
	}
	return text
}

func encodedSize(r rune) int {
	switch {
	case strings.ContainsRune("\"\\\n\r\t", r):
		return len(`\n`)
	case r < ' ' || strings.ContainsRune("<>&\u2028\u2029", r):
		return len(`\u003c`)
	}
	return utf8.RuneLen(r)
}
