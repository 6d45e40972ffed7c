package state

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

const candidateKey fwk.StateKey = "berth.dev/candidate"

// Candidate is who a scheduling cycle is about, as all of Berth's plugins see it. It changes only during PreFilter.
type Candidate struct {
	// Pod is the pod being scheduled, even in a probe for one of its siblings.
	Pod *v1.Pod
	// Key names its database. Member is empty for a pod that is no member.
	Key    group.Key
	Member string
	// Storage has its claims, its priority, and whether it has data.
	Storage ledger.Request
	// Incomplete is true if it mounts a claim that does not exist.
	Incomplete bool
	// Probe is true in a cycle that only asks where a member would fit.
	Probe bool
	// Gated is true if it may wait at Permit.
	Gated bool
	// Evicts, if set, are the only members that it may preempt.
	Evicts sets.Set[types.UID]

	findings *findings
	// reserved is set by Reserve, the one change after PreFilter.
	reserved bool
}

// findings are what the filters have learnt, for the event of a pod that fits nowhere.
type findings struct {
	mu      sync.Mutex
	closest *storage.Shortfall
	seat    atomic.Pointer[string]
}

// Clone implements fwk.StateData.
func (candidate *Candidate) Clone() fwk.StateData { return candidate }

// Candidate returns the candidate of a cycle. The first plugin to ask makes it.
func (c *Cluster) Candidate(ctx context.Context, state fwk.CycleState, pod *v1.Pod) (*Candidate, error) {
	if candidate := CandidateIn(state); candidate != nil {
		return candidate, nil
	}
	c.waker.Forget(pod.UID)
	c.waker.Subscribe(pod, anyNode{})
	if err := c.Sync(ctx); err != nil {
		return nil, err
	}
	claims, complete := c.Index.ClaimsOf(pod)
	placed := slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return !storage.Unplaced(claim) })
	candidate := &Candidate{Pod: pod, Key: c.keyOf(pod), Incomplete: !complete, findings: &findings{}}
	candidate.Storage = ledger.Request{
		Claims: claims, Priority: corev1helpers.PodPriority(pod),
		Refused: func(s *storage.Shortfall) {
			least := s.Needed
			if placed {
				least = math.MinInt64 // The room that is announced has this pod's other claims taken off already.
			}
			c.waker.SubscribeAbove(pod, roomIn(s.Class), least)
			candidate.findings.note(s)
		},
	}
	candidate.Write(state)
	return candidate, nil
}

// CandidateIn returns the candidate of a cycle, or nil before any of Berth's PreFilters has run.
func CandidateIn(state fwk.CycleState) *Candidate {
	data, _ := state.Read(candidateKey) // The error says that it is missing.
	candidate, _ := data.(*Candidate)
	return candidate
}

// Write makes it the candidate of a cycle.
func (candidate *Candidate) Write(state fwk.CycleState) { state.Write(candidateKey, candidate) }

// IsMember reports whether the pod belongs to a database.
func (candidate *Candidate) IsMember() bool { return candidate.Key.Kind != kindPod }

func (f *findings) note(s *storage.Shortfall) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closest == nil || s.Closer(f.closest) {
		f.closest = s
	}
}

// Seat describes a seat that has refused the candidate a node, or is empty.
func (candidate *Candidate) Seat() string { return ptr.Deref(candidate.findings.seat.Load(), "") }

// Shortfall returns the nearest miss of the storage rule, or nil.
func (candidate *Candidate) Shortfall() *storage.Shortfall {
	f := candidate.findings
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.closest
}

// TakeShortfall returns the nearest miss of the storage rule since the last call, or nil.
func (candidate *Candidate) TakeShortfall() *storage.Shortfall {
	f := candidate.findings
	f.mu.Lock()
	defer f.mu.Unlock()
	closest := f.closest
	f.closest = nil
	return closest
}
