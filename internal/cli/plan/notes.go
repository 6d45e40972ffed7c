package plan

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

var notSimulated = []string{
	"other schedulers", "autoscalers", "quotas, limit ranges and webhooks", "rolling updates", "devices", "disruption budgets",
	"pods or volumes that fail to start",
}

// makesPods are the built-in kinds, besides StatefulSet, whose pods would take room.
var makesPods = []string{"Deployment", "ReplicaSet", "DaemonSet", "Job", "CronJob", "ReplicationController"}

// noteList keeps each note once.
type noteList []string

func (n *noteList) add(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

func (n *noteList) addAll(notes []string) {
	for _, note := range notes {
		n.add("%s", note)
	}
}

// notes lists where this forecast rests on an assumption.
func notes(sim *simulate.Simulation, cluster, manifest *snapshot.Snapshot, profiles simulate.Profiles, workloads []*Workload) []string {
	var n noteList
	spec := func(kind, name string, spec *v1.PodSpec) {
		if ours := profiles.For(spec.SchedulerName); ours != spec.SchedulerName && spec.NodeName == "" {
			n.add("%s %s is for %s; this is what it would get with schedulerName: %s", kind, name,
				cmp.Or(spec.SchedulerName, v1.DefaultSchedulerName), ours)
		}
		if len(spec.ResourceClaims) > 0 {
			n.add("%s %s claims devices, which are not simulated, so it may start although it is shown as Pending", kind, name)
		}
		if class := spec.PriorityClassName; class != "" && !sim.HasPriorityClass(class) {
			n.add("%s %s names the PriorityClass %s, which was not found; without it, no pod is admitted", kind, name, class)
		}
	}
	for _, set := range manifest.StatefulSets {
		spec("StatefulSet", set.Name, &set.Spec.Template.Spec)
	}
	for _, pod := range manifest.Pods {
		spec("pod", pod.Name, &pod.Spec)
	}

	ours := map[string]bool{}
	for _, w := range workloads {
		n.addAll(sim.Objects.IgnoredPolicies(w.Namespace))
		for _, p := range w.Pods {
			if ours[w.Namespace+"/"+p.Name] = true; p.State == Placed {
				n.addAll(explain.Assumptions(sim, sim.Cluster.Index.Pod(w.Namespace, p.Name)))
			}
		}
	}
	var ahead, unexpanded, unknown []string
	for _, pod := range cluster.Pods {
		if name := pod.Namespace + "/" + pod.Name; !ours[name] && sim.Placed(pod) != nil {
			ahead = append(ahead, name)
		}
	}
	if len(ahead) > 0 {
		n.add("room also goes to pods that are Pending already: %s", text.List(ahead, "and"))
	}
	for _, o := range manifest.Others {
		if slices.Contains(makesPods, o.GetKind()) || declaresMembers(sim, manifest, o.GroupVersionKind()) {
			unexpanded = append(unexpanded, o.GetKind()+" "+o.GetName())
		} else if kind := o.GroupVersionKind(); !scheme.Scheme.Recognizes(kind) && kind.Group != coscheduling.SchemeGroupVersion.Group {
			unknown = append(unknown, o.GetKind()+" "+o.GetName())
		}
	}
	if len(unexpanded) > 0 {
		n.add("the pods of %s are left out: only StatefulSets and pods are planned", text.List(unexpanded, "and"))
	}
	if len(unknown) > 0 {
		n.add("objects of unknown kinds are ignored: %s", text.List(unknown, "and"))
	}
	return n
}

// declaresMembers reports whether a kind is a known operator's resource.
func declaresMembers(sim *simulate.Simulation, manifest *snapshot.Snapshot, kind schema.GroupVersionKind) bool {
	for _, r := range sim.Cluster.Index.Recognisers {
		if objects := manifest.Of(r.Resource.GroupResource()); r.Size != nil && len(objects) > 0 && objects[0].GroupVersionKind() == kind {
			return true
		}
	}
	return false
}
