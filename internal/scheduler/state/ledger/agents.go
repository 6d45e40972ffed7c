package ledger

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/storage"
)

// A figure of berth-agent's is a pool like any other. This file has what differs: no CSIDriver says that its class has
// figures, the agents say which classes share a disk, and the figure counts only while its agent is ready.

// ObserveAgent records a change of a pod that is or was an agent's, and ignores any other. Either version may be nil.
func (l *Ledger) ObserveAgent(before, after *v1.Pod) {
	former, wasAgent := measured.AgentIn(before)
	agent, isAgent := measured.AgentIn(after)
	if !wasAgent && !isAgent {
		return
	}

	l.mu.Lock()
	defer l.unlock()
	wasReady := l.agentIsReady(agent)
	if wasAgent {
		l.readyAgents[former].Delete(before.UID)
		if l.readyAgents[former].Len() == 0 {
			delete(l.readyAgents, former)
		}
	}
	if !isAgent || !measured.Vouches(after) {
		return
	}
	l.readyAgents[agent] = sets.New(after.UID).Union(l.readyAgents[agent])
	if !wasReady {
		for _, name := range l.measured.Names() {
			l.freed(name, anySize)
		}
	}
}

// readyAgents has the pods that vouch for each agent's figures. An agent with none is not in it.
type readyAgents map[measured.Agent]sets.Set[types.UID]

func (l *Ledger) agentIsReady(agent measured.Agent) bool { return l.readyAgents[agent].Len() > 0 }

// isCurrent reports whether a pool's figure can be gone by. That of a CSI driver always can.
func (l *Ledger) isCurrent(p *pool) bool {
	return p.measured == nil || (!p.hasProblem() && l.agentIsReady(p.measured.Agent))
}

func (p *pool) hasProblem() bool { return p.measured != nil && p.measured.Problem != "" }

// current returns those of some pools whose figures can be gone by.
func (l *Ledger) current(pools []*pool) []*pool {
	isOutdated := func(p *pool) bool { return !l.isCurrent(p) }
	if !slices.ContainsFunc(pools, isOutdated) {
		return pools
	}
	return slices.DeleteFunc(slices.Clone(pools), isOutdated)
}

// replaceMeasured notes what an agent now says of a pool, which is nil if its figure is no agent's, or is gone.
func (l *Ledger) replaceMeasured(p *pool, figure *measured.Figure) {
	if p.measured == nil && figure == nil {
		return
	}
	hadProblem := p.hasProblem()
	readOtherwise := l.measured.Replace(p.measured, figure)
	p.measured = figure
	if hadProblem != p.hasProblem() {
		l.freed(p.class, anySize)
	}
	if !readOtherwise {
		return
	}
	for name, c := range l.classes {
		before := c.reading
		l.reread(c, c.object)
		if c.reading.Measured != before.Measured || c.reading.Pool != before.Pool {
			l.freed(name, anySize)
		}
	}
}

// awaitsAgent reports whether a charge is missing from a figure that is not current.
func (l *Ledger) awaitsAgent(c *charge) bool {
	return slices.ContainsFunc(c.shares, func(s *share) bool { return s.covered < c.bytes && !l.isCurrent(s.pool) })
}

// poolsFor returns the pools that a want is checked against on a node. A member with data does not wait for an agent: it goes
// by the last figure, less all that has been made since.
func (l *Ledger) poolsFor(request *Request, w *want, node *v1.Node) []*pool {
	pools := l.classes[w.class.Name].poolsAt(node.Labels)
	if !request.Pinned {
		return l.current(pools)
	}
	return slices.DeleteFunc(pools, (*pool).hasProblem)
}

// wantsToCheck leaves out the volumes of measured classes that must not keep a member from its data. Their provisioner makes
// them whatever the figure says.
func (l *Ledger) wantsToCheck(request *Request, node *v1.Node, wants []want) []want {
	if !request.Pinned {
		return wants
	}
	hasNoChoice := request.DataOn == node.Name
	return slices.DeleteFunc(slices.Clone(wants), func(w want) bool {
		isScratch := storage.IsEphemeral(w.claim)
		switch {
		case !w.reading.Measured:
			return false
		case len(l.poolsFor(request, &w, node)) == 0:
			return hasNoChoice || isScratch
		default:
			return hasNoChoice && isScratch
		}
	})
}

// coveredBy returns how much of a fall of a pool's figure may be that of new volumes. An agent's figure also falls with every
// image and log, but it says how much is claimed.
func coveredBy(fall int64, before, after *measured.Figure) int64 {
	if before == nil || after == nil {
		return fall
	}
	return min(fall, max(after.Claimed-before.Claimed, 0))
}
