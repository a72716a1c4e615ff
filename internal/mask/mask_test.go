package mask

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"testing"
)

func TestApplyHidesEachEncoding(t *testing.T) {
	const secret = "p@ss <w/ö\"rd>&\\?"
	inJSON := func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	tests := map[string]struct{ text, want string }{
		"plain":        {"a " + secret + " b", "a ***** b"},
		"quoted":       {fmt.Sprintf("%q", secret), `"*****"`},
		"JSON":         {inJSON(secret), `"*****"`},
		"JSON in JSON": {inJSON(inJSON(secret)), `"\"*****\""`},
		"query":        {url.Values{"k": {secret}}.Encode(), "k=*****"},
		"path":         {(&url.URL{Path: "/" + secret}).String(), "/*****"},
		"base64":       {base64.RawStdEncoding.EncodeToString([]byte(secret)), "*****"},
		"nothing":      {"pass", "pass"},
	}
	var m Mask
	m.Add(secret + "\n")
	m.Add("")
	for name, tt := range tests {
		if got := m.Apply(tt.text); got != tt.want {
			t.Errorf("%s: Apply(%s) = %s, want %s", name, tt.text, got, tt.want)
		}
	}
}

func TestApplyHidesAPasswordOfAURL(t *testing.T) {
	var m Mask
	m.Add("a%2fb/c:d!")
	for form, text := range map[string]string{"filled in": "a%2fb%2Fc:d!", "printed by net/url": "a%2Fb%2Fc%3Ad%21", "received": "a/b/c:d!"} {
		if got := m.Apply(text); got != Stars {
			t.Errorf("%s: Apply(%s) = %s", form, text, got)
		}
	}
}

func TestApplyJoinsOverlaps(t *testing.T) {
	var m Mask
	m.Add("abcdef")
	m.Add("defghi")
	if got := m.Apply("<abcdefghi>"); got != "<*****>" {
		t.Errorf("Apply() = %s", got)
	}
}

func TestCut(t *testing.T) {
	var m Mask
	m.Add("a-long-secret-value")
	tests := map[string]string{
		"key a-long-secret-value and more": "key *****...",
		"ééééééé":                          "éééé...",
		"<<<":                              "<...",
		"twelve bytes":                     "twelve bytes",
		"bad \xff byte":                    "bad ? byte",
	}
	for text, want := range tests {
		if got := m.Cut(text, 12); got != want {
			t.Errorf("Cut(%q) = %q, want %q", text, got, want)
		}
	}
}
