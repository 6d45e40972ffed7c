package requeue

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
)

// Pods end all the time, and few of those departures help a member that fits nowhere. So its cycle says which could.

// Room is some CPU and memory.
type Room struct{ MilliCPU, Memory int64 }

func (r Room) covers(other Room) bool {
	return r.MilliCPU >= other.MilliCPU && r.Memory >= other.Memory
}

// Vacancy is what a refused member needs of a departure.
type Vacancy struct {
	// Namespace is the member's.
	Namespace string
	// WithRules are those of the pods for which a node was sought, its own and its siblings', for which HasRules holds.
	WithRules []*v1.Pod
	// IsContended reports whether a node was refused for the pods on it.
	IsContended func(node string) bool
	// Least is no more than any of the members asks for.
	Least Room
	// Priority is the highest of theirs.
	Priority int32
}

// Departure is a pod that has left its node.
type Departure struct {
	Pod *v1.Pod
	// Room returns no less than the node has for a pod of a priority, which may preempt. It is called for each waiting pod.
	Room func(priority int32) Room
}

func (v *Vacancy) mayBeMetBy(d Departure) bool {
	// A pod without a node has had a nomination, which the event does not always name.
	if d.Pod.Spec.NodeName == "" {
		return true
	}
	isAboutIt := func(member *v1.Pod) bool { return hasRulesFor(member, d.Pod.Namespace) }
	if slices.ContainsFunc(v.WithRules, isAboutIt) || hasRulesFor(d.Pod, v.Namespace) {
		return true
	}
	return d.Room(v.Priority).covers(v.Least) && v.IsContended(d.Pod.Spec.NodeName)
}

// HasRules reports whether a pod has a required rule about other pods. Every rule may be about its own namespace.
func HasRules(pod *v1.Pod) bool { return hasRulesFor(pod, pod.Namespace) }

// hasRulesFor reports whether a pod has a required rule that may be about the pods of a namespace.
func hasRulesFor(pod *v1.Pod, namespace string) bool {
	isAbout := func(term v1.PodAffinityTerm) bool {
		return pod.Namespace == namespace || term.NamespaceSelector != nil || slices.Contains(term.Namespaces, namespace)
	}
	if slices.ContainsFunc(fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity), isAbout) {
		return true
	}
	if slices.ContainsFunc(fwk.GetPodAffinityTerms(pod.Spec.Affinity), isAbout) {
		return true
	}
	return pod.Namespace == namespace && DependsOnOtherPods(pod)
}

// Await says that a pod, which has just been refused, gains by no departure but those of a vacancy. That holds until it is
// woken or tried again.
func (w *Waker) Await(uid types.UID, vacancy *Vacancy) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if waiter := w.waiters[uid]; waiter != nil {
		waiter.vacancy = vacancy
	}
}

// MayGain reports whether a departure is worth another cycle to a pod.
func (w *Waker) MayGain(uid types.UID, d Departure) bool {
	vacancy, follows := w.vacancyOf(uid)
	return !follows && (vacancy == nil || vacancy.mayBeMetBy(d))
}

func (w *Waker) vacancyOf(uid types.UID) (_ *Vacancy, follows bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if waiter := w.waiters[uid]; waiter != nil {
		return waiter.vacancy, waiter.follows
	}
	return nil, false
}
