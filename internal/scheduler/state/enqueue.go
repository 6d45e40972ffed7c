package state

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"

	"berth.dev/berth/internal/scheduler/events"
)

const patchTimeout = 5 * time.Second

// MayEnqueue reports whether a pod may enter the queue. A member whose place is still open may not until Berth knows what
// governs it, and is activated then. It runs under the queue's lock, and never blocks.
func (s *State) MayEnqueue(pod *v1.Pod) bool {
	// Upstream holds a pod that has a scheduling gate. Catching up must wait for that to be lifted, since a policy may come
	// just before.
	isGated := len(pod.Spec.SchedulingGates) > 0
	if isGated || !s.Profiles.Resources.Watched() || !s.placeIsOpen(pod) || s.followsPlan(pod) {
		s.Gate.LetPass(pod.UID)
		return true
	}
	return s.Gate.Ask(pod)
}

// placeIsOpen reports whether a pod is a member that has no node and is not pinned. Only then can something that Berth has
// not seen yet cause a wrong placement.
func (s *State) placeIsOpen(pod *v1.Pod) bool {
	_, isMember := s.Objects.Identify(pod)
	if !isMember || pod.Spec.NodeName != "" {
		return false
	}
	claims, _ := s.Objects.ClaimsOf(pod)
	pin := s.Objects.PinOf(claims, s.Objects.Fleet())
	return !pin.Pinned()
}

// followsPlan reports whether a member has a seat in a plan, and no reading has failed for it. Its siblings may be waiting
// for it at Permit, so it catches up only in [State.Confirm].
func (s *State) followsPlan(pod *v1.Pod) bool {
	id, _ := s.Objects.Identify(pod)
	return s.Promises.IsPlanned(id.Key, id.Member) && !s.Gate.IsDelayed(pod.UID)
}

// HasVolumes reports whether a pod has claims that outlast it, and all of them are bound. It may be a member that is
// restarting, which no doubt may keep down, and its placement creates nothing that lasts.
func (s *State) HasVolumes(pod *v1.Pod) bool {
	claims, complete := s.Objects.LastingClaimsOf(pod)
	isUnbound := func(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName == "" }
	return complete && len(claims) > 0 && !slices.ContainsFunc(claims, isUnbound)
}

// warnOfDelay tells why a pod is held, in an event and, since events expire, in its condition. The scheduler itself writes
// neither for a pod that is not in its queue. The cause goes only to the log, since it can name an object of another
// namespace.
func (s *State) warnOfDelay(ctx context.Context, pod *v1.Pod, err error) {
	failure, ok := errors.AsType[*unread](err)
	latest := s.Objects.Latest(pod)
	if !ok || latest == nil {
		return
	}
	logger := s.logger.WithValues("pod", klog.KObj(pod), "group", s.Objects.KeyOf(pod))
	logger.Error(failure.cause, "Holding a new member until what governs it can be read", "reason", failure.why.Reason())
	events.Warn(s.handle.EventRecorder(), latest, failure.event, failure.Error())

	status := latest.Status.DeepCopy()
	podutil.UpdatePodCondition(status, &v1.PodCondition{
		Type:               v1.PodScheduled,
		ObservedGeneration: podutil.CalculatePodConditionObservedGeneration(status, latest.Generation, v1.PodScheduled),
		Status:             v1.ConditionFalse,
		// For Unschedulable, an autoscaler would add a node.
		Reason:  v1.PodReasonSchedulerError,
		Message: failure.Error(),
	})
	// The pod is tried again only once this has returned.
	patching, cancel := context.WithTimeout(ctx, patchTimeout)
	defer cancel()
	err = schedulerutil.PatchPodStatus(patching, s.handle.ClientSet(), pod.Name, pod.Namespace, &latest.Status, status)
	if err != nil && ctx.Err() == nil {
		logger.Error(err, "Cannot note on a pod why it is held")
	}
}
