package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/evictions"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// preFilterRunner has the methods of the framework that a probe needs and fwk.Handle does not offer.
type preFilterRunner interface {
	RunPreFilterPlugins(context.Context, fwk.CycleState, *v1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string])
	ListPlugins() *config.Plugins
}

var _ preFilterRunner = framework.Framework(nil)

// Profile makes Probers for one profile.
type Profile struct {
	handle     fwk.Handle
	runner     preFilterRunner
	state      *state.State
	preemption *defaultpreemption.DefaultPreemption
	// spreads has the kinds of request for which the profile is known to favour emptier nodes. See consolidation.go.
	spreads sets.Set[string]

	// infos has the snapshot's entry for each node of fleet, or nil, and gauges has a digest of each. They hold for as long
	// as the snapshot's list equals listed, because the snapshot updates its entries in place.
	fleet  *topology.Fleet
	listed []fwk.NodeInfo
	infos  []fwk.NodeInfo
	gauges []gauge
	// residents are nil until a pod prefers some neighbours. censuses are by class.
	residents []residents
	censuses  map[string]*census
}

// NewProfile returns an error if the framework cannot be probed.
func NewProfile(ctx context.Context, handle fwk.Handle, s *state.State) (*Profile, error) {
	runner, ok := handle.(preFilterRunner)
	if !ok {
		return nil, errors.New("this scheduler framework cannot run PreFilter plugins for a look-ahead")
	}
	preemption, err := newPreemption(ctx, handle, s.Objects)
	if err != nil {
		return nil, err
	}
	return &Profile{handle: handle, runner: runner, state: s, preemption: preemption, spreads: sets.New[string]()}, nil
}

// Begin starts the probing of one cycle. nodes are those of the cycle's snapshot.
func (p *Profile) Begin(candidate *cycle.Candidate, fleet *topology.Fleet, nodes []fwk.NodeInfo) *Prober {
	if p.fleet != fleet || !slices.Equal(p.listed, nodes) {
		p.relist(fleet, nodes)
	}
	return &Prober{
		Profile:   p,
		candidate: candidate,
		overlay:   map[int]fwk.NodeInfo{},
		guard:     p.state.Evictions.NewGuard(candidate.Pod),
	}
}

func (p *Profile) relist(fleet *topology.Fleet, nodes []fwk.NodeInfo) {
	p.fleet = fleet
	p.listed = slices.Clone(nodes)
	p.infos = make([]fwk.NodeInfo, fleet.Len())
	p.gauges = make([]gauge, fleet.Len())
	p.residents = nil
	p.censuses = map[string]*census{}
	for _, info := range nodes {
		if node, known := fleet.Index(info.Node().Name); known {
			p.infos[node] = info
		}
	}
}

// Prober holds one cycle's probes, and the members that it has tentatively placed. A node is its index in the fleet.
type Prober struct {
	*Profile
	candidate *cycle.Candidate
	guard     *evictions.Guard
	probes    []*Probe

	// picks are a stack. overlay has copies of the nodes that they have changed.
	picks   []pick
	overlay map[int]fwk.NodeInfo
	// picked marks the nodes that have ever been in overlay. It spares a pass over all nodes a map look-up for each.
	picked []bool

	// loads, seated and disks are measured when they are first needed. seated has what the empty seats keep, by node.
	loads  []float32
	seated map[int]storage.Shape
	disks  []*disk

	contention contention

	err  error
	work int
}

// pick is a member that is tentatively on a node.
type pick struct {
	Choice
	pod    fwk.PodInfo
	claims []*v1.PersistentVolumeClaim
	disk   *ledger.Fit
	// replaced is what the overlay had for the node before, or nil.
	replaced fwk.NodeInfo
}

// Choice is a node that a member can take.
type Choice struct {
	Node int
	// Victims must be preempted first.
	Victims []fwk.PodInfo
}

// Err returns the first error that a plugin has reported. The node concerned was taken not to fit.
func (p *Prober) Err() error { return p.err }

// Work returns how often the filters have run.
func (p *Prober) Work() int { return p.work }

// Unnominate forgets the nomination of a pod that is about to be planned. The filters would count it twice: where it is
// nominated, and where the plan puts it.
func (p *Prober) Unnominate(pod *v1.Pod) { p.handle.DeleteNominatedPodIfExists(pod) }

// Spared returns the databases whose members were not considered as victims, to keep their quorum.
func (p *Prober) Spared() refusal.Databases { return p.guard.Spared() }

// noteError keeps the error of a status, if it is the first.
func (p *Prober) noteError(status *fwk.Status) {
	if p.err == nil && status.Code() == fwk.Error {
		p.err = status.AsError()
	}
}

// info returns a node with the picks so far, or nil if the snapshot lacks it.
func (p *Prober) info(node int) fwk.NodeInfo {
	if info, changed := p.overlay[node]; changed {
		return info
	}
	return p.infos[node]
}

// push completes a pick with a pod like the model, tentatively puts that on its node, and tells every probe.
func (p *Prober) push(ctx context.Context, model *v1.Pod, next pick) {
	choice := next.Choice
	info := p.info(choice.Node).Snapshot()
	for _, victim := range choice.Victims {
		err := info.RemovePod(klog.FromContext(ctx), victim.GetPod())
		p.noteError(fwk.AsStatus(err))
	}

	// Several members can share a model, so the pod needs a name of its own. Its claims may not exist.
	pod := *model
	pod.Name = fmt.Sprint("planned-", len(p.picks))
	pod.UID = types.UID(pod.Name)
	pod.Spec.NodeName = info.Node().Name
	pod.Spec.Volumes = nil
	podInfo, _ := framework.NewPodInfo(&pod) // It leaves out the affinity terms that do not parse.
	info.AddPodInfo(podInfo)

	next.pod = podInfo
	next.replaced = p.overlay[choice.Node]
	p.picks = append(p.picks, next)
	p.overlay[choice.Node] = info
	if p.picked == nil {
		p.picked = make([]bool, len(p.infos))
	}
	p.picked[choice.Node] = true

	for _, probe := range p.probes {
		probe.add(ctx, &next)
	}
}

// Undo takes back the latest Place.
func (p *Prober) Undo(ctx context.Context) {
	last := p.picks[len(p.picks)-1]
	p.picks = p.picks[:len(p.picks)-1]
	if last.replaced == nil {
		delete(p.overlay, last.Node)
	} else {
		p.overlay[last.Node] = last.replaced
	}
	for _, probe := range p.probes {
		probe.remove(ctx, &last)
	}
}
