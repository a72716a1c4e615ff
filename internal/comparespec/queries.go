package comparespec

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	// quoted matches a string literal of PromQL or NRQL.
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`")
	// reshaping matches what would move, split or cut an NRQL count.
	reshaping = regexp.MustCompile(`(?i)(?:^|[\s)])(SINCE|UNTIL|TIMESERIES|FACET|COMPARE\s+WITH)\b`)
)

// Queries count one side's requests. One of Bad and Good is set.
type Queries struct {
	Bad   string `json:"bad"`
	Good  string `json:"good"`
	Total string `json:"total"`
}

// Part returns whichever of Bad and Good is set, and its field's name.
func (q Queries) Part() (name, query string) {
	if q.Good != "" {
		return "good", q.Good
	}
	return "bad", q.Bad
}

func (p *parser) queries(s settings) {
	check := p.selector
	if s.NewRelic != nil {
		check = p.nrql
	}
	p.side(p.path.Child("canary"), s.Canary, check)
	p.side(p.path.Child("baseline"), s.Baseline, check)
}

func (p *parser) side(path *field.Path, q Queries, check func(*field.Path, string)) {
	name, part := q.Part()
	switch {
	case q == Queries{}:
		p.refuse(field.Required(path, "give its bad and total queries, or use the istio preset"))
	case q.Bad != "" && q.Good != "":
		p.refuse(field.Forbidden(path.Child("good"), "set bad or good, not both"))
	case part == "":
		p.refuse(field.Required(path.Child("bad"), "give a query for the bad requests, or set good"))
	case q.Total == "":
		p.refuse(field.Required(path.Child("total"), "give a query for all requests"))
	case part == q.Total:
		p.refuse(field.Invalid(path.Child(name), field.OmitValueType{}, "is the same as total; select only the "+name+" requests"))
	default:
		check(path.Child(name), part)
		check(path.Child("total"), q.Total)
	}
}

func (p *parser) selector(path *field.Path, query string) {
	if pending(query) {
		return
	}
	if _, err := ParseSelector(query); err != nil {
		p.refuse(field.Invalid(path, query, err.Error()))
	}
}

func (p *parser) nrql(path *field.Path, query string) {
	if clause := reshaping.FindStringSubmatch(quoted.ReplaceAllString(query, `''`)); clause != nil {
		p.refuse(field.Invalid(path, query, fmt.Sprintf("must give one count, with no %s clause; the gate adds each window's times", clause[1])))
	}
}
