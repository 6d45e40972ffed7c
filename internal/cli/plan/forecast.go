// Package plan says where the pods of a manifest would land if it were applied now, or why they would not.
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
