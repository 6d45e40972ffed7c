package promises

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	quota "k8s.io/apiserver/pkg/quota/v1"
	corequota "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/scheduler/requeue"
)

// The API server holds pods and claims to their namespace's quotas, but knows nothing of seats. So the seats that have no
// pod keep their room only as far as it would admit their pods and claims, all together.

// These are the API server's. The first reads the time only of a pod that is being deleted.
var (
	podEvaluator   = corequota.NewPodEvaluator(nil, clock.RealClock{})
	claimEvaluator = corequota.NewPersistentVolumeClaimEvaluator(nil)
)

// vacancy is a seat without a pod, and what filling it would count against a quota.
type vacancy struct {
	seat  *seat
	pod   *v1.Pod
	usage v1.ResourceList
	// overQuota is the outcome.
	overQuota bool
}

// QuotaChanged has the seats of a namespace held to its quotas again.
func (p *Promises) QuotaChanged(namespace string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unbounded.Insert(namespace)
}

// boundByQuotas judges the namespaces that have changed. It may have to sum all their pods, which it does without the lock.
func (p *Promises) boundByQuotas() {
	unbounded := p.takeUnbounded()
	pods := sync.OnceValue(func() map[string][]*v1.Pod { return p.objects.PodsIn(sets.KeySet(unbounded)) })
	for namespace, seats := range unbounded {
		vacancies := p.vacanciesOf(seats)
		quotas := p.quotas.In(namespace)
		// A quota's status is cheap to read, but counts too much: a pod that has just been deleted, and the controller's
		// placeholder for the very seat. So before any seat is given up, the pods are counted.
		allFit := admitByStatus(vacancies, quotas)
		if !allFit {
			admitByPods(vacancies, quotas, slices.DeleteFunc(pods()[namespace], p.keepsNoRoom))
		}

		p.mu.Lock()
		for _, v := range vacancies {
			p.setOverQuota(v.seat, v.overQuota)
		}
		p.mu.Unlock()
	}
}

// seatCopy is a seat, and how it was when the lock was held.
type seatCopy struct {
	original *seat
	seat
	isSecond bool
}

// isSecond reports whether a seat is a successor's, and the one that its member has left is held to the quotas for both.
func (s *seat) isSecond() bool {
	left := s.record.seats[s.member]
	return s.phase == seatMoving && left != nil && left.isEmpty() && left.node != "" && !left.overQuota
}

// takeUnbounded returns the empty seats of the namespaces that have changed, if a quota bounds them or has done so.
func (p *Promises) takeUnbounded() map[string][]seatCopy {
	p.mu.Lock()
	defer p.mu.Unlock()
	withQuota := sets.New[string]()
	for namespace := range p.unbounded {
		if len(p.quotas.In(namespace)) > 0 {
			withQuota.Insert(namespace)
		}
	}
	seats := map[string][]seatCopy{}
	for rec := range p.timed {
		namespace := rec.key.Namespace
		if !p.unbounded.Has(namespace) {
			continue
		}
		for s := range rec.allSeats {
			if s.isEmpty() && s.node != "" && (withQuota.Has(namespace) || s.overQuota) {
				seats[namespace] = append(seats[namespace], seatCopy{original: s, seat: *s, isSecond: s.isSecond()})
			}
		}
	}
	clear(p.unbounded)
	return seats
}

// vacanciesOf puts first the seats that matter most: those of members with data, and of those the last to leave, which is
// the likeliest to be restarting.
func (p *Promises) vacanciesOf(seats []seatCopy) []vacancy {
	slices.SortFunc(seats, func(a, b seatCopy) int {
		return cmp.Or(
			cmp.Compare(a.urgency(), b.urgency()),
			cmp.Compare(a.age, b.age),
			strings.Compare(a.record.key.Name, b.record.key.Name),
			cmp.Compare(len(a.member), len(b.member)),
			strings.Compare(a.member, b.member))
	})
	vacancies := make([]vacancy, len(seats))
	for i := range seats {
		s := &seats[i]
		vacancies[i].seat = s.original
		if !s.isSecond && p.objects.Pod(s.namespace(), s.podName) == nil {
			vacancies[i].pod, vacancies[i].usage = p.usageOf(&s.seat)
		}
	}
	return vacancies
}

func (s *seat) urgency() int {
	if s.phase == seatAbsent {
		return 0
	}
	return 1
}

