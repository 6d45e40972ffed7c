package state

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/events"
)

// MayEnqueue reports whether a pod may enter the queue. A member whose place is still open may not until Berth has seen
// the policies that were applied with it, and is activated then. It runs under the queue's lock, and never blocks.
func (s *State) MayEnqueue(pod *v1.Pod) bool {
	if !s.Profiles.Resources.Watched() || !s.placeIsOpen(pod) {
		s.Gate.LetPass(pod.UID)
		return true
	}
	return s.Gate.Ask(pod)
}

// placeIsOpen reports whether a pod is a member that has neither a node, nor data, nor a seat in a plan. Only then can a
// policy that Berth has not seen yet cause a wrong placement.
func (s *State) placeIsOpen(pod *v1.Pod) bool {
	id, isMember := s.Objects.Identify(pod)
	if !isMember || pod.Spec.NodeName != "" {
		return false
	}
	claims, _ := s.Objects.ClaimsOf(pod)
	pin := s.Objects.PinOf(claims, s.Objects.Fleet())
	return !pin.Pinned() && !s.Promises.IsPlanned(id.Key, id.Member)
}

func (s *State) catchUp(ctx context.Context, pod *v1.Pod) error {
	recogniser := s.Profiles.Recognisers().Named(s.Objects.KeyOf(pod).Kind)
	return s.Profiles.Resources.CatchUp(ctx, pod, recogniser)
}

// warnOfDelay tells why a pod is held. The scheduler itself writes no event for a pod that is not in its queue.
func (s *State) warnOfDelay(pod *v1.Pod, err error) {
	s.logger.Error(err, "Holding a new member until its policies can be read", "pod", klog.KObj(pod), "group", s.Objects.KeyOf(pod))
	why := refusal.PoliciesUnread{Namespace: pod.Namespace, Err: err}
	events.Warn(s.handle.EventRecorder(), pod, events.WaitingForPolicies, why.Words().Message)
}
