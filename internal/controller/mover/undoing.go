package mover

import (
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (s *step) isToBeUndone() bool { return s.move.Annotations[berth.AnnotationUndo] == "true" }

// refuseUndo takes the request away, so that it does not strike later, when nobody expects it.
func (s *step) refuseUndo(ctx context.Context, why string) error {
	s.warn(s.move, eventUndoRefused, "The move cannot be undone: %s", why)
	return s.editMetadata(ctx, func(m *metav1.ObjectMeta) { delete(m.Annotations, berth.AnnotationUndo) })
}

// beginUndo answers the request to undo a move that has given up its member's place. The scene must be fresh.
func (s *step) beginUndo(ctx context.Context, scene *move.Scene) error {
	if !s.rebuilds() {
		return s.end(ctx, berth.MoveUndone, because(reasonUndone, "%s may go back to node %s", s.move.Status.Member, s.move.Status.From))
	}
	volumes, err := s.ownVolumes(ctx, s.move.Status.Claims)
	if err != nil {
		return err
	}
	if why := s.cannotUndo(scene, volumes); why != "" {
		return s.refuseUndo(ctx, why)
	}
	if successor := move.Successor(scene.Database, s.move, s.moves); successor != nil {
		s.move.Status.Successor = successor.Name
	}
	s.withdraw()
	return s.report(ctx, berth.MoveUndoing, because(reasonUndoing, "%s is being given its old volumes", s.move.Status.Member))
}

// cannotUndo returns why the member must keep its new volumes, or "".
func (s *step) cannotUndo(scene *move.Scene, volumes []*v1.PersistentVolume) string {
	status := &s.move.Status
	successor := move.Successor(scene.Database, s.move, s.moves)
	if successor != nil && (scene.IsUp(successor) || scene.IsPrimary(successor)) {
		return successor.Name + " serves from its new volumes"
	}
	for _, other := range scene.Moves() {
		if other != s.stored && move.UnderWay(other) && other.Status.Phase != berth.MoveStalled {
			return "MemberMove " + other.Name + " is " + string(other.Status.Phase)
		}
	}
	if len(scene.Database.Recogniser.RebuildAnnotations()) > 0 && len(s.surviving(scene.Judge.Index, status.Claims)) > 0 {
		return "the operator has been asked to delete the old claims; try again once it has"
	}
	if len(volumes) < len(status.Claims) {
		return "not all its old volumes are kept"
	}
	for _, pv := range volumes {
		kept, _ := move.KeptOn(pv)
		if !isBoundTo(pv, kept.Claim.UID) {
			return "volume " + pv.Name + " has been put to another use"
		}
		if !isInReach(scene, pv) {
			return "the node of volume " + pv.Name + " is down, or gone"
		}
	}
	return ""
}

// isInReach reports whether some node that is ready reaches a volume. One that has only taken the name of the volume's node does not.
func isInReach(scene *move.Scene, pv *v1.PersistentVolume) bool {
	nodes, isConfined := scene.Judge.Fleet.Reaching(pv, nil)
	if !isConfined {
		return true
	}
	host, isRecorded := move.HostOn(pv)
	for node := range nodes.All() {
		current := scene.Judge.Cluster.Node(scene.Judge.Fleet.Node(node).Name)
		if topology.Ready(current) && (!isRecorded || current.UID == host.UID) {
			return true
		}
	}
	return false
}

// undoing gives the member its old volumes. Meanwhile the scheduler places none of its pods.
//
// A StatefulSet makes a claim again as soon as it is gone. So each old volume is first reserved for whichever claim comes to
// have the old name, and it does not matter who makes that.
func (s *step) undoing(ctx context.Context) error {
	s.after(poll)
	volumes, err := s.ownVolumes(ctx, s.move.Status.Claims)
	if err != nil {
		return err
	}
	scene, err := s.freshScene(ctx, move.KeyOf(s.move))
	if err != nil {
		return err
	}
	if len(volumes) < len(s.move.Status.Claims) {
		return s.report(ctx, berth.MoveStalled, because(reasonStalled, "an old volume of %s is no longer kept", s.move.Status.Member))
	}
	if !hasBegunUndo(volumes) {
		isStopped, err := s.stopSuccessor(ctx, scene, volumes)
		if !isStopped {
			return err
		}
	}

	var restored []*v1.PersistentVolumeClaim
	var failures error
	for _, pv := range volumes {
		claim, err := s.restore(ctx, scene, pv)
		// A quota may refuse the claim until the new ones are gone.
		failures = errors.Join(failures, err)
		if claim != nil {
			restored = append(restored, claim)
		}
	}
	unwanted := s.unwanted(scene, volumes)
	if len(unwanted) > 0 {
		return errors.Join(failures, s.discard(ctx, scene, unwanted))
	}
	if len(restored) < len(volumes) {
		return failures
	}
	why, err := s.callOffRefill(ctx, scene, volumes, restored)
	if err != nil {
		return err
	}
	if why != nil {
		return s.report(ctx, berth.MoveUndoing, why)
	}
	return s.finishUndo(ctx, volumes, restored)
}

// hasBegunUndo reports whether an old volume has been reserved for its next claim. From then on an undo only goes forward.
func hasBegunUndo(volumes []*v1.PersistentVolume) bool {
	return slices.ContainsFunc(volumes, func(pv *v1.PersistentVolume) bool {
		kept, _ := move.KeptOn(pv)
		return !isBoundTo(pv, kept.Claim.UID)
	})
}

// stopSuccessor makes the checks again, since a budget or an outage may have delayed the undo, and then evicts the successor.
func (s *step) stopSuccessor(ctx context.Context, scene *move.Scene, volumes []*v1.PersistentVolume) (isStopped bool, err error) {
	why := s.cannotUndo(scene, volumes)
	if why == "" && !s.isToBeUndone() {
		why = "the request has been taken back"
	}
	if why != "" {
		// The phase Stalled answers the request, if that is still there.
		return false, s.report(ctx, berth.MoveStalled, because(reasonStalled, "the undo was given up: %s", why))
	}
	refusal, err := s.evictAll(ctx, withNodes(move.UsersOf(scene.Judge.Index, s.unwanted(scene, volumes))))
	if refusal != nil {
		return false, s.report(ctx, berth.MoveUndoing, refusal)
	}
	return err == nil, err
}

// restore takes one old volume a step towards its claim. It returns that once the two are bound.
func (s *step) restore(ctx context.Context, scene *move.Scene, pv *v1.PersistentVolume) (*v1.PersistentVolumeClaim, error) {
	kept, _ := move.KeptOn(pv)
	claim := scene.Judge.Index.Claim(s.namespace, kept.Claim.Name)
	if claim != nil && isBoundTo(pv, claim.UID) {
		if claim.Status.Phase != v1.ClaimBound || isTerminating(claim) {
			return nil, nil //nolint:nilnil // It is about to be bound, or to go.
		}
		return claim, nil
	}
	_, err := edit(ctx, s.Client, pv, func(edited *v1.PersistentVolume) {
		edited.Spec.ClaimRef = &v1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: s.namespace, Name: kept.Claim.Name}
		// The volume controller clears a reference that it has made itself, if the claim of that name is bound elsewhere.
		delete(edited.Annotations, volume.AnnBoundByController)
	})
	if err != nil || claim != nil {
		return nil, err
	}
	return nil, client.IgnoreAlreadyExists(s.Client.Create(ctx, claimFor(pv, kept)))
}

