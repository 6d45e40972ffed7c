package plan

import (
	"context"
	"slices"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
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
	// Diagnosis is that of its first pod without a node. It has a Reason only where Why is a refusal of the scheduler's.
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

// Make applies a manifest to a snapshot, in a simulation. It changes neither.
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

	workloads := workloadsOf(sim, manifest)
	for _, workload := range workloads {
		if err := workload.readOutcome(ctx, sim); err != nil {
			return nil, err
		}
	}
	return &Forecast{
		Workloads:    workloads,
		Notes:        notes(sim, cluster, manifest, profiles, workloads),
		NotSimulated: notSimulated,
		Missing:      explain.Missing(cluster),
	}, nil
}

// workloadsOf sorts the pods that a manifest asks for into workloads. It fills in only their names.
func workloadsOf(sim *simulate.Simulation, manifest *snapshot.Snapshot) []*Workload {
	// The list is not nil, so that JSON has [] for a manifest that asks for no pod.
	list := workloadList{inOrder: []*Workload{}, byKey: map[group.Key]*Workload{}}
	for _, applied := range manifest.StatefulSets {
		set := sim.Set(applied.Namespace, applied.Name)
		for _, ordinal := range group.OrdinalsOf(set).List() {
			id, isMember := sim.Cluster.IdentifySet(set, ordinal)
			list.add(set.Namespace, group.PodName(set, ordinal), id.Key, isMember)
		}
	}
	for _, pod := range manifest.Pods {
		id, isMember := sim.Cluster.Identify(pod)
		list.add(pod.Namespace, pod.Name, id.Key, isMember)
	}
	return list.inOrder
}

// workloadList keeps workloads in the order of their first pods.
type workloadList struct {
	inOrder []*Workload
	byKey   map[group.Key]*Workload
}

// add puts a pod, once, into the workload of its database. A pod that is no member is a workload of its own.
func (l *workloadList) add(namespace, pod string, key group.Key, isMember bool) {
	if !isMember {
		key = group.Key{Namespace: namespace, Name: pod}
	}
	workload := l.byKey[key]
	if workload == nil {
		workload = &Workload{Namespace: namespace, Name: key.Name}
		l.byKey[key] = workload
		l.inOrder = append(l.inOrder, workload)
	}
	listed := slices.ContainsFunc(workload.Pods, func(p Pod) bool { return p.Name == pod })
	if !listed {
		workload.Pods = append(workload.Pods, Pod{Name: pod})
	}
}
