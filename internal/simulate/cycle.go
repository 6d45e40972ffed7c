package simulate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/planner/probe"
)

// Attempt is one scheduling cycle of one pod.
type Attempt struct {
	Pod *v1.Pod
	// Node is empty if the pod fits nowhere. Victims must be preempted from it first.
	Node    string
	Victims []*v1.Pod
	// Refusal is why the pod was refused before any node was looked at, and Hints are what Berth's PostFilters add.
	Refusal refusal.Refusal
	Hints   []refusal.Refusal
	// Decision is nil for a pod that is no member, or that was refused before the planner ran.
	Decision *planner.Decision

	profile framework.Framework
	state   fwk.CycleState
	assumed *v1.Pod
}

// Try runs a pod's cycle up to the choice of a node, and does not reserve it. A new group may get its seats. The pod
// must name one of the profiles.
func (s *Simulation) Try(ctx context.Context, pod *v1.Pod) (*Attempt, error) {
	ctx = quiet(ctx)
	if err := s.scheduler.Cache.UpdateSnapshot(klog.FromContext(ctx), s.nodes); err != nil {
		return nil, err
	}
	a := &Attempt{Pod: pod, profile: s.profileOf(&pod.Spec), state: framework.NewCycleState()}
	if s.nodes.NumNodesInPlacement() == 0 {
		a.Refusal = refusal.NoNodes{}
		return a, nil
	}
	a.state.Write(framework.PodsToActivateKey, framework.NewPodsToActivate())
	info, err := framework.NewPodInfo(pod)
	if err != nil {
		return nil, fmt.Errorf("pod %s: %w", klog.KObj(pod), err)
	}
	result, err := s.scheduler.SchedulePod(ctx, a.profile, a.state, &framework.QueuedPodInfo{PodInfo: info})
	a.Decision = planner.DecisionIn(a.state)
	unfit, refused := errors.AsType[*framework.FitError](err)
	switch {
	case err == nil:
		a.Node = result.SuggestedHost
	case refused:
		s.postFilter(ctx, a, &unfit.Diagnosis)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	default:
		a.Refusal = refusal.Upstream{Message: err.Error()} // The real scheduler would report it on the pod too, and go on.
	}
	return a, nil
}

func (s *Simulation) postFilter(ctx context.Context, a *Attempt, diagnosis *framework.Diagnosis) {
	result, status := a.profile.RunPostFilterPlugins(ctx, a.state, a.Pod, diagnosis.NodeToStatus)
	if !status.IsSuccess() || result == nil || result.NominatingInfo == nil {
		a.noteRefusals(diagnosis.PreFilterMsg)
		return
	}
	if node, err := s.nodes.Get(result.NominatedNodeName); err == nil {
		a.Node = result.NominatedNodeName
		for _, info := range node.GetPods() {
			if s.State.Evictions.Doomed(info.GetPod()) {
				a.Victims = append(a.Victims, info.GetPod())
			}
		}
	}
}

// noteRefusals reads why no node was found. preFilterMessage is empty unless a PreFilter refused the pod.
func (a *Attempt) noteRefusals(preFilterMessage string) {
	if candidate := a.Candidate(); candidate != nil {
		a.Refusal = candidate.Refusal()
		a.Hints = candidate.Hints()
	}
	if a.Refusal == nil && preFilterMessage != "" {
		a.Refusal = refusal.Upstream{Message: preFilterMessage}
	}
}

// Problem returns what the planner decided on, or nil if there is no Decision.
func (a *Attempt) Problem() *problem.Problem {
	if a.Decision == nil {
		return nil
	}
	return a.Decision.Problem
}

// schedule takes a pod through its cycle, and through a second one once its victims are gone.
func (s *Simulation) schedule(ctx context.Context, e *entry) (placed bool, err error) {
	a, err := s.Try(ctx, e.pod)
	var victims []*v1.Pod
	for err == nil && len(a.Victims) > 0 {
		victims = append(victims, a.Victims...)
		if err = s.evict(ctx, a.Victims); err == nil {
			a, err = s.Try(ctx, e.pod)
		}
	}
	if e.refused = true; err != nil || a.Node == "" {
		return false, err
	}

	a.Victims, a.assumed = victims, e.pod.DeepCopy()
	a.assumed.Spec.NodeName = a.Node
	if err := s.scheduler.Cache.AssumePod(klog.FromContext(ctx), a.assumed); err != nil {
		return false, err
	}
	a.profile.DeleteNominatedPodIfExists(a.assumed)
	status := a.profile.RunReservePluginsReserve(ctx, a.state, a.assumed, a.Node)
	if status.IsSuccess() {
		_, status = a.profile.RunPermitPlugins(ctx, a.state, a.assumed, a.Node)
	}
	if status.IsWait() {
		s.atPermit = append(s.atPermit, e)
	} else if !status.IsSuccess() {
		s.unreserve(ctx, a)
		return false, nil
	}
	e.refused, s.placed[e.pod.UID] = false, a
	s.queue = slices.DeleteFunc(s.queue, func(other *entry) bool { return other == e })
	return true, nil
}

func (s *Simulation) unreserve(ctx context.Context, a *Attempt) {
	a.profile.RunReservePluginsUnreserve(ctx, a.state, a.assumed, a.Node)
	_ = s.scheduler.Cache.ForgetPod(klog.FromContext(ctx), a.assumed) // It fails only for a pod that was not assumed.
	delete(s.placed, a.Pod.UID)
}

// evict removes victims at once. Nothing replaces them.
func (s *Simulation) evict(ctx context.Context, victims []*v1.Pod) error {
	for _, victim := range victims {
		if a := s.placed[victim.UID]; a != nil {
			s.unreserve(ctx, a)
		} else if err := errors.Join(
			s.scheduler.Cache.RemovePod(klog.FromContext(ctx), victim), s.Cluster.Index.Pods.Delete(victim)); err != nil {
			return err
		}
	}
	return nil
}

// Candidate returns the pod as Berth's plugins saw it, or nil if a stock plugin refused it first.
func (a *Attempt) Candidate() *cycle.Candidate { return cycle.In(a.state) }

// Probe asks every filter but the survival rule about the pod of the latest attempt, which must have a Candidate. The
// cycle itself looks at one node, or at none if the group cannot start.
func (s *Simulation) Probe(ctx context.Context, a *Attempt) (func(node int) *fwk.Status, error) {
	ctx = quiet(ctx)
	profile, err := probe.NewProfile(ctx, a.profile, s.State)
	if err != nil {
		return nil, err
	}
	nodes, err := s.nodes.List()
	if err != nil {
		return nil, err
	}
	subject := profile.Begin(a.Candidate(), s.Cluster.Fleet(), nodes).Subject(ctx)
	return func(node int) *fwk.Status { return subject.Filter(ctx, node) }, nil
}

// NodeInfo returns a node with its pods, as the latest attempt saw it.
func (s *Simulation) NodeInfo(name string) fwk.NodeInfo {
	info, _ := s.nodes.Get(name) // It is nil for a node that does not exist.
	return info
}
