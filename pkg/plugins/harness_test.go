package plugins_test

import (
	"context"
	"os"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/scheduler/registry"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/source/config"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
	"berth.dev/berth/pkg/plugins/placement"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{}) // The scheduler logs every injected failure.
	os.Exit(m.Run())
}

// rig is a scheduler with Berth's default profile and the plugin hooks. Its methods end the test when they fail.
type rig struct {
	t      *testing.T
	client *fake.Clientset
	clock  *clocktesting.FakeClock
	hooks  *hooks
	state  *state.State
}

type setup struct {
	// zones has the zone of each node.
	zones []string
	args  berthconfig.BerthPlacementArgs
	// hooksLast runs the hooks after Berth's plugins. By default a profile's own plugins run before them.
	hooksLast bool
	// customResources, if set, is the API server that Berth reads policies from.
	customResources *rest.Config
}

var threeZones = []string{"a", "b", "c"}

func start(t *testing.T, s setup) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, client: newAPIServer(), clock: clocktesting.NewFakeClock(time.Now()), hooks: &hooks{}}
	r.client.PrependReactor("create", "pods", r.serveBinding)
	r.addNodes(s.zones)
	r.provision()

	versioned := &schedulerv1.KubeSchedulerConfiguration{Profiles: []schedulerv1.KubeSchedulerProfile{{
		Plugins: &schedulerv1.Plugins{},
		PluginConfig: []schedulerv1.PluginConfig{
			{Name: placement.Name, Args: runtime.RawExtension{Object: &s.args}},
		},
	}}}
	enableHooks := func() {
		set := &versioned.Profiles[0].Plugins.MultiPoint
		set.Enabled = append(set.Enabled, schedulerv1.Plugin{Name: hooksName})
	}
	if !s.hooksLast {
		enableHooks()
	}
	config.SetDefaults(versioned)
	if s.hooksLast {
		enableHooks()
	}
	var configuration schedulerconfig.KubeSchedulerConfiguration
	r.must(scheme.Scheme.Convert(versioned, &configuration, nil))

	provider := &state.Provider{Clock: r.clock}
	plugins := registry.New(provider)
	plugins[hooksName] = func(ctx context.Context, _ runtime.Object, handle fwk.Handle) (_ fwk.Plugin, err error) {
		r.state, err = provider.For(ctx, handle)
		return r.hooks, err
	}
	ctx := t.Context()
	factory := scheduler.NewInformerFactory(r.client, 0, nil)
	sched, err := scheduler.New(ctx, r.client, factory, nil,
		func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(configuration.Profiles...), scheduler.WithFrameworkOutOfTreeRegistry(plugins),
		scheduler.WithKubeConfig(s.customResources))
	r.must(err)
	factory.StartWithContext(ctx)
	r.must(factory.WaitForCacheSyncWithContext(ctx).AsError())
	r.must(sched.WaitForHandlersSync(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		sched.Run(ctx)
	}()
	t.Cleanup(func() { <-stopped })
	return r
}

func startAll() berthconfig.BerthPlacementArgs {
	return berthconfig.BerthPlacementArgs{DefaultPolicy: berth.Placement{Start: berth.StartAll}}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	err := wait.PollUntilContextTimeout(r.t.Context(), 10*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return holds(), nil })
	if err == nil {
		return
	}
	pods, _ := r.client.CoreV1().Pods(namespace).List(r.t.Context(), metav1.ListOptions{}) // The fake does not fail.
	for _, pod := range pods.Items {
		r.t.Logf("pod %s on %q: %s", pod.Name, pod.Spec.NodeName, whyWaiting(&pod))
	}
	r.t.Fatalf("waiting until %s: %v; promised are %+v and the disk %v",
		what, err, r.state.Promises.Count(), r.state.Ledger.InFlight())
}

func (r *rig) awaitPromises(want promises.Counts) {
	r.t.Helper()
	r.eventually("the promises are as wanted", func() bool { return r.state.Promises.Count() == want })
}

// awaitNothingHeld waits until no reservation, seat or disk charge is left.
func (r *rig) awaitNothingHeld() {
	r.t.Helper()
	r.eventually("nothing is held", func() bool {
		return r.state.Promises.Count() == promises.Counts{} && len(r.state.Ledger.InFlight()) == 0
	})
}

func (r *rig) pod(name string) *v1.Pod {
	r.t.Helper()
	pod, err := r.client.CoreV1().Pods(namespace).Get(r.t.Context(), name, metav1.GetOptions{})
	r.must(err)
	return pod
}

// awaitBound waits until the pods are bound, and returns their nodes.
func (r *rig) awaitBound(names ...string) (nodes []string) {
	r.t.Helper()
	for _, name := range names {
		r.eventually("pod "+name+" is bound", func() bool { return r.pod(name).Spec.NodeName != "" })
		nodes = append(nodes, r.pod(name).Spec.NodeName)
	}
	return nodes
}

func whyWaiting(pod *v1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == v1.PodScheduled {
			return condition.Message
		}
	}
	return ""
}
