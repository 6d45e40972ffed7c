// Package probe asks a scheduling profile where members would fit and which place is best, without scheduling them.
//
// Each probe runs the profile's real PreFilter, Filter and Score plugins on a cycle state of its own. It never reserves
// anything, and never changes the snapshot.
package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// preFilterRunner is the one method of the framework that a probe needs and fwk.Handle does not offer.
type preFilterRunner interface {
	RunPreFilterPlugins(context.Context, fwk.CycleState, *v1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string])
}

var _ preFilterRunner = framework.Framework(nil)

// Profile makes Probers for one profile. Only the scheduling goroutine may use it.
type Profile struct {
	handle  fwk.Handle
	runner  preFilterRunner
	cluster *state.Cluster

	// infos has the snapshot's entry for each node of fleet, or nil. It holds while the snapshot's list is listed:
	// entries are updated in place.
	fleet  *topology.Fleet
	listed []fwk.NodeInfo
	infos  []fwk.NodeInfo
	gauges []gauge
}

// NewProfile checks that the framework can be probed.
func NewProfile(handle fwk.Handle, c *state.Cluster) (*Profile, error) {
	runner, ok := handle.(preFilterRunner)
	if !ok {
		return nil, errors.New("this scheduler framework cannot run PreFilter plugins for a look-ahead")
	}
	return &Profile{handle: handle, runner: runner, cluster: c}, nil
}

// Prober holds one cycle's probes, and the members that it has tentatively placed.
type Prober struct {
	*Profile
	candidate *state.Candidate
	probes    []*Probe
	picks     []pick
	// overlay has the nodes that picks have changed. picked marks those that it has ever had.
	picked  []bool
	overlay map[int]fwk.NodeInfo
	loads   []float32
	disks   []*disk
	guard   *state.Guard
	err     error
	work    int
}

// pick is a member that is tentatively on a node.
type pick struct {
	Choice
	pod      fwk.PodInfo
	fit      *ledger.Fit
	replaced fwk.NodeInfo
}

// Choice is a node that a member can take.
type Choice struct {
	Node int
	// Victims must be preempted first.
	Victims []fwk.PodInfo
}

// Begin starts the probing of one cycle.
func (p *Profile) Begin(candidate *state.Candidate, fleet *topology.Fleet, nodes []fwk.NodeInfo) *Prober {
	if p.fleet != fleet || !slices.Equal(p.listed, nodes) {
		p.fleet, p.listed, p.infos = fleet, slices.Clone(nodes), make([]fwk.NodeInfo, fleet.Len())
		p.gauges = make([]gauge, fleet.Len())
		for _, info := range nodes {
			if node, ok := fleet.Index(info.Node().Name); ok {
				p.infos[node] = info
			}
		}
	}
	return &Prober{
		Profile: p, candidate: candidate, overlay: map[int]fwk.NodeInfo{}, guard: p.cluster.NewGuard(candidate.Pod),
	}
}

// Err returns the first error that a plugin has reported. The node concerned was taken not to fit.
func (p *Prober) Err() error { return p.err }

// Work returns how often the filters have run.
func (p *Prober) Work() int { return p.work }

// Unnominate forgets the nomination of a pod that is about to be planned. The filters would count it twice: where it is
// nominated, and where the plan puts it.
func (p *Prober) Unnominate(pod *v1.Pod) { p.handle.DeleteNominatedPodIfExists(pod) }

// Spared describes the databases whose members were not considered as victims, to keep their quorum.
func (p *Prober) Spared() []string { return p.guard.Spared() }

func (p *Prober) check(status *fwk.Status) *fwk.Status {
	if p.err == nil && status.Code() == fwk.Error {
		p.err = status.AsError()
	}
	return status
}

func (p *Prober) info(node int) fwk.NodeInfo {
	if info, ok := p.overlay[node]; ok {
		return info
	}
	return p.infos[node]
}

// Probe is the profile's view of one pod. Members of one shape can share it.
type Probe struct {
	prober    *Prober
	pod       *v1.Pod
	state     fwk.CycleState
	candidate *state.Candidate
	only      *fwk.PreFilterResult
	// Status is what the PreFilter plugins said. Unless it is a success, the pod fits nowhere.
	Status *fwk.Status
	order  *order
}

// Subject returns a probe for the pod that is being scheduled.
func (p *Prober) Subject(ctx context.Context) *Probe {
	candidate := *p.candidate
	return p.newProbe(ctx, p.candidate.Pod, &candidate)
}

