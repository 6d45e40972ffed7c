package plan

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/simulate"
)

// tally is what stands out among a workload's pods.
type tally struct {
	// first is the first pod that exists, and pending the first that has no node.
	first, pending *v1.Pod
	// last is the latest placement.
	last *simulate.Attempt
	// refusal is why admission refused the pending pod, and doubt why the outcome cannot be known.
	refusal, doubt string
}

// tally fills in the state of each pod, and whether all are placed.
func (w *Workload) tally(sim *simulate.Simulation) (t tally) {
	placed := 0
	for i := range w.Pods {
		p, pod := &w.Pods[i], sim.Cluster.Index.Pod(w.Namespace, w.Pods[i].Name)
		if p.State = NotCreated; pod == nil {
			if r := sim.Refused(w.Namespace, p.Name); r != nil {
				if p.State = Refused; t.pending == nil {
					t.pending, t.refusal = r.Pod, r.Why
				}
			}
			continue
		}
		if p.Node = sim.NodeOf(pod); t.first == nil {
			t.first = pod
		}
		if class := pod.Spec.PriorityClassName; class != "" && sim.Created(pod) && !sim.HasPriorityClass(class) {
			t.doubt = "not known without priorityclasses: no pod is admitted unless the cluster has the PriorityClass " + class
		}
		if a := sim.Placed(pod); a != nil {
			p.State, p.Preempts, t.last = Placed, explain.Names(a.Victims), a
		} else if p.Node != "" && sim.Created(pod) {
			p.State = Placed
		} else if p.State = Stays; p.Node == "" {
			if p.State = Pending; t.pending == nil {
				t.pending = pod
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
	return t
}

// complete reads what has become of a workload's pods.
func (w *Workload) complete(ctx context.Context, sim *simulate.Simulation) error {
	t := w.tally(sim)
	switch {
	case t.pending != nil && explain.Blind(sim, t.pending) != "":
		w.Placed, w.Why, w.Membership = Unknown, explain.Blind(sim, t.pending), explain.Describe(sim, t.pending, nil)
		for i := range w.Pods {
			if w.Pods[i].Node == "" {
				w.Pods[i].State = Undecided
			}
		}
	case t.refusal != "":
		w.Why, w.Membership = t.refusal, explain.Describe(sim, t.pending, nil)
	case t.pending != nil:
		a, err := sim.Try(ctx, t.pending)
		if err != nil {
			return err
		}
		if w.Diagnosis, err = explain.Diagnose(ctx, sim, a); err != nil {
			return err
		}
		w.Membership = explain.Describe(sim, t.pending, a.Problem())
	case t.last != nil:
		w.Membership = explain.Describe(sim, t.last.Pod, t.last.Problem())
	case t.first != nil:
		w.Membership = explain.Describe(sim, t.first, nil)
	}
	if w.Placed != All && w.Why == "" {
		w.Why = "its StatefulSet creates no more pods until those that exist are ready"
	}
	if t.doubt == "" && w.Placed == All && slices.ContainsFunc(w.Pods, func(p Pod) bool { return p.State == Placed }) {
		t.doubt = explain.Crowding(sim.Objects)
	}
	if t.doubt != "" {
		w.Placed, w.Why = Unknown, t.doubt
	}
	if t.last != nil && t.last.Problem() != nil {
		node, _ := t.last.Problem().Fleet.Index(t.last.Node)
		w.Warning = t.last.Problem().Warning(node)
	} else if t.first != nil {
		w.Warning = explain.Warning(sim, t.first)
	}
	if t.first != nil {
		w.spread(sim, t.first)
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
	tree := fleet.Tree(sim.State.Profiles.Policy(db, pod).Levels)
	claims, _ := c.Index.ClaimsOf(pod) // Those that exist will do.
	level := widestSplit(tree, problem.NewEligibility(fleet, c).Of(group.Model{Pod: pod, Claims: claims}))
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
