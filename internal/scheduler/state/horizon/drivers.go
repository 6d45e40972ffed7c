package horizon

import (
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/supply"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/requeue"
)

const (
	// An answer can cost a pass over all volumes, so it is kept for answerLifetime unless a driver shows up somewhere.
	answerLifetime = 5 * time.Second
	// interestLifetime is how long an answer is kept current after the last question. A waiting pod asks every five minutes.
	interestLifetime = 6 * time.Minute
)

// drivers is what is known of where the storage drivers run.
type drivers struct {
	// left has when a driver left a node's CSINode, as it does while it restarts.
	left map[registration]time.Time
	// answers are by storage class.
	answers map[string]*answer
}

type registration struct{ node, driver string }

// answer is the nodes that one class does not serve.
type answer struct {
	fleet    *topology.Fleet
	unserved *topology.NodeSet
	// found is zero once the answer is outdated.
	found, asked time.Time
}

func newDrivers() drivers {
	return drivers{left: map[registration]time.Time{}, answers: map[string]*answer{}}
}

// Unserved returns the nodes of a fleet that cannot have a volume of a class.
func (h *Horizon) Unserved(fleet *topology.Fleet, class *storagev1.StorageClass) *topology.NodeSet {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.clock.Now()
	a := h.drivers.answers[class.Name]
	if a == nil || a.fleet != fleet || a.found.IsZero() {
		a = &answer{fleet: fleet, unserved: h.traces().Unserved(fleet, class, now), found: now}
		h.drivers.answers[class.Name] = a
	}
	a.asked = now
	return a.unserved
}

func (h *Horizon) traces() supply.Traces {
	traces := h.objects.Traces()
	isRegistered := traces.Registered
	traces.Registered = func(node, driver string) bool {
		_, wasLately := h.drivers.left[registration{node: node, driver: driver}]
		return wasLately || isRegistered(node, driver)
	}
	return traces
}

// CSINodeChanged takes the old and the new version of a CSINode, either of which may be nil.
func (h *Horizon) CSINodeChanged(before, after *storagev1.CSINode) {
	if before != nil {
		h.noteDepartures(before, after)
	}
	h.ClassMayServeMore()
}

func (h *Horizon) noteDepartures(before, after *storagev1.CSINode) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, driver := range before.Spec.Drivers {
		isThisDriver := func(other storagev1.CSINodeDriver) bool { return other.Name == driver.Name }
		if after == nil || !slices.ContainsFunc(after.Spec.Drivers, isThisDriver) {
			h.drivers.left[registration{node: before.Name, driver: driver.Name}] = h.clock.Now()
		}
	}
}

// ClassMayServeMore outdates the answers that rule out a node. Call it when a pool or a pre-made volume appears.
func (h *Horizon) ClassMayServeMore() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range h.drivers.answers {
		if a.unserved.Len() > 0 {
			a.found = time.Time{}
		}
	}
}

// tickDrivers keeps the answers current, since they change with time alone.
func (h *Horizon) tickDrivers(now time.Time) {
	for r, at := range h.drivers.left {
		if now.Sub(at) >= prospect.Patience {
			delete(h.drivers.left, r)
		}
	}
	for name, a := range h.drivers.answers {
		class := h.objects.Class(name)
		if class == nil || now.Sub(a.asked) >= interestLifetime {
			delete(h.drivers.answers, name)
			continue
		}
		if now.Sub(a.found) < answerLifetime {
			continue
		}
		unserved := h.traces().Unserved(a.fleet, class, now)
		if !unserved.Equal(a.unserved) {
			h.waker.Wake(requeue.Nodes{})
		}
		a.unserved = unserved
		a.found = now
	}
}
