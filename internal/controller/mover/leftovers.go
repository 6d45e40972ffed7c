package mover

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/move"
)

// claimPatience is how long an operator that has made a pod may take to make its claims.
const claimPatience = 30 * time.Second

// clearLeftovers sees to it that the old claims go, and that a pod which waits for them does not wait for ever.
func (s *step) clearLeftovers(ctx context.Context, scene *move.Scene) error {
	if err := s.giveUpClaims(ctx, scene); err != nil {
		return err
	}
	for _, claim := range s.askedInVain(scene) {
		if err := s.annotate(ctx, claim, volume.AnnSelectedNode, ""); err != nil {
			return err
		}
	}
	// Such a pod was bound in the instant before its claim was deleted, by a scheduler that does not heed the mark.
	claims := s.surviving(scene.Judge.Index, s.move.Status.Claims)
	doomed := slices.DeleteFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return !isTerminating(claim) })
	squatters := withNodes(move.UsersOf(scene.Judge.Index, doomed))
	_, err := s.evictAll(ctx, slices.Concat(squatters, s.stranded(scene))) // A refusal is met again in the next pass.
	return err
}

// stranded returns the pods that were made for the old claims, now that those are gone. A StatefulSet makes a pod's claims again
// only when it next looks at the pod, and some operators never do.
func (s *step) stranded(scene *move.Scene) []*v1.Pod {
	index := scene.Judge.Index
	var missing []*v1.PersistentVolumeClaim
	for _, old := range s.move.Status.Claims {
		if index.Claim(s.namespace, old.Name) == nil {
			missing = append(missing, &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: old.Name}})
		}
	}
	return slices.DeleteFunc(move.UsersOf(index, missing), func(pod *v1.Pod) bool {
		isLater := pod.CreationTimestamp.After(move.PhaseBegan(s.move))
		mayGetClaims := isLater && s.Clock.Since(pod.CreationTimestamp.Time) < claimPatience
		return pod.Name != s.move.Spec.Pod || pod.Spec.NodeName != "" || isTerminating(pod) || mayGetClaims
	})
}

// askedInVain returns the successor's claims that wait for a volume on a node that has been deleted. A provisioner would hand
// them back to the scheduler, but that of a local disk has gone with the node.
func (s *step) askedInVain(scene *move.Scene) []*v1.PersistentVolumeClaim {
	successor := move.Successor(scene.Database, s.move, s.moves)
	if successor == nil || successor.Pin.Gone == "" || scene.Judge.Cluster.Node(successor.Pin.Gone) != nil {
		return nil
	}
	return slices.DeleteFunc(move.ClaimsOf(successor), func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Spec.VolumeName != "" || claim.Annotations[volume.AnnSelectedNode] != successor.Pin.Gone
	})
}
