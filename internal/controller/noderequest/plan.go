package noderequest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/prospect"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// need is a want, with the request that it is from.
type need struct {
	demand.Want
	request *demand.Request
	// model is the pod that its stand-in is like.
	model *v1.Pod
	// move is the one that has the request, unless a pod has.
	move *berth.MemberMove
}

// plan gives each database its stand-ins, in order, until a limit is reached. existing are the present ones by name.
func (r *Reconciler) plan(ctx context.Context, databases []*database, existing map[string]*v1.Pod) {
	inAll := 0
	byNamespace := map[string]int{}
	quotas := r.newQuotas()
	for _, db := range databases {
		wanted := r.standInsFor(db, existing)
		for _, s := range wanted {
			switch {
			case s.autoscaler == "":
				db.obstacle = &demand.Answer{State: demand.Failed, Message: "Berth's controller finds no autoscaler to ask"}
			case inAll >= r.Limits.InAll:
				db.obstacle = queued("the cluster", r.Limits.InAll)
			case byNamespace[db.key.Namespace] >= r.Limits.PerNamespace:
				db.obstacle = queued("its namespace", r.Limits.PerNamespace)
			case s.Absent && !quotas.fits(ctx, s.model):
				db.obstacle = &demand.Answer{State: demand.Queued, Message: "The namespace's ResourceQuota has no room for member " + s.Member}
			default:
				db.standIns = append(db.standIns, s)
				inAll++
				byNamespace[db.key.Namespace]++
				quotas.charge(s)
			}
		}
		if len(db.standIns) > 0 {
			db.obstacle = nil // The others get their turn as these are placed.
		}
	}
}

func queued(scope string, limit int) *demand.Answer {
	message := fmt.Sprintf("No node is asked for yet, since %s has its limit of %d requests", scope, limit)
	return &demand.Answer{State: demand.Queued, Message: message}
}

// standInsFor returns those that a database's caps allow at one time.
func (r *Reconciler) standInsFor(db *database, existing map[string]*v1.Pod) []*standIn {
	// A member that has a stand-in keeps it, and one that has a pod comes before one that has none.
	rank := func(n need) int {
		switch {
		case existing[standInName(db.key, n.Member)] != nil:
			return 0
		case !n.Absent:
			return 1
		default:
			return 2
		}
	}
	needs := r.needsOf(db)
	slices.SortStableFunc(needs, func(a, b need) int { return cmp.Compare(rank(a), rank(b)) })

	// Members that select different nodes, as one for each zone, do not wait for each other.
	var standIns []*standIn
	byKind := map[string][]need{}
	for _, n := range needs {
		if n.Spread == nil {
			standIns = append(standIns, r.newStandIn(db, n))
		} else {
			kind := r.kindOf(n)
			byKind[kind] = append(byKind[kind], n)
		}
	}
	var spread []*standIn
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		spread = append(spread, r.spreadOut(db, byKind[kind], len(byKind) == 1, existing)...)
	}
	if len(spread) == 1 && spread[0].domain == "" {
		spread[0].spreadKey = "" // It has nothing to keep apart from.
	}
	return append(standIns, spread...)
}

// kindOf is the same for the members that select the same nodes. Of those that ask for a node to learn from, only the zones
// count: nothing else would keep their nodes out of one zone.
func (r *Reconciler) kindOf(n need) string {
	selector := demand.OfPod(n.model, r.Groups.Fleet().NamesNode)
	if n.Spread.Key != "" {
		return fmt.Sprint(selector)
	}
	isNoZone := func(r v1.NodeSelectorRequirement) bool { return !prospect.IsZoneKey(r.Key) }
	return fmt.Sprint("to learn from ", slices.DeleteFunc(slices.Concat(selector...), isNoZone))
}

