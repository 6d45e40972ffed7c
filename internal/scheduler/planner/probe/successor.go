package probe

import (
	"context"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
)

// Name returns the profile's scheduler name.
func (p *Profile) Name() string { return p.handle.ProfileName() }

// Successor returns a probe for the candidate of a move, which has no pod yet. It takes only room that nobody else has been
// promised, whatever its priority. leaving is the pod that it replaces, or nil: no filter sees that one.
func (p *Prober) Successor(ctx context.Context, model group.Model, leaving *v1.Pod) *Probe {
	candidate := *p.candidate
	candidate.Incomplete = false
	candidate.Storage.Claims = model.Claims
	candidate.Storage.Priority = math.MinInt32
	candidate.Storage.Pinned = false
	candidate.Storage.WaitsForRoom = true
	probe := p.newProbe(ctx, withoutClaims(model.Pod), &candidate)
	if leaving != nil && probe.Status.IsSuccess() {
		probe.overlook(ctx, leaving)
	}
	return probe
}

// overlook takes a pod off its node, for the probe's plugins and for the prober.
func (b *Probe) overlook(ctx context.Context, pod *v1.Pod) {
	p := b.prober
	node, known := p.fleet.Index(pod.Spec.NodeName)
	if !known || p.infos[node] == nil {
		return
	}
	pods := p.infos[node].GetPods()
	i := slices.IndexFunc(pods, func(other fwk.PodInfo) bool { return other.GetPod().UID == pod.UID })
	if i < 0 {
		return
	}
	info := p.infos[node].Snapshot()
	p.noteError(fwk.AsStatus(info.RemovePod(klog.FromContext(ctx), pods[i].GetPod())))
	p.overlay[node] = info
	b.removePod(ctx, pods[i], info)
}
