package runspec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// maxMetricSize bounds a metric with its args filled in. A long arg used many
// times could otherwise take gigabytes.
const maxMetricSize = 2 << 20

var errTooLarge = fmt.Errorf("with its args filled in, the metric is larger than the limit of %d MiB", maxMetricSize>>20)

var placeholder = regexp.MustCompile(`\{\{[^{}]*\}\}`)

// A piece is a stretch of a string: plain text, or one placeholder.
type piece struct {
	text string
	kind pieceKind
	// arg is the name of the arg that the piece stands for.
	arg string
}

type pieceKind int

const (
	plainText pieceKind = iota
	// argPlaceholder is {{args.name}}, and otherPlaceholder any other {{…}}.
	argPlaceholder
	otherPlaceholder
	// argValue is an argPlaceholder that has been filled in.
	argValue
)

func split(text string) []piece {
	var pieces []piece
	done := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		p := piece{text: text[at[0]:at[1]], kind: otherPlaceholder}
		if name, ok := strings.CutPrefix(strings.TrimSpace(p.text[2:len(p.text)-2]), "args."); ok {
			p.kind, p.arg = argPlaceholder, name
		}
		pieces, done = append(pieces, piece{text: text[done:at[0]]}, p), at[1]
	}
	return append(pieces, piece{text: text[done:]})
}

func join(pieces []piece) string {
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(p.text)
	}
	return text.String()
}

// values maps each declared arg to its value, or to nil while that is unknown.
type values map[string]*string

func literals(args []v1alpha1.Argument) values {
	v := make(values, len(args))
	for _, arg := range args {
		v[arg.Name] = arg.Value
	}
	return v
}

// substitute returns metric with {{args.name}} replaced in every string. The
// placeholders of unknown values stay, and so, if partial, do those of
// undeclared args; open reports whether any did.
//
// Values go into the decoded strings in a single pass, so nothing in one can end
// its string or be taken for another placeholder.
func (v values) substitute(metric v1alpha1.Metric, partial bool) (resolved v1alpha1.Metric, open bool, err error) {
	data, err := json.Marshal(metric)
	if err != nil || !bytes.Contains(data, []byte("{{")) {
		return metric, false, err
	}
	f := filler{values: v, partial: partial, size: len(data)}
	if data, err = rewriteStrings(data, f.fill); err != nil {
		return resolved, false, err
	}
	if f.err != nil {
		return resolved, false, f.err
	}
	err = json.Unmarshal(data, &resolved)
	return resolved, f.open, err
}

// A filler fills in the strings of one metric.
type filler struct {
	values  values
	partial bool

	size int
	open bool
	err  error
}

// fill returns text, which has a placeholder, with its args filled in.
func (f *filler) fill(path, text string) string {
	if f.err != nil {
		return text
	}
	// A Job may carry templates for other programs, such as Vault's agent.
	inJob := strings.HasPrefix(path, "provider.job.")
	pieces := split(text)
	for i, p := range pieces {
		value, declared := f.values[p.arg]
		switch {
		case f.err != nil, p.kind == plainText, p.kind == otherPlaceholder && inJob:
		case p.kind == otherPlaceholder:
			f.err = fmt.Errorf("failed to resolve %s: only {{args.name}} can be substituted", p.text)
		case !declared && !f.partial:
			f.err = fmt.Errorf("failed to resolve %s: declare %s under args", p.text, p.arg)
		case value == nil:
			f.open = true
		case f.size+len(*value) > maxMetricSize:
			f.err = errTooLarge
		default:
			f.size += len(*value)
			pieces[i].text, pieces[i].kind = *value, argValue
		}
	}
	if urlField.MatchString(path) {
		escapeCredentials(pieces)
	}
	return join(pieces)
}

// rewriteStrings passes those strings of a JSON document that may hold a
// placeholder through rewrite, in a fixed order. A key has its object's path.
func rewriteStrings(data []byte, rewrite func(path, text string) string) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // Large integers would not survive as floats.
	var document any
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	var walk func(string, any) any
	text := func(path, s string) string {
		if !strings.Contains(s, "{{") {
			return s
		}
		return rewrite(path, s)
	}
	walk = func(path string, value any) any {
		switch v := value.(type) {
		case string:
			return text(path, v)
		case []any:
			for i := range v {
				v[i] = walk(below(path, "["+strconv.Itoa(i)+"]"), v[i])
			}
		case map[string]any:
			object := make(map[string]any, len(v))
			for _, key := range slices.Sorted(maps.Keys(v)) {
				object[text(path, key)] = walk(below(path, "."+key), v[key])
			}
			return object
		}
		return value
	}
	return json.Marshal(walk("", document))
}

// below extends a path. Very long ones stop growing, or each value deep in a
// web metric's body would cost a copy of all the keys above it.
func below(path, step string) string {
	if len(path)+len(step) > 512 {
		return path
	}
	return strings.TrimPrefix(path+step, ".")
}
