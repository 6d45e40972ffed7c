package check

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/source/snapshot"
)

// leaseState is what the leases say of one program.
type leaseState int

const (
	leaseHeld leaseState = iota
	// leaseLapsed is for a lease that has been given up, or has not been renewed in time.
	leaseLapsed
	// leaseAbsent is for a lease that does not exist, and leaseUnread for one that may.
	leaseAbsent
	leaseUnread
)

// leases returns the leases of programs, as opposed to nodes. Each has a RenewTime.
func (c *checker) leases() []*coordinationv1.Lease {
	var leases []*coordinationv1.Lease
	for _, object := range c.Of(coordinationv1.Resource(snapshot.Leases)) {
		if object.GetNamespace() == v1.NamespaceNodeLease {
			continue
		}
		lease, err := snapshot.Typed[coordinationv1.Lease](object)
		if err == nil && lease.Spec.RenewTime != nil {
			leases = append(leases, lease)
		}
	}
	return leases
}

// leasesUnread reports whether there may be more leases than were found.
func (c *checker) leasesUnread(found []*coordinationv1.Lease) bool {
	if _, missing := c.Missing[snapshot.Leases]; missing {
		return true
	}
	return c.fromFile() && len(found) == 0
}

// stateOfLease looks for a lease in every namespace, since a pod does not say where its scheduler runs.
func (c *checker) stateOfLease(name string, leases []*coordinationv1.Lease, now time.Time) leaseState {
	state := leaseAbsent
	if c.leasesUnread(leases) {
		state = leaseUnread
	}
	for _, lease := range leases {
		if lease.Name != name {
			continue
		}
		if isHeld(lease, now) {
			return leaseHeld
		}
		state = leaseLapsed
	}
	return state
}

func isHeld(lease *coordinationv1.Lease, now time.Time) bool {
	if ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
		return false
	}
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return now.Sub(lease.Spec.RenewTime.Time) < duration+patience
}
