package explain

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// Missing returns the unread resources on which a simulation depends, or nil.
func Missing(objects *snapshot.Snapshot) map[string]string {
	missing := maps.Clone(objects.Missing)
	delete(missing, snapshot.Leases)
	delete(missing, snapshot.DisruptionBudgets)
	if len(missing) == 0 {
		return nil
	}
	return missing
}

// Crowding says that nodes may be fuller than they look, or returns "".
func Crowding(objects *snapshot.Snapshot) string {
	if objects.Missing[snapshot.Pods] == "" {
		return ""
	}
	return "not all pods could be read, so the nodes may be fuller than they look"
}

// Assumptions names the classes of a pod that fits of which the scheduler knows too little.
func Assumptions(sim *simulate.Simulation, pod *v1.Pod) []string {
	var notes []string
	claims, _ := sim.Cluster.Index.ClaimsOf(pod)
	for _, claim := range claims {
		class, pv := sim.Cluster.Class(volume.GetPersistentVolumeClaimClass(claim)), sim.Cluster.Volume(claim.Spec.VolumeName)
		switch {
		case class == nil || class.Provisioner == volume.NotSupportedProvisioner:
		case !storage.Delayed(class) && sim.IsNew(claim) && pv != nil && pv.Spec.NodeAffinity == nil:
			notes = append(notes, "class "+class.Name+" binds at once, so its driver and not Berth decides where these pods can run; "+
				"this supposes that its volumes reach every node. Give it volumeBindingMode: WaitForFirstConsumer")
		case storage.Unplaced(claim):
			if driver := sim.Cluster.Driver(class.Provisioner); driver == nil || !ptr.Deref(driver.Spec.StorageCapacity, false) {
				notes = append(notes, "the free space of class "+class.Name+" is not known, so its volumes are taken to fit")
			}
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// Blind says why a pod's cycle is not worth running, or returns "". It is not if the scheduler would refuse the pod for
// lack of an object that exists, but could not be read.
func Blind(sim *simulate.Simulation, pod *v1.Pod) string {
	c := sim.Cluster
	claims, complete := c.Index.ClaimsOf(pod)
	id, member := c.Index.Identify(pod)
	if member {
		for _, m := range c.Index.Resolve(id.Key, pod, c.Fleet()).Members {
			claims = append(claims, m.Claims...)
		}
	}
	needed := map[string]bool{
		snapshot.Nodes:        c.Fleet().Len() == 0,
		snapshot.Claims:       !complete,
		snapshot.StatefulSets: member && sim.SetOf(pod) == nil && len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "StatefulSet",
		snapshot.Volumes: slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool {
			return claim.Spec.VolumeName != "" && c.Volume(claim.Spec.VolumeName) == nil
		}),
		snapshot.Classes: slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool {
			return claim.Spec.VolumeName == "" && c.Class(volume.GetPersistentVolumeClaimClass(claim)) == nil
		}),
	}
	maps.DeleteFunc(needed, func(resource string, need bool) bool { return !need || !sim.Objects.Lacks(resource, pod.Namespace) })
	if len(needed) == 0 {
		return ""
	}
	return "not known without " + text.List(slices.Sorted(maps.Keys(needed)), "and")
}
