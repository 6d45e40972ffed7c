// Package explain says why a pod is Pending, or what holds it where it is. Every verdict comes from the scheduler's
// plugins, run by internal/simulate. This package adds the numbers and the words.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// Explanation is the answer for one pod.
type Explanation struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Node is empty for a pod that has not been scheduled.
	Node string `json:"node,omitempty"`
	// Membership is nil for a pod that is in no group.
	Membership *Membership `json:"membership,omitempty"`
	// Held says what keeps a placed pod on its node, and Move how to move it.
	Held string `json:"held,omitempty"`
	Move string `json:"move,omitempty"`
	// Diagnosis is about the pod as it is or, if it is placed, as it would be after a restart.
	Diagnosis
	// Warning says which losses its group will not survive.
	Warning string `json:"warning,omitempty"`
	// Reported is the scheduler's last message, where the simulation has no refusal to give.
	Reported string   `json:"reported,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Missing says, by resource, why it could not be read in full.
	Missing map[string]string `json:"missing,omitempty"`
}

// Pod explains one of a snapshot's pods.
func Pod(ctx context.Context, objects *snapshot.Snapshot, profiles simulate.Profiles, pod *v1.Pod) (*Explanation, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sim, err := simulate.Start(ctx, withUnplaced(objects, pod, profiles), profiles)
	if err != nil {
		return nil, err
	}
	subject := sim.Cluster.Index.Pod(pod.Namespace, pod.Name)
	e := &Explanation{
		Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName, Notes: notes(pod, subject), Missing: Missing(objects),
	}
	e.Notes = append(e.Notes, objects.IgnoredPolicies(pod.Namespace)...)
	if lacks := Blind(sim, subject); lacks != "" {
		if e.Membership = Describe(sim, subject, nil); e.Node != "" {
			e.Held = lacks
		} else {
			e.Why, e.Reported = lacks, reported(pod)
		}
		return e, nil
	}

	// The pods ahead of it take their room first. A placed pod has its own.
	if e.Node == "" {
		if err := sim.Run(ctx, subject); err != nil {
			return nil, err
		}
	}
	attempt, err := sim.Try(ctx, subject)
	if err != nil {
		return nil, err
	}
	if e.Diagnosis, err = Diagnose(ctx, sim, attempt); err != nil {
		return nil, err
	}
	e.Membership = Describe(sim, subject, attempt.Problem())
	if e.Node != "" {
		e.placed(sim, attempt)
	} else if attempt.Node != "" && len(pod.Spec.SchedulingGates) == 0 {
		e.fits(sim, attempt, pod)
	}
	return e, nil
}

// withUnplaced returns the snapshot with the pod as its controller would create it again, and in Berth's hands.
func withUnplaced(objects *snapshot.Snapshot, pod *v1.Pod, profiles simulate.Profiles) *snapshot.Snapshot {
	subject := pod.DeepCopy()
	if subject.Spec.NodeName != "" || subject.Status.Phase != v1.PodPending {
		subject.Status = v1.PodStatus{}
	}
	subject.Spec.NodeName, subject.DeletionTimestamp = "", nil
	subject.Spec.SchedulerName = profiles.For(pod.Spec.SchedulerName)
	changed := *objects
	changed.Pods = slices.Clone(objects.Pods)
	changed.Pods[slices.Index(objects.Pods, pod)] = subject
	return &changed
}

func notes(pod, subject *v1.Pod) []string {
	var notes []string
	if pod.Spec.SchedulerName != subject.Spec.SchedulerName {
		notes = append(notes, fmt.Sprintf("its scheduler is %s, which knows none of these rules; this is what it would get with "+
			"schedulerName: %s", cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName), subject.Spec.SchedulerName))
	}
	switch phase := pod.Status.Phase; {
	case pod.DeletionTimestamp != nil:
		notes = append(notes, "it is being deleted")
	case phase == v1.PodSucceeded || phase == v1.PodFailed:
		notes = append(notes, "it has ended, in phase "+string(phase))
	case phase == v1.PodPending && pod.Spec.NodeName != "":
		notes = append(notes, "it is scheduled, and Pending only until its node has started it; see kubectl describe pod "+pod.Name)
	}
	if len(pod.Spec.ResourceClaims) > 0 {
		notes = append(notes, "it claims devices, which are not simulated")
	}
	return notes
}

func reported(pod *v1.Pod) string {
	if _, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); condition != nil {
		return condition.Message
	}
	return ""
}

func pinOf(sim *simulate.Simulation, pod *v1.Pod) group.Pin {
	claims, _ := sim.Cluster.Index.ClaimsOf(pod)
	return sim.Cluster.Index.PinOf(claims, sim.Cluster.Fleet())
}

// fits explains a pod that is Pending although it has a place.
func (e *Explanation) fits(sim *simulate.Simulation, a *simulate.Attempt, pod *v1.Pod) {
	e.Reported, e.Notes = reported(pod), append(e.Notes, Assumptions(sim, a.Pod)...)
	e.Why = "nothing stands in its way now: Berth would put it on node " + a.Node
	switch pin := pinOf(sim, a.Pod); {
	case len(a.Victims) > 0:
		e.Why = "it fits on node " + a.Node + " once it has preempted " + text.List(Names(a.Victims), "and")
	case pin.Pinned() && pin.Claim.Spec.VolumeName == "":
		e.Why = fmt.Sprintf("it has node %s, and waits for the driver to create the volume of claim %s", a.Node, pin.Claim.Name)
		e.Fix = []string{"if that does not end, see kubectl describe pvc " + pin.Claim.Name}
	case Crowding(sim.Objects) != "":
		e.Why = "it seems to fit on node " + a.Node + ", but " + Crowding(sim.Objects)
	case pod.Spec.SchedulerName != a.Pod.Spec.SchedulerName:
		e.Fix = []string{"set schedulerName: " + a.Pod.Spec.SchedulerName + " in its template, and recreate the pod"}
	default:
		e.Fix = []string{"if it stays Pending, run kubectl berth check: the scheduler may not be running"}
	}
}

// placed says what holds a pod. The attempt is the one that it would make after a restart.
func (e *Explanation) placed(sim *simulate.Simulation, a *simulate.Attempt) {
	fleet, pin := sim.Cluster.Fleet(), pinOf(sim, a.Pod)
	switch {
	case !pin.Pinned() && a.Node != "":
		e.Held = "nothing: no volume ties it to a place, and after a restart Berth would put it on node " + a.Node
	case !pin.Pinned():
		e.Held = "nothing: no volume ties it to a place"
	case pin.Node != "":
		e.Held = fmt.Sprintf("claim %s has its volume on node %s, so it can run nowhere else", pin.Claim.Name, pin.Node)
	default:
		e.Held = fmt.Sprintf("claim %s has its volume where %s can reach it", pin.Claim.Name, text.Count(pin.Nodes.Len(), "node"))
		if tree := fleet.Tree(topology.DefaultLevels()); pin.Nodes.Len() > 0 {
			if d := tree.Reach(pin.Nodes).Anchor; d != nil && d.Value != "" {
				e.Held += ", in " + tree.Describe(d)
			}
		}
	}
	if pin.Pinned() && a.Node != "" {
		e.Move = move(sim, a.Pod)
	}
	if a.Node == "" {
		e.Why = "after a restart it would stay Pending: " + e.Why
	}
	if node, ok := fleet.Index(e.Node); ok && a.Problem() != nil {
		e.Warning = a.Problem().Warning(node)
	}
}

// move says which claims to delete so that a pod is placed anew, and at what cost. It is empty if a shared claim would
// keep the pod where it is.
func move(sim *simulate.Simulation, pod *v1.Pod) string {
	index, fleet := sim.Cluster.Index, sim.Cluster.Fleet()
	claims, _ := index.ClaimsOf(pod)
	isShared := func(claim *v1.PersistentVolumeClaim) bool { return len(index.Mounting(claim)) > 1 }
	cost := "this deletes the only copy of the data, since the pod is in no group"
	if id, member := index.Identify(pod); member {
		db := index.Resolve(id.Key, pod, fleet)
		isShared = func(claim *v1.PersistentVolumeClaim) bool { return slices.Contains(db.Subject.Shared, claim) }
		cost = "this deletes the only copy of the data that is up, since no other member is"
		if slices.ContainsFunc(db.Members, func(m *group.Member) bool { return m.Groups&db.Subject.Groups != 0 && isUp(m, fleet) }) {
			cost = "loses its copy of the data"
		}
	}
	var names []string
	var shared []*v1.PersistentVolumeClaim
	for i, claim := range claims {
		if isShared(claim) {
			shared = append(shared, claim)
		} else if index.PinOf(claims[i:i+1], fleet).Claim != nil {
			names = append(names, "claim "+claim.Name)
		}
	}
	if len(names) == 0 || index.PinOf(shared, fleet).Node != "" {
		return ""
	}
	return fmt.Sprintf("delete %s and the pod: it is placed anew, and %s", strings.Join(names, ", "), cost)
}

// isUp reports whether a member serves its copy on a ready node. The subject is on none.
func isUp(m *group.Member, fleet *topology.Fleet) bool {
	node, placed := fleet.Index(m.Node)
	return placed && !m.Lost && m.Serving() && topology.Ready(fleet.Node(node))
}

// Names returns pods as "namespace/name".
func Names(pods []*v1.Pod) []string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Namespace+"/"+pod.Name)
	}
	return names
}
