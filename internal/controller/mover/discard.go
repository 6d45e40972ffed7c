package mover

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These steps of an undo take the successor away.

// unwanted returns the claims that stand in the way: the successor's, and any other that has an old claim's name.
func (s *step) unwanted(scene *move.Scene, volumes []*v1.PersistentVolume) []*v1.PersistentVolumeClaim {
	status := &s.move.Status
	claims := s.surviving(scene.Judge.Index, status.Discarded)
	if successor := scene.Database.Member(status.Successor); successor != nil {
		claims = append(claims, move.ClaimsOf(successor)...)
	}
	for _, old := range status.Claims {
		if claim := scene.Judge.Index.Claim(s.namespace, old.Name); claim != nil {
			claims = append(claims, claim)
		}
	}
	var unwanted []*v1.PersistentVolumeClaim
	for _, claim := range claims {
		isItsVolume := func(pv *v1.PersistentVolume) bool {
			return claim.Spec.VolumeName == pv.Name || isBoundTo(pv, claim.UID)
		}
		if !slices.ContainsFunc(volumes, isItsVolume) && !slices.Contains(unwanted, claim) {
			unwanted = append(unwanted, claim)
		}
	}
	return unwanted
}

// discard records claims, retains their volumes, stops their pods and deletes them, in that order.
func (s *step) discard(ctx context.Context, scene *move.Scene, claims []*v1.PersistentVolumeClaim) error {
	status := &s.move.Status
	listed := move.Identify(claims)
	// Of those that are gone, only the ones with a volume to keep stay listed.
	earlier := slices.DeleteFunc(status.Discarded, func(entry berth.MovedClaim) bool {
		return entry.Volume == "" || slices.Contains(listed, entry)
	})
	status.Discarded = slices.Concat(earlier, listed)
	if err := s.store(ctx); err != nil {
		return err
	}
	if err := s.retain(ctx, claims, listed); err != nil {
		return err
	}
	pods := move.UsersOf(scene.Judge.Index, claims)
	if err := s.deleteJobsOf(ctx, pods); err != nil {
		return err
	}
	// A pod without a node that has the member's old name will do for the old claims.
	pods = slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" && pod.Name == s.move.Spec.Pod })
	refusal, err := s.evictAll(ctx, pods)
	if err != nil {
		return err
	}
	if refusal != nil {
		return s.report(ctx, berth.MoveUndoing, refusal)
	}
	return s.deleteClaims(ctx, claims)
}

// deleteJobsOf deletes the Jobs that fill the new volumes. They would make pods for claims that are gone, and their operator
// would wait for those.
func (s *step) deleteJobsOf(ctx context.Context, pods []*v1.Pod) error {
	for _, pod := range pods {
		owner := metav1.GetControllerOf(pod)
		if owner == nil || owner.Kind != "Job" || owner.APIVersion != batchv1.SchemeGroupVersion.String() {
			continue
		}
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: owner.Name}}
		err := s.Client.Delete(ctx, job, client.Preconditions{UID: &owner.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
