package explain

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/layout"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/snapshot"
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
	return "not known without " + layout.List(slices.Sorted(maps.Keys(needed)), "and")
}
