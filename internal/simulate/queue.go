package simulate

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// maxWithdrawals is how often a pod may be sent back from Permit before it is left Pending.
const maxWithdrawals = 3

// entry is a pod that waits for the scheduler.
type entry struct {
	pod *v1.Pod
	// since orders pods of one priority. A set's pods have its time, since its first pod takes seats for the others.
	since       time.Time
	refused     bool
	withdrawals int
}

// fillQueue finds the work that the snapshot holds for Berth: pending pods, and sets that lack pods.
func (s *Simulation) fillQueue() {
	index := s.Cluster.Index
	var claims []*v1.PersistentVolumeClaim
	for _, obj := range index.Claims.List() {
		if claim := obj.(*v1.PersistentVolumeClaim); s.IsNew(claim) || claim.Spec.VolumeName == "" {
			claims = append(claims, claim)
		}
	}
	// They compete for volumes, and those that name one come first.
	slices.SortFunc(claims, func(a, b *v1.PersistentVolumeClaim) int {
		return cmp.Or(cmp.Compare(b.Spec.VolumeName, a.Spec.VolumeName), byAge(a, b))
	})
	for _, claim := range claims {
		s.storeClaim(claim.DeepCopy())
	}
	for _, obj := range index.Pods.List() {
		pod := obj.(*v1.Pod)
		since := pod.CreationTimestamp.Time
		if set := s.SetOf(pod); set != nil {
			since = set.CreationTimestamp.Time
		}
		s.enqueue(pod, since)
	}
	for _, obj := range index.StatefulSets.List() {
		if set := obj.(*appsv1.StatefulSet); s.profileOf(&set.Spec.Template.Spec) != nil && set.DeletionTimestamp == nil {
			s.sets = append(s.sets, newController(set))
		}
	}
	slices.SortFunc(s.sets, func(a, b *controller) int { return byAge(a.set, b.set) })
	s.advanceSets()
}

func byAge(a, b metav1.Object) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetNamespace(), b.GetNamespace()),
		cmp.Compare(a.GetName(), b.GetName()))
}

// SetOf returns the StatefulSet that controls a pod, or nil.
func (s *Simulation) SetOf(pod *v1.Pod) *appsv1.StatefulSet {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "StatefulSet" {
		return nil
	}
	return s.Set(pod.Namespace, owner.Name)
}

// Set returns the named StatefulSet, or nil.
func (s *Simulation) Set(namespace, name string) *appsv1.StatefulSet {
	obj, _, _ := s.Cluster.Index.StatefulSets.GetByKey(namespace + "/" + name) // A store does not fail.
	set, _ := obj.(*appsv1.StatefulSet)
	return set
}

func (s *Simulation) advanceSets() {
	s.sets = slices.DeleteFunc(s.sets, func(c *controller) bool {
		s.advance(c)
		return c.next >= c.end
	})
}

func (s *Simulation) enqueue(pod *v1.Pod, since time.Time) {
	if pod.Spec.NodeName != "" || s.profileOf(&pod.Spec) == nil || pod.DeletionTimestamp != nil {
		return
	}
	s.createEphemeralClaims(pod)
	if len(pod.Spec.SchedulingGates) == 0 {
		s.queue = append(s.queue, &entry{pod: pod, since: since})
	}
}

func (e *entry) compare(other *entry) int {
	a, b := e.pod, other.pod
	return cmp.Or(cmp.Compare(corev1helpers.PodPriority(b), corev1helpers.PodPriority(a)), e.since.Compare(other.since),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
}

// next returns the first pod that has not been refused in this round, or nil.
func (s *Simulation) next() (first *entry) {
	for _, e := range s.queue {
		if !e.refused && (first == nil || e.compare(first) < 0) {
			first = e
		}
	}
	return first
}

// Run schedules until no more pods can be placed or, if stop is set, until it is that pod's turn.
func (s *Simulation) Run(ctx context.Context, stop *v1.Pod) error {
	ctx = quiet(ctx)
	for changed := true; changed; {
		changed = false
		for e := s.next(); e != nil; e = s.next() {
			if stop != nil && e.pod.UID == stop.UID {
				return nil
			}
			placed, err := s.schedule(ctx, e)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			changed = s.settlePermits(ctx) || placed || changed
			if placed {
				s.advanceSets()
			}
		}
		// What was placed in this round may be what a refused pod's affinity asks for.
		for _, e := range s.queue {
			e.refused = false
		}
	}
	return nil
}

// settlePermits sends back the pods whose plan was withdrawn while they waited, and reports whether there were any.
func (s *Simulation) settlePermits(ctx context.Context) (withdrawn bool) {
	s.atPermit = slices.DeleteFunc(s.atPermit, func(e *entry) bool {
		if s.State.Promises.Recheck(e.pod) == nil {
			return false
		}
		s.unreserve(ctx, s.placed[e.pod.UID])
		if e.withdrawals++; e.withdrawals < maxWithdrawals {
			s.queue = append(s.queue, e)
		}
		withdrawn = true
		return true
	})
	if s.State.Promises.Count().Waiting == 0 {
		s.atPermit = nil
	}
	return withdrawn
}
