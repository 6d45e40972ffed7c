package group

import appsv1 "k8s.io/api/apps/v1"

// Some controllers make a database's pods in turn. An OrderedReady StatefulSet makes none beyond an ordinal that is not ready,
// and an operator whose recogniser says oneAtATime makes none at all while one is Pending.

// OneAtATime reports whether the database's operator makes no pod while another is Pending.
func (d *Database) OneAtATime() bool { return d.Recogniser != nil && d.Recogniser.OneAtATime }

// Blockers returns the members whose pods have no node, and must run before an absent member gets a pod.
func (d *Database) Blockers(absent *Member) []*Member {
	var blockers []*Member
	for _, m := range d.Members {
		isPending := live(m.Pod) && m.Node == ""
		if isPending && d.WouldBlock(m, absent) {
			blockers = append(blockers, m)
		}
	}
	return blockers
}

// WouldBlock reports whether a Pending pod of one member keeps another from getting its own.
func (d *Database) WouldBlock(pending, absent *Member) bool {
	return pending != absent && (d.OneAtATime() || pending.precedes(absent))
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
