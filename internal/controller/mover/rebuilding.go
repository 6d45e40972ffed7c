package mover

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// rebuilding waits until the successor has settled. It is for the phase Stalled too.
func (s *step) rebuilding(ctx context.Context) error {
	s.after(poll)
	scene, err := s.sceneIn(ctx, s.cached, move.KeyOf(s.move))
	if err != nil {
		return err
	}
	// The caches only show that there may be something to do.
	_, why := s.awaited(scene)
	leftovers := len(s.surviving(scene.Judge.Index, s.move.Status.Claims)) + len(s.stranded(scene)) + len(s.askedInVain(scene))
	hasLeftovers := s.rebuilds() && leftovers > 0
	if why == nil || hasLeftovers || s.isToBeUndone() {
		scene, err = s.freshScene(ctx, move.KeyOf(s.move))
	}
	if err != nil {
		return err
	}
	if s.isToBeUndone() {
		return s.beginUndo(ctx, scene)
	}
	if hasLeftovers {
		// A failure must not keep the move from stalling, which is how people hear of it.
		s.attempt(ctx, s.move, func(ctx context.Context) error { return s.clearLeftovers(ctx, scene) })
	}

	successor, why := s.awaited(scene)
	if successor != nil && len(successor.Claims) > 0 {
		s.move.Status.Successor = successor.Name
	}
	if successor != nil && successor.Node != "" && !s.isEvicted(successor.Pod) {
		s.move.Status.To = successor.Node
	}
	if why == nil {
		return s.succeed(ctx, successor)
	}
	return s.awaitOrStall(ctx, scene, successor, why)
}

func (s *step) isEvicted(pod *v1.Pod) bool { return pod != nil && pod.UID == s.move.Status.Evicted }

// awaited returns the successor, which may be nil, and what it still lacks.
func (s *step) awaited(scene *move.Scene) (*group.Member, *move.Obstacle) {
	successor := move.Successor(scene.Database, s.move, s.moves)
	if successor == nil || len(successor.Claims) == 0 || s.isEvicted(successor.Pod) {
		return successor, because(reasonRefilling, "%s has yet to be made again", s.move.Status.Member)
	}
	if pod := successor.Pod; pod != nil && pod.Spec.NodeName == "" {
		return successor, because(reasonRefilling, "pod %s has no node yet%s", pod.Name, schedulersWord(pod))
	}
	unsettled := scene.Unsettled(successor, scene.Policy(successor).Moves.Settle)
	if unsettled != nil {
		unsettled.Reason = reasonRefilling
	}
	return successor, unsettled
}

// schedulersWord points to the command that says why a pod has been refused, if it has.
func schedulersWord(pod *v1.Pod) string {
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	if scheduled == nil {
		return ""
	}
	return "; kubectl berth explain says why"
}

func (s *step) awaitOrStall(ctx context.Context, scene *move.Scene, successor *group.Member, why *move.Obstacle) error {
	s.at(why.Until)
	policy := scene.Policy(successor).Moves
	deadline := move.PhaseBegan(s.move).Add(policy.StallAfter + time.Second)
	if !why.Until.IsZero() {
		// It was ready in time, and has only to stay so.
		deadline = deadline.Add(policy.Settle + time.Second)
	}
	if s.move.Status.Phase == berth.MoveRebuilding && s.Clock.Now().Before(deadline) {
		s.at(deadline)
		return s.report(ctx, berth.MoveRebuilding, why)
	}
	return s.report(ctx, berth.MoveStalled, because(reasonStalled, "%s. Mend that, or run kubectl berth move --undo %s -n %s",
		why.Message, s.move.Name, s.namespace))
}

// succeed ends the move. First it writes down what must outlast the MemberMove. The successor must come from a fresh scene.
func (s *step) succeed(ctx context.Context, successor *group.Member) error {
	status := &s.move.Status
	if !s.rebuilds() && successor.Node == status.From {
		return s.end(ctx, berth.MoveUndone, because(reasonUndone, "%s has gone back to node %s", successor.Name, status.From))
	}
	volumes, err := s.ownVolumes(ctx, status.Claims)
	if err != nil {
		return err
	}
	if err := s.handOnHistory(ctx, volumes, move.ClaimsOf(successor)); err != nil {
		return err
	}
	if err := s.noteReplaced(ctx, volumes); err != nil {
		return err
	}
	return s.end(ctx, berth.MoveSucceeded, because(reasonSucceeded, "%s has settled on node %s", successor.Name, successor.Node))
}

// ownVolumes reads the volumes of some claims that have this move's record.
func (s *step) ownVolumes(ctx context.Context, claims []berth.MovedClaim) ([]*v1.PersistentVolume, error) {
	var volumes []*v1.PersistentVolume
	for _, claim := range claims {
		pv, err := s.volume(ctx, claim.Volume)
		if err != nil {
			return nil, err
		}
		if kept, isKept := move.KeptOn(pv); isKept && kept.MoveUID == s.move.UID {
			volumes = append(volumes, pv)
		}
	}
	return volumes, nil
}

// handOnHistory writes on a member's claims this move, and those that the claims of the kept volumes had been through.
func (s *step) handOnHistory(ctx context.Context, volumes []*v1.PersistentVolume, claims []*v1.PersistentVolumeClaim) error {
	var earlier []*v1.PersistentVolumeClaim
	for _, pv := range volumes {
		kept, _ := move.KeptOn(pv)
		earlier = append(earlier, &v1.PersistentVolumeClaim{ObjectMeta: kept.Claim.ObjectMeta})
	}
	history := move.History(append(move.HistoryOf(slices.Concat(earlier, claims)...), s.move.Name))
	for _, claim := range claims {
		if err := s.annotate(ctx, claim, move.AnnotationHistory, history); err != nil {
			return err
		}
	}
	return nil
}

// noteReplaced starts the time for which some volumes are kept.
func (s *step) noteReplaced(ctx context.Context, volumes []*v1.PersistentVolume) error {
	return s.amend(ctx, volumes, func(kept *move.Kept) { kept.Replaced = new(metav1.NewTime(s.Clock.Now())) })
}

// amend changes the records on some volumes.
func (s *step) amend(ctx context.Context, volumes []*v1.PersistentVolume, change func(*move.Kept)) error {
	for _, pv := range volumes {
		kept, _ := move.KeptOn(pv)
		change(&kept)
		if _, err := edit(ctx, s.Client, pv, kept.WriteTo); err != nil {
			return err
		}
	}
	return nil
}