// claimFor returns the claim that a kept volume had, as its owner would make it.
func claimFor(pv *v1.PersistentVolume, kept move.Kept) *v1.PersistentVolumeClaim {
	claim := &v1.PersistentVolumeClaim{ObjectMeta: kept.Claim.ObjectMeta, Spec: kept.Claim.Spec}
	claim.Namespace = kept.Namespace
	claim.UID = ""
	claim.Spec.VolumeName = pv.Name
	claim.Spec.DataSource = nil
	claim.Spec.DataSourceRef = nil
	for _, key := range []string{volume.AnnBindCompleted, volume.AnnBoundByController} {
		delete(claim.Annotations, key)
	}
	// To block an owner's deletion takes a permission on that owner.
	for i := range claim.OwnerReferences {
		claim.OwnerReferences[i].BlockOwnerDeletion = nil
	}
	return claim
}

// finishUndo leaves both the old and the new volumes Retain, until the database is whole again.
func (s *step) finishUndo(ctx context.Context, volumes []*v1.PersistentVolume, restored []*v1.PersistentVolumeClaim) error {
	discarded, err := s.ownVolumes(ctx, s.move.Status.Discarded)
	if err != nil {
		return err
	}
	if err := s.handOnHistory(ctx, volumes, restored); err != nil {
		return err
	}
	for i, pv := range volumes {
		kept, _ := move.KeptOn(pv)
		kept.Claim.UID = restored[i].UID
		kept.Replaced = new(metav1.NewTime(s.Clock.Now()))
		if _, err := edit(ctx, s.Client, pv, kept.WriteTo); err != nil {
			return err
		}
	}
	if err := s.noteReplaced(ctx, discarded); err != nil {
		return err
	}
	return s.end(ctx, berth.MoveUndone, because(reasonUndone, "%s has its old volumes again", s.move.Status.Member))
}
