package integration

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// sendAway runs one member on a local volume of a node that Karpenter has bought, and then stops it. It returns the node.
func (w *karpenterWorld) sendAway() string {
	w.t.Helper()
	w.addNodePool(nodePool{})
	w.statefulSet("db", 1)
	pod := w.awaitPod("db-0")
	w.scale("db", 0)
	w.awaitGone(pod)
	return pod.Spec.NodeName
}

// This is why nodes are marked. It fails if Karpenter learns to leave such a node alone.
func TestKarpenterDestroysTheLocalVolumeOfAnAbsentMemberUnlessBerthMarksItsNode(t *testing.T) {
	w := newKarpenterWorld(t, "--autoscaler=None")
	w.awaitNodeGone(w.sendAway())
}

func TestKarpenterKeepsANodeForAsLongAsItHoldsAMembersVolume(t *testing.T) {
	w := newKarpenterWorld(t)
	node := w.sendAway()
	w.awaitKarpentersRounds()
	w.must(w.controller.Restart(w.ctx))
	w.awaitKarpentersRounds()

	w.scale("db", 1)
	back := w.awaitPod("db-0")
	if back.Spec.NodeName != node {
		t.Fatalf("db-0 is back on node %s, want %s", back.Spec.NodeName, node)
	}

	w.scale("db", 0)
	w.awaitGone(back)
	w.deleteClaim("data-db-0")
	w.awaitNodeGone(node)
}

// wantSettled checks that Karpenter evicts none of some pods and buys nothing more, though it looks at the cluster twice.
func (w *karpenterWorld) wantSettled(pods []*corev1.Pod) {
	w.t.Helper()
	bought := w.bought()
	w.awaitKarpentersRounds()
	w.wantBought(bought...)
	for _, pod := range pods {
		now, err := w.Client.CoreV1().Pods(w.namespace).Get(w.ctx, pod.Name, metav1.GetOptions{})
		w.must(err)
		if now.UID != pod.UID || now.DeletionTimestamp != nil {
			w.t.Errorf("pod %s has been evicted", pod.Name)
		}
	}
}

// awaitMoved waits until all of a set's members run again, and no longer on a node.
func (w *karpenterWorld) awaitMoved(set string, count int, from string) []*corev1.Pod {
	w.t.Helper()
	w.awaitNodeGone(from)
	w.eventually("no pod is left on node "+from, func() bool {
		return !slices.ContainsFunc(w.podsOf(set), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == from })
	})
	return w.awaitRunning(set, count)
}

func TestKarpenterLeavesVotersInOneZoneOnTheirOwnNodesUntilAnotherHasRoom(t *testing.T) {
	w := newKarpenterWorld(t)
	w.addNodePool(nodePool{zones: []string{"a"}})
	w.statefulSet("db", 3, class(zonal))
	pods := w.awaitRunning("db", 3)
	// By the stock filters all three fit on one node.
	w.wantSettled(pods)

	w.addNodes(node{name: "spare", zone: "a"})
	w.eventually("a member has moved to the spare node", func() bool {
		return slices.ContainsFunc(w.podsOf("db"), func(pod *corev1.Pod) bool { return w.nodeOf(pod) == "spare" })
	})
	pods = w.awaitRunning("db", 3)
	w.wantSettled(pods)
	w.wantBought("a", "a", "a")
	hosts := map[string]bool{}
	for _, pod := range pods {
		hosts[pod.Spec.NodeName] = true
	}
	if len(hosts) != len(pods) {
		t.Errorf("the members are on the nodes %v, want one each", hosts)
	}
}

// This is why members are marked. It fails if Karpenter no longer counts on a node that Berth refuses.
func TestKarpenterEvictsAVoterThatHasOptedOutAndHasToBuyItsNodeAgain(t *testing.T) {
	w := newKarpenterWorld(t)
	w.addNodePool(nodePool{zones: []string{"a"}})
	w.statefulSet("db", 3, parallel, class(zonal), annotated("berth.dev/consolidation", "Allow"))
	pods := w.awaitRunning("db", 3)
	w.eventually("a member has been evicted, and a fourth node bought", func() bool {
		isSame := func(old, now *corev1.Pod) bool { return old.UID == now.UID }
		return !slices.EqualFunc(pods, w.podsOf("db"), isSame) && len(w.bought()) > 3
	})
}

func TestKarpenterMovesAMemberWhoseVolumeCanFollowAndNotOneWhoseCannot(t *testing.T) {
	w := newKarpenterWorld(t)
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"})
	w.addNodePool(nodePool{})
	w.statefulSet("following", 3, class(zonal), filling)
	following := w.awaitRunning("following", 3)
	w.statefulSet("staying", 3, filling)
	staying := w.awaitRunning("staying", 3)
	volumes := w.volumeUIDs()

	w.addNodes(node{name: "c1", zone: "c"})
	following = w.awaitMoved("following", 3, following[2].Spec.NodeName)
	w.wantOn(following[2], "c1")
	w.wantSettled(slices.Concat(following, staying))
	w.wantBought("c", "c")
	if now := w.volumeUIDs(); !slices.Equal(now, volumes) {
		t.Errorf("the volumes are %v, and were %v", now, volumes)
	}
}

func (w *world) volumeUIDs() []types.UID {
	w.t.Helper()
	list, err := w.Client.CoreV1().PersistentVolumes().List(w.ctx, metav1.ListOptions{})
	w.must(err)
	var uids []types.UID
	for _, pv := range list.Items {
		uids = append(uids, pv.UID)
	}
	return uids
}
