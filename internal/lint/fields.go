package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/spelling"
)

var kinds = []string{
	v1alpha1.KindRollout, v1alpha1.KindAnalysisTemplate, v1alpha1.KindClusterAnalysisTemplate,
	v1alpha1.KindAnalysisRun, v1alpha1.KindExperiment,
}

var kindName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)

// checkType catches an object that was meant to be one of ours, and would
// otherwise be passed over as another kind. Other projects have a Rollout too.
func (s *subject) checkType() {
	gvk, ours := s.object.GroupVersionKind(), v1alpha1.GroupVersion
	if slices.Contains(kinds, gvk.Kind) {
		if gvk.Group == "" || gvk.Group == "apps" || nearest(gvk.Group, []string{ours.Group}) != "" {
			s.errorf(field.NewPath("apiVersion"), "must be %s, not %s", ours, s.object.GetAPIVersion())
		}
	} else if kind := nearest(gvk.Kind, kinds); kind != "" && gvk.Group == ours.Group {
		s.errorf(field.NewPath("kind"), "unknown kind; did you mean %q?", kind)
	} else if !kindName.MatchString(gvk.Kind) {
		s.errorf(field.NewPath("kind"), "must be a name in ASCII letters and digits, such as Rollout")
	}
}

// decode returns the subject as a T, and reports what does not fit one.
func decode[T any](s *subject) *T {
	data, value := s.object.JSON(), new(T)
	invalid, err := lenient.Decode(data, value)
	if err != nil {
		s.say(Error, "", err.Error())
		return value
	}
	for _, e := range invalid {
		if !isStatus(e.Field) {
			s.say(Error, e.Field, e.ErrorBody())
			s.unread = append(s.unread, e.Field)
		}
	}
	// Decode has shown that data parses.
	unknown, _ := lenient.UnknownFields[T](data)
	for _, u := range unknown {
		s.unknownField(u)
	}
	s.checkName()
	return value
}

// isStatus picks out what an exported object brings along and nobody wrote.
func isStatus(path string) bool {
	return path == "status" || strings.HasPrefix(path, "status.")
}

func (s *subject) unknownField(u lenient.UnknownField) {
	path := u.Path.String()
	parent := strings.TrimSuffix(path, u.Name)
	switch meant := nearest(u.Name, u.Known); {
	case isStatus(path):
	case meant != "":
		s.errorf(u.Path, "unknown field; did you mean %q?", meant)
		s.unread = append(s.unread, parent+meant)
	case strings.HasSuffix(parent, ".provider.job.metadata."):
		// The CRDs keep all of an ObjectMeta here.
		if u.Name != "creationTimestamp" {
			s.warnf(u.Path, "has no effect: only labels and annotations reach the Job")
		}
	default:
		s.errorf(u.Path, "unknown field; check its indentation%s", choices(u.Known))
	}
}

func choices(known []string) string {
	const most = 10
	if len(known) == 0 || len(known) > most {
		return ""
	}
	return fmt.Sprintf(" (the fields here are %s)", strings.Join(known, ", "))
}

func (s *subject) checkName() {
	path := field.NewPath("metadata", "name")
	switch name := s.object.GetName(); {
	case name == "" && s.object.GetGenerateName() == "":
		s.refuse(field.ErrorList{field.Required(path, "give the object a name")})
	case name != "" && len(validation.IsDNS1123Subdomain(name)) > 0:
		s.refuse(field.ErrorList{field.Invalid(path, name,
			"must be at most 253 lower-case letters, digits, hyphens and dots, and start and end with a letter or a digit")})
	}
}

// nearest returns the candidate that word is a misspelling of, or "". Letter
// case, hyphens and underscores aside, it allows a slip in every four letters,
// up to three; or a forgotten ending, as in minReady for minReadySeconds.
func nearest(word string, candidates []string) string {
	const maxSlips, minStem, maxLength = 3, 6, 100
	word = spelling.Fold(word)
	best, fewest := "", min(max(1, len(word)/4), maxSlips)+1
	for _, candidate := range candidates {
		if len(word) > len(candidate)+maxSlips || len(candidate) > maxLength {
			continue
		}
		if slips := spelling.Slips(word, spelling.Fold(candidate)); slips < fewest {
			best, fewest = candidate, slips
		}
	}
	for _, candidate := range candidates {
		if best == "" && len(word) >= minStem && strings.HasPrefix(spelling.Fold(candidate), word) {
			best = candidate
		}
	}
	return best
}
