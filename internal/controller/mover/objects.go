package mover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These are the writes to users' objects.

var (
	dryRun  = []string{metav1.DryRunAll}
	forReal []string
)

// evict goes through the eviction API, and returns a refusal as an obstacle. A pod that is gone counts as evicted.
func (p *pass) evict(ctx context.Context, pod *v1.Pod, mode []string) (*move.Obstacle, error) {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{DryRun: mode, Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	// Admission webhooks see only the request's options, and some act on an eviction.
	options := &client.SubResourceCreateOptions{CreateOptions: client.CreateOptions{DryRun: mode}}
	err := p.Client.SubResource("eviction").Create(ctx, pod.DeepCopy(), eviction, options)
	if cause, isBudget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); isBudget {
		return because(reasonBudget, "pod %s may not be evicted: %s", pod.Name, cause.Message), nil
	}
	// An admission webhook refuses with any of these, and the API server with the last if the pod has several budgets.
	if apierrors.IsTooManyRequests(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || isOfSeveralBudgets(err) {
		return because(reasonBudget, "pod %s may not be evicted: %s", pod.Name, err), nil
	}
	if err == nil && len(mode) == 0 {
		klog.FromContext(ctx).Info("Evicted a pod", "pod", klog.KObj(pod))
	}
	return nil, client.IgnoreNotFound(err)
}

// isOfSeveralBudgets goes by the status having no reason, unlike any other failure of the API server.
func isOfSeveralBudgets(err error) bool {
	return apierrors.IsInternalError(err) && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown
}

// evictAll evicts those of some pods that are not on their way out, and returns the first refusal.
func (p *pass) evictAll(ctx context.Context, pods []*v1.Pod) (*move.Obstacle, error) {
	for _, pod := range slices.DeleteFunc(slices.Clone(pods), isTerminating) {
		refusal, err := p.evict(ctx, pod, forReal)
		if refusal != nil || err != nil {
			return refusal, err
		}
	}
	return nil, nil //nolint:nilnil // Nothing is in the way.
}

func isTerminating[T metav1.Object](object T) bool { return object.GetDeletionTimestamp() != nil }

// withNodes returns those of some pods that have been given a node.
func withNodes(pods []*v1.Pod) []*v1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" })
}

// surviving returns those of some claims that still exist.
func (p *pass) surviving(index *group.Index, listed []berth.MovedClaim) []*v1.PersistentVolumeClaim {
	var claims []*v1.PersistentVolumeClaim
	for _, entry := range listed {
		if claim := p.sameClaim(index, entry.Name, entry.UID); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// sameClaim returns a claim that was recorded earlier. It returns nil if that is gone, even if another has taken its name.
func (p *pass) sameClaim(index *group.Index, name string, uid types.UID) *v1.PersistentVolumeClaim {
	claim := index.Claim(p.namespace, name)
	if claim == nil || claim.UID != uid {
		return nil
	}
	return claim
}

// anyIsDeleted reports whether one of the listed claims is gone or going, given those that survive.
func anyIsDeleted(listed []berth.MovedClaim, surviving []*v1.PersistentVolumeClaim) bool {
	return len(surviving) < len(listed) || slices.ContainsFunc(surviving, isTerminating)
}

// volume reads one afresh. It returns nil if there is none.
func (p *pass) volume(ctx context.Context, name string) (*v1.PersistentVolume, error) {
	if name == "" {
		return nil, nil //nolint:nilnil // The claim is not bound.
	}
	pv := &v1.PersistentVolume{}
	if err := p.Reader.Get(ctx, client.ObjectKey{Name: name}, pv); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pv, nil
}

// keptVolumes returns the namespace's, from the cache.
func (p *pass) keptVolumes() []*v1.PersistentVolume { return p.volumesBy(byKeptFor, p.namespace) }

func (r *Reconciler) volumesBy(index, value string) []*v1.PersistentVolume {
	objects, _ := r.Groups.Index.Volumes.ByIndex(index, value) // The index exists.
	volumes := make([]*v1.PersistentVolume, len(objects))
	for i, object := range objects {
		volumes[i] = object.(*v1.PersistentVolume)
	}
	return volumes
}

// retain makes the volumes of some claims Retain, and puts the move's record on them.
func (s *step) retain(ctx context.Context, claims []*v1.PersistentVolumeClaim, together []berth.MovedClaim) error {
	for _, claim := range claims {
		pv, err := s.volume(ctx, claim.Spec.VolumeName)
		if err != nil {
			return err
		}
		// A claim can name any volume. Only one that names the claim in turn is its own.
		if pv == nil || !isBoundTo(pv, claim.UID) {
			continue
		}
		kept := move.Keep(s.move, claim, pv, together)
		if earlier, isKept := move.KeptOn(pv); isKept {
			kept.ReclaimPolicy = earlier.ReclaimPolicy
			kept.Asked = earlier.Asked
		}
		if _, err := edit(ctx, s.Client, pv, kept.WriteTo); err != nil {
			return fmt.Errorf("retaining volume %s: %w", pv.Name, err)
		}
	}
	return nil
}

func isBoundTo(pv *v1.PersistentVolume, claim types.UID) bool {
	return pv.Spec.ClaimRef != nil && pv.Spec.ClaimRef.UID == claim
}

// annotate sets an annotation of a claim or, for "", removes it.
func (p *pass) annotate(ctx context.Context, claim *v1.PersistentVolumeClaim, key, value string) error {
	_, err := edit(ctx, p.Client, claim, func(edited *v1.PersistentVolumeClaim) {
		delete(edited.Annotations, key)
		if value != "" {
			metav1.SetMetaDataAnnotation(&edited.ObjectMeta, key, value)
		}
	})
	return err
}

// deleteClaims deletes claims just as they were read, each only if a fresh read shows that its volume would outlast it.
func (p *pass) deleteClaims(ctx context.Context, claims []*v1.PersistentVolumeClaim) error {
	claims = slices.DeleteFunc(slices.Clone(claims), isTerminating)
	for _, claim := range claims {
		pv, err := p.volume(ctx, claim.Spec.VolumeName)
		if err != nil {
			return err
		}
		if pv != nil && pv.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimRetain {
			return errors.New("claim " + claim.Name + " is not deleted, since its volume's reclaim policy is not Retain")
		}
	}
	for _, claim := range claims {
		exactly := client.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion}
		if err := p.Client.Delete(ctx, claim.DeepCopy(), exactly); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting claim %s: %w", claim.Name, err)
		}
		klog.FromContext(ctx).Info("Deleted a claim, and kept its volume", "claim", klog.KObj(claim), "volume", claim.Spec.VolumeName)
	}
	return nil
}
