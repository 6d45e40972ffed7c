package planner_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/supply"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// scene is an ordered set on a rig, whose members are placed one after another until one is refused.
type scene struct {
	*rig.Rig
	set *appsv1.StatefulSet
	// nodes has the node of each member so far, and waiting is the next one's pod, if that has been made.
	nodes   []string
	waiting *v1.Pod
}

func newScene(t *testing.T, set *appsv1.StatefulSet, config rig.Config) *scene {
	t.Helper()
	config.Objects = append(config.Objects, set)
	return &scene{Rig: rig.Start(t, config), set: set}
}

// advance places as many members as it can, and returns the attempt of the one that is refused, or nil.
func (s *scene) advance() *rig.Attempt {
	for len(s.nodes) < int(*s.set.Spec.Replicas) {
		if s.waiting == nil {
			pod, claims := fixture.Member(s.set, len(s.nodes))
			pod.CreationTimestamp = metav1.NewTime(s.State.Clock.Now())
			s.waiting = s.Add(pod, claims...)
		}
		attempt := s.Try(s.waiting)
		if attempt.Node == "" {
			return attempt
		}
		s.Reserve(attempt)
		bound := s.waiting.DeepCopy()
		bound.Spec.NodeName = attempt.Node
		bound.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, LastTransitionTime: metav1.NewTime(s.State.Clock.Now())}}
		s.Add(bound)
		s.nodes = append(s.nodes, attempt.Node)
		s.waiting = nil
	}
	return nil
}

func (s *scene) pass(d time.Duration) {
	s.State.Clock.(*clocktesting.FakePassiveClock).SetTime(s.State.Clock.Now().Add(d))
	s.State.Horizon.Tick()
}

// spread gives how many members each value of a label has, largest first, as in "2+1".
func (s *scene) spread(key string) string {
	counts := map[string]int{}
	for _, node := range s.nodes {
		counts[s.State.Objects.Node(node).Labels[key]]++
	}
	var parts []string
	for _, count := range slices.Backward(slices.Sorted(maps.Values(counts))) {
		parts = append(parts, fmt.Sprint(count))
	}
	return strings.Join(parts, "+")
}

func (s *scene) wantSpread(t *testing.T, key, want string) {
	t.Helper()
	if got := s.spread(key); got != want {
		t.Errorf("by %s the members are %s on %v, want %s", key, got, s.nodes, want)
	}
}

func parse(t *testing.T, documents ...string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	return objects
}

func nodePool(spec string) string {
	return "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: general}, status: {resources: {cpu: '4'}}, spec: " + spec + "}"
}

func autoscalerStatus(namespace, groups string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status, namespace: %s}, data: {status: %q}}",
		namespace, "nodeGroups: ["+groups+"]")
}

func gkeGroup(pool, zone string, target, most int) string {
	return fmt.Sprintf("{name: 'https://www.googleapis.com/compute/v1/projects/p/zones/%s/instanceGroups/gke-prod-%s-0123abc%[1]s-grp', "+
		"health: {cloudProviderTarget: %[3]d, maxSize: %d}},", zone, pool, target, most)
}

// inGKEPool names a node as GKE would.
func inGKEPool(node *v1.Node, pool string) {
	node.Name = "gke-prod-" + pool + "-0123abc" + node.Labels[v1.LabelTopologyZone] + "-" + node.Name[1:]
	node.Labels[v1.LabelHostname] = node.Name
	node.Labels["pool"] = pool
}

func autoscalerLease(age time.Duration) string {
	return "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: cluster-autoscaler, namespace: tools}, " +
		"spec: {renewTime: '" + time.Now().Add(-age).Format(metav1.RFC3339Micro) + "'}}"
}

