package cycle

import (
	"time"

	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// WaitForRoomUntil keeps a pod from the nodes that lack the room for a volume that follows it, and has it tried again when
// that ends. It ends because the pod can also run without: it then reaches its data over the network.
func (c *Candidate) WaitForRoomUntil(deadline time.Time) {
	if !c.state.Clock.Now().Before(deadline) || !c.state.Ledger.Follows(c.Storage.Claims...) {
		return
	}
	c.Storage.WaitsForRoom = true
	c.state.Waker.Subscribe(c.Pod, requeue.Database(c.Key))
	c.state.Horizon.WakeAt(c.Key, deadline)
}

const ratingsKey fwk.StateKey = "berth.dev/ratings"

// Ratings say how well a pod's volumes suit the nodes that are being scored, by the node's name.
type Ratings map[string]ledger.Rating

// Clone implements fwk.StateData.
func (r Ratings) Clone() fwk.StateData { return r }

// Write makes them the ratings of a cycle.
func (r Ratings) Write(cycleState fwk.CycleState) { cycleState.Write(ratingsKey, r) }

// RatingsIn returns the ratings of a cycle. They are nil if its pod takes no disk, or its profile does not score that.
func RatingsIn(cycleState fwk.CycleState) Ratings {
	data, _ := cycleState.Read(ratingsKey) // The error says that it is missing.
	ratings, _ := data.(Ratings)
	return ratings
}
