package moveplan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// One plans the move of the member that has, or would have, a pod. to are the labels of the nodes that it may go to.
func One(ctx context.Context, in Input, namespace, pod string, to map[string]string) (*Plan, error) {
	if err := in.require(namespace, snapshot.Pods, snapshot.Claims); err != nil {
		return nil, err
	}
	p, err := newPlanner(in)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	for _, db := range p.databases(namespace) {
		if member := move.MemberOfPod(db, pod); member != nil {
			return p.plan, p.addOne(ctx, db, member, to)
		}
	}
	// An operator may give the new member another name, so that only the move still has this one.
	for _, m := range p.moves {
		if m.Namespace == namespace && m.Spec.Pod == pod && !move.Ended(m) {
			p.followInstead(m, to)
			return p.plan, nil
		}
	}
	return p.plan, p.refuseStranger(namespace, pod)
}

func (p *planner) addOne(ctx context.Context, db *group.Database, member *group.Member, to map[string]string) error {
	if existing := p.openMoveOf(db, member); existing != nil {
		p.followInstead(existing, to)
		return nil
	}
	_, err := p.add(ctx, p.sceneOf(db), member, to)
	return err
}

// followInstead takes a member's existing move for the one that is asked for, unless that was to go elsewhere.
func (p *planner) followInstead(existing *berth.MemberMove, to map[string]string) {
	if len(to) == 0 || maps.Equal(to, labelsOf(existing.Spec.To)) {
		p.follow(existing)
		return
	}
	p.refuseFor(existing, "has another destination; wait for it, or call it off with --undo")
}

// refuseStranger says why a name is no member's. It is an error if there is no such pod either.
func (p *planner) refuseStranger(namespace, name string) error {
	var elsewhere []string
	for _, pod := range p.Cluster.Pods {
		if pod.Name == name {
			elsewhere = append(elsewhere, "-n "+pod.Namespace)
		}
	}
	exists := slices.ContainsFunc(p.Cluster.Pods, func(pod *v1.Pod) bool { return pod.Namespace == namespace && pod.Name == name })
	switch {
	case exists:
		p.plan.Refused = append(p.plan.Refused, Refusal{
			Namespace: namespace,
			Pod:       name,
			Reason:    NoMember,
			Message:   "it is no member of a database, so nothing would refill it; kubectl berth explain says why",
		})
		return nil
	case len(elsewhere) > 0:
		return fmt.Errorf("no pod or member %s in namespace %s; try %s", name, namespace, text.List(elsewhere, "or"))
	default:
		return fmt.Errorf("no pod or member %s in namespace %s; kubectl berth audit -o wide lists the members", name, namespace)
	}
}
