package advice

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// adviseOnClaims is for a pod with claims that no node could serve. It has one fix for all of them.
func (a *Advisor) adviseOnClaims() refusal.Advice {
	var advice refusal.Advice
	var steps []refusal.Step
	for _, fault := range a.claimFaults() {
		advice.Faults = append(advice.Faults, fault)
		if fault.Fault == refusal.ClaimTerminating {
			steps = append(steps, a.removalsOfUsers(fault.Claim)...)
		} else {
			steps = append(steps, fault.Step())
		}
	}

	if gone, found := a.goneData(); found {
		advice.Faults = append(advice.Faults, gone)
		restore := refusal.Step{Action: refusal.Restore, Node: gone.Node}
		advice.Fixes = []refusal.Fix{
			{Steps: merged(slices.Insert(steps, 0, restore)), Partial: true},
			{Steps: []refusal.Step{{Action: refusal.Rebuild}}, Partial: true},
		}
	} else if len(steps) > 0 {
		advice.Fixes = withForce([]refusal.Fix{{Steps: merged(steps), Partial: true}})
	}
	return advice
}

// claimFaults returns what is wrong with each claim. The stock filters stop at the first, and often do not name it.
func (a *Advisor) claimFaults() []refusal.ClaimUnusable {
	var faults []refusal.ClaimUnusable
	for i := range a.Pod.Spec.Volumes {
		mounted := &a.Pod.Spec.Volumes[i]
		name := group.ClaimName(a.Pod, mounted)
		if name == "" {
			continue
		}
		claim := a.State.Objects.Claim(a.Pod.Namespace, name)
		if claim == nil {
			// A controller is about to make the claim of an ephemeral volume.
			if mounted.Ephemeral == nil {
				faults = append(faults, refusal.ClaimUnusable{Fault: refusal.ClaimMissing, Claim: name})
			}
			continue
		}
		if fault, found := a.faultOf(claim); found {
			faults = append(faults, fault)
		}
	}
	return faults
}

func (a *Advisor) faultOf(claim *v1.PersistentVolumeClaim) (refusal.ClaimUnusable, bool) {
	fault := refusal.ClaimUnusable{Claim: claim.Name, Class: volume.GetPersistentVolumeClaimClass(claim)}
	class := a.State.Objects.ClassOf(claim)
	selected := claim.Annotations[volume.AnnSelectedNode]
	switch {
	case claim.DeletionTimestamp != nil:
		fault.Fault = refusal.ClaimTerminating
	case claim.Spec.VolumeName != "":
		return fault, false
	case selected != "" && a.State.Objects.Node(selected) == nil:
		fault.Fault = refusal.SelectedNodeGone
		fault.Node = selected
	case storage.Delayed(class):
		return fault, false
	case fault.Class == "":
		fault.Fault = refusal.ClaimWithoutClass
	case class == nil:
		fault.Fault = refusal.ClassMissing
	case class.Provisioner == volume.NotSupportedProvisioner:
		fault.Fault = refusal.NoFreeVolume
	default:
		fault.Fault = refusal.NotYetProvisioned
	}
	return fault, true
}

// goneData finds a volume on a node that no longer exists. A claim that is being deleted has been given up already.
func (a *Advisor) goneData() (refusal.DataNodeGone, bool) {
	for _, claim := range a.claims {
		if claim.Spec.VolumeName == "" || claim.DeletionTimestamp != nil {
			continue
		}
		if gone := a.pinOf(claim).Gone; gone != "" {
			return refusal.DataNodeGone{Claim: claim.Name, Node: gone}, true
		}
	}
	return refusal.DataNodeGone{}, false
}

func (a *Advisor) pinOf(claim *v1.PersistentVolumeClaim) group.Pin {
	return a.State.Objects.PinOf([]*v1.PersistentVolumeClaim{claim}, a.fleet)
}

// removalsOfUsers returns the steps that free a claim of all its pods, the advised one last.
func (a *Advisor) removalsOfUsers(name string) []refusal.Step {
	var steps []refusal.Step
	if claim := a.State.Objects.Claim(a.Pod.Namespace, name); claim != nil {
		for _, user := range a.otherUsers(claim) {
			steps = append(steps, a.removal(user))
		}
	}
	return append(steps, a.removal(a.Pod))
}

// otherUsers returns the other pods that have a claim on a node, in the order of their names.
func (a *Advisor) otherUsers(claim *v1.PersistentVolumeClaim) []*v1.Pod {
	users := slices.DeleteFunc(a.State.Objects.Mounting(claim), func(pod *v1.Pod) bool {
		return pod.Name == a.Pod.Name || pod.Spec.NodeName == ""
	})
	slices.SortFunc(users, func(a, b *v1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return users
}

// removal returns what takes a pod away. Deleting it does not, if its kubelet cannot confirm that it has stopped.
func (a *Advisor) removal(pod *v1.Pod) refusal.Step {
	node := a.State.Objects.Node(pod.Spec.NodeName)
	if node != nil && !topology.Ready(node) {
		return refusal.Step{Action: refusal.Fence, Node: node.Name, Pod: pod.Name}
	}
	return refusal.Step{Action: refusal.DeletePod, Pod: pod.Name}
}
