// Package forecast says where the pods of a manifest would land if it were applied now, or why they would not.
package forecast

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/explain"
	"berth.dev/berth/internal/group"
	"berth.dev/berth/internal/layout"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/snapshot"
	"berth.dev/berth/internal/topology"
)

// Forecast is the outcome of applying a manifest.
type Forecast struct {
	// Workloads are in the manifest's order, StatefulSets before pods.
	Workloads []*Workload `json:"workloads"`
	// Notes are what this forecast takes for granted, and NotSimulated what every one leaves out.
	Notes        []string `json:"notes,omitempty"`
	NotSimulated []string `json:"notSimulated"`
	// Missing says, by resource, why it could not be read in full.
	Missing map[string]string `json:"missing,omitempty"`
}

// Outcome says how many of a workload's pods get a node.
type Outcome string

// The outcomes.
const (
	All     Outcome = "All"
	Some    Outcome = "Some"
	None    Outcome = "None"
	Unknown Outcome = "Unknown"
)

// Workload is the manifest's pods of one database, or one pod that is in none.
type Workload struct {
	Namespace  string              `json:"namespace"`
	Name       string              `json:"name"`
	Placed     Outcome             `json:"placed"`
	Membership *explain.Membership `json:"membership,omitempty"`
	// Spread counts its members, those outside the manifest included, by domain of Level.
	Level  string         `json:"level,omitempty"`
	Spread map[string]int `json:"spread,omitempty"`
	Pods   []Pod          `json:"pods"`
	// Diagnosis is that of its first pod without a node.
	explain.Diagnosis
	// Warning says which losses it will not survive.
	Warning string `json:"warning,omitempty"`
}

// State is what becomes of a pod.
type State string

// The states.
const (
	// Placed pods get a node, and those that Stay have one already.
	Placed  State = "Placed"
	Stays   State = "Stays"
	Pending State = "Pending"
	// NotCreated pods wait for an earlier one of their OrderedReady set.
	NotCreated State = "NotCreated"
	// Refused pods are turned away by the API server, or by the node that they name.
	Refused   State = "Refused"
	Undecided State = "Unknown"
)

// Pod is one pod's forecast.
type Pod struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	Node  string `json:"node,omitempty"`
	// Domain is the node's domain of the workload's Level.
	Domain   string   `json:"domain,omitempty"`
	Preempts []string `json:"preempts,omitempty"`
}

// Complete reports whether every pod is known to get a node.
func (f *Forecast) Complete() bool {
	return !slices.ContainsFunc(f.Workloads, func(w *Workload) bool { return w.Placed != All })
}

// Make applies a manifest to a snapshot, in a simulation.
func Make(ctx context.Context, cluster, manifest *snapshot.Snapshot, profiles simulate.Profiles) (*Forecast, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sim, err := simulate.Start(ctx, simulate.Apply(cluster, manifest, profiles), profiles)
	if err != nil {
		return nil, err
	}
	for _, pod := range manifest.Pods {
		sim.Create(pod, profiles)
	}
	if err := sim.Run(ctx, nil); err != nil {
		return nil, err
	}
	f := &Forecast{Workloads: workloads(sim, manifest), NotSimulated: notSimulated, Missing: explain.Missing(cluster)}
	for _, w := range f.Workloads {
		if err := w.complete(ctx, sim); err != nil {
			return nil, err
		}
	}
	f.Notes = notes(sim, cluster, manifest, profiles, f.Workloads)
	return f, nil
}

// workloads names the pods that a manifest asks for.
func workloads(sim *simulate.Simulation, manifest *snapshot.Snapshot) []*Workload {
	list, byKey, index := []*Workload{}, map[group.Key]*Workload{}, sim.Cluster.Index
	add := func(namespace, pod string, id group.Identity, member bool) {
		if !member {
			id.Key = group.Key{Namespace: namespace, Name: pod}
		}
		w := byKey[id.Key]
		if w == nil {
			w = &Workload{Namespace: namespace, Name: id.Key.Name}
			byKey[id.Key], list = w, append(list, w)
		}
		if !slices.ContainsFunc(w.Pods, func(p Pod) bool { return p.Name == pod }) {
			w.Pods = append(w.Pods, Pod{Name: pod})
		}
	}
	for _, applied := range manifest.StatefulSets {
		set := sim.Set(applied.Namespace, applied.Name)
		for ordinal, end := simulate.Ordinals(set); ordinal < end; ordinal++ {
			id, member := index.IdentifySet(set, ordinal)
			add(set.Namespace, simulate.PodName(set, ordinal), id, member)
		}
	}
	for _, pod := range manifest.Pods {
		id, member := index.Identify(pod)
		add(pod.Namespace, pod.Name, id, member)
	}
	return list
}

