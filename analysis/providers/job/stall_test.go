package job

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

const (
	inconclusive = v1alpha1.AnalysisPhaseInconclusive
	lenient      = `annotations: {sluice/lenient-verdicts: "true"}`
)

// jobRun returns a run of one Job, with more of its metadata and of the Job's spec.
func jobRun(t *testing.T, metadata, spec, container string) *v1alpha1.AnalysisRun {
	t.Helper()
	var run v1alpha1.AnalysisRun
	decode(t, fmt.Sprintf(`metadata: {namespace: shop, uid: u, %s}, spec: {
		args: [{name: token, valueFrom: {secretKeyRef: {name: s, key: k}}}],
		metrics: [{name: m, provider: {job: {spec: {selector: {matchLabels: {a: b}}, template: {spec: {containers: [{name: test, %s}]}}, %s}}}}]}`,
		metadata, container, spec), &run)
	return &run
}

// execute measures run for an hour at most, with a restart every 45 s.
func execute(t *testing.T, run *v1alpha1.AnalysisRun, provider *Provider) v1alpha1.Measurement {
	t.Helper()
	for end := time.Now().Add(time.Hour); time.Now().Before(end) && !run.Status.Phase.Completed(); {
		ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
		status, _ := analysis.Execute(ctx, run.DeepCopy(), analysis.Local{
			Providers: map[string]analysis.Provider{"job": provider},
			Secrets: func(context.Context, string, string) (map[string][]byte, error) {
				return map[string][]byte{"k": []byte("swordfish")}, nil
			},
		})
		cancel()
		run.Status = status
	}
	all := run.Status.MetricResults[0].Measurements
	if len(all) != 1 {
		t.Fatalf("got %+v, want one measurement", all)
	}
	return all[0]
}

// A stage is the Job's pods from some time on, each as the inside of its status.
type stage struct {
	from time.Duration
	pods []string
}

func TestAJobThatDoesNotStartIsGivenUp(t *testing.T) {
	waits := func(reason string) string {
		return `phase: Pending, containerStatuses: [{name: test, state: {waiting: {reason: ` + reason + `}}}]`
	}
	initializes := func(name, state string) string {
		return waits("PodInitializing") + `, initContainerStatuses: [{name: ` + name + `, state: {` + state + `}}]`
	}
	at := func(minutes int, pods ...string) stage { return stage{time.Duration(minutes) * time.Minute, pods} }
	const (
		unscheduled = `phase: Pending, conditions: [{type: PodScheduled, status: "False", message: no room}]`
		working     = `phase: Running, containerStatuses: [{name: test, state: {running: {}}}]`
		spent       = `phase: Running, containerStatuses: [{name: test, state: {terminated: {exitCode: 1}}}, {name: mesh, state: {running: {}}}]`
		never       = -1
	)
	tests := map[string]struct {
		metadata, spec, warning, refused string
		stages                           []stage
		minutes                          int
		part                             string
	}{
		"no node fits":                 {stages: []stage{at(0, unscheduled)}, minutes: 10, part: "no room; gave up after 10 minutes"},
		"a quota refuses its pods":     {warning: "exceeded quota", minutes: 10, part: "has no pod: exceeded quota"},
		"a volume does not mount":      {stages: []stage{at(0, waits("ContainerCreating"))}, warning: "MountVolume failed", minutes: 10, part: "MountVolume failed"},
		"a Secret is missing":          {stages: []stage{at(0, waits("CreateContainerConfigError"))}, minutes: 10, part: "CreateContainerConfigError"},
		"one trouble follows another":  {stages: []stage{at(4, unscheduled), at(8, waits("CreateContainerError"))}, minutes: 10, part: "CreateContainerError"},
		"a native sidecar never is up": {stages: []stage{at(0, initializes("proxy", "running: {}"))}, minutes: 10, part: "has not started"},
		"a native sidecar crashes":     {stages: []stage{at(0, initializes("proxy", "waiting: {reason: CrashLoopBackOff}"))}, minutes: 10, part: "CrashLoopBackOff"},
		"it is suspended":              {spec: "suspend: true, activeDeadlineSeconds: 60", minutes: 10, part: "is suspended"},
		"its pod is lost after work":   {stages: []stage{at(0, working), at(20, "phase: Failed")}, minutes: 30, part: "has no pod"},
		"its pods cannot be read":      {refused: "list", minutes: 10, part: "cannot read the Job's pods"},
		"its pod cannot be retried":    {stages: []stage{at(0, spent)}, refused: "delete", minutes: 10, part: "cannot delete the failed pod"},

		"its image is malformed":         {stages: []stage{at(0, waits("InvalidImageName"))}, part: "InvalidImageName"},
		"its image may not be pulled":    {stages: []stage{at(0, initializes("setup", "waiting: {reason: ErrImageNeverPull}"))}, part: "ErrImageNeverPull"},
		"pulls keep failing":             {stages: []stage{at(0, waits("ErrImagePull")), at(1, waits("ImagePullBackOff"))}, minutes: 2, part: "ImagePullBackOff"},
		"a slow pull fails":              {stages: []stage{at(0, waits("ContainerCreating")), at(5, waits("ErrImagePull"))}, minutes: 7, part: "ErrImagePull"},
		"pulls fail within its deadline": {spec: "activeDeadlineSeconds: 7200", stages: []stage{at(0, waits("ErrImagePull"))}, minutes: 2, part: "ErrImagePull"},

		"not if the pull then works":     {stages: []stage{at(0, waits("ErrImagePull")), at(1, working)}, minutes: never},
		"not if it starts in time":       {stages: []stage{at(0, unscheduled), at(9, working)}, minutes: never},
		"not if an init container works": {stages: []stage{at(0, initializes("setup", "running: {}"))}, minutes: never},
		"not if another pod works":       {stages: []stage{at(0, unscheduled, working)}, minutes: never},
		"not if it has a deadline":       {spec: "activeDeadlineSeconds: 7200", stages: []stage{at(0, unscheduled)}, minutes: never, part: "no room"},
		"not if verdicts are lenient":    {metadata: lenient, stages: []stage{at(0, unscheduled)}, minutes: never, part: "no room"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := metav1.Now()
				client := fake.NewSimpleClientset()
				client.PrependReactor("create", "jobs", func(a k8stesting.Action) (bool, runtime.Object, error) {
					job := a.(k8stesting.CreateAction).GetObject().(*batchv1.Job)
					job.UID, job.CreationTimestamp = "j", start
					return false, nil, nil
				})
				client.PrependReactor("list", "events", func(k8stesting.Action) (bool, runtime.Object, error) {
					return true, &corev1.EventList{Items: []corev1.Event{{Message: tt.warning, LastTimestamp: start}}}, nil
				})
				lists := make([]corev1.PodList, len(tt.stages))
				for i, s := range tt.stages {
					for _, status := range s.pods {
						var pod corev1.Pod
						decode(t, `metadata: {name: p, uid: p, labels: {a: b}}, spec: {initContainers: [{name: setup}, {name: proxy, restartPolicy: Always}]}, status: {`+status+`}`, &pod)
						pod.CreationTimestamp = start
						lists[i].Items = append(lists[i].Items, pod)
					}
				}
				client.PrependReactor("*", "pods", func(a k8stesting.Action) (bool, runtime.Object, error) {
					if a.GetVerb() == tt.refused {
						return true, nil, errors.New("forbidden")
					}
					list := &corev1.PodList{}
					for i, s := range tt.stages {
						if time.Since(start.Time) >= s.from {
							list = &lists[i]
						}
					}
					return true, list, nil
				})

				m := execute(t, jobRun(t, tt.metadata, tt.spec, ""), New(client, Place{}))
				took, want := time.Since(start.Time), inconclusive
				if tt.minutes == never {
					want = v1alpha1.AnalysisPhaseRunning
				} else if late := took - time.Duration(tt.minutes)*time.Minute; late < 0 || late > 2*slowestPoll+time.Second {
					t.Errorf("ended after %s, want %d minutes", took, tt.minutes)
				}
				if m.Phase != want || !strings.Contains(m.Message, tt.part) || (m.Message == "") != (tt.part == "") {
					t.Errorf("got %s: %s; want %s: %s", m.Phase, m.Message, want, tt.part)
				}
				job, _ := client.BatchV1().Jobs("shop").Get(t.Context(), "u.m.1", metav1.GetOptions{})
				if recorded, _ := judgeJob(job); want == inconclusive && (!ptr.Deref(job.Spec.Suspend, false) || recorded != outcome{m.Phase, m.Message}) {
					t.Errorf("the Job could still start, or does not record its verdict: %+v", job)
				}
			})
		})
	}
}

