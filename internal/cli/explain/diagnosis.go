package explain

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/objects"
)

// Diagnosis is why a pod has no node, and what would give it one.
type Diagnosis struct {
	// Reason is Why for programs. It is empty unless the scheduler would refuse the pod.
	Reason  refusal.Reason `json:"reason,omitempty"`
	Why     string         `json:"why,omitempty"`
	Domains []Domain       `json:"domains,omitempty"`
	// Fix lists alternatives, the smallest first.
	Fix []string `json:"fix,omitempty"`
}

// Diagnose explains a simulation's latest attempt. For one that found a node, it gives only the domains.
func Diagnose(ctx context.Context, sim *simulate.Simulation, a *simulate.Attempt) (Diagnosis, error) {
	var d Diagnosis
	// nearest is the node that comes closest to a fit, if any is worth naming.
	var nearest *place
	cannotStart, groupIsRefused := a.Refusal.(refusal.CannotStart)
	nodesMatter := a.Refusal == nil || groupIsRefused
	if a.Candidate() != nil && nodesMatter {
		var err error
		d.Domains, nearest, err = survey(ctx, sim, a)
		if err != nil {
			return d, err
		}
	}

	pin := pinOf(sim, a.Pod)
	switch {
	case len(a.Pod.Spec.SchedulingGates) > 0:
		d.set(schedulingGated(a.Pod), nil)
	case a.Node != "":
	case groupIsRefused:
		d.setCannotStart(cannotStart, nearest)
	case a.Refusal != nil:
		why := unusableClaim(sim.Cluster, a.Pod)
		if why == nil {
			why = a.Refusal
		}
		d.set(why, nil)
	case pin.Pinned() && a.Decision != nil && len(a.Hints) > 0:
		// BerthPlacement's PostFilter runs first, and its first hint for a member with data is about that data.
		if nearest != nil && nearest.distance() == 0 {
			nearest = nil // With no amount to give, the scheduler's own remedy says it better.
		}
		d.set(a.Hints[0], nearest)
	case pin.Pinned():
		d.set(refusal.NoNodeAtData{Claim: pin.Claim.Name}, nearest)
	default:
		d.set(noNodeFits(a, nearest), nearest)
	}
	return d, nil
}

// set words a refusal. If there is a nearest node, the change that it needs is the first fix.
func (d *Diagnosis) set(why refusal.Refusal, nearest *place) {
	words := why.Words()
	d.Reason = why.Reason()
	d.Why = words.Fact
	d.Fix = words.Fixes
	if nearest != nil {
		d.Fix = slices.Insert(d.Fix, 0, nearest.fix())
	}
}

func (d *Diagnosis) setCannotStart(why refusal.CannotStart, nearest *place) {
	d.set(why, nil)
	if nearest == nil {
		return
	}
	// The domains show the obstacles, so the reason need not repeat them.
	brief := why.Brief()
	d.Why = brief.Fact
	d.Fix = slices.Insert(brief.Fixes, 0, "for one more member, "+nearest.fix())
}

func schedulingGated(pod *v1.Pod) refusal.SchedulingGated {
	var gated refusal.SchedulingGated
	for _, gate := range pod.Spec.SchedulingGates {
		gated.Gates = append(gated.Gates, gate.Name)
	}
	return gated
}

func noNodeFits(a *simulate.Attempt, nearest *place) refusal.NoNodeFits {
	why := refusal.NoNodeFits{NodeNamed: nearest != nil}
	if a.Decision != nil {
		why.Room = new(a.Decision.Problem.Room(a.Decision.Ranking))
		why.Capped = problem.Capped(a.Decision.Ranking).Len() > 0
	}
	return why
}

// unusableClaim returns the first claim for which VolumeBinding refuses a pod, or nil.
func unusableClaim(cluster *objects.Cache, pod *v1.Pod) refusal.Refusal {
	for i := range pod.Spec.Volumes {
		name := group.ClaimName(pod, &pod.Spec.Volumes[i])
		if name == "" {
			continue
		}
		claim := cluster.Claim(pod.Namespace, name)
		if claim == nil {
			return refusal.ClaimUnusable{Fault: refusal.ClaimMissing, Claim: name}
		}
		if fault, found := faultOf(cluster, claim); found {
			return refusal.ClaimUnusable{Fault: fault, Claim: name, Class: volume.GetPersistentVolumeClaimClass(claim)}
		}
	}
	return nil
}

func faultOf(cluster *objects.Cache, claim *v1.PersistentVolumeClaim) (fault refusal.ClaimFault, found bool) {
	class := cluster.ClassOf(claim)
	switch {
	case claim.DeletionTimestamp != nil:
		return refusal.ClaimTerminating, true
	case claim.Spec.VolumeName != "", storage.Delayed(class):
		return 0, false
	case volume.GetPersistentVolumeClaimClass(claim) == "":
		return refusal.ClaimWithoutClass, true
	case class == nil:
		return refusal.ClassMissing, true
	case class.Provisioner == volume.NotSupportedProvisioner:
		return refusal.NoFreeVolume, true
	default:
		return refusal.NotYetProvisioned, true
	}
}