func TestCapsCountOnTheNodesThatMayCome(t *testing.T) {
	t.Parallel()
	const (
		inThreeZones = "requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [a, b, c]}]"
		threeZones   = "{template: {spec: {" + inThreeZones + "}}}"
		onAWS        = "{template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}}"
		subnets      = "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, " +
			"status: {subnets: [{zone: a}, {zone: b}, {zone: b}, {zone: c}]}}"
	)
	oneZone := []string{"a", "a", "a"}
	gke := gkeGroup("db", "a", 3, 5) + gkeGroup("db", "b", 0, 5) + gkeGroup("db", "c", 0, 5)
	webElsewhere := autoscalerStatus("kube-system", gkeGroup("web", "b", 1, 5)+gkeGroup("web", "c", 1, 5))
	allDB := []string{"db", "db", "db"}
	cases := map[string]struct {
		zones    []string
		gkePools []string
		objects  []string
		label    string
		selector map[string]string
		policy   berth.Placement
		// atOnce and later are how many of three members are placed at first, and when the patience has run out.
		atOnce, later int
		awaits        string
	}{
		"a laptop":                   {zones: []string{""}, atOnce: 3, later: 3},
		"one zone and no autoscaler": {zones: oneZone, atOnce: 3, later: 3},
		"a pool that names three zones": {
			zones: []string{"a"}, objects: []string{nodePool(threeZones)}, atOnce: 1, later: 1, awaits: "zone b or c",
		},
		"two of those zones have nodes": {
			zones: []string{"a", "b"}, objects: []string{nodePool(threeZones)}, atOnce: 2, later: 2, awaits: "zone c",
		},
		"zones from subnets": {
			zones: oneZone, objects: []string{nodePool(onAWS), subnets}, atOnce: 1, later: 1, awaits: "zone b or c",
		},
		"a pool that names no zones": {
			zones: oneZone, objects: []string{nodePool("{}")}, atOnce: 1, later: 3, awaits: "another zone",
		},
		"a pool of fixed size": {
			zones: oneZone, label: "karpenter.sh/nodepool", objects: []string{nodePool("{replicas: 3, template: {spec: {" + inThreeZones + "}}}")},
			atOnce: 3, later: 3,
		},
		"a pool at its limit": {
			zones: oneZone, objects: []string{nodePool("{limits: {cpu: 4}, template: {spec: {" + inThreeZones + "}}}")}, atOnce: 3, later: 3,
		},
		"a pool whose taint the pods do not tolerate": {
			zones:   oneZone,
			objects: []string{nodePool("{template: {spec: {taints: [{key: gpu, effect: NoSchedule}], " + inThreeZones + "}}}")},
			atOnce:  3, later: 3,
		},
		"a pool without the label that the pods select": {
			zones: oneZone, label: "disk", selector: map[string]string{"disk": "general"}, objects: []string{nodePool(threeZones)},
			atOnce: 3, later: 3,
		},
		"pods that select one zone": {
			zones: oneZone, selector: map[string]string{v1.LabelTopologyZone: "a"}, objects: []string{nodePool(threeZones)}, atOnce: 3, later: 3,
		},
		"more hosts in the one zone": {
			zones: []string{"a"}, selector: map[string]string{v1.LabelTopologyZone: "a"}, objects: []string{nodePool(threeZones)},
			atOnce: 1, later: 3, awaits: "zone a",
		},
		"hosts without zones":  {zones: []string{""}, label: "karpenter.sh/nodepool", atOnce: 1, later: 3, awaits: "another node"},
		"only a node's mark":   {zones: oneZone, label: "karpenter.sh/nodepool", atOnce: 1, later: 3, awaits: "another zone"},
		"three zones are full": {zones: []string{"a", "b", "c"}, label: "karpenter.sh/nodepool", atOnce: 3, later: 3},
		"GKE's node groups": {
			zones: oneZone, gkePools: allDB, objects: []string{autoscalerStatus("kube-system", gke)}, atOnce: 1, later: 1, awaits: "zone b or c",
		},
		"the zones of a GKE pool that the pods cannot use": {
			zones: []string{"a", "a", "a", "b", "c"}, gkePools: []string{"db", "db", "db", "web", "web"},
			selector: map[string]string{"pool": "db"}, objects: []string{webElsewhere}, atOnce: 3, later: 3,
		},
		"the zones of a GKE pool that has no node": {
			zones: oneZone, gkePools: allDB, objects: []string{webElsewhere}, atOnce: 1, later: 3, awaits: "zone b or c",
		},
		"a pool that has used up only its GPUs": {
			zones:   oneZone,
			objects: []string{nodePool("{limits: {cpu: 1000, nvidia.com/gpu: 0}, template: {spec: {" + inThreeZones + "}}}")},
			atOnce:  1, later: 1, awaits: "zone b or c",
		},
		"a status that a tenant could have written": {
			zones: oneZone, objects: []string{autoscalerStatus("tools", gke)}, atOnce: 1, later: 3, awaits: "another zone",
		},
		"every node group at its maximum": {
			zones: oneZone, objects: []string{autoscalerStatus("kube-system", gkeGroup("db", "a", 3, 3)), autoscalerLease(0)},
			atOnce: 3, later: 3,
		},
		"a fresh lease": {zones: oneZone, objects: []string{autoscalerLease(0)}, atOnce: 1, later: 3, awaits: "another zone"},
		"a stale lease": {zones: oneZone, objects: []string{autoscalerLease(time.Hour)}, atOnce: 3, later: 3},
		"Preferred overrides": {
			zones: oneZone, objects: []string{nodePool(threeZones)}, policy: berth.Placement{Enforcement: berth.EnforcementPreferred},
			atOnce: 3, later: 3,
		},
		"start All waits with the first member too": {
			zones: oneZone, objects: []string{nodePool("{}")}, policy: berth.Placement{Start: berth.StartAll}, atOnce: 0, later: 3,
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := fixture.Nodes(c.zones...)
			for _, node := range nodes {
				if c.label != "" {
					node.Labels[c.label] = "general"
				}
			}
			for i, pool := range c.gkePools {
				inGKEPool(nodes[i], pool)
			}
			set := fixture.StatefulSet("db", 3, "1", "1Gi")
			set.Spec.Template.Spec.NodeSelector = c.selector
			s := newScene(t, set, rig.Config{Nodes: nodes, Disk: "10Gi", Custom: parse(t, c.objects...), Policy: c.policy})

			refused := s.advance()
			if len(s.nodes) != c.atOnce {
				t.Fatalf("at once, members are on %v, want %d", s.nodes, c.atOnce)
			}
			if c.awaits != "" {
				why, _ := refused.Decision.Awaited.(refusal.AwaitsNode)
				if !strings.Contains(why.Words().Fact, c.awaits) || why.Until.IsZero() != (c.later < 3) {
					t.Errorf("the refusal is %q, want it to name %s, and a deadline only if it has one", why.Words().Message, c.awaits)
				}
			}
			s.pass(prospect.Patience)
			s.advance()
			if len(s.nodes) != c.later {
				t.Errorf("later, members are on %v, want %d", s.nodes, c.later)
			}
		})
	}
}

