package placement

import (
	"errors"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/scheduler/state/promises"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// checkMember returns why a member cannot be placed safely on what is known, or nil. A wrong placement would be
// permanent, so in doubt it waits. But a member with data is never kept from it.
func (pl *plugin) checkMember(pod *v1.Pod, view *promises.View) refusal.Refusal {
	invalid := pl.checkInput(pod, view.Err)
	if view.Subject.Returns() {
		return nil
	}
	if invalid != nil {
		return invalid
	}
	if view.Misfit != nil && !pl.state.Profiles.Policy(view.Database, pod).Preferred {
		pl.warn(pod, events.InvalidPlacementInput, view.Misfit.Error())
		return *view.Misfit
	}
	if doubt := pl.checkDeclared(pod, view.Database); doubt != nil {
		return doubt
	}
	if set := pl.unseenSet(pod); set != "" {
		if unreadable := pl.state.OtherSets.Unreadable(pod); unreadable != nil {
			return unreadable
		}
		return refusal.SetUnseen{Set: set}
	}
	if view.Subject.Leaving {
		return refusal.OrdinalUnwanted{Pod: pod.Name}
	}
	if view.Withdrawing {
		return refusal.Replanning{Group: view.Key.Name}
	}
	for _, member := range view.Members {
		if member.Pin.Unseen != "" && !member.Lost {
			return refusal.VolumeUnseen{Claim: member.Pin.Unseen, Member: member.Name}
		}
	}
	return nil
}

// checkDeclared warns of, and returns, a policy or a declared size that makes no sense and may be meant for a new member.
func (pl *plugin) checkDeclared(pod *v1.Pod, db *group.Database) refusal.Refusal {
	doubt := pl.state.Profiles.Doubt(db, pod)
	if doubt == nil || pl.state.HasVolumes(pod) {
		return nil
	}
	message := doubt.Words().Message
	pl.warnOnce(string(pod.UID)+"/"+message, pod, events.InvalidPlacementInput, message)
	return doubt
}

// checkInput warns of, and returns, what is wrong with a pod's labels and annotations or else with its database.
func (pl *plugin) checkInput(pod *v1.Pod, databaseErr error) refusal.Refusal {
	err := group.Validate(pod)
	if err == nil {
		err = databaseErr
	}
	if err == nil {
		err = pl.checkClasses(pod)
	}
	if err == nil {
		return nil
	}
	pl.warn(pod, events.InvalidPlacementInput, err.Error())
	if invalid, ok := errors.AsType[refusal.InvalidInput](err); ok {
		return invalid
	}
	return refusal.Upstream{Message: err.Error()}
}

// unseenSet returns the StatefulSet that should give the size of a pod's group, if it is deleted or has not been seen yet.
// Its pods must not start as a smaller group.
func (pl *plugin) unseenSet(pod *v1.Pod) string {
	if pod.Annotations[berth.AnnotationMembers] != "" {
		return ""
	}
	if group.SetResourceOf(pod) == "" {
		return ""
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	set := pl.state.Objects.StatefulSet(pod.Namespace, owner.Name)
	if set != nil && set.DeletionTimestamp == nil {
		return ""
	}
	return owner.Name
}
