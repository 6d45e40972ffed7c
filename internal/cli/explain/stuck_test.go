package explain_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// This file makes clusters in which a pod is likely to be stuck. remedies_test.go changes them as a fix says.

const (
	driver     = "disks.example.com"
	driverZone = "topology.disks.example.com/zone"
	port       = 5432
	// foreign begins every name of the other namespace, and is that namespace.
	foreign = "rival"
)

var longAgo = metav1.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// storageKind is what the pod's class makes.
type storageKind int

const (
	localPools storageKind = iota
	zonalDisks
	premadeVolumes
)

// stuck is a cluster with one pending pod. Its nodes have 4 CPUs.
type stuck struct {
	*snapshot.Snapshot
	random  *rand.Rand
	storage storageKind
	zones   []string
	regions bool
	racks   bool

	set     *appsv1.StatefulSet
	subject *v1.Pod
	// gone are the nodes that have been deleted.
	gone []*v1.Node
}

// newStuck returns the same cluster for the same seed.
func newStuck(seed uint64) *stuck {
	s := &stuck{Snapshot: &snapshot.Snapshot{}, random: rand.New(rand.NewPCG(seed, 0))}
	s.zones = []string{"a", "b", "c"}[:pick(s, 1, 2, 3, 3, 3)]
	s.regions, s.racks = s.oneIn(3), s.oneIn(6)
	s.addStorage(pick(s, localPools, localPools, zonalDisks, zonalDisks, premadeVolumes))
	for range pick(s, 1, 1, 2, 2, 4) {
		for _, zone := range s.zones {
			s.addNode(zone)
		}
	}
	s.addWorkload()

	for _, node := range slices.Clone(s.Nodes) {
		for range pick(s, 0, 1, 1, 1, 1, 2, 3) {
			s.obstruct(node)
		}
	}
	if s.oneIn(6) {
		s.loseZone(s.zones[len(s.zones)-1])
	}
	if s.oneIn(8) {
		s.spoilClaims()
	}
	return s
}

func pick[T any](s *stuck, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *stuck) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *stuck) addStorage(kind storageKind) {
	s.storage = kind
	s.Classes, s.Drivers, _ = fixture.LocalDisks(nil, "0")
	s.Drivers[0].Spec.StorageCapacity = new(kind == localPools)
	if kind == premadeVolumes {
		s.Classes[0].Provisioner = volume.NotSupportedProvisioner
	}
	if kind == zonalDisks && s.oneIn(4) {
		s.Classes[0].AllowedTopologies = []v1.TopologySelectorTerm{{
			MatchLabelExpressions: []v1.TopologySelectorLabelRequirement{{Key: "san", Values: []string{"yes"}}},
		}}
	}
}

// addNode adds an empty node with its disk. It has all the labels that a pod or a class may ask for, but for gpu.
func (s *stuck) addNode(zone string) *v1.Node {
	node := fixture.Nodes(zone)[0]
	node.Name = fixture.NodeName(len(s.Nodes) + len(s.gone))
	node.CreationTimestamp = longAgo
	node.Labels = map[string]string{v1.LabelHostname: node.Name, v1.LabelTopologyZone: zone, driverZone: zone, "disk": "ssd", "san": "yes"}
	if s.regions {
		node.Labels[v1.LabelTopologyRegion] = "west"
	}
	if s.racks {
		node.Labels[topology.LabelRack] = pick(s, "r1", "r2")
	}
	s.Nodes = append(s.Nodes, node)
	s.CSINodes = append(s.CSINodes, &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name},
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driver, NodeID: node.Name}}},
	})
	switch s.storage {
	case localPools:
		s.addPool(node)
	case premadeVolumes:
		for range 4 {
			s.addFreeVolume(node.Name)
		}
	}
	return node
}

func (s *stuck) addPool(node *v1.Node) {
	_, _, pools := fixture.LocalDisks([]*v1.Node{node}, "100Gi")
	s.Capacities = append(s.Capacities, pools...)
}

