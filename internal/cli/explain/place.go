package explain

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/state/promises"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// place is a node that the filters have refused. They stop at its first obstacle, but a fix must lift all of them.
type place struct {
	node      string
	obstacles []obstacle
}

type obstacle struct {
	words refusal.Words
	// kind is equal for obstacles that differ only in their numbers.
	kind string
	// short is the share of a request that is lacking. It is 0 for a rule that can be lifted, and otherwise hopeless.
	short float64
}

// hopeless is above any share, for an obstacle that no amount freed on the node would lift.
const hopeless = 2

// measure finds the numbers behind a filter's status.
func (s *surveyor) measure(node *v1.Node, status *fwk.Status) *place {
	p := &place{node: node.Name, obstacles: s.resources(node)}
	isAboutResources := status.Plugin() == names.NodeResourcesFit || status.Plugin() == berthconfig.BerthSeats
	explained := isAboutResources && len(p.obstacles) > 0

	request := s.attempt.Candidate().Storage
	_, shortfall := s.sim.State.Ledger.Fit(&request, node)
	if shortfall != nil {
		disk := diskObstacle(refusal.Storage{Shortfall: *shortfall})
		p.obstacles = append(p.obstacles, disk)
		// BerthVolumes also refuses for reasons of VolumeBinding's, which the ledger does not explain.
		explained = explained || slices.Contains(status.Reasons(), disk.kind)
	}

	if !explained {
		p.obstacles = slices.Insert(p.obstacles, 0, filterObstacle(cycle.FilterRefusal(node, status)))
	}
	return p
}

func diskObstacle(why refusal.Storage) obstacle {
	o := obstacle{words: why.OnNode(), kind: why.Summary(), short: hopeless}
	if why.Obstacle == storage.NoRoom {
		o.short = float64(why.Needed-why.Available) / float64(why.Needed)
	}
	return o
}

func filterObstacle(why refusal.Filter) obstacle {
	words := why.Words()
	o := obstacle{words: words, kind: words.Fact}
	if why.Rule == refusal.RuleOther || why.Rule == refusal.RuleResources {
		o.short = hopeless
	}
	return o
}

func resourceObstacle(why refusal.Resource) obstacle {
	o := obstacle{words: why.Words(), kind: string(why.Name), short: min(float64(why.Missing())/float64(why.Requested), 1)}
	if why.Name != v1.ResourcePods && why.Requested > why.Capacity {
		o.short = hopeless
	}
	return o
}

// resources asks NodeResourcesFit what a node lacks, with the seats that hold against the pod taken.
func (s *surveyor) resources(node *v1.Node) []obstacle {
	info := s.sim.NodeInfo(node.Name)
	var seats []promises.HeldSeat
	if candidate := s.attempt.Candidate(); !candidate.Storage.Pinned {
		seats = candidate.HeldSeats(info)
	}
	promised, holders := s.promisedOn(info, seats)

	var obstacles []obstacle
	for _, lack := range promises.Insufficient(s.attempt.Pod, promises.WithSeats(info, seats)) {
		obstacles = append(obstacles, resourceObstacle(refusal.Resource{
			Name:      lack.ResourceName,
			Requested: lack.Requested,
			Used:      lack.Used,
			Capacity:  lack.Capacity,
			Promised:  promised[lack.ResourceName],
			Holders:   holders,
		}))
	}
	return obstacles
}

// promisedOn sums what a user would not find on the node: the pods that only the simulation has put there, and the seats.
func (s *surveyor) promisedOn(info fwk.NodeInfo, seats []promises.HeldSeat) (promised v1.ResourceList, holders []string) {
	for _, other := range info.GetPods() {
		if s.sim.Placed(other.GetPod()) != nil {
			size := promises.SizeOf(other.GetPod())
			promised = quota.Add(promised, size.Requests())
			holders = append(holders, other.GetPod().Name)
		}
	}
	for _, seat := range seats {
		promised = quota.Add(promised, seat.Size.Requests())
	}
	if len(seats) > 0 {
		holders = append(holders, refusal.SeatHolders)
	}
	return promised, holders
}

func (p *place) join(separator string, part func(obstacle) string) string {
	parts := make([]string, len(p.obstacles))
	for i, o := range p.obstacles {
		parts[i] = part(o)
	}
	return strings.Join(parts, separator)
}

func (p *place) kinds() string {
	return p.join("/", func(o obstacle) string { return o.kind })
}

func (p *place) facts() string {
	return p.join("; ", func(o obstacle) string { return o.words.Fact })
}

// fix says how to make the pod fit there.
func (p *place) fix() string {
	return "on node " + p.node + ", " + p.join(" and ", func(o obstacle) string { return strings.Join(o.words.Fixes, ", or ") })
}

// distance is 0 if no amount is lacking.
func (p *place) distance() float64 {
	sum := 0.0
	for _, o := range p.obstacles {
		sum += o.short
	}
	return sum
}

// compare puts first the place that needs the fewest and the smallest changes.
func (p *place) compare(other *place) int {
	effort := func(p *place) float64 { return float64(len(p.obstacles)) + p.distance() }
	return cmp.Or(cmp.Compare(effort(p), effort(other)), cmp.Compare(p.node, other.node))
}

// nearer returns the place that is nearer to a fit. Either may be nil.
func nearer(a, b *place) *place {
	if a == nil {
		return b
	}
	if b != nil && b.compare(a) < 0 {
		return b
	}
	return a
}
