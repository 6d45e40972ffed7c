package group

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
)

// Some controllers make a database's pods in turn. An OrderedReady StatefulSet makes none beyond an ordinal that is not ready,
// and an operator whose recogniser says oneAtATime makes none at all while one is Pending.

// OneAtATime reports whether the database's operator makes no pod while another is Pending.
func (d *Database) OneAtATime() bool { return d.Recogniser != nil && d.Recogniser.OneAtATime }

// Blockers returns the members whose pods have no node, and must run before an absent member gets a pod.
func (d *Database) Blockers(absent *Member) []*Member {
	var blockers []*Member
	for _, m := range d.Members {
		isPending := live(m.Pod) && m.Node == ""
		if isPending && m != absent && (d.OneAtATime() || m.precedes(absent)) {
			blockers = append(blockers, m)
		}
	}
	return blockers
}

// precedes reports whether an OrderedReady StatefulSet makes the member's pod before another's.
func (m *Member) precedes(other *Member) bool {
	if m.set == nil || m.set != other.set || m.set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		return false
	}
	_, own := splitOrdinal(m.podName)
	_, others := splitOrdinal(other.podName)
	return own < others
}

// Away reports whether the member has a copy, is expected back, and has no pod but one that is terminating.
func (m *Member) Away() bool {
	isExpected := !m.Lost && !m.Leaving && !m.Presumed
	return isExpected && !live(m.Pod) && m.HasData() && !m.Bootstrapping
}

// Coming returns the members that are on no node only because the database is still being built. Nobody has to act on them.
func (x *Index) Coming(db *Database) []*Member {
	hasCopy := slices.ContainsFunc(db.Members, func(m *Member) bool { return m.HasData() && !m.Bootstrapping })
	var coming, unmade []*Member
	isBuilding := false
	for _, m := range db.Members {
		switch {
		case m.Lost:
		case m.Pod == nil && db.Key.Kind == KindClaims:
			coming = append(coming, m) // Its StatefulSet is still to be made.
		case m.Pod == nil && len(m.Claims) == 0:
			unmade = append(unmade, m)
		case m.Node != "":
			isBuilding = isBuilding || m.Bootstrapping || x.hasJustBootstrapped(db, m)
		case hasCopy && x.isRefused(m.Pod):
			// It is not on its way, and the copies that there are lack it.
		case m.Bootstrapping && !x.hasFailedToBootstrap(db, m), x.hasJustBootstrapped(db, m):
			coming = append(coming, m)
			isBuilding = true
		}
	}
	for _, m := range unmade {
		if isBuilding || db.awaitsItsTurn(m) {
			coming = append(coming, m)
		}
	}
	return coming
}

// hasJustBootstrapped reports whether a member's finished Job is still there. That tells only of an operator that builds one
// member at a time, and removes its Jobs when all are done.
func (x *Index) hasJustBootstrapped(db *Database, m *Member) bool {
	return db.OneAtATime() && x.hasBootstrapPod(db, m, v1.PodSucceeded)
}

func (x *Index) hasFailedToBootstrap(db *Database, m *Member) bool {
	return m.Pod == nil && x.hasBootstrapPod(db, m, v1.PodFailed) && !x.hasBootstrapPod(db, m, v1.PodSucceeded)
}

// hasBootstrapPod reports whether a bootstrap pod in a phase mounts one of a member's claims.
func (x *Index) hasBootstrapPod(db *Database, m *Member, phase v1.PodPhase) bool {
	matches := func(pod *v1.Pod) bool { return pod.Status.Phase == phase && x.Bootstraps(db, pod) }
	return slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool { return slices.ContainsFunc(x.Mounting(claim), matches) })
}

// isRefused reports whether a scheduler has found no node for a pod, which may be nil. One that came before its claims is
// refused for a moment, and does not count.
func (x *Index) isRefused(pod *v1.Pod) bool {
	if pod == nil {
		return false
	}
	_, hasItsClaims := x.ClaimsOf(pod)
	return hasItsClaims && slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodScheduled && c.Reason == v1.PodReasonUnschedulable
	})
}

// awaitsItsTurn reports whether a member that has never had its claims comes after one that is starting on its node.
func (d *Database) awaitsItsTurn(unmade *Member) bool {
	if unmade.set == nil || len(unmade.set.Spec.VolumeClaimTemplates) == 0 {
		return false
	}
	return slices.ContainsFunc(d.Members, func(m *Member) bool { return m.precedes(unmade) && live(m.Pod) && m.Node != "" && !m.Serving() })
}
