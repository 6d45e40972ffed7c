package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/sandbox"
)

func TestAVoterWaitsForANodeWhoseTaintWillPass(t *testing.T) {
	t.Parallel()
	for key, cordoned := range map[string]bool{
		"ebs.csi.aws.com/agent-not-ready":                       false,
		"aws-node-termination-handler/rebalance-recommendation": true,
	} {
		t.Run(key, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 1})
			w.updateNode("c1", func(n *corev1.Node) {
				n.Spec.Unschedulable = cordoned
				n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
			})
			w.awaitNodeThat("c1", "is tainted", func(n *corev1.Node) bool { return len(n.Spec.Taints) > 1 })
			w.statefulSet("db", 3)
			w.wantNoVolume(w.awaitRefused("db-2", "zone "+w.name("c")))

			w.addNodes(node{name: "c2", zone: "c"})
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}
}

func TestAVoterWaitsForTheSuccessorOfAZonesOnlyNode(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 2, "c": 1})
	w.pod("witness", memberOf("witness", 1), confinedTo("c1")) // Once it runs, Berth has seen c1, and so can remember it.
	w.awaitPod("witness")
	w.removeNode("c1")
	w.statefulSet("db", 3)
	w.wantNoVolume(w.awaitRefused("db-2", "waits for a node in zone "+w.name("c"), "deleted there lately"))

	w.addNodes(node{name: "c2", zone: "c"})
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}

const nodePoolCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
spec:
  group: karpenter.sh
  scope: Cluster
  names: {kind: NodePool, plural: nodepools}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// addPoolOfThreeZones makes the NodePool "general", of the zones a, b and c.
func (w *world) addPoolOfThreeZones() {
	w.must(w.Apply(w.ctx, "", fmt.Appendf(nil, `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: general}, spec: {template: {
		metadata: {labels: {%s: %s}},
		spec: {requirements: [{key: %s, operator: In, values: [%s, %s, %s]}]}}}}`,
		worldKey, w.id, corev1.LabelTopologyZone, w.name("a"), w.name("b"), w.name("c"))))
}

// An autoscaler's objects speak to the whole cluster, so this test has one of its own.
func TestMembersWaitForTheZonesThatAnAutoscalerCanAdd(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.startBerth(sandbox.BerthOptions{})
	w.addZones(zones{"a": 1})
	w.statefulSet("before", 3)
	w.awaitRunning("before", 3)

	status := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler-status"}}
	_, err := w.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(w.ctx, status, metav1.CreateOptions{})
	w.must(err)
	w.statefulSet("assumed", 3)
	w.wantNoVolume(w.awaitRefused("assumed-1", "waits for a node in another zone", "Cluster Autoscaler", "it settles"))
	w.must(w.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Delete(w.ctx, status.Name, metav1.DeleteOptions{}))
	w.awaitRunning("assumed", 3)

	w.must(w.Apply(w.ctx, "", []byte(nodePoolCRD)))
	w.addPoolOfThreeZones()
	w.statefulSet("db", 3)
	w.wantNoVolume(w.awaitRefused("db-1", "waits for a node in zone "+w.name("b")+" or "+w.name("c"), "NodePool general"))
	w.addZones(zones{"b": 1})
	w.wantNoVolume(w.awaitRefused("db-2", "waits for a node in zone "+w.name("c")))
	w.addZones(zones{"c": 1})
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}

func TestAGroupThatItsAffinityKeepsInOneZoneStartsThere(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 3, "c": 1})
	w.statefulSet("db", 3, labelled("together", "yes"), func(l *workload) {
		l.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				TopologyKey:   corev1.LabelTopologyZone,
				LabelSelector: metav1.SetAsLabelSelector(map[string]string{"together": "yes"}),
			}},
		}}
	})
	pods := w.awaitRunning("db", 3)
	w.wantSpread(pods, byZone, 3)
	w.wantSpread(pods, byNode, 1, 1, 1)
	w.awaitWarning("db", "PlacementDegraded", "zone")
}

func TestSetsThatKeepApartGrowOnTheirOwnNodes(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	sets := []string{"one", "two", "three"}
	for _, set := range sets {
		others := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "set", Operator: metav1.LabelSelectorOpNotIn, Values: []string{set}},
		}}
		w.statefulSet(set, 1, labelled("set", set), func(l *workload) {
			l.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: others}},
			}}
		})
		w.awaitRunning(set, 1)
	}
	for _, set := range sets {
		w.scale(set, 2)
		w.wantSpread(w.awaitRunning(set, 2), byNode, 2)
	}
}

func TestVotersWithZonalDisksStayApartThroughADrainOfEachNode(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 3})
	w.statefulSet("db", 3, class(zonal))
	for _, pod := range w.awaitRunning("db", 3) {
		uncordon := w.cordon(w.nodeOf(pod))
		w.deletePod(pod.Name)
		w.awaitRefused(pod.Name, "waits for a place of its own")
		uncordon()
		w.awaitPod(pod.Name)
	}
	pods := w.awaitRunning("db", 3)
	w.wantSpread(pods, byNode, 1, 1, 1)

	// One node stays drained.
	w.applyPolicy("brief", "returnTimeout: 2s")
	drained := w.nodeOf(pods[2])
	uncordon := w.cordon(drained)
	w.deletePod("db-2")
	w.wantSpread(w.awaitRunning("db", 3), byNode, 2, 1)
	w.awaitWarning("db-2", "PlacementDegraded", "node")

	uncordon()
	w.awaitWarning("db-2", "CanSpreadAgain", w.name(drained))
}
