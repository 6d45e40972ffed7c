package probe

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodevolumelimits"

	"berth.dev/berth/internal/model/storage"
)

// NodeVolumeLimits looks each claim up, so it sees neither those of a sibling nor those of the picks, which may not exist.
// This file counts them. It leaves out volumes that are in-tree, or attached without a pod, so it never counts more than the
// member's own cycle will.

// checkAttachments refuses a node that cannot attach the probe's claims beside those of its pods and picks.
func (b *Probe) checkAttachments(node int) *fwk.Status {
	p := b.prober
	_, hasPicks := p.overlay[node]
	isSubject := b.pod == p.candidate.Pod
	if isSubject && !hasPicks {
		return nil
	}
	for _, claim := range b.Storage().Claims {
		driver := p.driverOf(claim)
		registered := p.state.Objects.DriverOn(p.fleet.Node(node).Name, driver)
		if registered == nil || registered.Allocatable == nil || registered.Allocatable.Count == nil {
			continue
		}
		if b.attachments(node, driver) > int(*registered.Allocatable.Count) && p.limitsAttachments() {
			status := fwk.NewStatus(fwk.Unschedulable, nodevolumelimits.ErrReasonMaxVolumeCountExceeded)
			return status.WithPlugin(names.NodeVolumeLimits)
		}
	}
	return nil
}

// attachments counts the volumes of a driver that a node would have with the probe's member.
func (b *Probe) attachments(node int, driver string) int {
	p := b.prober
	claims := slices.Clone(b.Storage().Claims)
	for _, made := range p.picks {
		if made.Node == node {
			claims = append(claims, made.claims...)
		}
	}
	for _, info := range p.info(node).GetPods() {
		mounted, _ := p.state.Objects.ClaimsOf(info.GetPod())
		claims = append(claims, mounted...)
	}

	attached := sets.New[string]()
	for _, claim := range claims {
		if p.driverOf(claim) == driver {
			attached.Insert(storage.Key(claim))
		}
	}
	return attached.Len()
}

// driverOf returns the CSI driver of a claim's volume, or else the provisioner of its class, or "".
func (p *Prober) driverOf(claim *v1.PersistentVolumeClaim) string {
	pv := p.state.Objects.Volume(claim.Spec.VolumeName)
	class := p.state.Objects.ClassOf(claim)
	switch {
	case pv != nil && pv.Spec.CSI != nil:
		return pv.Spec.CSI.Driver
	case pv == nil && class != nil:
		return class.Provisioner
	default:
		return ""
	}
}

// limitsAttachments reports whether the profile has the filter that this file completes.
func (p *Profile) limitsAttachments() bool {
	isTheFilter := func(plugin config.Plugin) bool { return plugin.Name == names.NodeVolumeLimits }
	return slices.ContainsFunc(p.runner.ListPlugins().Filter.Enabled, isTheFilter)
}
