package job

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

func TestAJobOutlastsAnUnreadableSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var run v1alpha1.AnalysisRun
		if err := yaml.UnmarshalStrict([]byte(`{metadata: {namespace: shop, uid: u}, spec: {
			args: [{name: a, valueFrom: {secretKeyRef: {name: s, key: k}}}],
			metrics: [{name: m, provider: {job: {spec: {selector: {matchLabels: {a: b}},
				template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}}}]}}`), &run); err != nil {
			t.Fatal(err)
		}
		client, reads := fake.NewClientset(), 0
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		status, _ := analysis.Execute(ctx, &run, analysis.Local{
			Providers: map[string]analysis.Provider{"job": New(client, Place{})},
			Secrets: func(context.Context, string, string) (map[string][]byte, error) {
				// After the reads that check the run, create the Job and find it has no pod.
				if reads++; reads == 4 {
					return nil, errors.New("etcd is away")
				}
				return map[string][]byte{"k": []byte("swordfish")}, nil
			},
		})
		all := status.MetricResults[0].Measurements
		if reads < 5 || len(all) != 1 || all[0].Message != "Job u.m.1 has no pod; its events say why" {
			t.Errorf("after %d reads, got %+v; want the first Job, and its own message again", reads, all)
		}
	})
}

func TestAJobDoesNotWaitForEverOnASecretThatIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		status, _ := analysis.Execute(ctx, jobRun(t, "", "", ""), analysis.Local{
			Providers: map[string]analysis.Provider{"job": New(fake.NewSimpleClientset(), Place{})},
			Secrets: func(context.Context, string, string) (map[string][]byte, error) {
				if time.Since(start) > 5*time.Second {
					return nil, errors.New("not found")
				}
				return map[string][]byte{"k": []byte("swordfish")}, nil
			},
		})
		if took := time.Since(start); status.Phase != inconclusive || !strings.Contains(status.Message, "Secret shop/s: not found") || took.Round(time.Minute) != 10*time.Minute {
			t.Errorf("after %s, got %s: %s; want Inconclusive after 10 minutes", took, status.Phase, status.Message)
		}
	})
}

func TestMetadataOfOthersIsNoNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := jobRun(t, "", "", "")
		provider := New(fake.NewSimpleClientset(), Place{})
		req := analysis.Request{Run: run, Metric: run.Spec.Metrics[0], Written: run.Spec.Metrics[0], Now: time.Now()}
		created, err := provider.Measure(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		created.State["another"] = "key"
		req.Result.Measurements = []v1alpha1.Measurement{{Metadata: created.State}}
		if next, err := provider.Measure(t.Context(), req); err != nil || !strings.Contains(next.Message, "has no pod") {
			t.Errorf("got %+v, %v; want it to block until there is something to say", next, err)
		}
	})
}