// usageOf returns a pod for a seat, and the least that it and the claims which it lacks would count.
func (p *Promises) usageOf(s *seat) (*v1.Pod, v1.ResourceList) {
	pod := s.size.Phantom()
	pod.Spec.PriorityClassName = s.priorityClass
	resources := &pod.Spec.Containers[0].Resources
	resources.Limits = resources.Requests
	usage, _ := podEvaluator.Usage(pod) // It fails only for what is no pod.
	for _, claim := range s.expected {
		if p.objects.Claim(claim.Namespace, claim.Name) == nil {
			ofClaim, _ := claimEvaluator.Usage(claim) // It fails only for what is no claim.
			usage = quota.Add(usage, ofClaim)
		}
	}
	return pod, usage
}

func admitByStatus(vacancies []vacancy, quotas []*v1.ResourceQuota) (allFit bool) {
	used := make([]v1.ResourceList, len(quotas))
	for i, q := range quotas {
		if len(q.Status.Used) < len(q.Spec.Hard) {
			return false // Its controller has yet to count.
		}
		used[i] = q.Status.Used
	}
	return admit(vacancies, quotas, used)
}

func admitByPods(vacancies []vacancy, quotas []*v1.ResourceQuota, pods []*v1.Pod) {
	used := make([]v1.ResourceList, len(quotas))
	for i, q := range quotas {
		limited := quota.ResourceNames(q.Spec.Hard)
		notOfPods := quota.Difference(limited, podEvaluator.MatchingResources(limited))
		used[i] = quota.Add(quota.Mask(q.Status.Used, notOfPods), usedBy(pods, q))
	}
	admit(vacancies, quotas, used)
}

// keepsNoRoom is true of a pod that is gated for another scheduler, as a placeholder is.
func (p *Promises) keepsNoRoom(pod *v1.Pod) bool {
	return len(pod.Spec.SchedulingGates) > 0 && !p.profiles.Serves(pod)
}

func usedBy(pods []*v1.Pod, q *v1.ResourceQuota) v1.ResourceList {
	var used v1.ResourceList
	for _, pod := range pods {
		if isInScope(pod, q) {
			usage, _ := podEvaluator.Usage(pod) // It fails only for what is no pod.
			used = quota.Add(used, usage)
		}
	}
	return used
}

// isInScope reports whether a quota's scopes select a pod.
func isInScope(pod *v1.Pod, q *v1.ResourceQuota) bool {
	var scopes []v1.ScopedResourceSelectorRequirement
	for _, scope := range q.Spec.Scopes {
		scopes = append(scopes, v1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: v1.ScopeSelectorOpExists})
	}
	if q.Spec.ScopeSelector != nil {
		scopes = append(scopes, q.Spec.ScopeSelector.MatchExpressions...)
	}
	matching, err := podEvaluator.MatchingScopes(pod, scopes)
	return err == nil && len(matching) == len(scopes)
}

// admit adds the vacancies that fit to what is used of each quota, and marks the others. It reports whether all fit.
func admit(vacancies []vacancy, quotas []*v1.ResourceQuota, used []v1.ResourceList) (allFit bool) {
	allFit = true
	for i := range vacancies {
		v := &vacancies[i]
		if v.pod == nil {
			continue
		}
		after := slices.Clone(used)
		v.overQuota = false
		for j, q := range quotas {
			if !isInScope(v.pod, q) {
				continue
			}
			usage := quota.RemoveZeros(quota.Mask(v.usage, quota.ResourceNames(q.Spec.Hard)))
			after[j] = quota.Add(used[j], usage)
			fits, _ := quota.LessThanOrEqual(quota.Mask(after[j], quota.ResourceNames(usage)), q.Spec.Hard)
			v.overQuota = v.overQuota || !fits
		}
		if v.overQuota {
			allFit = false
		} else {
			copy(used, after)
		}
	}
	return allFit
}

// setOverQuota takes away what a seat keeps, or gives it back. The seat may have ended since it was judged.
func (p *Promises) setOverQuota(s *seat, overQuota bool) {
	if s.overQuota == overQuota || !s.isFiled() {
		return
	}
	s.overQuota = overQuota
	p.logger.V(2).Info("Held a seat to its quota", "group", s.record.key, "member", s.member, "node", s.node, "fits", !overQuota)
	switch {
	case !s.isAhead():
		p.marks.add(s.record.key) // Its disk follows at the next refresh.
	case overQuota:
		p.ledger.Release(s.hold)
	default:
		p.ledger.Seat(s.hold, s.disk, s.priority)
	}
	if overQuota {
		p.waker.Wake(requeue.SeatOn(s.node))
	}
}
