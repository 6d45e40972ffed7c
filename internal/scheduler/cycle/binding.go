package cycle

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// A profile may have any of Berth's plugins without the others, so several of them call each method here. The first call
// does the work.

// Reserve takes a node's room and disk for the candidate. It writes nothing to the API.
func (c *Candidate) Reserve(node string) *fwk.Status {
	why := c.state.Promises.Reserve(c.Subject, &c.Storage, node)
	if why != nil {
		// An error has the pod tried again after its back-off, without waiting for an event.
		return c.Refuse(fwk.Error, why)
	}
	c.reserved = true
	return nil
}

// Unreserve gives back what Reserve took. The framework also calls it if Reserve has failed, here or in another plugin.
func (c *Candidate) Unreserve() {
	if c.reserved {
		c.state.Promises.Unreserve(c.Pod)
	} else {
		c.state.Promises.Refused(c.Pod)
	}
}

// RecheckPreFlight is the PreBindPreFlight of a plugin that calls Recheck. A pod that waits for nothing is bound at once,
// and skipping it saves a write of its nominated node.
func (c *Candidate) RecheckPreFlight() (*fwk.PreBindPreFlightResult, *fwk.Status) {
	isUnbound := func(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName == "" }
	needsVolume := slices.ContainsFunc(c.Storage.Claims, isUnbound)
	needsDevice := len(c.Pod.Spec.ResourceClaims) > 0
	if c.PartOfStart || needsVolume || needsDevice {
		return &fwk.PreBindPreFlightResult{}, nil
	}
	return &fwk.PreBindPreFlightResult{}, fwk.NewStatus(fwk.Skip)
}

// Recheck refuses a reserved pod whose plan has been given up, or whose node has filled up.
func (c *Candidate) Recheck() *fwk.Status {
	why := c.state.Promises.Recheck(c.Pod)
	if why != nil {
		return c.Refuse(fwk.Unschedulable, why)
	}
	return nil
}
