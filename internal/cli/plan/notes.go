package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// notSimulated is what every forecast leaves out.
var notSimulated = []string{
	"other schedulers", "autoscalers", "quotas, limit ranges and webhooks", "rolling updates", "devices", "disruption budgets",
	"pods or volumes that fail to start",
}

// makesPods are the built-in kinds, besides StatefulSet, whose pods would take room.
var makesPods = []string{"Deployment", "ReplicaSet", "DaemonSet", "Job", "CronJob", "ReplicationController"}

// notes lists, once each, the assumptions on which this forecast rests.
func notes(sim *simulate.Simulation, cluster, manifest *snapshot.Snapshot, profiles simulate.Profiles, workloads []*Workload) []string {
	var all []string
	for _, set := range manifest.StatefulSets {
		all = append(all, specNotes(sim, profiles, "StatefulSet "+set.Name, &set.Spec.Template.Spec)...)
	}
	for _, pod := range manifest.Pods {
		all = append(all, specNotes(sim, profiles, "pod "+pod.Name, &pod.Spec)...)
	}
	for _, workload := range workloads {
		all = append(all, workloadNotes(sim, workload)...)
	}
	if rivals := rivalsOf(sim, cluster, workloads); len(rivals) > 0 {
		all = append(all, "room also goes to pods that are Pending already: "+text.List(explain.Names(rivals), "and"))
	}
	all = append(all, leftOutNotes(sim, manifest)...)
	return withoutRepeats(all)
}

// specNotes says what the simulation changes or ignores in one pod spec. owner names the object that has it.
func specNotes(sim *simulate.Simulation, profiles simulate.Profiles, owner string, spec *v1.PodSpec) []string {
	var notes []string
	profile := profiles.For(spec.SchedulerName)
	needsScheduler := spec.NodeName == ""
	if needsScheduler && profile != spec.SchedulerName {
		notes = append(notes, fmt.Sprintf("%s is for %s; this is what it would get with schedulerName: %s",
			owner, cmp.Or(spec.SchedulerName, v1.DefaultSchedulerName), profile))
	}
	if len(spec.ResourceClaims) > 0 {
		notes = append(notes, owner+" claims devices, which are not simulated, so it may start although it is shown as Pending")
	}
	if class := spec.PriorityClassName; class != "" && !sim.HasPriorityClass(class) {
		notes = append(notes, fmt.Sprintf("%s names the PriorityClass %s, which was not found; without it, no pod is admitted", owner, class))
	}
	return notes
}

// workloadNotes names the policies that are ignored in a workload's namespace, what is assumed of its storage, and
// what a scale-down would do.
func workloadNotes(sim *simulate.Simulation, workload *Workload) []string {
	notes := sim.Snapshot.IgnoredPolicies(workload.Namespace)
	for _, pod := range workload.Pods {
		if pod.State != Placed {
			continue
		}
		placed := sim.Cluster.Pod(workload.Namespace, pod.Name)
		notes = append(notes, explain.Assumptions(sim, placed)...)
		if finding := sim.Cluster.Ungrouped(placed); finding != "" {
			notes = append(notes, "pod "+pod.Name+" "+finding)
		}
	}
	return append(notes, scaleDownNotes(sim, workload)...)
}

// scaleDownNotes has nothing for a workload with one member in each domain, which stays even whichever goes.
func scaleDownNotes(sim *simulate.Simulation, workload *Workload) []string {
	counts := slices.Collect(maps.Values(workload.Spread))
	if len(counts) < 2 || slices.Max(counts) < 2 {
		return nil
	}
	pod := sim.Cluster.Pod(workload.Namespace, workload.Pods[0].Name)
	if pod == nil {
		return nil
	}
	caveat := sim.Cluster.Resolve(sim.Cluster.KeyOf(pod), nil, sim.Cluster.Fleet()).ScaleDownCaveat()
	if caveat == "" {
		return nil
	}
	return []string{"audit " + workload.Name + " whenever it shrinks: " + caveat}
}

// rivalsOf returns the cluster's Pending pods that the simulation has placed too, though the manifest does not ask for them.
func rivalsOf(sim *simulate.Simulation, cluster *snapshot.Snapshot, workloads []*Workload) []*v1.Pod {
	asked := sets.New[types.NamespacedName]()
	for _, workload := range workloads {
		for _, pod := range workload.Pods {
			asked.Insert(types.NamespacedName{Namespace: workload.Namespace, Name: pod.Name})
		}
	}
	var rivals []*v1.Pod
	for _, pod := range cluster.Pods {
		isAsked := asked.Has(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
		if !isAsked && sim.Placed(pod) != nil {
			rivals = append(rivals, pod)
		}
	}
	return rivals
}

// leftOutNotes names the manifest's objects that would make pods, or that might for all that is known of them.
func leftOutNotes(sim *simulate.Simulation, manifest *snapshot.Snapshot) []string {
	var podMakers, unknown []string
	for _, object := range manifest.Others {
		kind := object.GroupVersionKind()
		name := kind.Kind + " " + object.GetName()
		isKnown := scheme.Scheme.Recognizes(kind) || kind.Group == coscheduling.SchemeGroupVersion.Group
		switch {
		case slices.Contains(makesPods, kind.Kind), declaresMembers(sim, kind):
			podMakers = append(podMakers, name)
		case !isKnown:
			unknown = append(unknown, name)
		}
	}

	var notes []string
	if len(podMakers) > 0 {
		notes = append(notes, "the pods of "+text.List(podMakers, "and")+" are left out: only StatefulSets and pods are planned")
	}
	if len(unknown) > 0 {
		notes = append(notes, "objects of unknown kinds are ignored: "+text.List(unknown, "and"))
	}
	return notes
}

// withoutRepeats keeps the first of equal notes, and their order.
func withoutRepeats(notes []string) []string {
	var distinct []string
	for _, note := range notes {
		if !slices.Contains(distinct, note) {
			distinct = append(distinct, note)
		}
	}
	return distinct
}

// declaresMembers reports whether a kind is a known operator's resource.
func declaresMembers(sim *simulate.Simulation, kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(sim.Cluster.Recognisers, func(recogniser *recognise.Recogniser) bool {
		return recogniser.ReadsKind(kind.GroupKind())
	})
}
