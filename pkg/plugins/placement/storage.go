package placement

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
)

// checkClasses returns what is wrong with the annotations of a class in which a pod is to get a volume, or nil. A pod that has
// a volume already is never kept from it.
func (pl *plugin) checkClasses(pod *v1.Pod) error {
	claims, _ := pl.state.Objects.ClaimsOf(pod) // VolumeBinding refuses a pod for one that is missing.
	hasVolume := func(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" }
	if slices.ContainsFunc(claims, hasVolume) {
		return nil
	}
	fault := pl.state.Ledger.Misread(claims)
	if fault == nil {
		return nil
	}
	return refusal.InvalidInput{Problem: fault.Problem, Remedy: fault.Remedy}
}

// keepNearData is PreFilter for a pod that is no member. It narrows the cycle to the home of the pod's volume, or to the source
// of its clone, if the pod fits there, and failing that to the nodes with room for a volume that follows it. A score could not
// do that, since others can outweigh it.
func (pl *plugin) keepNearData(ctx context.Context, candidate *cycle.Candidate, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	// The framework goes by the result only if the status is a success, and then calls Filter too.
	skip := fwk.NewStatus(fwk.Skip)
	if len(candidate.Storage.Claims) == 0 {
		return nil, skip
	}
	candidate.WaitForRoomUntil(candidate.Pod.CreationTimestamp.Add(policy.DefaultReturnTimeout))

	fleet := pl.state.Objects.Fleet()
	near := pl.state.Ledger.NearData(candidate.Storage.Claims, fleet)
	if near.Len() == 0 && !pl.state.Ledger.Follows(candidate.Storage.Claims...) {
		return nil, skip
	}
	subject := pl.profile.Begin(candidate, fleet, nodes).Subject(ctx)
	if near.Len() == 0 || !subject.FitsAny(ctx, near) {
		hasRoomElsewhere := subject.WithRoom(func() bool { return subject.FitsAny(ctx, fleet.Eligible(candidate.Pod, nil)) })
		candidate.Storage.WaitsForRoom = candidate.Storage.WaitsForRoom || hasRoomElsewhere
		return nil, skip
	}
	return narrowTo(fleet, near), nil
}
