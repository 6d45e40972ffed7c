package state

import (
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/source/declared"
)

// MayEnqueue reports whether a pod may enter the queue. A member whose place is still open may not until Berth has seen
// the policies that were applied with it, and is activated then. It runs under the queue's lock, and never blocks.
func (s *State) MayEnqueue(pod *v1.Pod) bool {
	// Upstream holds a pod that has a scheduling gate. Catching up must wait for that to be lifted, since a policy may come
	// just before.
	isGated := len(pod.Spec.SchedulingGates) > 0
	if isGated || !s.Profiles.Resources.Watched() || !s.placeIsOpen(pod) {
		s.Gate.LetPass(pod.UID)
		return true
	}
	return s.Gate.Ask(pod)
}

// placeIsOpen reports whether a pod is a member that has no node, is not pinned, and has no seat in a plan. Only then can a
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

// catchUp returns an error if a member must go on waiting. That is so only for a new member whose policies are in doubt.
//
// A member that has a volume may be one that is restarting, which no fault of the API may keep down. And an operator's
// resource can stay unreadable for long, as when its conversion webhook is down. Berth then goes by what it last saw.
func (s *State) catchUp(ctx context.Context, pod *v1.Pod) error {
	key := s.Objects.KeyOf(pod)
	err := s.Profiles.Resources.CatchUp(ctx, pod, s.Profiles.Recognisers().Named(key.Kind))
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	if errors.Is(err, declared.ErrPoliciesUnread) && !s.hasVolume(pod) {
		return err
	}
	s.logger.Error(err, "Scheduling a member by what was last seen", "pod", klog.KObj(pod), "group", key)
	return nil
}

func (s *State) hasVolume(pod *v1.Pod) bool {
	claims, _ := s.Objects.ClaimsOf(pod)
	return slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" })
}

// warnOfDelay tells why a pod is held. The scheduler itself writes no event for a pod that is not in its queue. The
// error goes only to the log, since it can name an object of another namespace.
func (s *State) warnOfDelay(pod *v1.Pod, err error) {
	s.logger.Error(err, "Holding a new member until its policies can be read", "pod", klog.KObj(pod), "group", s.Objects.KeyOf(pod))
	why := refusal.PoliciesUnread{Namespace: pod.Namespace}
	events.Warn(s.handle.EventRecorder(), pod, events.WaitingForPolicies, why.Words().Message)
}
