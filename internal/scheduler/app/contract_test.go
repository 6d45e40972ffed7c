package app

import (
	"context"
	goruntime "runtime"
	"slices"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/component-base/configz"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	serverconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedulermetrics "k8s.io/kubernetes/pkg/scheduler/metrics"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
)

// stage is where a pending pod is, as far as upstream's queue is concerned.
type stage string

const (
	active        stage = "ready to be tried"
	gated         stage = "held by PreEnqueue"
	backingOff    stage = "backing off"
	unschedulable stage = "waiting for an event"
	inCycle       stage = "in a cycle"
	binding       stage = "being bound"
)

var stages = []stage{active, gated, backingOff, unschedulable, inCycle, binding}

var claimAdded = fwk.ClusterEvent{Resource: fwk.PersistentVolumeClaim, ActionType: fwk.Add}

// refuser is the plugin that holds or refuses a pod. Any new claim has the pod tried again.
type refuser struct{ holds bool }

func (refuser) Name() string { return "Refuser" }

func (r refuser) PreEnqueue(context.Context, *v1.Pod) *fwk.Status {
	if r.holds {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable)
	}
	return nil
}

// queueWith returns upstream's queue, with one pod that has come to a stage as it would in the scheduler.
func queueWith(t *testing.T, pod *v1.Pod, at stage) *queue.PriorityQueue {
	t.Helper()
	schedulermetrics.Register()
	plugin := refuser{holds: at == gated}
	always := func(klog.Logger, *v1.Pod, any, any) (fwk.QueueingHint, error) { return fwk.Queue, nil }
	profile := pod.Spec.SchedulerName
	q := queue.NewPriorityQueue(
		func(fwk.QueuedEntityInfo, fwk.QueuedEntityInfo) bool { return false },
		informers.NewSharedInformerFactory(fake.NewSimpleClientset(), 0),
		queue.WithClock(clocktesting.NewFakeClock(time.Now())),
		queue.WithMetricsRecorder(schedulermetrics.NewMetricsAsyncRecorder(1, time.Second, t.Context().Done())),
		queue.WithPreEnqueuePluginMap(map[string]map[string]fwk.PreEnqueuePlugin{profile: {plugin.Name(): plugin}}),
		queue.WithQueueingHintMapPerProfile(queue.QueueingHintMapPerProfile{
			profile: {claimAdded: {{PluginName: plugin.Name(), QueueingHintFn: always}}},
		}))
	q.Add(t.Context(), pod)
	if at == active || at == gated {
		return q
	}

	popped, err := q.Pop(klog.Background())
	if err != nil {
		t.Fatal(err)
	}
	switch at {
	case backingOff:
		giveBack(t, q, popped.(*framework.QueuedPodInfo)) // No plugin has refused it, so it has met an error.
	case unschedulable:
		giveBack(t, q, popped.(*framework.QueuedPodInfo), plugin.Name())
	case binding:
		q.Done(pod.UID)
	}
	return q
}

// giveBack ends a pod's cycle with the refusal of some plugins.
func giveBack(t *testing.T, q queue.SchedulingQueue, info *framework.QueuedPodInfo, plugins ...string) {
	t.Helper()
	info.UnschedulablePlugins = sets.New(plugins...)
	if err := q.AddUnschedulablePodIfNotPresent(klog.Background(), info, q.SchedulingCycle()); err != nil {
		t.Fatal(err)
	}
}

func podWithClaim() (*v1.Pod, *v1.PersistentVolumeClaim) {
	pod, claims := fixture.Member(fixture.StatefulSet("db", 1, "1", "1Gi"), 0)
	pod.UID = "db-0"
	return pod, claims[0]
}

func screened(t *testing.T, inner queue.SchedulingQueue, pod *v1.Pod) screenedQueue {
	t.Helper()
	q, err := screen(inner, cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{}), nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := q.pods.Add(pod); err != nil {
		t.Fatal(err)
	}
	return q
}