func TestADeletedNodeIsRememberedForAWhile(t *testing.T) {
	t.Parallel()
	for name, zones := range map[string][]string{"the last of its zone": {"a", "a", "b", "c"}, "a host": {"a", "a", "a"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := fixture.Nodes(zones...)
			s := newScene(t, fixture.StatefulSet("db", 3, "1", "1Gi"), rig.Config{Nodes: nodes, Disk: "10Gi"})
			s.pass(0)
			s.RemoveNode(nodes[len(nodes)-1])

			s.advance()
			s.wantSpread(t, v1.LabelHostname, "1+1")
			s.pass(prospect.Patience)
			if refused := s.advance(); refused != nil {
				t.Errorf("%s still waits", refused.Pod.Name)
			}
		})
	}
}

func TestANodeThatIsDeletedAfterALongWaitIsWaitedForAgain(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "a", "b", "c")
	nodes[3].Spec.Unschedulable = true
	s := newScene(t, fixture.StatefulSet("db", 3, "1", "1Gi"), rig.Config{Nodes: nodes, Disk: "10Gi"})
	s.advance()
	s.pass(2 * prospect.Patience)
	s.RemoveNode(nodes[3])
	s.pass(0)

	s.pass(prospect.Patience - time.Second)
	s.advance()
	s.wantSpread(t, v1.LabelTopologyZone, "1+1")
	s.pass(time.Second)
	s.advance()
	s.wantSpread(t, v1.LabelTopologyZone, "2+1")
}

