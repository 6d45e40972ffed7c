package check

import (
	"cmp"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/source/autoscalers"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// autoscaler says whether members wait for the nodes that may come, and whether they get and keep them.
func (c *checker) autoscaler() {
	signs := autoscalers.Fixed(c.Others).Signs(cmp.Or(c.Now, time.Now()))
	for _, node := range c.Nodes {
		signs.Marks.Add(node)
	}
	offers := signs.Offers()
	if len(offers) == 0 && len(signs.Present()) == 0 {
		c.unseenAutoscaler()
		return
	}

	for i := range signs.Pools {
		c.expiry(&signs.Pools[i])
		c.zonesOfPool(&signs, &signs.Pools[i])
	}
	if len(offers) > 0 {
		c.otherwise("a member waits for a node in a zone of its own, because %s", offers[0].Cause)
	}
	c.otherwise("it can add no node at present, so members take the nodes that exist")
	c.unansweredAutoscaler(&signs)
}

// unansweredAutoscaler warns if Berth's scheduler runs beside an autoscaler without the controller's help.
func (c *checker) unansweredAutoscaler(signs *prospect.Signs) {
	leases := c.leases()
	now := c.now(leases)
	isTaking := func(lease *coordinationv1.Lease) bool {
		return lease.Name == demand.Lease && now.Sub(lease.Spec.RenewTime.Time) < demand.LeaseDuration
	}
	present := signs.Present()
	if len(present) == 0 || c.stateOfLease(c.Lease, leases, now) != leaseHeld || slices.ContainsFunc(leases, isTaking) {
		return
	}
	c.report(Warning, "%s runs here, but nothing asks it for members' nodes or keeps it from their local disks; "+
		"run berth-controller, with controller.autoscaler other than None", present[0].Title())
}

// unseenAutoscaler is for a cluster in which the scheduler finds none. Where a name hints at one, a group without survive
// settles for the domains that have nodes.
func (c *checker) unseenAutoscaler() {
	sign := c.autoscalerSign()
	if sign == "" {
		c.report(OK, "no sign of one; if nodes come on demand all the same, name it in controller.autoscaler, or set survive in defaultPolicy")
		return
	}
	withSurvive, withoutSurvive := c.policiesBySurvive()
	survive := policy.Resolve(nil, c.DefaultPolicy, policy.Operator{}, nil).Survive
	switch {
	case survive == "":
		outside := ""
		if len(withSurvive) > 0 {
			outside = " outside PlacementPolicy " + text.List(withSurvive, "and")
		}
		c.report(Warning, "nodes seem to come on demand (%s), and survive is not set%s, so a group would settle for the nodes "+
			"that exist; set survive: %s in defaultPolicy", sign, outside, v1.LabelTopologyZone)
	case len(withoutSurvive) > 0:
		c.report(Warning, "nodes seem to come on demand (%s), and PlacementPolicy %s has survive: None, "+
			"so its groups would settle for the nodes that exist; set survive: %s there", sign, text.List(withoutSurvive, "and"), survive)
	default:
		c.reportUnread(snapshot.Policies)
		c.otherwise("%s, and defaultPolicy says to survive %s", sign, survive)
	}
}

// policiesBySurvive names the policies that set survive, and those that unset it. It leaves out those that are not valid.
func (c *checker) policiesBySurvive() (with, without []string) {
	for _, stored := range c.Policies {
		if policy.Compile(stored).Err != nil {
			continue
		}
		name := stored.Namespace + "/" + stored.Name
		if stored.Spec.Survive == berth.SurviveNone {
			without = append(without, name)
		} else if stored.Spec.Survive != "" {
			with = append(with, name)
		}
	}
	return with, without
}

// autoscalerSign returns a hint that nodes come on demand which the scheduler does not go by, or "".
func (c *checker) autoscalerSign() string {
	for _, pod := range c.Pods {
		if isAutoscalerName(pod.Name) {
			return "there is a pod " + pod.Namespace + "/" + pod.Name
		}
	}
	for _, lease := range c.leases() {
		if isAutoscalerName(lease.Name) {
			return "there is a lease " + lease.Namespace + "/" + lease.Name
		}
	}
	return ""
}

func isAutoscalerName(name string) bool {
	return strings.Contains(name, "cluster-autoscaler") || strings.HasPrefix(name, "karpenter")
}
