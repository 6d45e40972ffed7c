package state

import (
	"cmp"
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/scheduler/state/profiles"
	"berth.dev/berth/internal/source/declared"
)

// optionalPatience is how long a member waits for a reading that it can do without.
const optionalPatience = time.Second

// reading is one watch that must have caught up with the API server before a member is placed.
type reading struct {
	catchUp func(ctx context.Context, namespace string) error
	// why words a failure for the pod's owner, under the event's reason.
	why   func(error) refusal.Refusal
	event events.Reason
	// optional is true if the member goes on after a failure, by what was last seen.
	optional bool
}

// unread is the error of a reading. Its text is fit for an event, and stays the same while the cause lasts.
type unread struct {
	why   refusal.Refusal
	event events.Reason
	cause error
}

func (u *unread) Error() string { return u.why.Words().Message }

// catchUp returns an [unread] if a member must go on waiting, and else nil.
func (s *State) catchUp(ctx context.Context, pod *v1.Pod) error {
	// The pod may have been given its size or its volumes while it waited.
	pod = cmp.Or(s.Objects.Latest(pod), pod)
	readings := s.readingsFor(pod)
	hasVolumes := s.HasVolumes(pod)

	errs := make([]error, len(readings))
	var running sync.WaitGroup
	for i, r := range readings {
		r.optional = r.optional || hasVolumes
		running.Go(func() { errs[i] = s.read(ctx, pod, r) })
	}
	if !hasVolumes {
		s.Horizon.Autoscalers.CatchUp(ctx)
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (s *State) read(ctx context.Context, pod *v1.Pod, r reading) error {
	if r.optional {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, optionalPatience)
		defer cancel()
	}
	err := r.catchUp(ctx, pod.Namespace)
	switch {
	case err == nil:
		return nil
	case r.optional:
		s.logger.V(2).Info("Scheduling a member by what was last seen", "pod", klog.KObj(pod), "group", s.Objects.KeyOf(pod), "err", err)
		return nil
	default:
		return &unread{why: r.why(err), event: r.event, cause: err}
	}
}

// readingsFor lists what a member's placement rests on, in the order in which failures are told.
func (s *State) readingsFor(pod *v1.Pod) []reading {
	resources := s.Profiles.Resources
	readings := []reading{policyReading(resources, pod.Namespace)}
	recogniser := s.Profiles.Recognisers().Named(s.Objects.KeyOf(pod).Kind)
	for _, source := range append(resources.SizeSources(pod, recogniser), s.OtherSets.SizeSources(pod)...) {
		readings = append(readings, sizeReading(source, pod))
	}
	if s.Moves.MayExist() {
		readings = append(readings, s.movesReading(pod.Namespace))
	}
	return append(readings, s.mirrors.readingsFor(pod)...)
}

func policyReading(resources *declared.Resources, namespace string) reading {
	return reading{
		catchUp: resources.CatchUpPolicies,
		why: func(err error) refusal.Refusal {
			if apierrors.IsForbidden(err) {
				return refusal.PoliciesForbidden{}
			}
			return refusal.PoliciesUnread{Namespace: namespace}
		},
		event: events.WaitingForPolicies,
	}
}

func sizeReading(source declared.SizeSource, pod *v1.Pod) reading {
	return reading{
		catchUp: source.CatchUp,
		why: func(err error) refusal.Refusal {
			return refusal.SizeUnread{Resource: source.Resource.String(), Forbidden: apierrors.IsForbidden(err)}
		},
		event: events.GroupSizeUnknown,
		// A resource can stay unreadable for long, as when its conversion webhook is down, so there is a way round it.
		optional: profiles.GivesSize(pod),
	}
}
