package planner

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/requeue"
)

// That a group cannot start is worked out by one member, and repeated by the others. Package requeue keeps the answer, and
// sees that it does not outlast what it rests on.

// question returns what the subject asks when it plans its group. Members that ask the same would find the same plans, and
// are woken by the same events.
func (p *Planner) question() requeue.Question {
	pod := p.Candidate.Pod
	terms := fmt.Sprint(p.start, p.problem.Policy, sets.List(p.View.LeftOut), p.reach(),
		pod.Spec.SchedulerName, corev1helpers.PodPriority(pod), p.State.Evictions.WorthTrying(pod), requeue.DependsOnOtherPods(pod))
	return requeue.Question{Database: p.View.Key, Terms: terms}
}

// reach is a digest of the members' eligible nodes. One cycle can plan a group on several sets of those.
func (p *Planner) reach() (digest int) {
	for _, member := range p.problem.Survival.Members {
		if count := member.Nodes.Len(); count > 0 {
			digest += count*p.View.Fleet.Len() + member.Nodes.First()
		}
	}
	return digest
}

// mayShare reports whether a refusal holds for other members than the one that has worked it out. The subject's probe sees
// its real claims and devices, and a sibling's does not. So a member that has devices, or that is itself the obstacle, neither
// gives an answer nor takes one.
func (p *Planner) mayShare(why refusal.Refusal) bool {
	cannotStart, ok := refusal.AsCannotStart(why)
	isObstacle := cannotStart.Obstacle != nil && cannotStart.Obstacle.Member == p.View.Subject.Title()
	return ok && !isObstacle && len(p.Candidate.Pod.Spec.ResourceClaims) == 0
}

// repeat refuses the subject as a sibling has been refused. It returns nil if there is no such answer.
func (p *Planner) repeat() *Decision {
	if p.start.need == 1 {
		return nil // Each member is then refused for itself.
	}
	why := p.State.Waker.Answer(p.Candidate.Pod, p.question(), p.mayShare)
	if why == nil {
		return nil
	}
	decision := p.refuse(why)
	decision.Repeated = true
	return decision
}

// share offers the subject's refusal to its siblings.
func (p *Planner) share(why refusal.Refusal) {
	if !p.mayShare(why) || p.Prober.Err() != nil {
		return
	}
	pod := p.Candidate.Pod
	p.State.Waker.Lead(pod, p.question(), why)
	// The handler that forgets a pod may have run while the plan was being made. The store is ahead of it.
	if latest := p.State.Objects.Latest(pod); latest == nil || latest.DeletionTimestamp != nil || latest.Spec.NodeName != "" {
		p.State.Waker.Forget(pod.UID)
	}
}
