package moveplan

import (
	"context"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// room asks Berth's scheduler about moves, one after another, so that no two count on the same room.
type room struct {
	cluster  *snapshot.Snapshot
	profiles simulate.Profiles

	// sim is nil until the first question, since it is costly to start.
	sim *simulate.Simulation
}

// unread names a resource that the answers rest on and that was not read in all namespaces, or returns "".
func (r *room) unread() string {
	needed := []string{snapshot.Nodes, snapshot.Pods, snapshot.Claims, snapshot.Volumes, snapshot.Classes, snapshot.Capacities}
	for _, resource := range needed {
		if r.cluster.Missing[resource] != "" {
			return resource
		}
	}
	return ""
}

// try makes a move in the simulation, if there is room for it.
func (r *room) try(ctx context.Context, draft *berth.MemberMove) (simulate.MoveResult, error) {
	if err := r.start(ctx); err != nil {
		return simulate.MoveResult{}, err
	}
	m := draft.DeepCopy()
	// A claim that comes from a file may have got its UID only from the simulation.
	for i, moved := range m.Status.Claims {
		if claim := r.sim.Cluster.Claim(m.Namespace, moved.Name); claim != nil {
			m.Status.Claims[i].UID = claim.UID
		}
	}
	return r.sim.TryMove(ctx, m)
}

func (r *room) start(ctx context.Context) error {
	if r.sim != nil {
		return nil
	}
	sim, err := simulate.Start(ctx, r.cluster, r.profiles)
	if err != nil {
		return err
	}
	r.sim = sim
	// Pods that are waiting take their room first.
	if err := sim.Run(ctx, nil); err != nil {
		return err
	}
	// So do the moves that wait, although the scheduler holds room only for those whose turn has come.
	for _, m := range r.cluster.MemberMoves() {
		if m.Status.Phase != berth.MoveWaiting || len(m.Status.Claims) == 0 {
			continue
		}
		if _, err := sim.TryMove(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// judge returns the verdicts on a database after the moves that have found room. Call it only after try.
func (r *room) judge(key group.Key) []*verdict.Group {
	judge := r.sim.Judge()
	return judge.Groups(judge.Index.Resolve(key, nil, judge.Fleet))
}

// mayGrow reports whether Berth can ask an autoscaler for a node. Call it only after try.
func (r *room) mayGrow() bool { return r.sim.State.Horizon.CanAsk() }
