package group_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/component-helpers/storage/volume"
	csiplugins "k8s.io/csi-translation-lib/plugins"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumezone"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/topology"
)

const randomNodes = 24

var (
	zoneKeys   = []string{v1.LabelTopologyZone, v1.LabelFailureDomainBetaZone}
	regionKeys = []string{v1.LabelTopologyRegion, v1.LabelFailureDomainBetaRegion}
	driverKeys = []string{
		csiplugins.AWSEBSTopologyKey, csiplugins.GCEPDTopologyKey, csiplugins.CinderTopologyKey, csiplugins.AzureDiskTopologyKey,
		"topology.csi.vmware.com/zone",
	}
	// sources are by in-tree plugin.
	sources = map[string]v1.PersistentVolumeSource{
		csiplugins.AWSEBSInTreePluginName: {AWSElasticBlockStore: &v1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-1"}},
		csiplugins.GCEPDInTreePluginName:  {GCEPersistentDisk: &v1.GCEPersistentDiskVolumeSource{PDName: "disk"}},
		csiplugins.CinderInTreePluginName: {Cinder: &v1.CinderPersistentVolumeSource{VolumeID: "disk"}},
		csiplugins.AzureDiskInTreePluginName: {AzureDisk: &v1.AzureDiskVolumeSource{
			DataDiskURI: "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/disk",
		}},
		csiplugins.VSphereInTreePluginName:  {VsphereVolume: &v1.VsphereVirtualDiskVolumeSource{VolumePath: "disk"}},
		csiplugins.PortworxVolumePluginName: {PortworxVolume: &v1.PortworxVolumeSource{VolumeID: "disk"}},
		"csi":                               {CSI: &v1.CSIPersistentVolumeSource{Driver: "example.com", VolumeHandle: "disk"}},
		"local":                             {Local: &v1.LocalVolumeSource{Path: "/disk"}},
	}
)

// dice makes random nodes and volumes.
type dice struct{ *rand.Rand }

func (d dice) oneOf(values ...string) string { return values[d.IntN(len(values))] }
func (d dice) oneIn(n int) bool              { return d.IntN(n) == 0 }
func (d dice) zone() string                  { return d.oneOf("r1-x-a", "r1-x-b", "r2-x-c") }
func (d dice) host() string                  { return fixture.NodeName(d.IntN(randomNodes + 1)) }

// node returns a node with some of the labels of its zone, and its CSINode, which may be nil.
func (d dice) node(name string) (*v1.Node, *storagev1.CSINode) {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name}}}
	zone := d.zone()
	rarity := 1 + d.IntN(4)
	for _, key := range slices.Concat(zoneKeys, driverKeys) {
		if d.oneIn(rarity) {
			node.Labels[key] = zone
		}
	}
	for _, key := range regionKeys {
		if d.oneIn(rarity) {
			node.Labels[key] = zone[:2]
		}
	}
	if d.oneIn(5) {
		return node, nil
	}
	migrated := slices.DeleteFunc(slices.Sorted(maps.Keys(sources)), func(string) bool { return d.oneIn(3) })
	annotations := map[string]string{v1.MigratedPluginsAnnotationKey: strings.Join(migrated, ",")}
	return node, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations}}
}

func (d dice) requirement() v1.NodeSelectorRequirement {
	req := v1.NodeSelectorRequirement{Operator: v1.NodeSelectorOperator(d.oneOf("In", "In", "In", "NotIn", "Exists", "DoesNotExist"))}
	value := d.zone
	switch d.IntN(5) {
	case 0:
		req.Key = v1.LabelHostname
		value = d.host
	case 1:
		req.Key = d.oneOf(regionKeys...)
		value = func() string { return d.zone()[:2] }
	case 2:
		req.Key = d.oneOf(driverKeys...)
	default:
		req.Key = d.oneOf(zoneKeys...)
	}
	if strings.HasSuffix(string(req.Operator), "In") {
		for range 1 + d.IntN(2) {
			req.Values = append(req.Values, value())
		}
	}
	return req
}

func (d dice) volume(name string) *v1.PersistentVolume {
	pv := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, ResourceVersion: "1"}}
	plugin := d.oneOf(slices.Sorted(maps.Keys(sources))...)
	pv.Spec.PersistentVolumeSource = sources[plugin]
	for _, key := range zoneKeys {
		if d.oneIn(4) {
			pv.Labels[key] = d.oneOf(d.zone(), d.zone(), "r1-x-a__r1-x-b", "r1-x-a__r1-x-d")
		}
	}
	for _, key := range regionKeys {
		if d.oneIn(6) {
			pv.Labels[key] = d.oneOf("r1", "r1", "r2", "r1__r2", "r1__", "")
		}
	}
	if d.oneIn(3) {
		return pv
	}
	terms := make([]v1.NodeSelectorTerm, 1+d.IntN(2))
	for i := range terms {
		for range d.IntN(3) {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, d.requirement())
		}
		if d.oneIn(4) {
			terms[i].MatchFields = []v1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: "In", Values: []string{d.host()}}}
		}
	}
	pv.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: terms}}
	return pv
}

