package move

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These are the checks whose obstacles last.

func (t *trial) checkConsent() *Obstacle {
	needed := berth.AllowOnRequest
	switch {
	case IsAutomatic(t.move) && t.isLost():
		needed = berth.AllowReplaceLost
	case IsAutomatic(t.move):
		needed = berth.AllowAutomatic
	}
	if t.policy.Moves.Allows(needed) {
		return nil
	}
	return obstacle(NotAllowed, "no PlacementPolicy allows %s to be moved; if its database refills an empty member, "+
		"select its pods with a policy that has spec.moves.allow: %s", t.member.Name, needed)
}

// checkKnown refuses a database of which anything is missing that its quorum depends on.
func (t *trial) checkKnown() *Obstacle {
	for _, g := range t.Groups {
		if g.Partial() {
			return obstacle(Incomplete, "the quorum of %s cannot be told without %s", g.Name, strings.Join(g.Missing, ", "))
		}
	}
	recogniser := t.Database.Recogniser
	readsResource := recogniser.ReadsSize() || recogniser.KnowsBusy()
	if readsResource && len(t.Resources) == 0 {
		return obstacle(Incomplete, "no object of %s declares %s", recogniser.Resource.GroupResource(), t.Database.Key.Name)
	}
	return nil
}

// checkScheduler refuses a member whose next pod would not be Berth's. No other scheduler holds it back, or keeps its room.
func (t *trial) checkScheduler() *Obstacle {
	if pod := t.member.Pod; pod != nil && pod.Spec.NodeName == "" && !t.around.Serves(pod.Spec.SchedulerName) {
		return obstacle(NotBerths, "pod %s waits for the scheduler %s; set schedulerName: %s in its template, and delete it",
			pod.Name, pod.Spec.SchedulerName, berth.SchedulerName)
	}
	scheduler := t.podLike(t.member).Spec.SchedulerName
	if set := t.member.StatefulSet(); set != nil {
		scheduler = set.Spec.Template.Spec.SchedulerName
	}
	isDefault := scheduler == "" || scheduler == v1.DefaultSchedulerName
	if t.around.Serves(scheduler) || (isDefault && t.around.HandsOver) {
		return nil
	}
	return obstacle(NotBerths, "the next pod of %s would not be placed by Berth; set schedulerName: %s in its template",
		t.member.Name, berth.SchedulerName)
}

// checkCopies refuses a member that its groups cannot do without, however well the others are.
func (t *trial) checkCopies() *Obstacle {
	for _, g := range t.groupsOfMember() {
		if g.Size == 1 {
			return obstacle(OnlyCopy, "%s has no other copy than %s; add a member first", g.Name, t.member.Name)
		}
		if g.Size <= g.Needed {
			return obstacle(NoneToSpare, "%s needs %d of its %d %s, and can spare none; add a member first",
				g.Name, g.Needed, g.Size, t.Database.Counting(g.Index))
		}
	}
	return nil
}

// checkRebuild refuses a member that would not come back, or would stay empty.
func (t *trial) checkRebuild() *Obstacle {
	isBare := t.member.StatefulSet() == nil && t.member.Pod != nil && len(t.member.Pod.OwnerReferences) == 0
	if isBare {
		return obstacle(CannotRebuild, "pod %s has no owner that would make it again", t.member.Pod.Name)
	}
	if !t.rebuilds() {
		return nil
	}
	if recogniser := t.recogniser(); recogniser != nil {
		if why := recogniser.CannotRebuild(t.podLike(t.member).Labels); why != "" {
			return obstacle(CannotRebuild, "%s would not be refilled: %s", t.member.Name, why)
		}
	}
	for _, claim := range ClaimsOf(t.member) {
		if !t.isMadeAgain(claim) {
			return obstacle(CannotRebuild, "claim %s comes from no template and no operator, so nothing would make it again", claim.Name)
		}
	}
	return t.checkBinding()
}

// checkBinding refuses a member whose new volume would be made before any node is chosen. It could land anywhere, for good.
func (t *trial) checkBinding() *Obstacle {
	claim := t.pinOf(t.member).Claim
	if claim == nil {
		return nil
	}
	name := volume.GetPersistentVolumeClaimClass(claim)
	class := t.Judge.Cluster.Class(name)
	isImmediate := class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingImmediate
	if name != "" && !isImmediate {
		return nil
	}
	return obstacle(CannotRebuild, "claim %s has no storage class with volumeBindingMode: WaitForFirstConsumer, "+
		"so Berth could not choose where its new volume is", claim.Name)
}

// recogniser returns that of the member's operator, or nil. The label berth.dev/group regroups an operator's pods, and does not
// change what becomes of an empty one.
func (t *trial) recogniser() *recognise.Recogniser {
	pod := t.podLike(t.member)
	match, role := t.Judge.Index.Recognisers.Pod(pod.Name, pod.Labels)
	if role == recognise.Member {
		return match.Recogniser
	}
	return t.Database.Recogniser
}

func (t *trial) isMadeAgain(claim *v1.PersistentVolumeClaim) bool {
	_, isOperators := t.Judge.Index.Recognisers.Claim(&claim.ObjectMeta)
	set := t.member.StatefulSet()
	if set == nil {
		return isOperators || len(claim.OwnerReferences) > 0
	}
	isItsTemplate := func(template v1.PersistentVolumeClaim) bool {
		return claim.Name == group.TemplateClaimName(&template, t.member.PodName())
	}
	return isOperators || slices.ContainsFunc(set.Spec.VolumeClaimTemplates, isItsTemplate)
}

// checkCaughtUpIsKnown keeps a database that is ready while it is empty from being emptied member by member. A lost member has
// no copy to give up.
func (t *trial) checkCaughtUpIsKnown() *Obstacle {
	if !t.rebuilds() || t.isLost() || t.Database.Recogniser.KnowsCaughtUp() {
		return nil
	}
	isReadyTooSoon := t.Database.Recogniser.IsReadyTooSoon()
	isAssumed := !IsAutomatic(t.move) && !isReadyTooSoon
	if ptr.Deref(t.policy.Moves.ReadyMeansCaughtUp, isAssumed) {
		return nil
	}
	if isReadyTooSoon {
		return obstacle(CaughtUpUnknown, "a member of %s is ready before it has all the data; give its policy a spec.moves.settle "+
			"that is longer than a refill takes, and spec.moves.readyMeansCaughtUp: true", t.Database.Key.Name)
	}
	return obstacle(CaughtUpUnknown, "nothing shows that a member of %s has all the data; if it is ready only then, "+
		"set spec.moves.readyMeansCaughtUp: true in its policy", t.Database.Key.Name)
}

// AssumesCaughtUp reports whether a move of a member would take readiness for having all the data, on nobody's word.
func (s *Scene) AssumesCaughtUp(m *group.Member) bool {
	return !s.Database.Recogniser.KnowsCaughtUp() && s.Policy(m).Moves.ReadyMeansCaughtUp == nil
}
