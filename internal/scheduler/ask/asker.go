package ask

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state"
)

const (
	// writeTimeout bounds what a request can cost the pods that are next in the queue.
	writeTimeout = 2 * time.Second
	// retryAfter is when a member whose request could not be written is tried again.
	retryAfter = 5 * time.Second
	// answerPatience is how long a member stays hidden without an answer.
	answerPatience = 2 * time.Minute
	// The latest writes are remembered for as long as the informer may be behind them.
	writesKept  = 4096
	informerLag = 10 * time.Second
)

type schedulePodFn = func(context.Context, framework.Framework, fwk.CycleState, *framework.QueuedPodInfo) (scheduler.ScheduleResult, error)

// refused is a cycle that has found no node.
type refused struct {
	pod        *v1.Pod
	cycleState fwk.CycleState
	// noNodes is true if the cluster has none, so that no plugin has run.
	noNodes bool
}

type asker struct {
	state *state.State
	// latest is the cycle whose pod is about to be handed back. The handler is called for failed bindings too, on their
	// own goroutines.
	latest atomic.Pointer[refused]
	// written has the message of each pod's request by its UID, which is empty for one that has been withdrawn.
	written *utilcache.LRUExpireCache
}

// Install makes a scheduler ask for the nodes that its members lack. Call it before the scheduler runs.
func Install(sched *scheduler.Scheduler, s *state.State) {
	a := &asker{state: s, written: utilcache.NewLRUExpireCacheWithClock(writesKept, s.Clock)}
	sched.SchedulePod = a.notingRefusals(sched.SchedulePod)
	sched.FailureHandler = a.asking(sched.FailureHandler)
}

func (a *asker) notingRefusals(schedule schedulePodFn) schedulePodFn {
	return func(
		ctx context.Context, profile framework.Framework, cycleState fwk.CycleState, info *framework.QueuedPodInfo,
	) (scheduler.ScheduleResult, error) {
		result, err := schedule(ctx, profile, cycleState, unhidden(info))
		_, fitsNowhere := errors.AsType[*framework.FitError](err)
		noNodes := errors.Is(err, scheduler.ErrNoNodesAvailable)
		// The pods of a native gang are handed back together, when the snapshot is no longer that of their cycles.
		if (fitsNowhere || noNodes) && !cycleState.IsPodGroupSchedulingCycle() {
			a.latest.Store(&refused{pod: info.Pod, cycleState: cycleState, noNodes: noNodes})
		} else {
			a.latest.Store(nil)
		}
		return result, err
	}
}

func unhidden(info *framework.QueuedPodInfo) *framework.QueuedPodInfo {
	pod := demand.Unhidden(info.Pod)
	if pod == info.Pod {
		return info
	}
	plain := info.DeepCopy()
	plain.Pod = pod
	return plain
}

func (a *asker) asking(handle scheduler.FailureHandlerFn) scheduler.FailureHandlerFn {
	return func(
		ctx context.Context, profile framework.Framework, info *framework.QueuedPodInfo,
		status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time,
	) {
		pod := a.state.Objects.Latest(info.Pod)
		isWaiting := pod != nil && pod.Spec.NodeName == ""
		if isWaiting && !isNominated(info.Pod, nominating) {
			a.revise(ctx, profile, pod)
			nominating = a.hiding(pod, nominating)
		}
		handle(ctx, profile, info, status, nominating, start)
	}
}

// isNominated reports whether a pod leaves its cycle with a real node that is being cleared for it.
func isNominated(pod *v1.Pod, nominating *fwk.NominatingInfo) bool {
	node := pod.Status.NominatedNodeName
	if nominating.Mode() == fwk.ModeOverride {
		node = nominating.NominatedNodeName
	}
	return node != "" && node != demand.Hidden
}

