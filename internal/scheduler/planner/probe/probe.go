package probe

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// Probe is the profile's view of one pod. Members of one shape can share it.
type Probe struct {
	// Status is what the PreFilter plugins said. Unless it is a success, the pod fits nowhere.
	Status *fwk.Status

	prober     *Prober
	pod        *v1.Pod
	cycleState fwk.CycleState
	// candidate is a copy of the cycle's, which tells Berth's own plugins that this is a probe.
	candidate *cycle.Candidate
	// narrowed are the nodes to which the PreFilter plugins confine the pod.
	narrowed *fwk.PreFilterResult
	// needs is nil until the nodes are first put in order.
	needs *needs
	// spreadNodes is nil until the first pick: see refreshSpread.
	spreadNodes []fwk.NodeInfo
}

// Subject returns a probe for the pod that is being scheduled.
func (p *Prober) Subject(ctx context.Context) *Probe {
	candidate := *p.candidate
	return p.newProbe(ctx, p.candidate.Pod, &candidate)
}

// Sibling returns a probe for another member. Its claims may not exist, which four stock plugins would refuse, so its
// pod goes without them and only Berth's storage rule sees them.
func (p *Prober) Sibling(ctx context.Context, model group.Model) *Probe {
	pod := withoutClaims(model.Pod)

	// It keeps the subject's pod, which is the one to wake when an obstacle goes, and has no seat of its own.
	candidate := *p.candidate
	candidate.Member = ""
	candidate.Move = ""
	candidate.Incomplete = false
	candidate.Storage.Claims = model.Claims
	candidate.Storage.Priority = corev1helpers.PodPriority(pod)
	candidate.Storage.Pinned = false
	candidate.Storage.Seat = ""
	return p.newProbe(ctx, pod, &candidate)
}

// withoutClaims returns a copy of a pod that has no node, and claims neither volumes nor devices.
func withoutClaims(model *v1.Pod) *v1.Pod {
	pod := *model
	pod.Status = v1.PodStatus{}
	pod.Spec.NodeName = ""
	pod.Spec.ResourceClaims = nil
	pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(volume v1.Volume) bool {
		return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
	})
	return &pod
}

func (p *Prober) newProbe(ctx context.Context, pod *v1.Pod, candidate *cycle.Candidate) *Probe {
	// The cycle's own state is of no use: it says which plugins to skip only once all PreFilters have ended.
	probe := &Probe{prober: p, pod: pod, cycleState: framework.NewCycleState(), candidate: candidate}
	candidate.Probe = true
	candidate.Write(probe.cycleState)

	probe.narrowed, probe.Status, _ = p.runner.RunPreFilterPlugins(ctx, probe.cycleState, pod)
	p.noteError(probe.Status)
	if !probe.Status.IsSuccess() {
		p.contention.anywhere = true
		return probe
	}
	p.probes = append(p.probes, probe)
	for i := range p.picks {
		probe.add(ctx, &p.picks[i])
	}
	return probe
}

// Storage returns the request that the probe puts to the storage rule, for the caller to change.
func (b *Probe) Storage() *ledger.Request { return &b.candidate.Storage }

// Filter runs the profile's filters for one node.
func (b *Probe) Filter(ctx context.Context, node int) *fwk.Status {
	if !b.Status.IsSuccess() {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, b.Status.Reasons()...)
	}
	info := b.prober.info(node)
	if info == nil || !b.mayUse(info.Node()) {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusal.SummaryUnavailable)
	}
	b.prober.work++
	status := b.prober.handle.RunFilterPluginsWithNominatedPods(ctx, b.cycleState, b.pod, info)
	b.prober.noteError(status)
	if !status.IsSuccess() {
		b.prober.noteRefusal(node, status)
		return status
	}
	status = b.checkAttachments(node)
	if !status.IsSuccess() {
		b.prober.noteContended(node)
	}
	return status
}

func (b *Probe) mayUse(node *v1.Node) bool {
	return b.narrowed.AllNodes() || b.narrowed.NodeNames.Has(node.Name)
}

// Place tentatively puts a member with the given pod on a node that the probe has passed, and returns its disk there.
func (b *Probe) Place(ctx context.Context, pod *v1.Pod, choice Choice) *ledger.Fit {
	p := b.prober
	disk, shortfall := p.state.Ledger.Fit(b.Storage(), p.info(choice.Node).Node())
	if shortfall != nil {
		disk = &ledger.Fit{} // The space has gone since the filter ran. The member's own cycle will find that.
	}
	p.push(ctx, pod, pick{Choice: choice, claims: b.Storage().Claims, disk: disk})
	return disk
}

// add tells the probe's plugins of a pick.
func (b *Probe) add(ctx context.Context, made *pick) {
	node := b.prober.infos[made.Node]
	for _, victim := range made.Victims {
		b.removePod(ctx, victim, node)
	}
	b.addPod(ctx, made.pod, node)
	b.refreshSpread(ctx, made.pod)
	b.Storage().Draft = append(b.Storage().Draft, made.disk)
}

// remove tells the probe's plugins that the latest pick has been taken back.
func (b *Probe) remove(ctx context.Context, undone *pick) {
	node := b.prober.infos[undone.Node]
	for _, victim := range undone.Victims {
		b.addPod(ctx, victim, node)
	}
	b.removePod(ctx, undone.pod, node)
	draft := b.Storage().Draft
	b.Storage().Draft = draft[:len(draft)-1]
}

func (b *Probe) addPod(ctx context.Context, pod fwk.PodInfo, node fwk.NodeInfo) {
	status := b.prober.handle.RunPreFilterExtensionAddPod(ctx, b.cycleState, b.pod, pod, node)
	b.prober.noteError(status)
}

func (b *Probe) removePod(ctx context.Context, pod fwk.PodInfo, node fwk.NodeInfo) {
	status := b.prober.handle.RunPreFilterExtensionRemovePod(ctx, b.cycleState, b.pod, pod, node)
	b.prober.noteError(status)
}
