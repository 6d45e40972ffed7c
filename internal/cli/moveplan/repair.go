package moveplan

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// Repair plans the fewest moves that clear AtRisk in a namespace, or for "" in all. selector, which may be nil, keeps the databases
// of which it matches a member.
func Repair(ctx context.Context, in Input, namespace string, selector labels.Selector) (*Plan, error) {
	if err := in.require(namespace, snapshot.Nodes, snapshot.Pods, snapshot.Claims, snapshot.Volumes); err != nil {
		return nil, err
	}
	p, err := newPlanner(in)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var atRisk []*repairer
	var unknown []string
	for _, db := range p.databases(namespace) {
		if !verdict.Selects(selector, db) {
			continue
		}
		r := &repairer{planner: p, scene: p.sceneOf(db), planned: map[*group.Member]*Step{}}
		for _, g := range r.scene.Groups {
			switch g.Verdict {
			case verdict.AtRisk:
				r.groups = append(r.groups, g)
			case verdict.Unknown:
				unknown = append(unknown, g.Namespace+"/"+g.Name)
			}
		}
		if !r.leavesToOpenMoves() && len(r.groups) > 0 {
			atRisk = append(atRisk, r)
		}
	}

	// The worst get the room first.
	slices.SortStableFunc(atRisk, func(a, b *repairer) int { return verdict.WorstFirst(a.groups[0], b.groups[0]) })
	for _, r := range atRisk {
		if err := r.repair(ctx); err != nil {
			return nil, err
		}
	}
	if len(unknown) > 0 {
		p.note("Nothing is planned for %s, whose verdict is Unknown. kubectl berth audit says why.", text.List(unknown, "and"))
	}
	return p.plan, nil
}

// repairer plans the moves of one database.
type repairer struct {
	*planner
	scene *move.Scene
	// groups are those that are AtRisk.
	groups []*verdict.Group
	// planned has the members that have a move in the plan.
	planned map[*group.Member]*Step
}

// leavesToOpenMoves reports whether the database has moves that have not ended, and adds those that bear on its repair to the plan.
// No more are planned then, since the layout that they would start from is about to change.
func (r *repairer) leavesToOpenMoves() bool {
	open := r.openMoves(r.scene.Database)
	directed := 0
	for _, m := range open {
		if len(r.groups) > 0 || move.UnderWay(m) {
			r.follow(m)
		}
		if m.Spec.To != nil {
			directed++
		}
	}
	if len(open) == 0 {
		return false
	}

	for _, g := range r.groups {
		if directed < max(len(g.Moves), 1) {
			r.refuseGroup(g, move.AnotherMove, fmt.Sprintf("MemberMove %s has not ended; repair it again when that has", open[0].Name))
		}
	}
	return true
}

func (r *repairer) refuseGroup(g *verdict.Group, reason move.Reason, message string) {
	r.plan.Refused = append(r.plan.Refused, Refusal{Namespace: g.Namespace, Group: g.Name, Reason: reason, Message: message})
}

func (r *repairer) repair(ctx context.Context) error {
	earlierMoves := len(r.plan.Moves)
	earlierRefusals := len(r.plan.Refused)
	for _, g := range r.groups {
		if err := r.repairGroup(ctx, g); err != nil {
			return err
		}
	}

	db := r.scene.Database
	order := byTurn(r.scene)
	steps := r.plan.Moves[earlierMoves:]
	slices.SortStableFunc(steps, func(a, b *Step) int { return order(move.MemberOfPod(db, a.Pod), move.MemberOfPod(db, b.Pod)) })

	isUnseated := func(step *Step) bool { return step.Room != RoomFree }
	if len(steps) == 0 || len(r.plan.Refused) > earlierRefusals || slices.ContainsFunc(steps, isUnseated) {
		return nil
	}
	// Groups that overlap are advised one by one, so together their moves may not be enough.
	for _, g := range r.room.judge(db.Key) {
		if g.Verdict == verdict.AtRisk {
			r.refuseGroup(g, StillAtRisk, "after these moves, "+g.Reason+"; repair it again then")
		}
	}
	return nil
}

func (r *repairer) repairGroup(ctx context.Context, g *verdict.Group) error {
	if len(g.Moves) == 0 {
		r.refuseGroup(g, NoMoveHelps, g.Reason)
		return nil
	}

	target := newLayout(r.judge, g)
	// unclaimed are the members that move for another of their groups, and that stand in for no advice of this one yet.
	unclaimed := sets.KeySet(r.planned)
	for i := range g.Moves {
		advice := &g.Moves[i]
		advised := g.MemberOf(advice)
		switch advice.Action {
		case verdict.ActionStart:
			r.refuseGroup(g, NoMoveHelps, fmt.Sprintf("%s has only to start; kubectl berth explain says why it does not", advised.Title()))
			continue
		case verdict.ActionWait:
			r.refuseGroup(g, Outage, fmt.Sprintf("%s waits for %s, where no node is in service", advised.Title(), advice.For.Name))
			continue
		}

		members := target.movers(advice, byTurn(r.scene))
		if at := slices.IndexFunc(members, unclaimed.Has); at >= 0 {
			unclaimed.Delete(members[at])
			target.record(advice, members[at], r.planned[members[at]].To)
			continue
		}
		// A member that is in other groups than the advised one could hurt those.
		members = slices.DeleteFunc(members, func(m *group.Member) bool { return r.planned[m] != nil || m.Groups != advised.Groups })
		if err := r.followAdvice(ctx, target, advice, members); err != nil {
			return err
		}
	}
	return nil
}

// followAdvice plans the move of the first of some members that may move and finds room, in the advised domain or else in one that
// is as good. If none does, it settles for the first that may move, or else for the first's refusal.
func (r *repairer) followAdvice(ctx context.Context, target *layout, advice *verdict.Move, members []*group.Member) error {
	var best *candidate
	for _, member := range members {
		c, err := r.tryMember(ctx, target, advice, member)
		if err != nil {
			return err
		}
		isSeated := c.step != nil && c.step.Room != RoomLacking
		if best == nil || isSeated || (best.step == nil && c.step != nil) {
			best = c
		}
		if isSeated {
			break
		}
	}
	if best == nil {
		return nil
	}

	r.settle(best)
	if best.step != nil {
		r.planned[best.member] = best.step
		target.record(advice, best.member, best.step.To)
	}
	return nil
}

func (r *repairer) tryMember(ctx context.Context, target *layout, advice *verdict.Move, member *group.Member) (*candidate, error) {
	advised, err := r.checkAndSeat(ctx, r.scene, member, move.SelectorOf(advice.To.Labels))
	if err != nil || advised.step == nil || advised.step.Room != RoomLacking {
		return advised, err
	}
	others := target.asGood(advice)
	if others == nil {
		return advised, nil
	}

	elsewhere, err := r.checkAndSeat(ctx, r.scene, member, others)
	if err != nil || elsewhere.step == nil || elsewhere.step.Room != RoomFree {
		return advised, err
	}
	elsewhere.step.To = target.domainOf(elsewhere.step.Node, advice)
	return elsewhere, nil
}