func (s *stuck) addFreeVolume(node string) {
	s.Volumes = append(s.Volumes, &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("free-", node, "-", s.random.Uint32())},
		Spec: v1.PersistentVolumeSpec{
			StorageClassName: fixture.LocalClass,
			AccessModes:      []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce, v1.ReadWriteOncePod},
			Capacity:         v1.ResourceList{v1.ResourceStorage: resource.MustParse("20Gi")},
			NodeAffinity:     &v1.VolumeNodeAffinity{Required: fixture.OnNodes(node)},
		},
	})
}

// addWorkload adds the first member of a new group, the last of one that runs, or a pod that is in none. Either of the
// last two may have its data already.
func (s *stuck) addWorkload() {
	size := pick(s, 3, 3, 3, 5)
	s.set = fixture.StatefulSet("db", int32(size), pick(s, "1", "2", "2", "3"), pick(s, []string{"10Gi"}, []string{"10Gi", "5Gi"})...)
	s.set.CreationTimestamp = longAgo
	for i := range s.set.Spec.VolumeClaimTemplates {
		s.set.Spec.VolumeClaimTemplates[i].Spec.StorageClassName = new(fixture.LocalClass)
	}
	s.StatefulSets = append(s.StatefulSets, s.set)

	kind := pick(s, "new", "new", "last", "last", "last", "alone")
	ordinal := 0
	if kind == "last" {
		for ; ordinal < size-1; ordinal++ {
			node := s.Nodes[ordinal%len(s.Nodes)]
			pod, claims := s.addMember(ordinal)
			s.run(pod, node)
			s.bind(node, claims...)
			pod.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("500m")
		}
	}
	s.constrain(&s.set.Spec.Template.Spec)
	pod, claims := s.addMember(ordinal)
	s.subject = pod
	if kind != "new" && s.oneIn(2) {
		s.bind(s.Nodes[ordinal%len(s.Nodes)], claims...)
	}
	if kind == "alone" {
		pod.OwnerReferences, s.StatefulSets = nil, nil
	}
	if s.oneIn(15) {
		pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "quota"}}
	}
	if s.oneIn(4) {
		s.addPolicy("rules", pick(s, berth.Placement{Survive: v1.LabelTopologyZone}, berth.Placement{Start: berth.StartAll}))
	}
}

func (s *stuck) addPolicy(name string, placement berth.Placement) {
	s.Policies = append(s.Policies, &berth.PlacementPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name},
		Spec:       berth.PlacementPolicySpec{Placement: placement},
	})
}

func (s *stuck) addMember(ordinal int) (*v1.Pod, []*v1.PersistentVolumeClaim) {
	pod, claims := fixture.Member(s.set, ordinal)
	pod.CreationTimestamp = longAgo
	s.Pods = append(s.Pods, pod)
	s.Claims = append(s.Claims, claims...)
	return pod, claims
}

func (s *stuck) run(pod *v1.Pod, node *v1.Node) {
	pod.Spec.NodeName = node.Name
	pod.Status = v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}}
}

func (s *stuck) bind(node *v1.Node, claims ...*v1.PersistentVolumeClaim) {
	for _, claim := range claims {
		pv := fixture.Bind(claim, node.Name)
		pv.Name = "pv-" + claim.Namespace + "-" + claim.Name
		pv.CreationTimestamp = longAgo
		claim.Spec.VolumeName = pv.Name
		pv.Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: pv.Name}
		if s.storage == zonalDisks {
			where := &pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
			where.Key, where.Values = driverZone, []string{node.Labels[v1.LabelTopologyZone]}
		}
		s.Volumes = append(s.Volumes, pv)
	}
}

func selecting(app, key string) []v1.PodAffinityTerm {
	return []v1.PodAffinityTerm{{LabelSelector: metav1.SetAsLabelSelector(map[string]string{"app": app}), TopologyKey: key}}
}

