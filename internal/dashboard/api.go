package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/internal/operate"
)

// requestTimeout bounds one look at the cluster, or one verb.
const requestTimeout = 30 * time.Second

// An endpoint answers a request, unless it returns an error.
type endpoint func(http.ResponseWriter, *http.Request, client.WithWatch) error

func (s *Server) api(answer endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := s.connect(r)
		if err == nil {
			err = answer(w, r, c)
		}
		if err != nil {
			writeError(w, err)
		}
	})
}

// A problem is an error as the pages get it.
type problem struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
}

func (p *problem) Error() string { return p.Message }

func refuse(status int, format string, args ...any) *problem {
	return &problem{Status: status, Message: fmt.Sprintf(format, args...)}
}

// problemOf gives an error the status that tells the pages what to do about it.
func problemOf(err error) *problem {
	var (
		known       *problem
		answered    apierrors.APIStatus
		unreachable *url.Error
	)
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, operate.ErrMoved), errors.As(err, new(operate.Refusal)):
		return refuse(http.StatusConflict, "%v", err)
	case meta.IsNoMatchError(err):
		return refuse(http.StatusNotImplemented, "this cluster has no Rollout CRD; sluice manifests prints the install")
	case errors.As(err, &answered) && answered.Status().Code >= http.StatusBadRequest:
		return refuse(int(answered.Status().Code), "%v", err)
	case errors.As(err, &unreachable):
		return refuse(http.StatusBadGateway, "the cluster does not answer: %v", unreachable.Err)
	default:
		return refuse(http.StatusInternalServerError, "%v", err)
	}
}

// isAbsent reports whether an error is for want of an object or of its kind.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

func writeError(w http.ResponseWriter, err error) {
	p := problemOf(err)
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, p.Status, p)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the visitor has left.
}

// rolloutIn returns the Rollout that a request's path names.
func rolloutIn(r *http.Request) (client.ObjectKey, error) {
	key := client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return key, refuse(http.StatusBadRequest, "%q cannot be the name of a Rollout", key.Name)
	}
	return key, checkNamespace(key.Namespace)
}

func checkNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return refuse(http.StatusBadRequest, "%q cannot be the name of a namespace", name)
	}
	return nil
}