// claim adds a claim that is bound, or is being provisioned, or has no place yet.
func (d dice) claim(s *store, name string) {
	claim := s.claim(name, "")
	claim.ResourceVersion = "1"
	claim.Spec.StorageClassName = new("delayed")
	if d.oneIn(4) {
		claim.Annotations[volume.AnnSelectedNode] = d.host()
	}
	if d.oneIn(6) {
		return
	}
	claim.Spec.VolumeName = name
	claim.Annotations[volume.AnnBindCompleted] = "yes"
	claim.Status.Phase = v1.ClaimBound
	s.pending = append(s.pending, d.volume(name))
}

type volumeFilter interface {
	fwk.PreFilterPlugin
	fwk.FilterPlugin
}

// stockFilters starts upstream's VolumeBinding and VolumeZone on some objects.
func stockFilters(s *store, objects []runtime.Object) []volumeFilter {
	ctx := s.t.Context()
	client := fake.NewSimpleClientset(objects...)
	factory := informers.NewSharedInformerFactory(client, 0)
	handle, err := frameworkruntime.NewFramework(ctx, nil, nil,
		frameworkruntime.WithClientSet(client), frameworkruntime.WithInformerFactory(factory))
	s.must(err)
	binding, err := volumebinding.New(ctx, &config.VolumeBindingArgs{BindTimeoutSeconds: 1}, handle, feature.Features{})
	s.must(err)
	zone, err := volumezone.New(ctx, nil, handle, feature.Features{})
	s.must(err)
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return []volumeFilter{binding.(volumeFilter), zone.(volumeFilter)}
}

// passing returns the nodes on which all the filters let a pod run.
func passing(s *store, filters []volumeFilter, pod *v1.Pod) *topology.NodeSet {
	nodes := everyNode(s.fleet)
	for _, filter := range filters {
		state := framework.NewCycleState()
		_, status := filter.PreFilter(s.t.Context(), state, pod, nil)
		if status.IsSkip() {
			continue
		}
		s.must(status.AsError())
		nodes = nodes.Where(func(node int) bool {
			info := framework.NewNodeInfo()
			info.SetNode(s.fleet.Node(node))
			status := filter.Filter(s.t.Context(), state, pod, info)
			if status.Code() == fwk.Error {
				s.t.Fatal(status.Message())
			}
			return status.IsSuccess()
		})
	}
	return nodes
}

func everyNode(fleet *topology.Fleet) *topology.NodeSet {
	all := make([]int, fleet.Len())
	for i := range all {
		all[i] = i
	}
	return topology.SetOf(all...)
}

// If this fails after an upgrade of Kubernetes, a stock filter reads volumes in a new way, and topology/volumes.go must follow.
func TestAPinHasTheNodesThatTheStockVolumeFiltersPass(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			compareWithStock(newStore(t), dice{Rand: rand.New(rand.NewPCG(seed, 1))})
		})
	}
}

func compareWithStock(s *store, d dice) {
	objects := []runtime.Object{&storagev1.StorageClass{
		ObjectMeta:        metav1.ObjectMeta{Name: "delayed"},
		Provisioner:       "example.com",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}}
	var nodes []*v1.Node
	csiNodes := map[string]*storagev1.CSINode{}
	for i := range randomNodes {
		node, csiNode := d.node(fixture.NodeName(i))
		nodes = append(nodes, node)
		if csiNode != nil {
			csiNodes[node.Name] = csiNode
			objects = append(objects, csiNode)
		}
	}
	s.fleet = topology.NewFleet(nodes)
	s.CSINodes = func(node string) *storagev1.CSINode { return csiNodes[node] }
	// The controller reads no CSINodes, and has a fleet of its own.
	blind := s.Index
	blind.CSINodes = nil
	blindFleet := topology.NewFleet(nodes)

	var pods []*v1.Pod
	for i := range 400 {
		claims := []string{fmt.Sprint("data-", i), fmt.Sprint("wal-", i)}[:1+d.IntN(2)]
		for _, name := range claims {
			d.claim(s, name)
		}
		pods = append(pods, s.pod(fmt.Sprint("db-", i), "", claims...))
	}
	for _, object := range s.pending {
		objects = append(objects, object.(runtime.Object))
	}
	s.flush()
	filters := stockFilters(s, objects)

	placeable := 0
	for _, pod := range pods {
		claims, _ := s.ClaimsOf(pod)
		want := passing(s, filters, pod)
		pin := s.PinOf(claims, s.fleet)
		got := pin.Nodes
		if !pin.Pinned() {
			got = everyNode(s.fleet)
		}
		// Where no node passes, a pin keeps the one that its volume names. The stock filters still refuse the pod there.
		onlyNamed := want.Len() == 0 && got.Len() == 1 && slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool {
			return strings.Contains(s.Volume(claim.Spec.VolumeName).String(), pin.Node)
		})
		if !got.Equal(want) && !onlyNamed {
			s.t.Fatalf("pod %s: got the nodes %v, want %v", pod.Name, slices.Collect(got.All()), slices.Collect(want.All()))
		}
		if wider := blind.PinOf(claims, blindFleet); wider.Pinned() && !want.Intersect(wider.Nodes).Equal(want) {
			s.t.Fatalf("pod %s: without CSINodes, its pin lacks some of the nodes %v", pod.Name, slices.Collect(want.All()))
		}
		if pin.Pinned() && want.Len() > 0 {
			placeable++
		}
	}
	if placeable < len(pods)/4 {
		s.t.Errorf("only %d pods were pinned and had a node", placeable)
	}
}
