package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// filling has a member take most of the smaller machine, so that its stand-in does not fit beside it.
var filling = cpu("1500m")

func TestKarpenterBuysNothingForAVoterUnlessBerthAsks(t *testing.T) {
	w := newKarpenterWorld(t, "--autoscaler=None")
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"})
	w.addNodePool(nodePool{})
	w.statefulSet("db", 3)
	w.awaitRefused("db-2", "waits for a node in zone "+w.name("c"), "add room in zone "+w.name("c"))

	w.wantBought()
	w.wantNoVolume(w.awaitRefused("db-2", "waits for a node"))
	w.wantPlugin(0, []string{"check"}, "NodePool "+w.id+" removes its nodes after 720h")
}

func TestKarpenterBuysOneNodeInTheZoneThatAVoterLacks(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*karpenterWorld){
		"it has no node": func(*karpenterWorld) {},
		"its node lacks the disk": func(w *karpenterWorld) {
			w.addNodes(node{name: "c1", zone: "c", disk: "5Gi"})
		},
		"the other zones are full too": func(w *karpenterWorld) {
			w.pod("filler-a", boundTo("a1"), cpu("6"))
			w.pod("filler-b", boundTo("b1"), cpu("6"))
			w.awaitRunning("filler", 2)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newKarpenterWorld(t)
			w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"})
			prepare(w)
			w.addNodePool(nodePool{})
			w.statefulSet("db", 3, filling, volumes("10Gi"))

			w.wantZones(w.awaitRunning("db", 3), "a", "b", "c")
			w.awaitNoStandIn()
			w.wantBought("c")
		})
	}
}

// This is why a member is hidden. It fails if Karpenter learns to leave such a pod alone.
func TestKarpenterBuysInTheWrongZoneForAMemberThatItCanSee(t *testing.T) {
	w := newKarpenterWorld(t, "--autoscaler=None")
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"})
	w.pod("filler-a", boundTo("a1"), cpu("6"))
	w.pod("filler-b", boundTo("b1"), cpu("6"))
	w.awaitRunning("filler", 2)
	w.addNodePool(nodePool{})
	w.statefulSet("db", 3, filling)
	w.awaitRefused("db-2", "zone "+w.name("c"))

	w.wantBought("a")
	w.wantNoVolume(w.awaitRefused("db-2", "zone "+w.name("c")))
}

func TestKarpenterStartsADatabaseFromNoNodesWithOneForEachMember(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		members int
		start   string
		options []option
		want    []string
	}{
		"ordered":                   {members: 3, options: []option{orderedReady}, want: []string{"a", "b", "c"}},
		"parallel":                  {members: 3, options: []option{parallel, filling}, want: []string{"a", "b", "c"}},
		"parallel on zonal disks":   {members: 3, options: []option{parallel, class(zonal)}, want: []string{"a", "b", "c"}},
		"ordered, all or none":      {members: 3, start: "All", options: []option{orderedReady}, want: []string{"a", "b", "c"}},
		"parallel, all or none":     {members: 3, start: "All", options: []option{parallel, filling}, want: []string{"a", "b", "c"}},
		"parallel, of seven voters": {members: 7, options: []option{parallel, filling}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newKarpenterWorld(t)
			w.addNodePool(nodePool{})
			if c.start != "" {
				w.applyPolicy("db", "start: "+c.start)
			}
			w.statefulSet("db", int32(c.members), c.options...)

			pods := w.awaitRunning("db", c.members)
			w.awaitNoStandIn()
			w.awaitKarpentersRounds()
			w.wantZones(pods, w.bought()...)
			if c.want != nil {
				w.wantZones(pods, c.want...)
			}
			w.wantPlugin(0, []string{"audit", "-n", w.namespace}, "Safe")
		})
	}
}

func TestKarpenterBuysOnlyOneNodeWhoseDiskIsTooSmall(t *testing.T) {
	w := newKarpenterWorld(t)
	w.sellDisksOf("5Gi")
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"})
	w.addNodePool(nodePool{})
	w.statefulSet("db", 3, volumes("10Gi"))
	w.awaitRefused("db-2", "10Gi needed")

	w.wantBought("c")
	w.wantNoVolume(w.awaitRefused("db-2", "10Gi needed"))
	w.wantPlugin(0, []string{"explain", "-n", w.namespace, "db-2"}, "Karpenter has been asked for a node outside zone", "(since 20")
}

func TestKarpenterBuysAnotherNodeIfARivalTakesTheDisk(t *testing.T) {
	w := newKarpenterWorld(t)
	w.sellDisksOf("15Gi")
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"})
	w.addNodePool(nodePool{})
	w.statefulSet("one", 3, parallel, volumes("10Gi"))
	w.statefulSet("two", 3, parallel, volumes("10Gi"))

	w.wantZones(w.awaitRunning("one", 3), "a", "b", "c")
	w.wantZones(w.awaitRunning("two", 3), "a", "b", "c")
	w.wantBought("c", "c")
}

func TestKarpenterKeepsToItsLimitAndAMemberWaitsForTheLastNode(t *testing.T) {
	w := newKarpenterWorld(t)
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"})
	w.addNodePool(nodePool{limits: "cpu: 2"})
	w.statefulSet("one", 3, filling)
	w.wantZones(w.awaitRunning("one", 3), "a", "b", "c")

	w.statefulSet("two", 3, filling)
	w.wantNoVolume(w.awaitRefused("two-2", "zone "+w.name("c")))
	w.wantBought("c")
}

func TestKarpenterBuysANodeInTheZoneOfAVolume(t *testing.T) {
	w := newKarpenterWorld(t)
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"}, node{name: "c1", zone: "c"})
	w.addNodePool(nodePool{})
	w.statefulSet("db", 3, class(zonal))
	for _, pod := range w.awaitRunning("db", 3) {
		if w.nodeOf(pod) == "c1" {
			w.removeNode("c1")
			w.forceDeletePod(pod.Name)
			w.awaitPodThat(pod.Name, "is back", func(p *corev1.Pod) bool { return p.UID != pod.UID && p.Spec.NodeName != "" })
		}
	}
	w.wantZones(w.awaitRunning("db", 3), "a", "b", "c")
	w.wantBought("c")
}
