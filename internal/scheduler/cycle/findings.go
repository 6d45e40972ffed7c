package cycle

import (
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
)

// findings are what a cycle has learnt of why its pod does not fit. The framework passes on only messages, so the
// refusals behind them are kept here, for PostFilter and for a simulation.
type findings struct {
	mu sync.Mutex
	// closest is the nearest miss of the storage rule, on closestNode, and seat any one seat that was in the way.
	closest     *storage.Shortfall
	closestNode *v1.Node
	seat        *refusal.Seat

	refusal refusal.Refusal
	hints   []refusal.Refusal
}

func (f *findings) noteShortfall(shortfall *storage.Shortfall, node *v1.Node) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closest == nil || shortfall.Closer(f.closest) {
		f.closest = shortfall
		f.closestNode = node
	}
}

func (f *findings) noteSeat(seat *refusal.Seat) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seat = seat
}

// Shortfall returns the nearest miss of the storage rule, or nil.
func (c *Candidate) Shortfall() *refusal.Storage {
	// The ledger notes a shortfall with its own lock held, so it is not called with this one.
	c.findings.mu.Lock()
	closest := c.findings.closest
	node := c.findings.closestNode
	c.findings.mu.Unlock()
	if closest == nil {
		return nil
	}
	why := &refusal.Storage{Shortfall: *closest}
	if closest.InFlight > 0 {
		why.Holders = refusal.ClaimsSeenFrom(c.Pod.Namespace, c.state.Ledger.Holders(&c.Storage, closest.Class, node))
	}
	return why
}

// ForgetShortfall starts the search for the nearest miss anew.
func (c *Candidate) ForgetShortfall() {
	c.findings.mu.Lock()
	defer c.findings.mu.Unlock()
	c.findings.closest = nil
}

// Seat returns a seat that has kept the candidate from a node, or nil.
func (c *Candidate) Seat() *refusal.Seat {
	c.findings.mu.Lock()
	defer c.findings.mu.Unlock()
	return c.findings.seat
}

// Refuse records and logs why the pod as a whole is refused, and returns the status that says so. The code is
// Unschedulable if preemption might help, and otherwise UnschedulableAndUnresolvable.
func (c *Candidate) Refuse(code fwk.Code, why refusal.Refusal) *fwk.Status {
	c.findings.mu.Lock()
	defer c.findings.mu.Unlock()
	c.findings.refusal = why
	return fwk.NewStatus(code, c.log("Refused a pod", why))
}

// Hint records and logs what a PostFilter adds to the event of a pod that every node has refused, and returns the status
// that says so. With the code UnschedulableAndUnresolvable, no later PostFilter runs.
func (c *Candidate) Hint(code fwk.Code, hints ...refusal.Refusal) *fwk.Status {
	c.findings.mu.Lock()
	defer c.findings.mu.Unlock()
	var messages []string
	for _, hint := range hints {
		c.findings.hints = append(c.findings.hints, hint)
		messages = append(messages, c.log("Found no node for a pod", hint))
	}
	return fwk.NewStatus(code, messages...)
}

// log logs a refusal, and returns its message.
func (c *Candidate) log(what string, why refusal.Refusal) string {
	message := why.Words().Message
	c.logger.V(3).Info(what, "pod", klog.KObj(c.Pod), "group", c.Key, "reason", why.Reason(), "message", message)
	return message
}

// Refusal returns what Refuse was last given, or nil.
func (c *Candidate) Refusal() refusal.Refusal {
	c.findings.mu.Lock()
	defer c.findings.mu.Unlock()
	return c.findings.refusal
}

// Hints returns what Hint has been given, in order.
func (c *Candidate) Hints() []refusal.Refusal {
	c.findings.mu.Lock()
	defer c.findings.mu.Unlock()
	return slices.Clone(c.findings.hints)
}
