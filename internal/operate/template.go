package operate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/outcome"
)

// AllContainers stands for every container in [SetImage].
const AllContainers = "*"

// SetImage gives containers new images, by container name. A name takes
// precedence over [AllContainers].
func SetImage(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen, images map[string]string) (Result, error) {
	return verb{name: "set an image of", apply: func(r *lenient.Rollout) (Result, error) {
		h, err := holderOf(ctx, c, r)
		if err != nil {
			return Result{}, err
		}
		operations, err := h.imageChanges(images)
		switch {
		case err != nil:
			return Result{}, err
		case len(operations) == 0:
			return unchanged(r, "it already has that image"+stillAborted(r)), nil
		}
		message := fmt.Sprintf("%s %q image updated%s", strings.ToLower(h.GetKind()), h.GetName(), stillPaused(r))
		return Result{Changed: true, Message: message}, h.patch(ctx, c, operations...)
	}}.run(ctx, c, name, seen)
}

// stillAborted ends the message for a template that is as asked, but is not rolling out.
func stillAborted(r *lenient.Rollout) string {
	if outcome.IsAborted(&r.Status) && inspect.Observed(&r.Rollout) {
		return "; its update stays aborted until it is retried"
	}
	return ""
}

// A holder is the object with a Rollout's pod template: the Rollout, or its
// workload. It is unstructured, so that a template which does not decode can
// still be changed.
type holder struct {
	*unstructured.Unstructured
	path []string
}

func holderOf(ctx context.Context, c client.Reader, r *lenient.Rollout) (holder, error) {
	source, path, err := inspect.ReadSource(ctx, c, &r.Rollout)
	if err != nil {
		return holder{}, err
	}
	h := holder{source, path}
	if r.Spec.WorkloadRef == nil {
		h.SetResourceVersion(r.ResourceVersion) // That is the version which was checked.
	}
	return h, nil
}

func (h holder) template() map[string]any {
	template, _, _ := unstructured.NestedMap(h.Object, h.path...) // One of the wrong type is as good as none.
	return template
}

func (h holder) pointer() string { return "/" + strings.Join(h.path, "/") }

func (h holder) imageChanges(images map[string]string) ([]operation, error) {
	var operations []operation
	var names []string
	template := h.template()
	for _, list := range [...]string{"initContainers", "containers", "ephemeralContainers"} {
		containers, _, _ := unstructured.NestedSlice(template, "spec", list)
		for i, item := range containers {
			container, _ := item.(map[string]any)
			name, _ := container["name"].(string)
			names = append(names, name)
			image, wanted := images[name]
			if !wanted {
				image, wanted = images[AllContainers]
			}
			if wanted && container["image"] != image {
				operations = append(operations, operation{"add", fmt.Sprintf("%s/spec/%s/%d/image", h.pointer(), list, i), image})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(images)) {
		if len(names) == 0 || name != AllContainers && !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s %s has no container %q; it has %q", h.GetKind(), h.GetName(), name, names)
		}
	}
	return operations, nil
}

// An operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patch applies operations, if the holder is still as it was read.
func (h holder) patch(ctx context.Context, c client.Writer, operations ...operation) error {
	// Unlike a failed "test", an old version here is answered with a conflict.
	precondition := operation{"replace", "/metadata/resourceVersion", h.GetResourceVersion()}
	data, err := json.Marshal(append(operations, precondition))
	if err != nil {
		return err
	}
	return c.Patch(ctx, h.Unstructured, client.RawPatch(types.JSONPatchType, data))
}
