package turns

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/state"
)

// Name is the plugin that upstream's metrics show as having refused a pod that is set aside. No such plugin exists, so no
// event in the cluster wakes the pod.
const Name = "BerthTurns"

// slow is the time from which a cycle is costly even if it places its pod.
const slow = 50 * time.Millisecond

// allNamespaces is the name of no namespace.
const allNamespaces = ""

// verdict is what becomes of a pod that the queue has yielded.
type verdict int

const (
	goesOn verdict = iota
	hasNamespacesTurn
	waitsWithNamespace
	waitsWithRetries
)

// turns stands between the scheduler and its queue.
type turns struct {
	state *state.State
	queue queue.SchedulingQueue
	pop   func(klog.Logger) (framework.QueuedEntityInfo, error)
	clock clock.PassiveClock
	// due are the namespaces in which a pod may have to be called, and allNamespaces for the line of retries.
	due workqueue.TypedDelayingInterface[string]

	// mu is never held while the queue or the state is called, but for a look-up in a store.
	mu       sync.Mutex
	accounts accounts
	retries  retries
	// current is nil between cycles, and in the cycle of a native gang.
	current *cycle
}

type cycle struct {
	pod     *v1.Pod
	began   time.Time
	refused bool
	// isRetry is true if the cycle counts against the share of retries.
	isRetry bool
	// The rest is set only in a cycle that plans a group. See giveway.go.
	database group.Key
	nextLook time.Time
	gaveWay  bool
}

// lane names one lane of a line. A pod that works out its group's refusal does not wait behind those that only repeat it.
type lane struct {
	database group.Key
	leads    bool
}

// Install makes the pods of a scheduler take turns, until ctx ends. Call it before the scheduler runs.
func Install(ctx context.Context, sched *scheduler.Scheduler, s *state.State, clock clock.WithTicker) {
	t := &turns{
		state:    s,
		queue:    sched.SchedulingQueue,
		pop:      sched.NextEntity,
		clock:    clock,
		due:      workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[string]{Clock: clock}),
		accounts: accounts{byNamespace: map[string]*account{}},
		retries:  newRetries(),
	}
	sched.NextEntity = t.next
	sched.SchedulePod = t.offeringToGiveWay(sched.SchedulePod)
	sched.FailureHandler = t.notingRefusals(sched.FailureHandler)
	context.AfterFunc(ctx, t.due.ShutDown)
	go t.run()
}

// next ends the latest cycle, and returns the first pod in the queue that may have one.
func (t *turns) next(logger klog.Logger) (framework.QueuedEntityInfo, error) {
	t.endCycle()
	for {
		entity, err := t.pop(logger)
		info, isPod := entity.(*framework.QueuedPodInfo)
		if err != nil || !isPod || info.Pod == nil {
			return entity, err
		}
		verdict := t.judge(info)
		waits := verdict == waitsWithNamespace || verdict == waitsWithRetries
		if !waits || t.isExcused(info) {
			t.beginCycle(info, verdict)
			return info, nil
		}
		t.setAside(logger, info, verdict)
	}
}

// judge uses up the pod's calls. One that its namespace has called passes the line of retries too, or each line could send it
// to the other for ever.
func (t *turns) judge(info *framework.QueuedPodInfo) verdict {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.clock.Now()
	isCalled := t.accounts.isCalled(info.Pod)
	byNamespace := t.accounts.mustQueue(info.Pod, now)
	byRetries := t.retries.mustQueue(info.Pod, now)
	switch {
	case isCalled:
		return hasNamespacesTurn
	case byNamespace:
		return waitsWithNamespace
	case byRetries && wasRefused(info):
		return waitsWithRetries
	default:
		return goesOn
	}
}

// isExcused reports whether a pod passes every line. One that comes back to its data does, until it has been
// refused, and so does a planned member, for which its siblings may be waiting at Permit. One that has a node is here
// to be resized.
func (t *turns) isExcused(info *framework.QueuedPodInfo) bool {
	pod := info.Pod
	if pod.Spec.NodeName != "" || (!wasRefused(info) && t.state.Objects.HasAllVolumes(pod)) {
		return true
	}
	id, isMember := t.state.Objects.Identify(pod)
	return isMember && t.state.Promises.IsPlanned(id.Key, id.Member)
}

func wasRefused(info *framework.QueuedPodInfo) bool {
	return info.UnschedulableCount > 0 || saysRefused(info.Pod)
}

// saysRefused reads a pod's condition, which outlasts a restart of the scheduler.
func saysRefused(pod *v1.Pod) bool {
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	return scheduled != nil && scheduled.Reason == v1.PodReasonUnschedulable
}

