package probe

import (
	"context"

	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// nearData returns the nodes that are near the pod's data: see ledger.Ledger.NearData.
func (b *Probe) nearData() *topology.NodeSet {
	return b.prober.state.Ledger.NearData(b.Storage().Claims, b.prober.fleet)
}

// Home returns the one node that is near the pod's data, if the ranking allows it and the pod fits there.
func (b *Probe) Home(ctx context.Context, ranking *survival.Ranking) (node int, found bool) {
	near := b.nearData()
	if near.Len() != 1 || !ranking.Nodes().Has(near.First()) || !ranking.Allows(near.First()) {
		return 0, false
	}
	return near.First(), b.FitsAny(ctx, near)
}

// FitsAny reports whether the filters and the extenders pass the pod on one of some nodes.
func (b *Probe) FitsAny(ctx context.Context, nodes *topology.NodeSet) bool {
	for node := range nodes.All() {
		if b.Filter(ctx, node).IsSuccess() && len(b.askExtenders([]entry{{node: int32(node)}})) > 0 {
			return true
		}
	}
	return false
}

// WithRoom runs a search among the nodes with room for the volumes that follow the pod, for a pod that no longer waits for one.
// For any other pod it returns false at once, since a plain search would be the same.
func (b *Probe) WithRoom(search func() (found bool)) bool {
	request := b.Storage()
	if request.WaitsForRoom || !b.prober.state.Ledger.Follows(request.Claims...) {
		return false
	}
	// The pod can do without, so a lack of room is no reason to give for its waiting.
	refused := request.Refused
	request.Refused = nil
	request.WaitsForRoom = true
	found := search()
	request.Refused = refused
	request.WaitsForRoom = false
	return found
}
