package explain

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// Missing returns the unread resources on which a simulation depends, or nil.
func Missing(cluster *snapshot.Snapshot) map[string]string {
	missing := maps.Clone(cluster.Missing)
	delete(missing, snapshot.Leases)
	delete(missing, snapshot.DisruptionBudgets)
	delete(missing, snapshot.RuntimeClasses) // Few pods name one, and those that do are in doubt.
	if len(missing) == 0 {
		return nil
	}
	return missing
}

// Crowding says that nodes may be fuller than they look, or returns "".
func Crowding(cluster *snapshot.Snapshot) string {
	if cluster.Missing[snapshot.Pods] == "" {
		return ""
	}
	return "not all pods could be read, so the nodes may be fuller than they look"
}

// Assumptions says what is taken for granted about the storage classes of a pod that fits.
func Assumptions(sim *simulate.Simulation, pod *v1.Pod) []string {
	var notes []string
	claims, _ := sim.Cluster.ClaimsOf(pod) // A pod that fits has all its claims.
	for _, claim := range claims {
		if note := assumptionAbout(sim, claim); note != "" {
			notes = append(notes, note)
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// assumptionAbout says what is taken for granted about one claim's class, or returns "".
func assumptionAbout(sim *simulate.Simulation, claim *v1.PersistentVolumeClaim) string {
	class := sim.Cluster.ClassOf(claim)
	if class == nil || class.Provisioner == volume.NotSupportedProvisioner {
		return ""
	}

	pv := sim.Cluster.Volume(claim.Spec.VolumeName)
	reachesEveryNode := pv != nil && pv.Spec.NodeAffinity == nil
	if !storage.Delayed(class) && sim.IsNew(claim) && reachesEveryNode {
		return "class " + class.Name + " binds at once, so its driver and not Berth decides where these pods can run; " +
			"this supposes that its volumes reach every node. Give it volumeBindingMode: WaitForFirstConsumer"
	}

	if storage.Unplaced(claim) && !sim.State.Ledger.Tracks(class) {
		return "the free space of class " + class.Name + " is not known, so its volumes are taken to fit"
	}
	return ""
}

// Blind says why a pod's cycle is not worth running, or returns "". The cycle would mislead if the scheduler refused the
// pod for lack of an object that may exist, but could not be read.
func Blind(sim *simulate.Simulation, pod *v1.Pod) string {
	var unread []string
	for _, resource := range sets.List(absentResources(sim, pod)) {
		if sim.Snapshot.Lacks(resource, pod.Namespace) {
			unread = append(unread, resource)
		}
	}
	if len(unread) == 0 {
		return ""
	}
	return "not known without " + text.List(unread, "and")
}

// absentResources returns the resources of which a pod's cycle needs an object that the simulation does not have.
func absentResources(sim *simulate.Simulation, pod *v1.Pod) sets.Set[string] {
	cluster := sim.Cluster
	absent := sets.New[string]()
	if cluster.Fleet().Len() == 0 {
		absent.Insert(snapshot.Nodes)
	}
	claims, complete := cluster.ClaimsOf(pod)
	if !complete {
		absent.Insert(snapshot.Claims)
	}

	// A member's place also depends on the size of its group, and on where its siblings' volumes are.
	if id, isMember := cluster.Identify(pod); isMember {
		if resource := group.SetResourceOf(pod); resource != "" && sim.SetOf(pod) == nil {
			absent.Insert(resource)
		}
		for _, member := range cluster.Resolve(id.Key, pod, cluster.Fleet()).Members {
			claims = append(claims, member.Claims...)
		}
	}

	for _, claim := range claims {
		bound := claim.Spec.VolumeName != ""
		if bound && cluster.Volume(claim.Spec.VolumeName) == nil {
			absent.Insert(snapshot.Volumes)
		}
		if !bound && cluster.ClassOf(claim) == nil {
			absent.Insert(snapshot.Classes)
		}
	}
	return absent
}
