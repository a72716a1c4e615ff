package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
)

func TestStatusFollowsOneRevision(t *testing.T) {
	tests := map[string]struct {
		ifHash string
		// looks are "uid generation observed current stable". Only the last may fail.
		looks []string
		fails string
	}{
		"to its promotion":         {looks: []string{"u 2 2 b a", "u 3 3 b a", "u 3 3 b b"}},
		"not one that was stale":   {looks: []string{"u 2 1 a a", "u 2 2 b a"}},
		"through a name collision": {looks: []string{"u 2 2 a a", "u 2 2 b a"}},
		"until it is reverted":     {looks: []string{"u 2 2 b a", "u 3 2 b a", "u 3 3 a a"}, fails: "reverted"},
		"until it is replaced":     {looks: []string{"u 2 2 b a", "u 3 3 c c"}, fails: "replaced by revision c"},
		"until it is made anew":    {looks: []string{"u 2 2 b a", "v 1 1 b b"}, fails: "deleted"},
		"a named one, once seen":   {ifHash: "b", looks: []string{"u 2 1 a a", "u 2 2 b a"}},
		"a named one that is gone": {ifHash: "b", looks: []string{"u 3 3 a a"}, fails: "not at revision b"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			a := awaited{hash: tt.ifHash}
			for i, look := range tt.looks {
				var r v1alpha1.Rollout
				if _, err := fmt.Sscan(look, &r.UID, &r.Generation, &r.Status.ObservedGeneration, &r.Status.CurrentPodHash, &r.Status.StableRS); err != nil {
					t.Fatal(err)
				}
				err := a.follow(&inspect.Rollout{Summary: inspect.Summarize(&r), Object: &r}, true)
				if due := i == len(tt.looks)-1 && tt.fails != ""; (err != nil) != due || due && !strings.Contains(err.Error(), tt.fails) {
					t.Fatalf("at %q the error is %v; want %q at the end", look, err, tt.fails)
				}
			}
		})
	}
}
