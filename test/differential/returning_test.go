package differential

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
)

// returnTimeout is the default that the manual states.
const returnTimeout = 2 * time.Minute

func TestAMemberWithDataIsPlacedIfStockWouldPlaceIt(t *testing.T) {
	const atOnce, afterAWait, byNeither = "at once", "after a wait", "by neither"
	forSeeds(t, append([]string{atOnce, afterAWait, byNeither}, forms...), func(t *testing.T, d dice) []string {
		t.Helper()
		c := newCluster(d, false)
		form := pick(d, forms...)
		home := c.anyNode()
		if form == selectedOnly && c.disks.room[home.Name] < c.disks.claims {
			// The volumes are still to be made, and stock does not add up what they need.
			form = onNode
		}
		subject := d.IntN(c.size())
		for ordinal := range c.size() {
			if ordinal != subject && !d.oneIn(6) {
				c.addSibling(ordinal, pick(d, boundForms...))
			}
		}
		if d.oneIn(3) {
			c.drainAllButSiblings()
		}
		pod, claims, ephemeral := c.member(subject)
		reach := c.giveData(claims, form, home)
		c.tell("%s returns to %s, by %s", pod.Name, home.Name, form)

		r, stock := c.start(t, ephemeral)
		passed := stock.Passes(pod, c.nodes, c.running)
		pod = arrive(r, pod, ephemeral...)
		attempt := r.Try(pod)
		outcome := atOnce
		if attempt.Node == "" && len(reach) > 1 {
			pass(r, returnTimeout)
			attempt = r.Try(pod)
			outcome = afterAWait
		}

		if attempt.Node == "" && len(passed) == 0 {
			return []string{byNeither}
		}
		if !slices.Contains(passed, attempt.Node) {
			t.Fatalf("Berth gives %q, and stock passes %v: %s%v", attempt.Node, passed, said(r, attempt), c)
		}
		return []string{outcome, form}
	})
}

// drainAllButSiblings cordons the nodes on which no member runs, so that a returning one has to double up.
func (c *cluster) drainAllButSiblings() {
	for _, node := range c.nodes {
		hasSibling := slices.ContainsFunc(c.running, func(pod *v1.Pod) bool { return isSibling(pod) && pod.Spec.NodeName == node.Name })
		if !hasSibling {
			node.Spec.Unschedulable = true
			c.tell("%s is cordoned", node.Name)
		}
	}
}