// setAside hands a pod back to the queue as upstream's failure handler does, but tells nobody and counts no attempt.
func (t *turns) setAside(logger klog.Logger, info *framework.QueuedPodInfo, where verdict) {
	// The queue has not applied the updates that came while the pod was out of it.
	pod := t.state.Objects.Latest(info.Pod)
	if pod == nil || pod.Spec.NodeName != "" {
		t.queue.Done(info.Pod.UID)
		return
	}
	info = info.DeepCopy()
	info.PodInfo, _ = framework.NewPodInfo(pod) // It leaves out the affinity terms that do not parse.
	info.ClearRejectorPlugins()
	info.UnschedulablePlugins = sets.New(Name)
	info.Attempts--
	info.UnschedulableCount--
	if err := t.queue.AddUnschedulablePodIfNotPresent(logger, info, t.queue.SchedulingCycle()); err != nil {
		logger.Error(err, "Could not set a pod aside", "pod", klog.KObj(pod))
	}

	its := lane{database: t.state.Objects.KeyOf(pod), leads: t.state.Waker.Leads(pod.UID)}
	logger.V(4).Info("A pod waits for its turn", "pod", klog.KObj(pod), "group", its.database)
	t.mu.Lock()
	defer t.mu.Unlock()
	if where == waitsWithRetries {
		t.retries.join(pod)
	} else {
		t.accounts.join(pod, its)
		t.due.Add(pod.Namespace)
	}
	t.due.Add(allNamespaces) // That line may have called the pod, and must not wait for its cycle.
}

func (t *turns) beginCycle(info *framework.QueuedPodInfo, how verdict) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current = &cycle{pod: info.Pod, began: t.clock.Now(), isRetry: wasRefused(info) && how != hasNamespacesTurn}
	t.accounts.setInCycle(info.Pod.Namespace, true)
	t.accounts.leave(info.Pod)
	t.retries.leave(info.Pod)
	t.retries.inCycle = t.current.isRetry
}

// notingRefusals wraps the handler of failures. That is also called for bindings, which have goroutines of their own.
func (t *turns) notingRefusals(handle scheduler.FailureHandlerFn) scheduler.FailureHandlerFn {
	return func(
		ctx context.Context, profile framework.Framework, info *framework.QueuedPodInfo,
		status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time,
	) {
		gaveWay := t.noteRefusal(info.Pod)
		if gaveWay {
			t.setAside(klog.FromContext(ctx), info, waitsWithNamespace)
			return
		}
		handle(ctx, profile, info, status, nominating, start)
	}
}

func (t *turns) noteRefusal(pod *v1.Pod) (gaveWay bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == nil || t.current.pod.UID != pod.UID {
		return false
	}
	t.current.refused = true
	t.accounts.open(pod.Namespace).inCycle = true // It may have had no account when the cycle began.
	return t.current.gaveWay
}

// endCycle charges the latest cycle. That includes the write of the pod's condition, for which the scheduler waits.
func (t *turns) endCycle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended := t.current
	if ended == nil {
		return
	}
	t.current = nil
	namespace := ended.pod.Namespace
	now := t.clock.Now()
	if ended.refused || now.Sub(ended.began) >= slow {
		t.accounts.charge(namespace, ended.began, now)
	}
	if !ended.nextLook.IsZero() {
		t.accounts.notePlan(ended.database, ended.gaveWay)
	}
	hasAccount := t.accounts.setInCycle(namespace, false)
	if hasAccount {
		t.due.Add(namespace)
	}
	if ended.isRetry {
		t.endRetry(ended, now)
	}
}

func (t *turns) endRetry(ended *cycle, now time.Time) {
	if ended.refused {
		t.retries.charge(ended.began, now)
	}
	t.retries.inCycle = false
	t.due.Add(allNamespaces)
}

// run calls pods as their turns come.
func (t *turns) run() {
	for {
		namespace, shutdown := t.due.Get()
		if shutdown {
			return
		}
		pod, again := t.call(namespace)
		if again > 0 {
			t.due.AddAfter(namespace, again)
		}
		if pod != nil {
			t.state.Activate(pod)
		}
		t.due.Done(namespace)
	}
}

// call returns the pod whose turn it is in one of due's lines, and when to ask again.
func (t *turns) call(namespace string) (_ *v1.Pod, again time.Duration) {
	queueIsEmpty := namespace == allNamespaces && len(t.queue.PodsInActiveQ()) == 0
	t.mu.Lock()
	defer t.mu.Unlock()
	if namespace == allNamespaces {
		return t.retries.call(t.clock.Now(), queueIsEmpty, t.state.Objects.IsPending)
	}
	return t.accounts.call(namespace, t.clock.Now(), t.state.Objects.IsPending)
}
