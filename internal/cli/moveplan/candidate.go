package moveplan

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// candidate is a move that has been put to the checks. It has either a step or a refusal.
type candidate struct {
	member *group.Member
	// draft is the MemberMove as the controller would describe it.
	draft   *berth.MemberMove
	step    *Step
	refusal *Refusal
}

// check puts the move of a member to every check but that for room. to selects the nodes that it may go to.
func (p *planner) check(scene *move.Scene, member *group.Member, to *berth.Selector) (*candidate, error) {
	key := scene.Database.Key
	claims := move.ClaimsOf(member)
	c := &candidate{member: member, draft: &berth.MemberMove{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace},
		Spec:       berth.MemberMoveSpec{Pod: member.PodName(), To: to},
		Status:     berth.MemberMoveStatus{Claims: move.Identify(claims)},
	}}
	if err := scene.Describe(c.draft, member); err != nil {
		return nil, err
	}
	isBound := func(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" }
	if !slices.ContainsFunc(claims, isBound) {
		c.refuse(NoVolumes, member.Name+" has no bound claim, so no volume ties it down; evict its pod instead")
		return c, nil
	}

	obstacle := scene.Check(c.draft, member)
	unread := p.unreadFor(scene)
	// An obstacle may come only of what was not read. That of consent rests on the policies alone.
	isCertain := len(unread) == 0 || (obstacle != nil && obstacle.Reason == move.NotAllowed && !slices.Contains(unread, snapshot.Policies))
	switch {
	case !isCertain:
		c.step = stepOf(scene, c, unread)
		p.note("Without the %s, it is not checked whether the members of %s may move, or how. The controller checks that.",
			text.List(unread, "and"), key.Name)
	case obstacle != nil && obstacle.Lasts():
		c.refuse(obstacle.Reason, obstacle.Message)
	default:
		c.step = stepOf(scene, c, nil)
		c.step.Waits = waitFor(scene, member, obstacle)
	}
	return c, nil
}

func (c *candidate) refuse(reason move.Reason, message string) {
	c.step = nil
	c.refusal = &Refusal{Namespace: c.draft.Namespace, Pod: c.draft.Spec.Pod, Group: c.draft.Status.Group, Reason: reason, Message: message}
}

// unreadFor returns the resources that the verdicts on a database lack because they could not be read.
func (p *planner) unreadFor(scene *move.Scene) []string {
	var unread []string
	for _, g := range scene.Groups {
		for _, missing := range g.Missing {
			if p.Cluster.Lacks(missing, g.Namespace) && !slices.Contains(unread, missing) {
				unread = append(unread, missing)
			}
		}
	}
	return unread
}

// stepOf leaves out what cannot be told without the resources that are unread.
func stepOf(scene *move.Scene, c *candidate, unread []string) *Step {
	status := &c.draft.Status
	step := &Step{
		Namespace: c.draft.Namespace,
		Pod:       c.draft.Spec.Pod,
		Group:     status.Group,
		From:      status.From,
		To:        labelsOf(c.draft.Spec.To),
		Room:      RoomUnchecked,
		claims:    status.Claims,
	}
	if !slices.Contains(unread, snapshot.Nodes) && !slices.Contains(unread, snapshot.Volumes) {
		step.Method = status.Method
		step.Lost = status.Lost
	}
	if step.Method == berth.MethodEvict {
		return step
	}

	for _, claim := range move.ClaimsOf(c.member) {
		step.Bytes += max(claim.Status.Capacity.Storage().Value(), claim.Spec.Resources.Requests.Storage().Value())
	}
	step.AssumesCaughtUp = !step.Lost && scene.AssumesCaughtUp(c.member)
	if !step.Lost && !slices.Contains(unread, snapshot.Policies) {
		step.KeepOldVolume = &metav1.Duration{Duration: scene.Policy(c.member).Moves.KeepOldVolume}
	}
	return step
}

// labelsOf is the reverse of [move.SelectorOf].
func labelsOf(selector *berth.Selector) map[string]string {
	if selector == nil {
		return nil
	}
	labels := map[string]string{}
	for key, value := range selector.MatchLabels {
		labels[key] = string(value)
	}
	return labels
}

// waitFor words an obstacle that can pass, which may be nil. That of a primary is checked last, and is told of even behind another,
// since the user may have to act on it.
func waitFor(scene *move.Scene, member *group.Member, obstacle *move.Obstacle) *Wait {
	if obstacle == nil {
		return nil
	}
	wait := &Wait{Reason: obstacle.Reason, Message: obstacle.Message}
	if !scene.IsUp(member) || !scene.IsPrimary(member) {
		return wait
	}

	wait.SwitchesOver = scene.CanSwitchOver(member)
	primary := member.Name + " is the primary, and Berth cannot ask for a switchover; the move waits until you have switched over"
	if wait.SwitchesOver {
		primary = member.Name + " is the primary; Berth will have its operator switch over first"
	}
	if obstacle.Reason == move.Primary {
		wait.Message = primary
	} else {
		wait.Message += "; also, " + primary
	}
	return wait
}
