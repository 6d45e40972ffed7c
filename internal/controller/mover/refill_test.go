package mover

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
)

// The test plays CloudNativePG, which is quicker than the undo to make the claims again, and makes a Job to fill them.
func TestAnUndoKeepsAnOperatorFromRefillingTheOldVolumes(t *testing.T) {
	const status = "cnpg.io/pvcStatus"
	inRig(t, func(r *rig) {
		for _, claim := range r.holdingsOf("db-1").claims {
			r.Edit(claim, func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, status, "ready") })
		}
		r.stall()
		r.undo()
		controllertest.Advance(5 * tick)
		r.wantState("m", "Undoing")

		member, _ := fixture.Member(r.sets[0], 1)
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "join"}}
		r.Create(job)
		owner := metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))
		filler := &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "join-x", OwnerReferences: []metav1.OwnerReference{*owner}},
			Spec:       member.Spec,
		}
		r.Create(filler)
		for _, claim := range r.claimsOf(member) {
			r.Edit(claim, func() { claim.Annotations[status] = "initializing" })
		}

		r.playFor(10 * tick)
		r.wantState("m", "Undoing")
		if find[batchv1.Job](r, fixture.Namespace, job.Name) != nil {
			r.t.Error("the Job is still there")
		}
		for _, claim := range r.claimsOf(member) {
			if got := claim.Annotations[status]; got != "ready" {
				r.t.Errorf("claim %s is %q, and was ready", claim.Name, got)
			}
		}
		r.Delete(filler)
		r.reach("Undone")
	})
}