// Sibling returns a probe for another member. Its claims may not exist, which four stock plugins would refuse, so its
// pod goes without them and only Berth's storage rule sees them.
func (p *Prober) Sibling(ctx context.Context, model group.Model) *Probe {
	pod := *model.Pod
	pod.Spec.NodeName, pod.Spec.ResourceClaims, pod.Status = "", nil, v1.PodStatus{}
	pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v v1.Volume) bool {
		return v.PersistentVolumeClaim != nil || v.Ephemeral != nil
	})
	candidate := *p.candidate
	candidate.Member, candidate.Incomplete = "", false
	candidate.Storage.Claims, candidate.Storage.Priority = model.Claims, corev1helpers.PodPriority(&pod)
	candidate.Storage.Pinned, candidate.Storage.Seat = false, ""
	return p.newProbe(ctx, &pod, &candidate)
}

func (p *Prober) newProbe(ctx context.Context, pod *v1.Pod, candidate *state.Candidate) *Probe {
	candidate.Probe = true
	probe := &Probe{prober: p, pod: pod, state: framework.NewCycleState(), candidate: candidate}
	candidate.Write(probe.state)
	probe.only, probe.Status, _ = p.runner.RunPreFilterPlugins(ctx, probe.state, pod)
	if p.check(probe.Status).IsSuccess() {
		p.probes = append(p.probes, probe)
		for i := range p.picks {
			probe.follow(ctx, &p.picks[i], true)
		}
	}
	return probe
}

// Storage returns the request that the probe puts to the storage rule, for the caller to change.
func (b *Probe) Storage() *ledger.Request { return &b.candidate.Storage }

// follow tells the probe's plugins that a pick has been made, or taken back.
func (b *Probe) follow(ctx context.Context, k *pick, made bool) {
	info := b.prober.infos[k.Node]
	for _, victim := range k.Victims {
		b.tell(ctx, b.state, victim, info, !made)
	}
	b.tell(ctx, b.state, k.pod, info, made)
	if draft := &b.candidate.Storage.Draft; made {
		*draft = append(*draft, k.fit)
	} else {
		*draft = (*draft)[:len(*draft)-1]
	}
}

func (b *Probe) tell(ctx context.Context, state fwk.CycleState, pod fwk.PodInfo, node fwk.NodeInfo, added bool) {
	if added {
		b.prober.check(b.prober.handle.RunPreFilterExtensionAddPod(ctx, state, b.pod, pod, node))
	} else {
		b.prober.check(b.prober.handle.RunPreFilterExtensionRemovePod(ctx, state, b.pod, pod, node))
	}
}

// Filter runs the profile's filters for one node.
func (b *Probe) Filter(ctx context.Context, node int) *fwk.Status {
	info := b.prober.info(node)
	switch {
	case !b.Status.IsSuccess():
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, b.Status.Reasons()...)
	case info == nil || !b.only.AllNodes() && !b.only.NodeNames.Has(info.Node().Name):
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) were not available to the pod")
	}
	return b.filter(ctx, b.state, info)
}

func (b *Probe) filter(ctx context.Context, state fwk.CycleState, info fwk.NodeInfo) *fwk.Status {
	b.prober.work++
	return b.prober.check(b.prober.handle.RunFilterPluginsWithNominatedPods(ctx, state, b.pod, info))
}

// Place tentatively puts a member with the given pod on a node that the probe has passed, and returns its disk there.
func (b *Probe) Place(ctx context.Context, model *v1.Pod, choice Choice) *ledger.Fit {
	p := b.prober
	k := pick{Choice: choice, replaced: p.overlay[choice.Node]}
	info := p.info(choice.Node).Snapshot()
	if k.fit, _ = p.cluster.Ledger.Fit(b.Storage(), info.Node()); k.fit == nil {
		k.fit = &ledger.Fit{} // The disk has gone since the filter ran. The member's own cycle will find that.
	}
	pod := *model
	pod.UID = types.UID(fmt.Sprint("planned-", len(p.picks)))
	pod.Name, pod.Spec.NodeName, pod.Spec.Volumes = string(pod.UID), info.Node().Name, nil
	k.pod, _ = framework.NewPodInfo(&pod) // It leaves out the affinity terms that do not parse.
	for _, victim := range choice.Victims {
		p.check(fwk.AsStatus(info.RemovePod(klog.FromContext(ctx), victim.GetPod())))
	}
	info.AddPodInfo(k.pod)
	if p.picked == nil {
		p.picked = make([]bool, len(p.infos))
	}
	p.picked[choice.Node] = true
	p.overlay[choice.Node], p.picks = info, append(p.picks, k)
	for _, probe := range p.probes {
		probe.follow(ctx, &k, true)
	}
	return k.fit
}

// Undo takes back the latest Place.
func (p *Prober) Undo(ctx context.Context) {
	k := p.picks[len(p.picks)-1]
	p.picks = p.picks[:len(p.picks)-1]
	if p.overlay[k.Node] = k.replaced; k.replaced == nil {
		delete(p.overlay, k.Node)
	}
	for _, probe := range p.probes {
		probe.follow(ctx, &k, false)
	}
}