func TestANodeThatHasYetToGetItsLabelsIsWaitedFor(t *testing.T) {
	t.Parallel()
	const driverZone = "topology.ebs.csi.aws.com/zone"
	uninitialised := func(node *v1.Node) {
		delete(node.Labels, v1.LabelTopologyZone)
		delete(node.Labels, driverZone)
		node.Spec.Taints = []v1.Taint{{Key: "node.cloudprovider.kubernetes.io/uninitialized", Effect: v1.TaintEffectNoSchedule}}
	}
	unregistered := func(node *v1.Node) { delete(node.Labels, driverZone) }
	forOthers := func(node *v1.Node) {
		unregistered(node)
		node.Spec.Taints = []v1.Taint{{Key: "dedicated", Effect: v1.TaintEffectNoSchedule}}
	}
	for name, c := range map[string]struct {
		third  func(*v1.Node)
		atOnce string
	}{
		"from the cloud":             {third: uninitialised, atOnce: "1+1"},
		"from the driver":            {third: unregistered, atOnce: "1+1"},
		"but not if it is of no use": {third: forOthers, atOnce: "2+1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := fixture.Nodes("a", "a", "b", "c")
			for _, node := range nodes {
				node.Labels[driverZone] = node.Labels[v1.LabelTopologyZone]
			}
			c.third(nodes[3])
			nodes[3].CreationTimestamp = metav1.Now()
			classes, drivers, pools := fixture.LocalDisks(nodes, "10Gi")
			classes[0].AllowedTopologies = []v1.TopologySelectorTerm{{
				MatchLabelExpressions: []v1.TopologySelectorLabelRequirement{{Key: driverZone, Values: []string{"a", "b", "c"}}},
			}}
			config := rig.Config{Nodes: nodes, Objects: []runtime.Object{classes[0], drivers[0], pools[0], pools[1], pools[2]}}
			s := newScene(t, fixture.StatefulSet("db", 3, "1", "1Gi"), config)

			s.advance()
			s.wantSpread(t, v1.LabelTopologyZone, c.atOnce)
			s.pass(supply.Grace + time.Second)
			s.advance()
			s.wantSpread(t, v1.LabelTopologyZone, "2+1")
		})
	}
}

func TestAzuresZoneZeroIsUsedLast(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("0", "eastus-1", "eastus-2", "eastus-3")
	s := newScene(t, fixture.StatefulSet("db", 3, "1", "1Gi"), rig.Config{Nodes: nodes, Disk: "10Gi"})
	s.advance()
	s.wantSpread(t, v1.LabelTopologyZone, "1+1+1")
	if slices.Contains(s.nodes, fixture.NodeName(0)) {
		t.Errorf("the members are on %v, of which %s is in no zone", s.nodes, fixture.NodeName(0))
	}
}

func TestAZoneIsRememberedWhileAVolumeThereIsInUse(t *testing.T) {
	t.Parallel()
	pod, claims := fixture.Member(fixture.StatefulSet("other", 1, "1", "1Gi"), 0)
	pv := fixture.Bind(claims[0], "")
	pv.Status.Phase = v1.VolumeBound
	pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0] = v1.NodeSelectorRequirement{
		Key: "topology.ebs.csi.aws.com/zone", Operator: v1.NodeSelectorOpIn, Values: []string{"c"},
	}
	config := rig.Config{Nodes: fixture.Nodes("a", "a", "b"), Disk: "10Gi", Objects: []runtime.Object{pv, claims[0], pod}}
	s := newScene(t, fixture.StatefulSet("db", 3, "1", "1Gi"), config)

	s.advance()
	s.pass(10 * prospect.Patience)
	s.advance()
	s.wantSpread(t, v1.LabelTopologyZone, "1+1")

	if err := s.State.Objects.Volumes.Delete(pv); err != nil {
		t.Fatal(err)
	}
	s.advance()
	s.wantSpread(t, v1.LabelTopologyZone, "2+1")
}