// complete reads what has become of a workload's pods.
func (w *Workload) complete(ctx context.Context, sim *simulate.Simulation) error {
	var first, pending *v1.Pod
	var last *simulate.Attempt
	placed, refusal, doubt := 0, "", ""
	for i := range w.Pods {
		p, pod := &w.Pods[i], sim.Cluster.Index.Pod(w.Namespace, w.Pods[i].Name)
		if p.State = NotCreated; pod == nil {
			if r := sim.Refused(w.Namespace, p.Name); r != nil {
				if p.State = Refused; pending == nil {
					pending, refusal = r.Pod, r.Why
				}
			}
			continue
		}
		if p.Node = sim.NodeOf(pod); first == nil {
			first = pod
		}
		if class := pod.Spec.PriorityClassName; class != "" && sim.Created(pod) && !sim.HasPriorityClass(class) {
			doubt = "not known without priorityclasses: no pod is admitted unless the cluster has the PriorityClass " + class
		}
		if a := sim.Placed(pod); a != nil {
			p.State, p.Preempts, last = Placed, explain.Names(a.Victims), a
		} else if p.Node != "" && sim.Created(pod) {
			p.State = Placed
		} else if p.State = Stays; p.Node == "" {
			if p.State = Pending; pending == nil {
				pending = pod
			}
			continue
		}
		placed++
	}
	switch placed {
	case len(w.Pods):
		w.Placed = All
	case 0:
		w.Placed = None
	default:
		w.Placed = Some
	}

	switch {
	case pending != nil && explain.Blind(sim, pending) != "":
		w.Placed, w.Why, w.Membership = Unknown, explain.Blind(sim, pending), explain.Describe(sim, pending, nil)
		for i := range w.Pods {
			if w.Pods[i].Node == "" {
				w.Pods[i].State = Undecided
			}
		}
	case refusal != "":
		w.Why, w.Membership = refusal, explain.Describe(sim, pending, nil)
	case pending != nil:
		a, err := sim.Try(ctx, pending)
		if err != nil {
			return err
		}
		if w.Diagnosis, err = explain.Diagnose(ctx, sim, a); err != nil {
			return err
		}
		w.Membership = explain.Describe(sim, pending, a.Layout)
	case last != nil:
		w.Membership = explain.Describe(sim, last.Pod, last.Layout)
	case first != nil:
		w.Membership = explain.Describe(sim, first, nil)
	}
	if w.Placed != All && w.Why == "" {
		w.Why = "its StatefulSet creates no more pods until those that exist are ready"
	}
	if doubt == "" && w.Placed == All && slices.ContainsFunc(w.Pods, func(p Pod) bool { return p.State == Placed }) {
		doubt = explain.Crowding(sim.Objects)
	}
	if doubt != "" {
		w.Placed, w.Why = Unknown, doubt
	}
	if last != nil && last.Layout != nil {
		node, _ := last.Layout.Fleet.Index(last.Node)
		w.Warning = last.Layout.Warning(node)
	} else if first != nil {
		w.Warning = explain.Warning(sim, first)
	}
	if first != nil {
		w.spread(sim, first)
	}
	return nil
}

// spread counts the members by the widest level at which the nodes that they may use differ.
func (w *Workload) spread(sim *simulate.Simulation, pod *v1.Pod) {
	c, fleet := sim.Cluster, sim.Cluster.Fleet()
	id, member := c.Index.Identify(pod)
	if !member {
		return
	}
	db := c.Index.Resolve(id.Key, nil, fleet)
	tree := fleet.Tree(c.Policy(db, pod).Levels)
	claims, _ := c.Index.ClaimsOf(pod) // Those that exist will do.
	level := widestSplit(tree, layout.NewEligibility(fleet, c).Of(group.Model{Pod: pod, Claims: claims}))
	domainOf := func(name string) string {
		node, ok := fleet.Index(name)
		if !ok {
			return ""
		}
		return cmp.Or(tree.Leaf(node).At(level).Value, "<none>")
	}
	for _, m := range db.Members {
		if m.Pod == nil {
			continue
		}
		if domain := domainOf(sim.NodeOf(m.Pod)); domain != "" {
			if w.Spread == nil {
				w.Level, w.Spread = tree.Levels[level], map[string]int{}
			}
			w.Spread[domain]++
		}
	}
	for i := range w.Pods {
		w.Pods[i].Domain = domainOf(w.Pods[i].Node)
	}
}

func widestSplit(tree *topology.Tree, nodes *topology.NodeSet) int {
	level := len(tree.Levels) - 1
	for node := range nodes.All() {
		for level > 0 && tree.Leaf(node).At(level-1) != tree.Leaf(nodes.First()).At(level-1) {
			level--
		}
	}
	return level
}
