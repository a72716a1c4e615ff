package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/chromedp/chromedp/kb"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

func dashboardConfirms(browser context.Context, s *scenario) {
	o, _ := s.undecidedGate()
	s.deploy(basicCanary(1, analysis("gate"), analysis("gate")))
	s.setImage("v2")
	s.awaitRunning()
	url := s.startDashboard(s.Config).URL
	p := s.open(browser, url+s.rolloutPage())
	refused := func(parts ...string) {
		s.Helper()
		p.agree()
		p.shows("dialog[open]", append(parts, "it has moved on")...)
		p.press(kb.Escape)
		p.has(0, "dialog[open]")
	}

	p.ask("skip", "skips the analysis at step 1")
	p.has(0, "button[data-key=promote]")
	p.agree()
	s.await(atStep(1))

	// A gate fails while the question is open.
	p.shows(".steps .running .marker", "2")
	p.ask("promote-full", "and the analysis at step 2")
	o.say("bad")
	s.await(aborted())
	refused("aborted", "oracle")
	s.await(aborted(), stable("v1"))

	// The server holds any other client to the same.
	order := fmt.Sprintf(`{"hash": %q}`, s.rollout().Status.CurrentPodHash)
	for _, verb := range []string{"promote", "skip", "promote-full"} {
		request, err := http.NewRequestWithContext(s.Context(), http.MethodPost, url+"api/rollouts/"+s.namespace+"/"+app+"/"+verb, strings.NewReader(order))
		s.must(err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		s.must(err)
		s.must(response.Body.Close())
		s.must(expect(response.StatusCode == http.StatusConflict, "%s got %s, want a conflict", verb, response.Status))
	}

	// An override is of the failure that it showed, and not of a later attempt.
	p.shows("button[data-key=promote-full]", "Override the failed gate")
	p.ask("promote-full", "Override the failed gate of shop?", "oracle")
	o.say("unsure")
	s.retry()
	s.await(progressing(), hasCondition(v1alpha1.ConditionWaiting, "True", "AnalysisRunning"))
	refused()

	o.say("bad")
	s.await(aborted())
	p.shows("button[data-key=promote-full]", "Override the failed gate")
	p.ask("promote-full", "Override the failed gate of shop?")
	p.agree()
	s.await(completed("v2"))
	s.succeeds("history shop", "Revision 2 skipped the analysis at step 1 and analysis at step 2")
}