func TestUpstreamsQueueTellsWhichPodsStillWait(t *testing.T) {
	t.Parallel()
	pod, claim := podWithClaim()
	for _, at := range stages {
		q := screened(t, queueWith(t, pod, at), pod)
		_, queued := q.GetPod(pod.Name, pod.Namespace, nil)
		inFlight := slices.ContainsFunc(q.InFlightPods(), func(other *v1.Pod) bool { return other.UID == pod.UID })
		waits := q.waitingFor(subjectOf(claimAdded, claim)).Has(pod.UID)
		if want := at != binding; waits != want {
			t.Errorf("upstream has changed what the queue's GetPod (found: %t) or InFlightPods (listed: %t) say of a pod that is %s. "+
				"waitingFor in queue.go needs one of them to find a pod until Done is called for it, and neither after that",
				queued, inFlight, at)
		}
	}
}

func TestUpstreamsQueueRetriesAPodForAScreenedEvent(t *testing.T) {
	t.Parallel()
	pod, claim := podWithClaim()
	for _, duringCycle := range []bool{false, true} {
		q := screened(t, queueWith(t, pod, active), pod)
		popped, err := q.Pop(klog.Background())
		if err != nil {
			t.Fatal(err)
		}
		steps := []func(){
			func() { giveBack(t, q, popped.(*framework.QueuedPodInfo), refuser{}.Name()) },
			func() { q.MoveAllToActiveOrBackoffQueue(klog.Background(), claimAdded, nil, claim, nil) },
		}
		if duringCycle {
			slices.Reverse(steps)
		}
		for _, step := range steps {
			step()
		}
		if len(q.UnschedulablePods()) > 0 {
			t.Errorf("upstream's queue does not retry a refused pod for an event that screenedQueue in queue.go passes on "+
				"with a check (during the pod's cycle: %t)", duringCycle)
		}
	}
}

// spyQueue closes told when it is told of a claim.
type spyQueue struct {
	queue.SchedulingQueue
	once sync.Once
	told chan struct{}
}

func (q *spyQueue) MoveAllToActiveOrBackoffQueue(_ klog.Logger, _ fwk.ClusterEvent, _, newObj any, _ queue.PreEnqueueCheck) {
	if _, isClaim := newObj.(*v1.PersistentVolumeClaim); isClaim {
		q.once.Do(func() { close(q.told) })
	}
}

func TestUpstreamsHandlersUseAQueueThatIsSetLater(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Config{})
	spy := &spyQueue{SchedulingQueue: r.Scheduler.SchedulingQueue, told: make(chan struct{})}
	r.Scheduler.SchedulingQueue = spy
	r.Sync()

	_, claim := podWithClaim()
	if err := r.Client.Tracker().Add(claim); err != nil {
		t.Fatal(err)
	}
	select {
	case <-spy.told:
	case <-time.After(wait.ForeverTestTimeout):
		t.Error("upstream's event handlers do not read Scheduler.SchedulingQueue at each event, " +
			"so the screen that setUp in command.go puts there is passed by")
	}
}

func TestUpstreamsServerDoesNothingBeforeTheInformersGate(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Config{})
	t.Cleanup(func() { configz.Delete("componentconfig") })
	reached := make(chan struct{})
	gate := func() {
		close(reached)
		goruntime.Goexit() // Once it has joined the election, upstream's server can be stopped only by ending the process.
	}
	config := &serverconfig.Config{
		Client:           r.Client,
		InformerFactory:  gatedInformers{SharedInformerFactory: r.Informers, gate: gate},
		EventBroadcaster: events.NewEventBroadcasterAdapterWithContext(r.Context(), fake.NewSimpleClientset()),
		LeaderElection: &leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: "berth-system", Name: "berth"},
				Client:     r.Client.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: "test"},
			},
			LeaseDuration: time.Hour,
			RenewDeadline: time.Minute,
			RetryPeriod:   time.Second,
		},
	}
	completed := config.Complete()
	failed := make(chan error, 1)
	go func() { failed <- app.Run(context.WithoutCancel(r.Context()), &completed, r.Scheduler) }()

	select {
	case <-reached:
	case err := <-failed:
		t.Fatalf("upstream's server did not start: %v", err)
	case <-time.After(wait.ForeverTestTimeout):
		t.Fatal("upstream's server does not start its informers with Start, the one method that gatedInformers in preflight.go holds")
	}
	if actions := r.Client.Actions(); len(actions) > 0 {
		t.Errorf("upstream's server lists objects or takes the lease before it starts its informers, "+
			"so gatedInformers in preflight.go does not hold it back: %v", actions)
	}
}
