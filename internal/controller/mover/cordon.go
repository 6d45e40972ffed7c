package mover

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// An evacuation cordons a node, and its members run on there until their turn. One that Berth has evicted and then given its place
// back must run there again, or the move would have taken it down for good. So that one pod is made to tolerate the cordon.

var cordonToleration = v1.Toleration{Key: v1.TaintNodeUnschedulable, Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoSchedule}

// seeBack is for the first minutes after a move has given a member its place back. Later, a pod that waits was evicted by others.
func (s *step) seeBack(ctx context.Context) error {
	status := &s.move.Status
	wasEvicted := status.Setbacks > 0 || status.Evicted != ""
	isBack := slices.Contains([]berth.MovePhase{berth.MoveWaiting, berth.MoveRefused, berth.MoveUndone}, status.Phase)
	if !wasEvicted || !isBack || s.Clock.Since(move.PhaseBegan(s.move)) > stopTimeout {
		return nil
	}
	var claims []*v1.PersistentVolumeClaim
	for _, old := range status.Claims {
		if claim := s.Groups.Index.Claim(s.namespace, old.Name); claim != nil && claim.Spec.VolumeName == old.Volume {
			claims = append(claims, claim)
		}
	}
	return s.letReturn(ctx, s.Groups.Index, claims)
}

// letReturn lets the waiting pods of some claims onto the cordoned node that those tie them to.
func (p *pass) letReturn(ctx context.Context, index *group.Index, claims []*v1.PersistentVolumeClaim) error {
	node := p.Groups.Node(p.Groups.Index.PinOf(claims, p.Groups.Fleet()).Node)
	if node == nil || !node.Spec.Unschedulable {
		return nil
	}
	for _, pod := range move.UsersOf(index, claims) {
		if pod.Spec.NodeName != "" || slices.Contains(pod.Spec.Tolerations, cordonToleration) {
			continue
		}
		_, err := edit(ctx, p.Client, pod, func(edited *v1.Pod) { edited.Spec.Tolerations = append(edited.Spec.Tolerations, cordonToleration) })
		if err != nil {
			return err
		}
	}
	return nil
}
