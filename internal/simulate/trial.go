package simulate

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/tools/cache"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Trial is a member's pod, made again to see where it would go. End it with Keep or Undo before the simulation does anything else.
type Trial struct {
	// Attempt is nil if the API server would refuse the pod. Rejection then says why.
	*Attempt
	Rejection string

	sim *Simulation
	// former and formerClaims are what has been taken away.
	former       *v1.Pod
	formerClaims []*v1.PersistentVolumeClaim
	// made are the claims that were to be made for the pod.
	made []*v1.PersistentVolumeClaim
}

// TryAgain deletes a pod, and those of its claims that are given, and takes the pod that is made in its place as far as the choice of
// a node. That pod takes only free room. The space of the old volumes is not given back, since they may be retained.
func (s *Simulation) TryAgain(ctx context.Context, pod *v1.Pod, anew []*v1.PersistentVolumeClaim) (*Trial, error) {
	var empty []*v1.PersistentVolumeClaim
	for _, claim := range anew {
		empty = append(empty, emptyLike(claim))
	}
	return s.tryWith(ctx, pod, anew, empty)
}

// tryWith is TryAgain with the claims that are made once the old ones are gone. One whose name is taken is left out.
func (s *Simulation) tryWith(ctx context.Context, pod *v1.Pod, anew, made []*v1.PersistentVolumeClaim) (*Trial, error) {
	all, _ := s.Cluster.ClaimsOf(pod) // One that is missing stays so.
	lasting, _ := s.Cluster.LastingClaimsOf(pod)
	scratch := slices.DeleteFunc(all, func(claim *v1.PersistentVolumeClaim) bool { return slices.Contains(lasting, claim) })
	t := &Trial{sim: s, former: pod, formerClaims: slices.Concat(anew, scratch)}

	d := s.draftAgain(pod)
	d.pod.Spec.NodeName = "" // A template that names its node is no concern of the scheduler's.
	delete(d.pod.Annotations, berth.AnnotationRetiring)
	d.claims = made
	t.made = made
	s.former[cache.MetaObjectToName(pod)] = pod
	s.deletePod(pod)
	for _, claim := range t.formerClaims {
		s.forgetClaim(claim)
	}

	s.neverPreempts = true
	s.create(d, s.admission.nextTime(), nil)
	if rejection := s.Rejected(pod.Namespace, pod.Name); rejection != nil {
		t.Rejection = rejection.Why
		return t, nil
	}
	var err error
	t.Attempt, err = s.Try(ctx, d.pod)
	return t, err
}

// emptyLike returns the claim that a controller would make in the place of one that is deleted.
func emptyLike(claim *v1.PersistentVolumeClaim) *v1.PersistentVolumeClaim {
	empty := &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name, Labels: claim.Labels, OwnerReferences: claim.OwnerReferences},
		Spec:       *claim.Spec.DeepCopy(),
	}
	empty.Spec.VolumeName = ""
	empty.Spec.DataSource = nil
	empty.Spec.DataSourceRef = nil
	return empty
}

// Keep gives the pod the node that it has found, so that later trials find that room taken.
func (t *Trial) Keep(ctx context.Context) error {
	ctx = Quiet(ctx)
	if err := t.sim.assume(ctx, t.Attempt); err != nil {
		return err
	}
	if status := t.reserveAndPermit(ctx); !status.IsSuccess() && !status.IsWait() {
		return status.AsError()
	}
	t.sim.placed[t.Pod.UID] = t.Attempt
	t.sim.dequeue(t.Pod)
	t.sim.Bind(t.Pod)
	return nil
}

// Undo puts the former pod and its claims back.
func (t *Trial) Undo() {
	s := t.sim
	if t.Attempt != nil {
		s.deletePod(t.Pod)
	}
	for _, claim := range t.made {
		if s.Cluster.Claim(claim.Namespace, claim.Name) == claim {
			s.forgetClaim(claim)
		}
	}
	for _, former := range t.formerClaims {
		if made := s.Cluster.Claim(former.Namespace, former.Name); made != nil {
			s.forgetClaim(made)
		}
		utilruntime.Must(s.Cluster.Claims.Add(former)) // A store in memory does not fail.
		s.limits.adjustUsage(claimEvaluator, former, quota.Add)
		s.State.Ledger.ObserveClaim(former)
	}
	name := cache.MetaObjectToName(t.former)
	delete(s.former, name)
	delete(s.rejected, name)
	s.addPod(t.former)
	s.limits.adjustUsage(podEvaluator, t.former, quota.Add)
}
