package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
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
	// Absent is true for a member that has claims and no pod. Name is then the one that its pod would have.
	Absent bool `json:"absent,omitempty"`
	// Membership is nil for a pod that is in no group.
	Membership *Membership `json:"membership,omitempty"`
	// Held says what keeps a placed pod on its node, and Move how to move it.
	Held string `json:"held,omitempty"`
	Move string `json:"move,omitempty"`
	// Diagnosis is about the pod as it is or, if it is placed, as it would be after a restart.
	Diagnosis
	// NodeRequest is set while the pod needs a new node, and Berth's controller has answered that.
	NodeRequest *NodeRequest `json:"nodeRequest,omitempty"`
	// Warning says which losses its group will not survive.
	Warning string `json:"warning,omitempty"`
	// Reported is the scheduler's last message, where the simulation has no refusal to give.
	Reported string   `json:"reported,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Missing says, by resource, why it could not be read in full.
	Missing map[string]string `json:"missing,omitempty"`
}

// Pod explains one of a snapshot's pods. A pod that has a node is taken off it in the simulation, to see what a restart
// would bring.
func Pod(ctx context.Context, cluster *snapshot.Snapshot, profiles simulate.Profiles, pod *v1.Pod) (*Explanation, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sim, err := simulate.Start(ctx, withUnplaced(cluster, pod, profiles), profiles)
	if err != nil {
		return nil, err
	}

	// pod is as the cluster has it, and subject is the simulation's copy.
	subject := sim.Cluster.Pod(pod.Namespace, pod.Name)
	e := &Explanation{
		Namespace:   pod.Namespace,
		Name:        pod.Name,
		Node:        pod.Spec.NodeName,
		Notes:       slices.Concat(notes(pod, subject), cluster.IgnoredPolicies(pod.Namespace)),
		Missing:     Missing(cluster),
		NodeRequest: nodeRequestOf(pod),
	}
	if unknown := Blind(sim, subject); unknown != "" {
		e.Membership = Describe(sim, subject, nil)
		e.explainUnknown(pod, unknown)
		e.explainPrimary(sim.Cluster, pod)
		return e, nil
	}

	attempt, err := tryInTurn(ctx, sim, subject, e.Node != "")
	if err != nil {
		return nil, err
	}
	e.Diagnosis = Diagnose(ctx, sim, attempt)
	e.Membership = Describe(sim, subject, attempt.Problem())

	gated := len(pod.Spec.SchedulingGates) > 0
	switch {
	case e.Node != "":
		e.explainPlaced(sim, attempt)
		e.explainDeadNode(sim, attempt, pod)
	case attempt.Node != "" && !gated:
		e.explainFit(sim, attempt, pod)
	}
	if e.Node == "" && attempt.Decision != nil && len(attempt.Decision.HeldUp) > 0 {
		e.Notes = append(e.Notes, problem.HoldsUp(attempt.Decision.HeldUp))
	}
	e.explainPrimary(sim.Cluster, pod)
	return e, nil
}

// tryInTurn runs the subject's cycle after the pods ahead of it in the queue have taken their room. A pod that has a node
// waits for nobody, since the room that it has just left is its own.
func tryInTurn(ctx context.Context, sim *simulate.Simulation, subject *v1.Pod, hasNode bool) (*simulate.Attempt, error) {
	if !hasNode {
		if err := sim.Run(ctx, subject); err != nil {
			return nil, err
		}
	}
	return sim.Try(ctx, subject)
}

// withUnplaced returns a copy of the snapshot that has the pod as its controller would create it again, and in Berth's
// hands.
func withUnplaced(cluster *snapshot.Snapshot, pod *v1.Pod, profiles simulate.Profiles) *snapshot.Snapshot {
	subject := pod.DeepCopy()
	// A pod that still waits keeps its status, which may name the node that it has preempted on.
	if subject.Spec.NodeName != "" || subject.Status.Phase != v1.PodPending {
		subject.Status = v1.PodStatus{}
	}
	subject.DeletionTimestamp = nil
	subject.Spec.NodeName = ""
	subject.Spec.SchedulerName = profiles.For(pod.Spec.SchedulerName)

	changed := *cluster
	changed.Pods = slices.Clone(cluster.Pods)
	changed.Pods[slices.Index(cluster.Pods, pod)] = subject
	return &changed
}

// notes says in what the real pod differs from the subject that is simulated.
func notes(pod, subject *v1.Pod) []string {
	var notes []string
	if pod.Spec.SchedulerName != subject.Spec.SchedulerName {
		notes = append(notes, fmt.Sprintf("its scheduler is %s, which knows none of these rules; this is what it would get with "+
			"schedulerName: %s", cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName), subject.Spec.SchedulerName))
	}
	phase := pod.Status.Phase
	switch {
	case pod.DeletionTimestamp != nil:
		notes = append(notes, "it is being deleted")
	case podutil.IsPodPhaseTerminal(phase):
		notes = append(notes, "it has ended, in phase "+string(phase))
	case phase == v1.PodPending && pod.Spec.NodeName != "":
		notes = append(notes, "it is scheduled, and Pending only until its node has started it; see kubectl describe pod "+pod.Name)
	}
	if len(pod.Spec.ResourceClaims) > 0 {
		notes = append(notes, "it claims devices, which are not simulated")
	}
	return notes
}

// explainUnknown answers for a pod whose cycle cannot be run. unknown says what could not be read.
func (e *Explanation) explainUnknown(pod *v1.Pod, unknown string) {
	if e.Node != "" {
		e.Held = unknown
		return
	}
	e.Why = unknown
	e.Reported = reported(pod)
}

// explainFit answers for a pod that is Pending although the attempt found it a node. Nothing refuses it, so there is no
// Reason.
func (e *Explanation) explainFit(sim *simulate.Simulation, attempt *simulate.Attempt, pod *v1.Pod) {
	e.Reported = reported(pod)
	e.Notes = append(e.Notes, Assumptions(sim, attempt.Pod)...)
	e.Why = "nothing stands in its way now: Berth would put it on node " + attempt.Node

	pin := pinOf(sim, attempt.Pod)
	awaitsVolume := pin.Pinned() && pin.Claim.Spec.VolumeName == ""
	crowding := Crowding(sim.Snapshot)
	profile := attempt.Pod.Spec.SchedulerName
	switch {
	case len(attempt.Victims) > 0:
		e.Why = "it fits on node " + attempt.Node + " once it has preempted " + text.List(Names(attempt.Victims), "and")
	case awaitsVolume:
		e.Why = fmt.Sprintf("it has node %s, and waits for the driver to create the volume of claim %s", attempt.Node, pin.Claim.Name)
		e.Fix = []string{"if that does not end, see kubectl describe pvc " + pin.Claim.Name}
	case crowding != "":
		e.Why = "it seems to fit on node " + attempt.Node + ", but " + crowding
	case pod.Spec.SchedulerName != profile:
		e.Fix = []string{"set schedulerName: " + profile + " in its template, and recreate the pod"}
	default:
		e.Fix = []string{"if it stays Pending, run kubectl berth check: the scheduler may not be running"}
	}
}

// reported returns what the real scheduler last said of a pod, or "".
func reported(pod *v1.Pod) string {
	_, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	if condition == nil {
		return ""
	}
	return condition.Message
}

// pinOf returns where a pod's volumes let it run. A claim that does not exist ties it to nothing.
func pinOf(sim *simulate.Simulation, pod *v1.Pod) group.Pin {
	claims, _ := sim.Cluster.ClaimsOf(pod)
	return sim.Cluster.PinOf(claims, sim.Cluster.Fleet())
}

// Names returns pods as "namespace/name".
func Names(pods []*v1.Pod) []string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Namespace+"/"+pod.Name)
	}
	return names
}
