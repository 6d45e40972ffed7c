package placement

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/scheduler/state/profiles"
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

// warnOfWhatIsIgnored tells a new member that is still to be planned that its operator's resource is not installed. One that
// is installed and cannot be read has held the member at the gate.
func (pl *plugin) warnOfWhatIsIgnored(pod *v1.Pod, view *promises.View) {
	_, planned := view.Planned[view.Subject.Name]
	if planned || view.Subject.Pin.Pinned() || profiles.GivesSize(pod) {
		return
	}
	if err := pl.state.Profiles.SizeUnreadable(view.Database); apierrors.IsNotFound(err) {
		resource := view.Recogniser.Resource
		message := fmt.Sprintf("Group %s is placed by the %d members known so far, because the cluster has no %s in version %s to "+
			"give its size. Annotate the pods with berth.dev/members", view.Key.Name, len(view.Members), resource.GroupResource(), resource.Version)
		pl.warnOnce(view.Key, pod, events.GroupSizeUnknown, message)
	}
}

// warnIfUngrouped is for a pod that is no member. It waits for the pod's claims, which may yet make it one.
func (pl *plugin) warnIfUngrouped(pod *v1.Pod) {
	if _, complete := pl.state.Objects.LastingClaimsOf(pod); !complete {
		return
	}
	if finding := pl.state.Objects.Ungrouped(pod); finding != "" {
		pl.warnOnce(pod.UID, pod, events.NoGroup, "This pod "+finding)
	}
}

func (pl *plugin) warnOfIgnoredGang(pod *v1.Pod) {
	pl.warn(pod, events.SchedulingGroupIgnored, "spec.schedulingGroup is ignored, because this scheduler runs without the "+
		"GenericWorkload feature gate; use start in a PlacementPolicy instead")
}

func (pl *plugin) warnOfAbandonedPlan(pod *v1.Pod, group string) {
	pl.warn(pod, events.PlanAbandoned, "Berth could not tell within its search limit whether group "+group+
		" can start, so it creates no volume; members of fewer different sizes are easier to plan")
}