// constrain gives a pod some of the rules that the stock filters enforce.
func (s *stuck) constrain(spec *v1.PodSpec) {
	spec.Affinity = &v1.Affinity{}
	spec.Containers[0].Resources.Requests[v1.ResourceMemory] = resource.MustParse("3000M")
	for range pick(s, 0, 1, 1, 2, 3) {
		key := pick(s, v1.LabelHostname, v1.LabelTopologyZone)
		switch s.random.IntN(9) {
		case 0, 1:
			spec.NodeSelector = pick(s, map[string]string{"disk": "ssd"}, map[string]string{"gpu": "yes"}, map[string]string{"disk": "nvme"})
		case 2, 3:
			spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: port, HostPort: port}}
		case 4:
			spec.Affinity.PodAntiAffinity = &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selecting("db", key)}
		case 5:
			spec.Affinity.PodAffinity = &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selecting("cache", key)}
		case 6:
			spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: s.set.Spec.Selector,
			}}
		case 7:
			spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("200")
		default:
			spec.Affinity.NodeAffinity = &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{
				NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{
					{Key: "pool", Operator: pick(s, v1.NodeSelectorOpExists, v1.NodeSelectorOpDoesNotExist)},
				}}},
			}}
		}
	}
}

// neighbour runs a pod of the other namespace on a node.
func (s *stuck) neighbour(node *v1.Node, cpu string) *v1.Pod {
	pod := fixture.Pod(fmt.Sprint(foreign, "-", len(s.Pods)), cpu)
	pod.Namespace = foreign
	s.run(pod, node)
	s.Pods = append(s.Pods, pod)
	return pod
}

func taint(node *v1.Node, key, value string) {
	added := v1.Taint{Key: key, Value: value, Effect: v1.TaintEffectNoSchedule}
	if !slices.Contains(node.Spec.Taints, added) {
		node.Spec.Taints = append(node.Spec.Taints, added)
	}
}

func cordon(node *v1.Node) {
	node.Spec.Unschedulable = true
	taint(node, v1.TaintNodeUnschedulable, "")
}

func stop(node *v1.Node) {
	node.Status.Conditions[0].Status = v1.ConditionUnknown
	taint(node, v1.TaintNodeUnreachable, "")
}

// obstruct puts one thing in the way on a node.
func (s *stuck) obstruct(node *v1.Node) {
	switch s.random.IntN(16) {
	case 0:
		cordon(node)
	case 1:
		stop(node)
	case 2:
		taint(node, "dedicated", "batch")
	case 3:
		taint(node, v1.TaintNodeDiskPressure, "")
	case 4:
		delete(node.Labels, pick(s, "disk", "san", driverZone, driverZone))
	case 5:
		s.neighbour(node, "0").Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: port, HostPort: port}}
	case 6:
		s.neighbour(node, "0").Spec.Containers[0].Resources.Requests[v1.ResourceMemory] = resource.MustParse("15Gi")
	case 7:
		terms := selecting("db", pick(s, v1.LabelHostname, v1.LabelHostname, v1.LabelTopologyZone))
		terms[0].Namespaces = []string{fixture.Namespace}
		s.neighbour(node, "0").Spec.Affinity = &v1.Affinity{
			PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms},
		}
	case 8:
		s.limitVolumes(node)
	case 9, 10:
		s.shrinkDisk(node)
	case 11:
		s.keepSeat(node)
	case 12:
		s.neighbour(node, "2500m").OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: foreign, Controller: new(true)}}
	default:
		s.neighbour(node, pick(s, "2500m", "3300m", "3500m"))
	}
}

func (s *stuck) csiNode(node string) *storagev1.CSINode {
	return s.CSINodes[slices.IndexFunc(s.CSINodes, func(n *storagev1.CSINode) bool { return n.Name == node })]
}

func (s *stuck) foreignSet(cpu string, disks ...string) *appsv1.StatefulSet {
	set := fixture.StatefulSet(fmt.Sprint(foreign, "-db", len(s.Claims)), 1, cpu, disks...)
	set.Namespace = foreign
	return set
}

func (s *stuck) limitVolumes(node *v1.Node) {
	s.csiNode(node.Name).Spec.Drivers[0].Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(3))}
	pod, claims := fixture.Member(s.foreignSet("0", "1Gi", "1Gi", "1Gi"), 0)
	pod.OwnerReferences = nil
	s.run(pod, node)
	s.bind(node, claims...)
	s.Pods = append(s.Pods, pod)
	s.Claims = append(s.Claims, claims...)
}

func (s *stuck) pool(node string) *storagev1.CSIStorageCapacity {
	i := slices.IndexFunc(s.Capacities, func(pool *storagev1.CSIStorageCapacity) bool { return pool.Name == node })
	if i < 0 {
		return nil
	}
	return s.Capacities[i]
}

