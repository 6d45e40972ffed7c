package promises

import (
	"iter"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/filters"
)

// Domain is the nodes on which a label has one value.
type Domain struct {
	Key, Value string
}

// Closed returns the domains, wider than a node, that a pod must stay out of: a member will come there, and the required
// anti-affinity of one is against the other. The subject is tried again when such a seat ends. It costs nothing unless
// the pod or some member has such a term.
func (p *Promises) Closed(n Newcomer) map[Domain]Taking {
	p.mu.RLock()
	defer p.mu.RUnlock()
	set := p.FiltersOf(n.Pod)
	terms := fwk.GetPodAntiAffinityTerms(n.Model.Spec.Affinity)
	own := set.AntiAffinity(n.Model.Namespace, terms)
	seats := maps.Keys(p.farReaching)
	if slices.ContainsFunc(terms, isWide) {
		seats = p.allSeats()
	}

	var closed map[Domain]Taking
	for s := range seats {
		if !s.holdsAgainst(n.Subject, n.Priority) {
			continue
		}
		keys := own.Against(s.namespace(), s.labels)
		mayRepel := s.mayRepel(n.Model.Namespace)
		if (len(keys) == 0 && !mayRepel) || p.isPresent(s) || !p.couldCome(s, set) {
			continue
		}
		for _, key := range append(keys, s.repels(set, n.Model.Namespace, n.Model.Labels)...) {
			domain, isCertain := p.domainOf(s, key)
			if !isCertain {
				continue
			}
			if closed == nil {
				closed = map[Domain]Taking{}
			}
			closed[domain] = *s.taking(filters.Distance)
			p.waker.Subscribe(n.Pod, requeue.SeatOn(s.node))
		}
	}
	return closed
}

func (p *Promises) allSeats() iter.Seq[*seat] {
	return func(yield func(*seat) bool) {
		for _, rec := range p.records {
			for s := range rec.allSeats {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// isPresent reports whether a seat's pod is bound, so that InterPodAffinity sees it. It asks the store, which loses a pod
// before the snapshot does, and before the seat is told.
func (p *Promises) isPresent(s *seat) bool {
	if s.phase != seatOccupied {
		return false
	}
	pod := p.objects.Pod(s.namespace(), s.podName)
	return pod != nil && pod.Spec.NodeName != ""
}

// couldCome reports whether any of its nodes could take a seat's member.
func (p *Promises) couldCome(s *seat, set *filters.Set) bool {
	for node := range p.nodesOf(s) {
		if p.isOfUseOn(s, node, set) {
			return true
		}
	}
	return false
}

// mayRepel reports, without parsing it, whether a seat's anti-affinity can concern the pods of a namespace.
func (s *seat) mayRepel(namespace string) bool {
	if namespace == s.namespace() {
		return len(s.antiAffinity) > 0
	}
	namesOthers := func(term v1.PodAffinityTerm) bool { return len(term.Namespaces) > 0 || term.NamespaceSelector != nil }
	return s.vetted && slices.ContainsFunc(s.antiAffinity, namesOthers)
}

// repels returns the topology keys by which a seat's anti-affinity keeps a pod away.
func (s *seat) repels(set *filters.Set, namespace string, labels map[string]string) []string {
	if !s.mayRepel(namespace) {
		return nil
	}
	return set.AntiAffinity(s.namespace(), s.antiAffinity).Against(namespace, labels)
}

// domainOf returns the domain of a key that a seat's member will come to, if all its nodes are in one. A single node is
// left to TakenOn.
func (p *Promises) domainOf(s *seat, key string) (domain Domain, isCertain bool) {
	if key == v1.LabelHostname {
		return Domain{}, false
	}
	for node := range p.nodesOf(s) {
		value, labelled := node.Labels[key]
		if !labelled || (isCertain && value != domain.Value) {
			return Domain{}, false
		}
		domain = Domain{Key: key, Value: value}
		isCertain = true
	}
	return domain, isCertain
}
