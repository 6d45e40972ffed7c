package preemption

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	stock "k8s.io/kubernetes/pkg/scheduler/framework/preemption"
)

// gangEvaluator is upstream's preemption for native gangs, run on a snapshot that Berth has changed first. Upstream has no
// hook by which to spare a pod, and does not return its victims. But it reads the first from the snapshot, and leaves the
// second there. The integration tests of gangs hold it to both.
type gangEvaluator struct {
	snapshot fwk.MutableSnapshotSharedLister
	// ofPods finds victims as ofGangs does, and unlike that tells them.
	ofPods  *stock.Evaluator
	ofGangs *stock.PodGroupEvaluator
}

// newGangEvaluator returns nil unless native gangs are turned on. It shares the plugin's executor, whose PreEnqueue holds a gang
// while its victims are being deleted.
func newGangEvaluator(handle fwk.Handle, plugin *defaultpreemption.DefaultPreemption) *gangEvaluator {
	features := feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
	if !features.EnableGenericWorkload {
		return nil
	}
	return &gangEvaluator{
		snapshot: handle.MutableSnapshotSharedLister(),
		ofPods:   plugin.Evaluator,
		ofGangs:  stock.NewPodGroupEvaluator(handle, plugin.Executor, features),
	}
}

// victimsBelow returns the cluster's victims of less than a priority, the lowest first. A victim is a pod, or another gang
// that can only be evicted whole.
func (e *gangEvaluator) victimsBelow(ctx context.Context, priority int32) ([]*stock.DomainVictim, error) {
	nodes, err := e.snapshot.NodeInfos().List()
	if err != nil {
		return nil, err
	}
	var victims []*stock.DomainVictim
	seen := sets.New[types.UID]()
	for _, node := range nodes {
		onNode, err := e.ofPods.GetVictimsOnNode(ctx, node)
		if err != nil {
			return nil, err
		}
		for _, victim := range onNode {
			if victim.Priority() >= priority || seen.Has(victim.Pods()[0].GetPod().UID) {
				continue
			}
			victims = append(victims, victim)
			for _, info := range victim.Pods() {
				seen.Insert(info.GetPod().UID)
			}
		}
	}
	slices.SortStableFunc(victims, func(a, b *stock.DomainVictim) int { return cmp.Compare(a.Priority(), b.Priority()) })
	return victims, nil
}

// onCopy undoes whatever a function does to the snapshot.
func (e *gangEvaluator) onCopy(change func() error) error {
	if err := e.snapshot.StartMutations(); err != nil {
		return err
	}
	err := change()
	return errors.Join(err, e.snapshot.EndMutations())
}

// nodesWanted returns, in order, where a gang would go if all its possible victims were gone.
func (e *gangEvaluator) nodesWanted(ctx context.Context, g *gang) (nodes []string, status *fwk.Status) {
	var assigned *fwk.PodGroupAssignments
	err := e.onCopy(func() error {
		for _, pod := range g.shieldFor(nil) {
			if err := e.snapshot.RemovePod(klog.FromContext(ctx), pod, pod.Spec.NodeName); err != nil {
				return err
			}
		}
		assigned, status = g.schedule(ctx)
		return nil
	})
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	if !status.IsSuccess() {
		return nil, withPrefix(status)
	}
	wanted := sets.New[string]()
	for _, assignment := range assigned.ProposedAssignments {
		wanted.Insert(assignment.GetNodeName())
	}
	return sets.List(wanted.Delete("")), nil
}

// preempt has upstream choose victims from behind a shield, and evict them. If it finds no room it changes nothing.
func (e *gangEvaluator) preempt(
	ctx context.Context, g *gang, s shield,
) (result *fwk.PodGroupPostFilterResult, victims []*v1.Pod, status *fwk.Status) {
	err := e.onCopy(func() error {
		for _, pod := range s {
			if err := e.outrankAll(ctx, pod); err != nil {
				return err
			}
		}
		result, status = e.ofGangs.Preempt(ctx, g.info, g.schedule)
		if result != nil {
			victims = e.removed(g.possible)
		}
		return nil
	})
	if err != nil {
		return nil, victims, fwk.AsStatus(err)
	}
	return result, victims, withPrefix(status)
}

// outrankAll replaces a pod in the snapshot by one that is no victim. It is in no gang, whose priority would come before its own.
func (e *gangEvaluator) outrankAll(ctx context.Context, pod *v1.Pod) error {
	if err := e.snapshot.RemovePod(klog.FromContext(ctx), pod, pod.Spec.NodeName); err != nil {
		return err
	}
	raised := *pod
	raised.Spec.Priority = new(int32(math.MaxInt32))
	raised.Spec.SchedulingGroup = nil
	info, _ := framework.NewPodInfo(&raised) // As in the scheduler's cache, a term that does not parse is left out.
	return e.snapshot.AddPod(info, pod.Spec.NodeName)
}

// removed returns the pods of the given victims that the snapshot no longer has.
func (e *gangEvaluator) removed(possible []*stock.DomainVictim) []*v1.Pod {
	remaining := sets.New[types.UID]()
	nodes, _ := e.snapshot.NodeInfos().List() // A snapshot does not fail.
	for _, node := range nodes {
		for _, info := range node.GetPods() {
			remaining.Insert(info.GetPod().UID)
		}
	}
	var pods []*v1.Pod
	for _, victim := range possible {
		for _, info := range victim.Pods() {
			if !remaining.Has(info.GetPod().UID) {
				pods = append(pods, info.GetPod())
			}
		}
	}
	return pods
}

// withPrefix words a status as upstream's plugin does.
func withPrefix(status *fwk.Status) *fwk.Status {
	if status.Message() == "" {
		return status
	}
	return fwk.NewStatus(status.Code(), "pod group preemption: "+status.Message())
}