func TestAZoneThatNeverHadTheDriverStopsCounting(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "a", "b", "c")
	nodes[3].CreationTimestamp = metav1.Now()
	classes, drivers, pools := fixture.LocalDisks(nodes[:3], "10Gi")
	config := rig.Config{Nodes: nodes, Objects: []runtime.Object{classes[0], drivers[0], pools[0], pools[1], pools[2]}}
	s := newScene(t, fixture.StatefulSet("db", 3, "1", "1Gi"), config)

	s.advance()
	s.wantSpread(t, v1.LabelTopologyZone, "1+1")

	// The driver restarts there just as the node comes of age.
	registered := &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: nodes[3].Name},
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: drivers[0].Name}}},
	}
	s.State.Horizon.CSINodeChanged(registered, &storagev1.CSINode{})
	s.pass(supply.Grace + time.Second)
	s.advance()
	s.wantSpread(t, v1.LabelTopologyZone, "1+1")

	s.pass(prospect.Patience)
	s.advance()
	s.wantSpread(t, v1.LabelTopologyZone, "2+1")
}

func requiring(app, key string) []v1.PodAffinityTerm {
	return []v1.PodAffinityTerm{{TopologyKey: key, LabelSelector: metav1.SetAsLabelSelector(map[string]string{"app": app})}}
}

func TestRequiredRulesBetweenPodsCountInEligibility(t *testing.T) {
	t.Parallel()
	attracted := func(app, key string) *v1.Affinity {
		return &v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: requiring(app, key)}}
	}
	repelled := func(app, key string) *v1.Affinity {
		return &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: requiring(app, key)}}
	}
	cases := map[string]struct {
		zones    []string
		size     int32
		affinity *v1.Affinity
		hostPort int32
		// A pod labelled app=other runs on the last node.
		othersAffinity *v1.Affinity
		othersOwner    string
		want           []string
	}{
		"kept in one zone, the group takes the one with the most hosts": {
			zones: []string{"a", "b", "b", "b", "c", "c"}, size: 3, affinity: attracted("db", v1.LabelTopologyZone), want: []string{"3", "1+1+1"},
		},
		"kept on one node": {
			zones: []string{"a", "b", "c"}, size: 3, affinity: attracted("db", v1.LabelHostname), want: []string{"3", "3"},
		},
		"kept near another pod": {
			zones: []string{"a", "b", "c", "c"}, size: 3, affinity: attracted("other", v1.LabelTopologyZone), want: []string{"3", "2+1"},
		},
		"kept from another pod": {
			zones: []string{"a", "a", "b", "c"}, size: 3, affinity: repelled("other", v1.LabelHostname), want: []string{"2+1", "1+1+1"},
		},
		"kept away by another pod": {
			zones: []string{"a", "a", "b", "c"}, size: 3, othersAffinity: repelled("db", v1.LabelTopologyZone), want: []string{"2+1", "1+1+1"},
		},
		"a Job's pod is waited for": {
			zones: []string{"a", "a", "b", "c"}, size: 3, affinity: repelled("other", v1.LabelHostname), othersOwner: "Job",
			want: []string{"1+1", "1+1"},
		},
		"one to a host": {
			zones: []string{"a", "a", "a", "b", "c"}, size: 5, affinity: repelled("db", v1.LabelHostname), want: []string{"3+1+1", "1+1+1+1+1"},
		},
		"a host port": {zones: []string{"a", "a", "a", "b", "c"}, size: 5, hostPort: 2379, want: []string{"3+1+1", "1+1+1+1+1"}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := fixture.StatefulSet("db", c.size, "1", "1Gi")
			set.Spec.Template.Spec.Affinity = c.affinity
			set.Spec.Template.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: c.hostPort}}
			s := newScene(t, set, rig.Config{Nodes: fixture.Nodes(c.zones...), Disk: "10Gi"})
			other := fixture.Pod("other", "0")
			other.Labels = map[string]string{"app": "other"}
			other.Spec.Affinity = c.othersAffinity
			other.OwnerReferences = []metav1.OwnerReference{{Kind: c.othersOwner, Controller: new(true)}}
			s.Run(other, fixture.NodeName(len(c.zones)-1))

			s.advance()
			if diff := cmp.Diff(c.want, []string{s.spread(v1.LabelTopologyZone), s.spread(v1.LabelHostname)}); diff != "" {
				t.Errorf("by zone and by node, on %v (-want +got):\n%s", s.nodes, diff)
			}
		})
	}
}
