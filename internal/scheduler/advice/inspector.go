package advice

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
)

// preFilterRunner is the one method of the framework that an inspector needs and fwk.Handle does not offer. The planner
// needs it too, so BerthPlacement does not start without it.
type preFilterRunner interface {
	RunPreFilterPlugins(context.Context, fwk.CycleState, *v1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string])
}

// inspector puts the pod to the profile's filters, with some of its siblings supposed to be on nodes already.
type inspector struct {
	*Advisor
	// aside is the candidate that Berth's own filters see.
	aside  *cycle.Candidate
	lenses map[relaxation]*lens
	// siblings are the supposed pods, and joined has copies of their nodes, by name.
	siblings []fwk.PodInfo
	joined   map[string]fwk.NodeInfo
}

// lens is what the PreFilter plugins have made of one form of the pod.
type lens struct {
	pod        *v1.Pod
	cycleState fwk.CycleState
	status     *fwk.Status
	// told counts the siblings that its plugins know of.
	told int
}

func (a *Advisor) newInspector() *inspector {
	in := &inspector{Advisor: a, lenses: map[relaxation]*lens{}, joined: map[string]fwk.NodeInfo{}}
	if a.candidate != nil {
		in.aside = a.candidate.Aside()
	}
	return in
}

// lens returns an up-to-date lens. The cycle's own state is of no use, since a refusal in PreFilter leaves it incomplete.
func (in *inspector) lens(ctx context.Context, form relaxation) *lens {
	l := in.lenses[form]
	if l == nil {
		l = &lens{pod: form.of(in.Pod), cycleState: framework.NewCycleState()}
		in.aside.Write(l.cycleState)
		_, l.status, _ = in.Handle.(preFilterRunner).RunPreFilterPlugins(ctx, l.cycleState, l.pod)
		in.lenses[form] = l
	}
	for l.status.IsSuccess() && l.told < len(in.siblings) {
		sibling := in.siblings[l.told]
		l.status = in.Handle.RunPreFilterExtensionAddPod(ctx, l.cycleState, l.pod, sibling, in.joined[sibling.GetPod().Spec.NodeName])
		l.told++
		in.refreshSpread(ctx, l, sibling)
	}
	return l
}

// suppose puts a sibling that is like the pod on a node, and takes its disk there if that fits.
func (in *inspector) suppose(info fwk.NodeInfo) {
	node := info.Node()
	pod := *in.Pod
	pod.Name = fmt.Sprint("supposed-", len(in.siblings))
	pod.UID = types.UID(pod.Name)
	pod.Spec.NodeName = node.Name
	pod.Spec.Volumes = nil
	sibling, _ := framework.NewPodInfo(&pod) // It leaves out the affinity terms that do not parse.

	in.joined[node.Name] = in.withSiblings(info).Snapshot()
	in.joined[node.Name].AddPodInfo(sibling)
	in.siblings = append(in.siblings, sibling)
	if disk, _ := in.State.Ledger.Fit(&in.aside.Storage, node); disk != nil {
		in.aside.Storage.Draft = append(slices.Clip(in.aside.Storage.Draft), disk)
	}
}

func (in *inspector) withSiblings(info fwk.NodeInfo) fwk.NodeInfo {
	if joined := in.joined[info.Node().Name]; joined != nil {
		return joined
	}
	return info
}

// inspect finds the names and numbers behind each refusal of a node.
func (in *inspector) inspect(ctx context.Context, info fwk.NodeInfo) refusal.Place {
	info = in.withSiblings(info)
	place := refusal.Place{Node: info.Node().Name}
	for _, status := range in.refusals(ctx, asItIs, info) {
		filter := cycle.FilterRefusal(info.Node(), status)
		obstacles := in.behind(ctx, filter.Rule, status, info)
		if len(obstacles) == 0 {
			obstacles = append(obstacles, filter.OnNode())
		}
		// Two filters can refuse a node for one cause, as for a cordon and its taint.
		for _, o := range obstacles {
			if !slices.ContainsFunc(place.Obstacles, func(known refusal.Obstacle) bool { return known.Fact == o.Fact }) {
				place.Obstacles = append(place.Obstacles, o)
			}
		}
	}
	return place
}

// refusals returns the status of every filter that refuses a node. The framework stops at the first, so it is asked again
// with that one skipped.
func (in *inspector) refusals(ctx context.Context, form relaxation, info fwk.NodeInfo) []*fwk.Status {
	l := in.lens(ctx, form)
	if !l.status.IsSuccess() {
		return []*fwk.Status{l.status}
	}
	before := l.cycleState.GetSkipFilterPlugins()
	defer l.cycleState.SetSkipFilterPlugins(before)
	skipped := before.Clone()
	l.cycleState.SetSkipFilterPlugins(skipped)

	var statuses []*fwk.Status
	for {
		status := in.Handle.RunFilterPluginsWithNominatedPods(ctx, l.cycleState, l.pod, info)
		if status.IsSuccess() || skipped.Has(status.Plugin()) {
			return statuses
		}
		skipped.Insert(status.Plugin())
		if !status.IsRejected() {
			// An error can name any object of any namespace.
			status = fwk.NewStatus(fwk.Error, "could not be checked").WithPlugin(status.Plugin())
		}
		statuses = append(statuses, status)
	}
}

// behind returns the obstacles for which a filter has refused a node, or none if they are not known.
func (in *inspector) behind(ctx context.Context, rule refusal.Rule, status *fwk.Status, info fwk.NodeInfo) []refusal.Obstacle {
	if !status.IsRejected() {
		return nil
	}
	node := info.Node()
	switch rule {
	case refusal.RuleCordon, refusal.RuleNotReady, refusal.RuleTaint:
		return in.taintObstacles(node)
	case refusal.RuleNodeAffinity:
		return append(selectorObstacles(in.Pod, node), in.hiddenSpread(ctx, info)...)
	case refusal.RuleHostPort:
		return portObstacles(in.Pod, info)
	case refusal.RuleResources:
		return in.resourceObstacles(info)
	case refusal.RuleSeat:
		return in.seatObstacles(info)
	case refusal.RuleVolumes:
		return slices.Concat(in.volumeObstacles(node), in.classObstacles(node), in.diskObstacles(node))
	case refusal.RuleVolumeLimit:
		return in.limitObstacles(info)
	case refusal.RuleClaimInUse:
		return in.exclusiveClaimObstacles()
	case refusal.RuleSpread:
		return []refusal.Obstacle{refusal.AgainstSpread(node, hardSpread(in.Pod))}
	case refusal.RulePodAffinity:
		return in.affinityObstacles(ctx, info, status)
	default:
		return nil
	}
}
