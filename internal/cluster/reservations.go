package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/group"
	"berth.dev/berth/internal/storage"
)

// reservation is a pod from Reserve until the informer shows it bound, or until Unreserve.
type reservation struct {
	pod      *v1.Pod
	node     string
	requests Resources
	key      group.Key
	// record and member are unset for a pod that is no member.
	record *record
	member string
	// waitsFor is the plugin that holds it at Permit, until it is released.
	waitsFor string
	released bool
	// deadline is when it stops waiting. The framework's timer runs by the real clock.
	deadline time.Time
	// withdrawn is why its plan was given up.
	withdrawn string
	bound     bool
}

// Reserve takes a node's room and disk for a candidate, in place of its planned seat. A second call does nothing.
func (c *Cluster) Reserve(candidate *Candidate, nodeName string) *fwk.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	pod := candidate.Pod
	if c.reservations[pod.UID] != nil {
		return nil
	}
	node := c.Node(nodeName)
	if node == nil {
		return fwk.AsStatus(fmt.Errorf("node %s no longer exists", nodeName))
	}
	if shortfall := c.Ledger.Reserve(string(pod.UID), &candidate.Storage, node); shortfall != nil {
		return fwk.AsStatus(fmt.Errorf("the disk of node %s was taken meanwhile: %s", nodeName, shortfall.Explain()))
	}
	c.waker.Forget(pod.UID)
	candidate.reserved = true
	r := &reservation{pod: pod, node: nodeName, requests: RequestsOf(pod), key: candidate.Key, member: candidate.Member}
	c.reservations[pod.UID] = r
	c.editNode(nodeName, func(n *nodeRecord) { n.reservations = append(n.reservations, r) })
	if r.member == "" {
		return nil
	}
	r.record = c.record(r.key)
	r.record.reservations = append(r.record.reservations, r)
	if s := r.record.seats[r.member]; s != nil && s.planned {
		if s.node == nodeName {
			c.removeSeat(s) // The pod takes its place, so nobody gains.
			c.Ledger.Release(s.hold)
		} else {
			c.dropSeat(r.record, r.member)
		}
	}
	c.mark(r.key)
	return nil
}

// Unreserve gives back what Reserve took. If that leaves a plan unable to start, it withdraws the plan.
func (c *Cluster) Unreserve(candidate *Candidate) {
	pod := candidate.Pod
	if !candidate.reserved {
		c.Refused(pod) // Reserve has failed, here or in an earlier plugin.
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.reservations[pod.UID]
	if r == nil {
		return
	}
	c.end(r)
	if r.record == nil {
		return
	}
	if r.waitsFor != "" {
		c.waker.Subscribe(pod, r.key) // Any other failure is retried by the scheduler, after its back-off.
	}
	switch {
	case r.released || r.withdrawn != "":
	case r.waitsFor != "" && !time.Now().Before(r.deadline):
		for _, m := range c.awaited(r.record) {
			c.leaveOut(r.record, m.Pod)
		}
	default:
		c.leaveOut(r.record, pod)
	}
	if !r.released && r.record.waiting() > 0 || !c.started(r.record, c.resolve(r.key, nil, c.Fleet()), allGroups) {
		c.withdraw(r.record, "pod "+pod.Name+" failed or timed out")
	}
	c.waker.WakeAfter(r.key, r.record.pause())
}

// Bound records that a pod's binding has been accepted.
func (c *Cluster) Bound(pod *v1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.reservations[pod.UID]; r != nil {
		r.bound = true
		if r.record != nil {
			r.record.withdrawals = 0
		}
		c.settle(r)
	}
}

// settle ends the reservation of a bound pod once the informer no longer shows the pod pending.
func (c *Cluster) settle(r *reservation) {
	if pod := c.Index.Pod(r.pod.Namespace, r.pod.Name); r.bound &&
		(pod == nil || pod.UID != r.pod.UID || pod.Spec.NodeName != "") {
		c.end(r)
	}
}

// end hands a reservation over to the claims, which may pin the member and be in flight, with no gap in between.
func (c *Cluster) end(r *reservation) {
	delete(c.reservations, r.pod.UID)
	c.editNode(r.node, func(n *nodeRecord) { n.reservations = without(n.reservations, r) })
	if r.record != nil {
		r.record.reservations = without(r.record.reservations, r)
	}
	claims, _ := c.Index.ClaimsOf(r.pod)
	for _, claim := range claims {
		c.Ledger.ObserveClaim(claim)
	}
	if !r.bound {
		c.refresh(r.key)
	} else if r.record != nil {
		c.dirtyMu.Lock()
		c.dirty.Insert(r.key)
		c.dirtyMu.Unlock()
	}
	c.Ledger.Release(string(r.pod.UID))
}

// AwaitClaims waits until the informer has seen what a failed binding wrote to a pod's claims. Without that, a sibling
// could take the domain in the moment between Unreserve and the event.
func (c *Cluster) AwaitClaims(ctx context.Context, candidate *Candidate) {
	// The binding may have failed because ctx was cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	for _, claim := range candidate.Storage.Claims {
		if !storage.Unplaced(claim) {
			continue
		}
		live, err := c.handle.ClientSet().CoreV1().PersistentVolumeClaims(claim.Namespace).
			Get(ctx, claim.Name, metav1.GetOptions{})
		if err == nil {
			err = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
				seen := c.Index.Claim(claim.Namespace, claim.Name)
				if seen == nil {
					return true, nil
				}
				order, err := resourceversion.CompareResourceVersion(seen.ResourceVersion, live.ResourceVersion)
				return order >= 0, err
			})
		}
		if err != nil {
			klog.FromContext(ctx).V(2).Info("Could not confirm a claim after a failed binding",
				"claim", klog.KObj(claim), "err", err)
		}
	}
}

