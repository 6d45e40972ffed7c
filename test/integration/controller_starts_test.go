package integration

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/sandbox"
)

func TestTheDefaultSchedulerCannotFillTheNodesWhileVolumesAreMade(t *testing.T) {
	t.Parallel()
	for name, order := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newControlledWorld(t)
			w.addZones(zones{"a": 1, "b": 1, "c": 1})
			release := w.CSI.HoldVolumes(w.name(local))
			w.statefulSet("db", 3, order, oneANode)
			w.awaitClaimThat("data-db-0", "asks for its volume", hasOrAwaitsVolume)

			w.pod("other", oneANode, forDefault)
			w.awaitRefused("other", "3 Insufficient cpu")

			release()
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
			w.awaitNoPlaceholder()
		})
	}
}

func TestAMemberWhoseVolumeFailsLeavesNoPlaceholderOnThatNode(t *testing.T) {
	w := newControlledWorld(t)
	w.addZones(zones{"a": 1})
	w.CSI.FailNode(w.name("a1"))
	release := w.CSI.HoldVolumes(w.name(local))
	w.statefulSet("db", 1, oneANode)
	w.awaitPlaceholder("db-0", "a1")
	w.pod("other", oneANode, forDefault)
	w.awaitFirstRefusal("other", "Insufficient cpu")

	release()

	w.awaitPod("other")
	w.awaitNoPlaceholder()
}

func TestAMemberKeepsItsSeatWhenItsTemplateGainsAGroup(t *testing.T) {
	w := newControlledWorld(t)
	homes := w.contestedDatabase()
	w.rollWithSeatsKept(homes, `{"metadata": {"labels": {"`+groupLabel+`": "orders"}}}`)
}

// giveUpStockLease writes the lease that a default scheduler leaves when it stops. The sandbox's takes none.
func (w *world) giveUpStockLease() {
	w.t.Helper()
	_, err := w.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Create(w.ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "kube-scheduler"},
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
	}, metav1.CreateOptions{})
	w.must(err)
}

// Kubernetes 1.37 needs no reminder, so it takes make test-1.34 to show that one works.
func TestAPlaceholderHoldsAfterTheDefaultSchedulerRestarts(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.startBerth(sandbox.BerthOptions{})
	w.startController(sandbox.ControllerOptions{})
	home, allow := w.absentMember()
	w.deletePod("other")

	w.must(w.StockScheduler.Restart(w.ctx))
	w.pod("first", forDefault)
	w.awaitPod("first") // The scheduler has listed the pods.
	untouched := w.awaitPlaceholder("db-2", home)
	w.giveUpStockLease()
	w.eventually("the placeholder is touched", func() bool { return w.placeholders("db-2")[0].ResourceVersion != untouched.ResourceVersion })

	w.pod("other", oneANode, forDefault)
	w.awaitRefused("other", "Insufficient cpu")
	allow()
	w.wantOn(w.awaitPod("db-2"), home)
	w.wantControllerPermitted()
}
