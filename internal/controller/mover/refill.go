package mover

import (
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/move"
)

// callOffRefill keeps an operator from filling the old volumes of an undone member anew, and returns what the undo still waits for.
//
// CloudNativePG makes claims and a Job as soon as the discarded claims are gone. Those claims get the old volumes, and the Job
// would set their data aside and clone the member again. Its pod has no node, since the scheduler holds it while the move is Undoing.
func (s *step) callOffRefill(
	ctx context.Context, scene *move.Scene, volumes []*v1.PersistentVolume, restored []*v1.PersistentVolumeClaim,
) (*move.Obstacle, error) {
	recognisers := scene.Judge.Index.Recognisers
	calling := because(reasonUndoing, "%s has its old volumes, and its operator is being kept from refilling them", s.move.Status.Member)

	// The claims come first. The operator would wait for ever for one that is unfilled and has no Job.
	for i, claim := range restored {
		kept, _ := move.KeptOn(volumes[i])
		old := claimFor(volumes[i], kept)
		if recognisers.Unfilled(&old.ObjectMeta) || !recognisers.Unfilled(&claim.ObjectMeta) {
			continue
		}
		_, err := edit(ctx, s.Client, claim, func(edited *v1.PersistentVolumeClaim) { maps.Copy(edited.Annotations, old.Annotations) })
		return calling, err
	}

	users := move.UsersOf(scene.Judge.Index, restored)
	fillers := slices.DeleteFunc(slices.Clone(users), func(pod *v1.Pod) bool { return !recognisers.Bootstraps(&pod.ObjectMeta) })
	if len(fillers) > 0 {
		return calling, s.deleteJobsOf(ctx, fillers)
	}

	// A Job may not have its pod yet. The member's own pod shows that there is none, since that is made only once the Job is over.
	operator := scene.Database.Recogniser
	if len(users) == 0 && operator != nil && len(operator.BootstrapLabels) > 0 {
		return because(reasonUndoing, "%s has its old volumes, and its operator has yet to make its pod", s.move.Status.Member), nil
	}
	return nil, nil //nolint:nilnil // Nothing is in the way.
}
