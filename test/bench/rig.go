package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/cluster"
	"github.com/sluice-rollouts/sluice/test/internal/apiproxy"
	"github.com/sluice-rollouts/sluice/test/internal/process"
	"github.com/sluice-rollouts/sluice/test/internal/stack"
)

const (
	// writers is how many of the benchmark's own requests are under way at once.
	writers      = 16
	pollInterval = 200 * time.Millisecond
	// patience is how long a wait goes on while the controller makes no request.
	patience = 3 * time.Minute
	// quiet is how long a controller makes no request before it counts as idle.
	// It outlasts the time for which events are held after a wave.
	quiet = 15 * time.Second
)

// A rig is a cluster, and the controller that reaches it through a proxy.
type rig struct {
	*cluster.Cluster
	proxy    *apiproxy.Proxy
	requests *ledger
	// watched has the Rollouts, without the cost of listing them over and over.
	watched    cache.Cache
	command    []string
	controller *process.Process
	// ports are those that the running controller was given.
	ports []int
}

// withRig runs measure on a new cluster, in which no controller runs yet.
func withRig(ctx context.Context, opts cluster.Options, command []string, measure func(*rig) error) (err error) {
	if len(command) == 0 {
		sluice, err := stack.Build(ctx)
		if err != nil {
			return err
		}
		command = []string{sluice, "controller", "--bind-address=127.0.0.1", "--metricsPort={port}", "--healthzPort={port}"}
	}
	r := &rig{command: command, requests: newLedger()}
	opts.CRDs = []cluster.CRDs{cluster.Istio}
	log.Print("Starting the cluster")
	if r.Cluster, err = cluster.Start(ctx, opts); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Stop()) }()
	if r.proxy, err = apiproxy.Start(r.Config); err != nil {
		return err
	}
	defer r.proxy.Close()
	r.proxy.Observe(r.requests.note)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.watched, err = cache.New(r.Config, cache.Options{
		Scheme: r.Client.Scheme(), DefaultTransform: cache.TransformStripManagedFields(), DefaultUnsafeDisableDeepCopy: new(true),
	})
	if err != nil {
		return err
	}
	go func() { _ = r.watched.Start(ctx) }() // It fails only if started twice.
	defer r.stopController()
	if err := r.createNamespace(ctx, stack.ControllerNamespace); err != nil {
		return err
	}
	return measure(r)
}

// startController starts the controller, in place of any that runs.
func (r *rig) startController() error {
	r.stopController()
	kubeconfig := filepath.Join(r.Dir, "controller.kubeconfig")
	if err := cluster.WriteKubeconfig(kubeconfig, r.proxy.Front(r.Config)); err != nil {
		return err
	}
	args := make([]string, len(r.command))
	r.ports = nil
	for i, arg := range r.command {
		port, err := process.FreePort()
		if err != nil {
			return err
		}
		if strings.Contains(arg, "{port}") {
			r.ports = append(r.ports, port)
		}
		args[i] = strings.NewReplacer("{kubeconfig}", kubeconfig, "{port}", strconv.Itoa(port)).Replace(arg)
	}
	cmd := exec.Command(args[0], args[1:]...)
	// The AWS SDK must find neither the developer's account nor a metadata service.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "POD_NAMESPACE="+stack.ControllerNamespace,
		"AWS_ACCESS_KEY_ID=stand-in", "AWS_SECRET_ACCESS_KEY=stand-in", "AWS_EC2_METADATA_DISABLED=true")
	var err error
	r.controller, err = process.Start(cmd, filepath.Join(r.Dir, "controller.log"))
	r.requests.touch()
	return err
}

// stopController asks first, so that the controller gives up its Lease.
func (r *rig) stopController() {
	if r.controller != nil {
		_ = r.controller.Terminate(time.Minute) // It has ended either way.
	}
}

func (r *rig) usage() (usage, error) { return usageOf(r.controller.PID()) }

// await polls until done returns true.
func (r *rig) await(ctx context.Context, what string, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if min(r.requests.idleFor(), time.Since(began)) > patience {
			return fmt.Errorf("the controller has been idle for %s, and we still wait for %s:\n%s", patience, what, r.controller.Tail(20))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.controller.Done():
			return fmt.Errorf("the controller exited while we waited for %s:\n%s", what, r.controller.Tail(20))
		case <-time.After(pollInterval):
		}
	}
}

// awaitRollouts waits until n Rollouts are in a state.
func (r *rig) awaitRollouts(ctx context.Context, what string, n int, in func(*v1alpha1.Rollout) bool) error {
	return r.await(ctx, what, func() (bool, error) {
		var list v1alpha1.RolloutList
		err := r.watched.List(ctx, &list)
		count := 0
		for i := range list.Items {
			if ro := &list.Items[i]; ro.Status.ObservedGeneration == strconv.FormatInt(ro.Generation, 10) && in(ro) {
				count++
			}
		}
		return count >= n, err
	})
}

func (r *rig) awaitIdle(ctx context.Context) error {
	return r.await(ctx, "it to go idle", func() (bool, error) { return r.requests.idleFor() >= quiet, nil })
}

func (r *rig) createNamespace(ctx context.Context, name string) error {
	return r.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

func (r *rig) create(ctx context.Context, namespace string, objects ...client.Object) error {
	for _, obj := range objects {
		obj.SetNamespace(namespace)
		if err := r.Client.Create(ctx, obj); err != nil {
			return fmt.Errorf("creating %s/%s: %w", namespace, obj.GetName(), err)
		}
	}
	return nil
}

// each calls do for 0 to n-1, several at a time.
func each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	return errors.Join(group.Wait(), ctx.Err())
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