// needsOf returns one for each member, in the order of their names. Of the requests for the start of the whole group, only
// the latest counts. A member's own request overrules that, and its move's overrules both.
func (r *Reconciler) needsOf(db *database) []need {
	var start *demand.Request
	var requests []*demand.Request
	var moves []*waiter
	for _, w := range db.asking {
		switch {
		case w.move != nil:
			moves = append(moves, w)
		case !w.request.Start:
			requests = append(requests, &w.request)
		case start == nil || w.request.At.After(start.At):
			start = &w.request
		}
	}
	if start != nil {
		requests = slices.Insert(requests, 0, start)
	}

	byMember := map[string]need{}
	for _, request := range requests {
		for _, want := range request.Wants {
			model := r.Groups.Index.Pod(db.key.Namespace, want.Pod)
			if model != nil && (want.Absent || isWaiting(model)) {
				byMember[want.Member] = need{Want: want, request: request, model: modelOf(want, model)}
			}
		}
	}
	for _, w := range moves {
		if n, found := r.needOfMove(w); found {
			byMember[n.Member] = n
		}
	}
	return slices.SortedFunc(maps.Values(byMember), func(a, b need) int { return cmp.Compare(a.Member, b.Member) })
}

// modelOf returns the pod that a want's stand-in is to be like, from the one that the want names.
func modelOf(want demand.Want, named *v1.Pod) *v1.Pod {
	if want.Unlike == nil {
		return named
	}
	// No limit can be below its request, and a quota may count limits.
	resources := v1.ResourceRequirements{Requests: want.Unlike.Requests, Limits: want.Unlike.Requests}
	selects := &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: want.Unlike.Selects.Affinity()}
	return &v1.Pod{ObjectMeta: named.ObjectMeta, Spec: v1.PodSpec{
		Containers:        []v1.Container{{Resources: resources}},
		Affinity:          &v1.Affinity{NodeAffinity: selects},
		Tolerations:       named.Spec.Tolerations,
		PriorityClassName: named.Spec.PriorityClassName,
	}}
}

// spreadOut returns stand-ins for as many members of one kind as may get their nodes at once, by the latest of their requests.
// Unless they are all that wait, they cannot tell how much of a domain's room is theirs.
func (r *Reconciler) spreadOut(db *database, needs []need, areAll bool, existing map[string]*v1.Pod) []*standIn {
	latest := slices.MaxFunc(needs, func(a, b need) int {
		return cmp.Or(a.request.At.Compare(b.request.At), cmp.Compare(a.request.Placed, b.request.Placed))
	})
	spread := *latest.Spread
	if !areAll {
		spread.Cap = 0
	}
	domains := spread.Share(len(needs), r.occupancy(db, latest))

	// A stand-in stays in its domain while that is still wanted, so that the others need not be made again when one goes.
	var standIns []*standIn
	take := func(n need, isSuitable func(domain string) bool) bool {
		i := slices.IndexFunc(domains, isSuitable)
		if i < 0 {
			return false
		}
		s := r.newStandIn(db, n)
		s.spreadKey = latest.Spread.Key
		s.domain = domains[i]
		standIns = append(standIns, s)
		domains = slices.Delete(domains, i, i+1)
		return true
	}
	var unplaced []need
	for _, n := range needs {
		old := existing[standInName(db.key, n.Member)]
		stays := take(n, func(domain string) bool { return old != nil && domain == old.Annotations[domainKey] })
		if !stays {
			unplaced = append(unplaced, n)
		}
	}
	for _, n := range unplaced {
		take(n, func(domain string) bool { return domain == "" || slices.Contains(n.Spread.Open, domain) })
	}
	return standIns
}

// occupancy counts the members in each domain of a need's spread. It is taken from the same cache as the waiters, and not
// from their requests, so that a member counts as waiting or as placed but never as neither.
func (r *Reconciler) occupancy(db *database, n need) map[string]int {
	if n.Spread.Cap == 0 {
		return nil
	}
	occupied := map[string]int{}
	for _, member := range n.besideItself(r.Groups.Database(db.key).Counted()) {
		occupied[demand.DomainOf(member, n.Spread.Key, r.Groups.Node, r.Groups.Index.Volume)]++
	}
	for _, name := range n.request.Planned {
		if node := r.Groups.Node(name); node != nil {
			occupied[node.Labels[n.Spread.Key]]++
		}
	}
	return occupied
}

// standInName is the same for a member whatever its pod, so it can never have two.
func standInName(key group.Key, member string) string {
	return "stand-in-" + digest(key.String()+"\x00"+member)
}

// digest returns a text that is fit for a name or a label.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
