package placement

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// A warning that is given once is given again after warningLifetime, which is how long the API server keeps an event by
// default, or after warningsKept others.
const (
	warningLifetime = time.Hour
	warningsKept    = 10_000
)

func (pl *plugin) warn(pod *v1.Pod, reason events.Reason, message string) {
	events.Warn(pl.handle.EventRecorder(), pod, reason, message)
}

// warnOnce gives a warning unless one has been given under the same key.
func (pl *plugin) warnOnce(key any, pod *v1.Pod, reason events.Reason, message string) {
	if _, given := pl.warned.Get(key); given {
		return
	}
	pl.warned.Add(key, true, warningLifetime)
	pl.warn(pod, reason, message)
}

// warnOfWhatIsIgnored tells a member that is still to be planned of the policies and sizes that Berth must do without.
func (pl *plugin) warnOfWhatIsIgnored(pod *v1.Pod, view *promises.View) {
	_, planned := view.Planned[view.Subject.Name]
	if planned || view.Subject.Pin.Pinned() {
		return
	}
	for _, policy := range pl.state.Profiles.Resources.Policies(pod.Namespace) {
		if policy.Err != nil {
			pl.warnOnce(string(pod.UID)+"/"+policy.Name, pod, events.InvalidPlacementInput, policy.Err.Error())
		}
	}
	if err := pl.state.Profiles.SizeUnreadable(view.Database); err != nil {
		message := fmt.Sprintf("Group %s is placed by the %d members known so far, because its size cannot be read: %v. "+
			"Let Berth list and watch %s, or annotate the pods with berth.dev/members",
			view.Key.Name, len(view.Members), err, view.Recogniser.Resource.GroupResource())
		pl.warnOnce(view.Key, pod, events.GroupSizeUnknown, message)
	}
}

func (pl *plugin) warnOfIgnoredGang(pod *v1.Pod) {
	pl.warn(pod, events.SchedulingGroupIgnored, "spec.schedulingGroup is ignored, because this scheduler runs without the "+
		"GenericWorkload feature gate; use start in a PlacementPolicy instead")
}

func (pl *plugin) warnOfAbandonedPlan(pod *v1.Pod, group string) {
	pl.warn(pod, events.PlanAbandoned, "Berth could not tell within its search limit whether group "+group+
		" can start, and places it member by member; members of fewer different sizes are easier to plan")
}
