package dashboard

import (
	"context"
	"encoding/json"
	"mime"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/internal/dashboard/view"
	"github.com/sluice-rollouts/sluice/internal/operate"
)

const maxOrderBytes = 4 << 10

// An order is what a visitor confirmed. Hash, Step and State are where the page
// showed the Rollout then, so that a late click cannot land on anything else.
type order struct {
	Hash  string `json:"hash"`
	Step  *int32 `json:"step"`
	State string `json:"state"`
	// Override means that the visitor was asked about overriding a failed gate.
	Override bool `json:"override"`
	// Revision is the one to undo to.
	Revision int64 `json:"revision"`
}

type outcome struct {
	Changed bool   `json:"changed"`
	Message string `json:"message"`
}

func (s *Server) applyVerb(w http.ResponseWriter, r *http.Request, c client.WithWatch) error {
	if s.opts.ReadOnly {
		return refuse(http.StatusForbidden, "this dashboard was started with --read-only")
	}
	name, err := rolloutIn(r)
	if err != nil {
		return err
	}
	o, err := readOrder(w, r)
	if err != nil {
		return err
	}
	// A verb may take two writes, and a closed tab must not come between them.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	defer cancel()
	result, err := o.apply(ctx, c, name, view.Verb(r.PathValue("verb")))
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, outcome{Changed: result.Changed, Message: result.Message})
	return nil
}

func readOrder(w http.ResponseWriter, r *http.Request) (order, error) {
	// No form can send this type, so even an old browser asks before it crosses sites.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return order{}, refuse(http.StatusUnsupportedMediaType, "the body must be application/json")
	}
	var o order
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOrderBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		return order{}, refuse(http.StatusBadRequest, "the body must be an object with hash, step, state, override and revision: %v", err)
	}
	if o.Hash == "" {
		return order{}, refuse(http.StatusBadRequest, "the body needs hash: the status.currentPodHash that the verb is meant for")
	}
	if o.Override && o.State == "" {
		return order{}, refuse(http.StatusBadRequest, "override needs state: that of the page which showed the failed gate")
	}
	return o, nil
}

func (o order) apply(ctx context.Context, c client.Client, name client.ObjectKey, verb view.Verb) (operate.Result, error) {
	// The ways back hold for the revision: a step that passes must not delay them.
	atRevision, inState := operate.Seen{Hash: o.Hash}, operate.Seen{Hash: o.Hash, State: o.State}
	atStep := operate.Seen{Hash: o.Hash, Step: o.Step, State: o.State}
	switch verb {
	case view.Promote:
		return operate.Promote(ctx, c, name, atStep)
	case view.Skip:
		return operate.SkipStep(ctx, c, name, atStep)
	case view.PromoteFull:
		inState.Running = !o.Override
		return operate.PromoteFull(ctx, c, name, inState)
	case view.Abort:
		return operate.Abort(ctx, c, name, atRevision)
	case view.Retry:
		return operate.Retry(ctx, c, name, inState)
	case view.Undo:
		return operate.Undo(ctx, c, name, atRevision, o.Revision)
	default:
		return operate.Result{}, refuse(http.StatusNotFound, "there is no verb %q; there are promote, skip, promote-full, abort, retry and undo", verb)
	}
}