func (s *stuck) shrinkDisk(node *v1.Node) {
	s.Volumes = slices.DeleteFunc(s.Volumes, func(pv *v1.PersistentVolume) bool {
		return pv.Spec.ClaimRef == nil && pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values[0] == node.Name
	})
	pool := s.pool(node.Name)
	switch {
	case pool == nil:
	case s.oneIn(5):
		s.Capacities = slices.DeleteFunc(s.Capacities, func(other *storagev1.CSIStorageCapacity) bool { return other == pool })
	case s.oneIn(4):
		pool.MaximumVolumeSize = new(resource.MustParse("8Gi"))
	default:
		pool.Capacity = new(resource.MustParse("7500M"))
	}
}

// keepSeat leaves a member of the other namespace away from its volume on a node.
func (s *stuck) keepSeat(node *v1.Node) {
	set := s.foreignSet("3", "1Gi")
	set.Spec.Template.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}}
	_, claims := fixture.Member(set, 0)
	s.Volumes = append(s.Volumes, fixture.Bind(claims[0], node.Name))
	s.Claims = append(s.Claims, claims...)
	s.StatefulSets = append(s.StatefulSets, set)
}

func (s *stuck) loseZone(zone string) {
	for _, node := range s.Nodes {
		if node.Labels[v1.LabelTopologyZone] == zone {
			stop(node)
		}
	}
}

func (s *stuck) claim(name string) *v1.PersistentVolumeClaim {
	return s.Claims[slices.IndexFunc(s.Claims, func(claim *v1.PersistentVolumeClaim) bool { return claim.Name == name })]
}

func (s *stuck) ownClaims() []*v1.PersistentVolumeClaim {
	var claims []*v1.PersistentVolumeClaim
	for _, mounted := range s.subject.Spec.Volumes {
		claims = append(claims, s.claim(mounted.PersistentVolumeClaim.ClaimName))
	}
	return claims
}

func (s *stuck) volumeOf(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	return s.Volumes[slices.IndexFunc(s.Volumes, func(pv *v1.PersistentVolume) bool { return pv.Name == claim.Spec.VolumeName })]
}

// spoilClaims makes something wrong with the subject's claims.
func (s *stuck) spoilClaims() {
	claims := s.ownClaims()
	bound := claims[0].Spec.VolumeName != ""
	switch {
	case !bound && s.oneIn(3):
		s.Claims = slices.DeleteFunc(s.Claims, func(claim *v1.PersistentVolumeClaim) bool { return claim == claims[0] })
	case !bound && s.storage != premadeVolumes:
		for _, claim := range claims {
			claim.Annotations = map[string]string{volume.AnnSelectedNode: "deleted"}
		}
	case !bound:
		s.Classes[0].Name = "renamed"
	case s.oneIn(3):
		claims[0].Spec.AccessModes = []v1.PersistentVolumeAccessMode{v1.ReadWriteOncePod}
		backup := fixture.Pod("backup", "0")
		backup.Spec.Volumes = s.subject.Spec.Volumes[:1]
		s.run(backup, pick(s, s.Nodes...))
		s.Pods = append(s.Pods, backup)
	case len(claims) > 1 && s.oneIn(2):
		s.Volumes = slices.DeleteFunc(s.Volumes, func(pv *v1.PersistentVolume) bool { return pv.Name == claims[1].Spec.VolumeName })
		s.bind(pick(s, s.Nodes...), claims[1])
	default:
		s.deleteNodesOf(claims[0])
	}
}

func (s *stuck) deleteNodesOf(claim *v1.PersistentVolumeClaim) {
	where := s.volumeOf(claim).Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
	s.Nodes = slices.DeleteFunc(s.Nodes, func(node *v1.Node) bool {
		reaches := node.Labels[where.Key] == where.Values[0]
		if reaches {
			s.gone = append(s.gone, node)
			// They are gated, so that they do not race the subject for what a fix gives it.
			for _, pod := range s.podsOn(node.Name) {
				pod.Spec.NodeName, pod.Status = "", v1.PodStatus{}
				pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}}
			}
		}
		return reaches
	})
}