func TestARetryMayWaitOutItsBackOff(t *testing.T) {
	job := &batchv1.Job{Status: batchv1.JobStatus{Failed: 7}}
	start := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	var w watch
	w.judge(judgePods(job, nil).stall, start)
	got := w.judge(judgePods(job, nil).stall, start.Add(11*time.Minute))
	if got.phase.Completed() || !strings.HasSuffix(got.message, "waiting until 2020-01-01T12:20:00Z") {
		t.Errorf("got %+v, want a wait of ten minutes beyond the back-off", got)
	}
}

func TestASecretThatCannotGoByReferenceStaysOutOfTheJob(t *testing.T) {
	tests := map[string]struct {
		metadata, container string
		place               Place
		part                string
		jobs                int
	}{
		"in an image":             {container: `image: "{{args.token}}"`, part: "provider.job.spec.template.spec.containers[0].image: the Secret arg token"},
		"where it may not copy":   {container: `args: ["{{args.token}}"]`, place: Place{Remote: true}, part: "let Sluice create Secrets there"},
		"unless that is accepted": {container: `image: "{{args.token}}"`, metadata: lenient, part: "has no pod", jobs: 1},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := fake.NewSimpleClientset()
				client.PrependReactor("create", "secrets", func(k8stesting.Action) (bool, runtime.Object, error) {
					return true, nil, apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("no"))
				})
				m := execute(t, jobRun(t, tt.metadata, "", tt.container), New(client, tt.place))
				jobs, _ := client.BatchV1().Jobs("shop").List(t.Context(), metav1.ListOptions{})
				if len(jobs.Items) != tt.jobs || (m.Phase == inconclusive) != (tt.jobs == 0) || !strings.Contains(m.Message, tt.part) {
					t.Errorf("got %d Jobs and %s: %s; want %d and %q", len(jobs.Items), m.Phase, m.Message, tt.jobs, tt.part)
				}
			})
		})
	}
}
