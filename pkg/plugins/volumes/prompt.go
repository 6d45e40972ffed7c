package volumes

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

// bindPromptly is VolumeBinding's PreBind, which looks at the claims only once a second. This also looks whenever one changes.
//
// Only success comes sooner. Upstream still makes the writes, finds the failures and keeps the time. After a success it is
// left to see the same at its next look, since it would count an interruption as a failure in its metrics.
func (pl *plugin) bindPromptly(ctx context.Context, cycleState fwk.CycleState, s *preFilterState, pod *v1.Pod, node string) *fwk.Status {
	claims := s.candidate.Storage.Claims
	if allBound(claims) {
		return pl.stock.PreBind(ctx, cycleState, pod, node)
	}
	changed, stopWatching := pl.state.ClaimWatch.Watch(claims)
	defer stopWatching()

	outlasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	letOutlast := context.AfterFunc(ctx, cancel)
	defer letOutlast()
	outcome := make(chan *fwk.Status, 1)
	go func() {
		defer cancel()
		outcome <- pl.stock.PreBind(outlasting, cycleState, pod, node)
	}()

	for {
		select {
		case status := <-outcome:
			return status
		case <-changed:
			if pl.volumesAreReady(klog.FromContext(ctx), pod, claims, node) {
				s.leftToBinder = true
				return nil
			}
		}
	}
}

func allBound(claims []*v1.PersistentVolumeClaim) bool {
	for _, claim := range claims {
		if !isBound(claim) {
			return false
		}
	}
	return true
}

// isBound is upstream's test for a claim that the volume controller is done with.
func isBound(claim *v1.PersistentVolumeClaim) bool {
	_, completed := claim.Annotations[volume.AnnBindCompleted]
	return completed && claim.Spec.VolumeName != ""
}

// volumesAreReady reports whether the pod would now pass VolumeBinding's filter on its node, with nothing left to bind.
// decided are its claims as its cycle saw them.
func (pl *plugin) volumesAreReady(logger klog.Logger, pod *v1.Pod, decided []*v1.PersistentVolumeClaim, nodeName string) bool {
	for _, before := range decided {
		claim := pl.state.Objects.Claim(before.Namespace, before.Name)
		if claim == nil || claim.UID != before.UID || !isBound(claim) {
			return false
		}
	}
	node := pl.state.Objects.Node(nodeName)
	claims, err := pl.stock.Binder.GetPodVolumeClaims(logger, pod)
	if node == nil || err != nil {
		return false
	}
	volumes, conflicts, err := pl.stock.Binder.FindPodVolumes(logger, pod, claims, node)
	return err == nil && len(conflicts) == 0 && len(volumes.StaticBindings)+len(volumes.DynamicProvisions) == 0
}