// RecheckPreFlight is the PreBindPreFlight of a plugin that calls Recheck. A pod that neither waits nor needs a volume
// is bound at once, and skipping it saves a write of its nominated node.
func (candidate *Candidate) RecheckPreFlight() (*fwk.PreBindPreFlightResult, *fwk.Status) {
	if candidate.Gated || slices.ContainsFunc(candidate.Storage.Claims, func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Spec.VolumeName == ""
	}) || len(candidate.Pod.Spec.ResourceClaims) > 0 {
		return &fwk.PreBindPreFlightResult{}, nil
	}
	return &fwk.PreBindPreFlightResult{}, fwk.NewStatus(fwk.Skip)
}

// Recheck refuses a reserved pod whose plan is withdrawn, or whose node has filled up. The default scheduler cannot see
// reservations, so it may have.
func (c *Cluster) Recheck(pod *v1.Pod) *fwk.Status {
	c.mu.RLock()
	defer c.mu.RUnlock()
	r := c.reservations[pod.UID]
	if r == nil {
		return nil
	}
	if r.withdrawn != "" {
		return fwk.NewStatus(fwk.Unschedulable, r.withdrawn)
	}
	if err := c.stillFits(r.node, &r.requests, r); err != nil {
		return fwk.NewStatus(fwk.Unschedulable, err.Error())
	}
	return nil
}

// stillFits checks requests against the pods that are bound to a node now, and those reserved there before self.
func (c *Cluster) stillFits(nodeName string, requests *Resources, self *reservation) error {
	node := c.Node(nodeName)
	if node == nil {
		return fmt.Errorf("node %s no longer exists", nodeName)
	}
	var used Resources
	bound := map[*reservation]bool{}
	pods, _ := c.Index.Pods.ByIndex(podsByNode, nodeName) // The index exists.
	for _, obj := range pods {
		pod := obj.(*v1.Pod)
		r := c.reservations[pod.UID]
		if bound[r] = true; r == nil || r != self {
			one := RequestsOf(pod)
			used.include(&one)
		}
	}
	if n := c.nodes[nodeName]; n != nil {
		for _, r := range n.reservations {
			if r == self {
				break // Each of the later ones counts this one, and gives way if both do not fit.
			}
			if !bound[r] {
				used.include(&r.requests)
			}
		}
	}
	if short := lacking(requests, &used, framework.NewResource(node.Status.Allocatable)); short != "" {
		return fmt.Errorf("node %s no longer has the %s that was reserved: another scheduler has used it", nodeName, short)
	}
	return nil
}

// Promises counts what is kept in memory for pods that are not bound. The Ledger has their disk.
type Promises struct {
	// Reserved are the pods between Reserve and their binding, and Waiting those of them at Permit.
	Reserved, Waiting int
	// PlannedSeats are for members without data, and AbsentSeats for members with data but no pod.
	PlannedSeats, AbsentSeats int
}

// Promises returns what is promised now.
func (c *Cluster) Promises() Promises {
	c.mu.RLock()
	defer c.mu.RUnlock()
	p := Promises{Reserved: len(c.reservations)}
	for _, rec := range c.records {
		p.Waiting += rec.waiting()
	}
	for _, n := range c.nodes {
		for _, s := range n.seats {
			if s.planned {
				p.PlannedSeats++
			} else if s.absent && !s.expired {
				p.AbsentSeats++
			}
		}
	}
	return p
}
