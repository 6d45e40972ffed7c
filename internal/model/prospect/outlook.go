package prospect

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/topology"
)

// Outlook is the expected nodes on which one pod could run.
type Outlook struct {
	All *topology.NodeSet
	// Firm are those of them that it waits for without a deadline of its own.
	Firm *topology.NodeSet
	// Deleted are those of them that existed lately. It waits for each until that is forgotten, however long it has waited before.
	Deleted *topology.NodeSet
	// Causes has, for each of All, why it is expected, as in [Offer].
	Causes map[int]string
}

const causeDeleted = "one was deleted there lately, and may be replaced"

// question is one pod, and the answer so far.
type question struct {
	*Prospects
	pod    *v1.Pod
	wishes wishes
	admits func(*v1.Node) bool
	// eligible are the nodes that the pod can use today, and today has one of them for each of their zones.
	eligible *topology.NodeSet
	today    map[string]*v1.Node

	firm   []int
	causes map[int]string
}

// For returns the outlook of a pod that is still to get volumes of the given classes. One that can use no node today has
// none: it waits anyway.
func (p *Prospects) For(pod *v1.Pod, classes []*storagev1.StorageClass) Outlook {
	if p.Fleet.Len() == p.Fleet.Existing() {
		return Outlook{}
	}
	var allowedTopologies [][]v1.TopologySelectorTerm
	for _, class := range classes {
		if len(class.AllowedTopologies) > 0 {
			allowedTopologies = append(allowedTopologies, class.AllowedTopologies)
		}
	}
	eligible := p.Fleet.Eligible(pod, allowedTopologies)
	q := &question{
		Prospects: p,
		pod:       pod,
		wishes:    wishesOf(pod, allowedTopologies),
		admits:    p.Fleet.Admitting(pod, allowedTopologies),
		eligible:  eligible,
		today:     p.nodeOfEachZone(eligible),
		causes:    map[int]string{},
	}
	if len(q.today) == 0 {
		return Outlook{}
	}
	q.considerDeleted()
	for i := range p.offers {
		if p.offers[i].audience.has(pod, classes) {
			q.consider(&p.offers[i])
		}
	}
	all := topology.SetOf(slices.Collect(maps.Keys(q.causes))...)
	return Outlook{All: all, Firm: topology.SetOf(q.firm...), Deleted: all.Intersect(p.deleted), Causes: q.causes}
}

// Forgotten returns when the last of some deleted nodes is no longer expected.
func (p *Prospects) Forgotten(deleted *topology.NodeSet) time.Time {
	var last time.Time
	for node := range deleted.All() {
		if at := p.Fleet.Node(node).DeletionTimestamp.Time; at.After(last) {
			last = at
		}
	}
	return last.Add(Patience)
}

func (p *Prospects) nodeOfEachZone(nodes *topology.NodeSet) map[string]*v1.Node {
	type key struct{ nodes *topology.NodeSet }
	tree := p.Fleet.Tree(topology.DefaultLevels())
	return tree.Memo(key{nodes: nodes}, func() any {
		byZone := map[string]*v1.Node{}
		for node := range nodes.All() {
			byZone[zoneOfNode(p.Fleet.Node(node))] = p.Fleet.Node(node)
		}
		return byZone
	}).(map[string]*v1.Node)
}

// considerDeleted adds the deleted nodes that the pod could use, but for those that have been replaced: by a node in the
// same zone that it can use, and that has come since.
func (q *question) considerDeleted() {
	admitted := q.deleted.Where(func(node int) bool { return q.admits(q.Fleet.Node(node)) })
	if admitted.Len() == 0 {
		return
	}
	earliest := q.Fleet.Node(admitted.First()).DeletionTimestamp
	for node := range admitted.All() {
		if at := q.Fleet.Node(node).DeletionTimestamp; at.Before(earliest) {
			earliest = at
		}
	}
	var newcomers []*v1.Node
	for node := range q.eligible.All() {
		if earliest.Before(&q.Fleet.Node(node).CreationTimestamp) {
			newcomers = append(newcomers, q.Fleet.Node(node))
		}
	}
	for node := range admitted.All() {
		deleted := q.Fleet.Node(node)
		successor := slices.IndexFunc(newcomers, func(other *v1.Node) bool {
			return zoneOfNode(other) == zoneOfNode(deleted) && deleted.DeletionTimestamp.Before(&other.CreationTimestamp)
		})
		if successor < 0 {
			q.causes[node] = causeDeleted
		} else {
			newcomers = slices.Delete(newcomers, successor, successor+1)
		}
	}
}

// consider adds the nodes that one offer could make for the pod.
func (q *question) consider(offer *Offer) {
	if offer.starting != nil && !offer.starting.willServe(q.admits) {
		return
	}
	isFirm := offer.Firm
	if offer.gkePool != "" {
		// Only a pool's nodes show whom it is for. One that has none may be for anyone.
		nodes := q.gkePools[offer.gkePool]
		isFirm = nodes.Intersect(q.eligible).Len() > 0
		if nodes.Len() > 0 && !isFirm {
			return
		}
	}

	for _, zone := range offer.Zones {
		if !q.couldMake(offer, zone) {
			continue
		}
		q.expect(offer, zone)
		if isFirm && q.today[zone] == nil {
			q.firm = append(q.firm, q.hosts[zone][0])
		}
	}
	if len(offer.Zones) > 0 {
		return
	}
	for zone := range q.today {
		if q.couldMake(offer, zone) {
			q.expect(offer, zone)
		}
	}
	for _, zone := range q.nameless[:q.zonesToAssume(offer)] {
		q.expect(offer, zone)
	}
}

func (q *question) expect(offer *Offer, zone string) {
	hosts := q.hosts[zone]
	if !offer.OnDemand {
		hosts = hosts[:1]
	}
	for _, node := range hosts {
		if q.causes[node] == "" {
			q.causes[node] = offer.Cause
		}
	}
}

// zonesToAssume returns how many zones the pod lacks of the usual three, as far as its own constraints allow others.
func (q *question) zonesToAssume(offer *Offer) int {
	present := sets.KeySet(q.today).Delete("")
	if present.Len() == 0 {
		return 0
	}
	lacking := max(usualZones-present.Len(), 0)
	if lacking == 0 || q.couldMake(offer, unnamed) {
		return lacking
	}
	mentioned := q.wishes.zones().Difference(present).UnsortedList()
	possible := slices.DeleteFunc(mentioned, func(zone string) bool { return !q.couldMake(offer, zone) })
	return min(lacking, len(possible))
}

// couldMake reports whether an offer could bring a node in a zone on which the pod may run.
func (q *question) couldMake(offer *Offer, zone string) bool {
	if offer.template != nil {
		tainted := &v1.Node{Spec: v1.NodeSpec{Taints: offer.template.taints}}
		return q.Fleet.ToleratesLasting(q.pod, tainted) && offer.template.meets(q.wishes, zone)
	}
	for _, like := range q.today {
		if q.admits(movedTo(like, zone)) {
			return true
		}
	}
	return false
}
