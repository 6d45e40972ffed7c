package announce

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/source/objects"
)

const (
	// patience bounds what a binding loses to a controller that has just died, or cannot make placeholders.
	patience = 5 * time.Second
	poll     = 10 * time.Millisecond

	stateKey fwk.StateKey = "berth.dev/announced"
)

// Announcer announces the promises of one scheduler. It is safe for concurrent use.
type Announcer struct {
	client  kubernetes.Interface
	objects *objects.Cache
	// view returns a database with the promises to it.
	view  func(group.Key) *promises.View
	clock clock.PassiveClock
	// namespace returns Berth's own. The plugins are made before that is known.
	namespace func() string

	liveness liveness
}

// New returns the announcer of the scheduler with a state, which the provider has given.
func New(client kubernetes.Interface, s *state.State, provider *state.Provider) *Announcer {
	return &Announcer{
		client:    client,
		objects:   s.Objects,
		view:      s.Promises.View,
		clock:     s.Clock,
		namespace: provider.Home,
	}
}

// announced is what a cycle has written on its pod.
type announced []room.Promise

// Clone implements fwk.StateData.
func (a announced) Clone() fwk.StateData { return a }

// Announce has placeholders made for a reserved member and its planned siblings, and waits for them. The caller must check
// the node afterwards, since the default scheduler may have used it until then.
func (a *Announcer) Announce(ctx context.Context, cycleState fwk.CycleState, subject promises.Subject, node string) {
	claims, _ := a.objects.ClaimsOf(subject.Pod)
	mayConfine := func(claim *v1.PersistentVolumeClaim) bool { return a.mayConfine(claim, node) }
	if subject.Member == "" || !slices.ContainsFunc(claims, mayConfine) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	isInstalled, isLive := a.controllerState(ctx)
	if !isInstalled {
		return
	}
	view := a.view(subject.Key)
	if view.Withdrawing {
		return
	}

	logger := klog.FromContext(ctx).WithValues("pod", klog.KObj(subject.Pod), "group", subject.Key, "node", node)
	made := promisesIn(view, subject.Member)
	// A write that reports an error may have been stored all the same.
	cycleState.Write(stateKey, announced(made))
	err := a.write(ctx, subject.Pod, room.Announcement{Promises: made})
	if err != nil {
		logger.Info("Going on without placeholders", "reason", "the pod's status cannot be written", "err", err)
		return
	}
	if !isLive {
		return // The next controller to lead finds the announcement, perhaps while the volumes are still being made.
	}
	err = a.awaitPlaceholders(ctx, subject, made)
	if err != nil {
		logger.Info("Going on without placeholders", "reason", "the controller has not made them in time", "err", err)
		return
	}
	logger.V(5).Info("Placeholders keep the promised room", "members", len(made))
}

// Retract says which of the promises that a cycle announced have ended. Call it once the member is unreserved. It does
// nothing in a cycle that has not reached PreBind, so it makes no API call in the scheduling goroutine.
func (a *Announcer) Retract(ctx context.Context, cycleState fwk.CycleState, subject promises.Subject) {
	data, _ := cycleState.Read(stateKey) // The error says that it is missing.
	made, found := data.(announced)
	if !found {
		return
	}
	view := a.view(subject.Key)
	ended := slices.DeleteFunc(slices.Clone(made), func(promise room.Promise) bool { return stillHolds(view, promise) })
	if len(ended) == 0 {
		return
	}
	// The binding may have failed because its context ended.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	err := a.write(ctx, subject.Pod, room.Announcement{Promises: ended, Ended: true})
	if err != nil && !apierrors.IsNotFound(err) {
		klog.FromContext(ctx).Info("Leaving placeholders to expire", "pod", klog.KObj(subject.Pod), "group", subject.Key,
			"reason", "the pod's status cannot be written", "err", err)
	}
}

// write names the pod's UID, so that it fails on another pod of the same name.
func (a *Announcer) write(ctx context.Context, pod *v1.Pod, announcement room.Announcement) error {
	announcement.At = a.clock.Now()
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"uid": pod.UID},
		"status":   map[string]any{"conditions": []v1.PodCondition{announcement.Condition()}},
	})
	if err != nil {
		return err
	}
	_, err = a.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (a *Announcer) awaitPlaceholders(ctx context.Context, subject promises.Subject, made []room.Promise) error {
	awaited := slices.Clone(made)
	isKept := func(promise room.Promise) bool { return a.isKept(subject.Key, promise) }
	return wait.PollUntilContextCancel(ctx, poll, true, func(context.Context) (done bool, err error) {
		awaited = slices.DeleteFunc(awaited, isKept)
		return len(awaited) == 0 || !a.objects.IsPending(subject.Pod), nil
	})
}

// isKept reports whether the default scheduler can see a promise's room taken: by its placeholder, or by the member itself.
func (a *Announcer) isKept(key group.Key, promise room.Promise) bool {
	pod := a.objects.Pod(key.Namespace, promise.Pod)
	if pod != nil && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
		return true
	}
	placeholder := a.objects.Pod(a.namespace(), room.PlaceholderName(promise.ID(key.String())))
	return placeholder != nil && placeholder.Status.NominatedNodeName == promise.Node
}