// revise brings a pod's request up to date. After a failure that says nothing about the nodes, the request stands.
func (a *asker) revise(ctx context.Context, profile framework.Framework, pod *v1.Pod) {
	cycle := a.latest.Load()
	if cycle == nil || cycle.pod.UID != pod.UID {
		return
	}
	a.latest.Store(nil)
	identity, isMember := a.state.Objects.Identify(pod)
	if !isMember {
		a.write(ctx, profile, pod, nil)
		return
	}
	if cycle.noNodes {
		a.state.Waker.Subscribe(pod, requeue.Nodes{})
	}
	var request *demand.Request
	isSettled := true
	if a.state.Horizon.CanAsk() {
		request, isSettled = a.requestOf(ctx, profile, cycle, identity)
	}
	if !isSettled {
		return
	}
	askedForStart := a.asksForStart(pod)
	a.write(ctx, profile, pod, request)

	// The members that only repeat its refusal are not woken by what has changed its request.
	decision := planner.DecisionIn(cycle.cycleState)
	if decision != nil && askedForStart != a.asksForStart(pod) {
		a.state.Activate(waitingSiblings(decision)...)
	}
}

func (a *asker) asksForStart(pod *v1.Pod) bool {
	request, _ := demand.ParseRequest(a.standing(pod))
	return request.Start
}

// hiding returns what to do with the nominated node of a pod that has no real one.
func (a *asker) hiding(pod *v1.Pod, nominating *fwk.NominatingInfo) *fwk.NominatingInfo {
	switch {
	case a.standing(pod) != "" && demand.AnswerOn(pod).Hides() && !a.isUnanswered(pod):
		return &fwk.NominatingInfo{NominatingMode: fwk.ModeOverride, NominatedNodeName: demand.Hidden}
	case pod.Status.NominatedNodeName == demand.Hidden:
		return &fwk.NominatingInfo{NominatingMode: fwk.ModeOverride}
	default:
		return nominating
	}
}

// isUnanswered reports whether the controller has long failed to write on a pod, as if an admission policy forbade that.
func (a *asker) isUnanswered(pod *v1.Pod) bool {
	request, found := demand.RequestOn(pod)
	return found && demand.AnswerOn(pod).State == "" && a.state.Clock.Since(request.At) > answerPatience
}

// standing returns the message of a pod's request, or "".
func (a *asker) standing(pod *v1.Pod) string {
	if message, isRecent := a.written.Get(pod.UID); isRecent {
		return message.(string)
	}
	_, condition := podutil.GetPodCondition(&pod.Status, demand.ConditionWanted)
	if condition == nil {
		return ""
	}
	return condition.Message
}

// write puts a request on a pod unless it is there already. A nil one takes the pod's request away.
func (a *asker) write(ctx context.Context, profile framework.Framework, pod *v1.Pod, request *demand.Request) {
	var change any = map[string]any{"type": demand.ConditionWanted, "$patch": "delete"}
	message := ""
	if request != nil {
		request.At = a.state.Clock.Now()
		condition := request.Condition()
		change = condition
		message = condition.Message
	}
	if message == a.standing(pod) {
		return
	}

	key := a.state.Objects.KeyOf(pod)
	logger := klog.FromContext(ctx).WithValues("pod", klog.KObj(pod), "group", key)
	// The UID makes the write fail on another pod of the same name.
	patch, _ := json.Marshal(map[string]any{ // Its fields always encode.
		"metadata": map[string]any{"uid": pod.UID},
		"status":   map[string]any{"conditions": []any{change}},
	})
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	pods := profile.ClientSet().CoreV1().Pods(pod.Namespace)
	_, err := pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	if err != nil {
		logger.Info("Could not write a request for a node", "reason", "the pod's status cannot be written", "err", err)
		a.state.Horizon.WakeAt(key, a.state.Clock.Now().Add(retryAfter))
		return
	}
	a.written.Add(pod.UID, message, informerLag)
	logger.V(3).Info("Revised a request for a node", "request", message)
}
