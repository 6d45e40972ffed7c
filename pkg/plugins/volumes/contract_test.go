package volumes

import (
	"context"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/fixture"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// maker makes a VolumeBinding plugin: upstream's as it comes, or the one that stock.go has altered.
type maker func(context.Context, *berthconfig.BerthVolumesArgs, fwk.Handle) (*volumebinding.VolumeBinding, error)

func newUnaltered(ctx context.Context, args *berthconfig.BerthVolumesArgs, handle fwk.Handle) (*volumebinding.VolumeBinding, error) {
	internal := &schedulerconfig.VolumeBindingArgs{}
	err := configv1.Convert_v1_VolumeBindingArgs_To_config_VolumeBindingArgs(&args.VolumeBindingArgs, internal, nil)
	if err != nil {
		return nil, err
	}
	generic, err := volumebinding.New(ctx, internal, handle, feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate))
	stock, _ := generic.(*volumebinding.VolumeBinding)
	return stock, err
}

// cluster is one node with a pool of 1Gi, and a pod whose claim is for 5Gi.
type cluster struct {
	node    *v1.Node
	pod     *v1.Pod
	claim   *v1.PersistentVolumeClaim
	objects []runtime.Object
}

func newCluster() *cluster {
	nodes := fixture.Nodes("a")
	classes, drivers, pools := fixture.LocalDisks(nodes, "1Gi")
	pod, claims := fixture.Member(fixture.StatefulSet("db", 1, "1", "5Gi"), 0)
	claim := claims[0]
	claim.UID = "claim"
	claim.ResourceVersion = "1"
	claim.Spec.StorageClassName = new(fixture.LocalClass)
	return &cluster{node: nodes[0], pod: pod, claim: claim, objects: []runtime.Object{classes[0], drivers[0], pools[0], claim}}
}

// start makes a plugin for the cluster, and returns it when its informers have synced.
func (c *cluster) start(t *testing.T, makePlugin maker) (*volumebinding.VolumeBinding, informers.SharedInformerFactory) {
	t.Helper()
	ctx := t.Context()
	client := fake.NewSimpleClientset(c.objects...)
	factory := informers.NewSharedInformerFactory(client, 0)
	handle, err := frameworkruntime.NewFramework(ctx, nil, nil,
		frameworkruntime.WithClientSet(client), frameworkruntime.WithInformerFactory(factory))
	if err != nil {
		t.Fatal(err)
	}
	args := &berthconfig.BerthVolumesArgs{}
	configv1.SetDefaults_VolumeBindingArgs(&args.VolumeBindingArgs)
	plugin, err := makePlugin(ctx, args, handle)
	if err != nil {
		t.Fatalf("upstream's VolumeBinding cannot be made, perhaps because it refuses the index that stock.go adds first: %v", err)
	}
	factory.StartWithContext(ctx)
	if err := factory.WaitForCacheSyncWithContext(ctx).AsError(); err != nil {
		t.Fatal(err)
	}
	return plugin, factory
}

// filter returns what a plugin's filter says of the pod on the node, and the cycle's state.
func (c *cluster) filter(t *testing.T, plugin *volumebinding.VolumeBinding) (*fwk.Status, fwk.CycleState) {
	t.Helper()
	cycleState := framework.NewCycleState()
	if _, status := plugin.PreFilter(t.Context(), cycleState, c.pod, nil); !status.IsSuccess() {
		t.Fatalf("PreFilter: %v", status)
	}
	return plugin.Filter(t.Context(), cycleState, c.pod, c.nodeInfo()), cycleState
}

func (c *cluster) nodeInfo() fwk.NodeInfo {
	info := framework.NewNodeInfo()
	info.SetNode(c.node)
	return info
}

func TestUpstreamsBinderIndexesVolumesUnderTheNameThatBerthTakes(t *testing.T) {
	t.Parallel()
	_, factory := newCluster().start(t, newUnaltered)
	indexers := factory.Core().V1().PersistentVolumes().Informer().GetIndexer().GetIndexers()
	if indexers[byClass] == nil {
		t.Errorf("upstream's binder has the indexes %v, and none named %q: correct byClass in stock.go", indexers, byClass)
	}
}

// The class has no driver, so only a volume that the binder finds in the index lets the pod in.
func TestUpstreamsBinderFindsOnlyTheVolumesInBerthsIndex(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		makePlugin  maker
		provisioned bool
		wantFound   bool
		otherwise   string
	}{
		"unaltered, it finds a volume that a driver made": {
			makePlugin: newUnaltered, provisioned: true, wantFound: true,
			otherwise: "upstream's binder passes over provisioned volumes by itself, so classIfBindable in stock.go can go",
		},
		"altered, it does not": {
			makePlugin: newStock, provisioned: true,
			otherwise: "upstream's binder does not use the index that newStock in stock.go adds, and scans every volume of the class",
		},
		"altered, it finds a pre-made volume": {
			makePlugin: newStock, wantFound: true,
			otherwise: "upstream's binder looks for other keys in its index than classIfBindable in stock.go gives, and binds no volume",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster()
			classes, _, _ := fixture.LocalDisks(nil, "0")
			classes[0].Provisioner = volume.NotSupportedProvisioner
			pv := fixture.Bind(c.claim.DeepCopy(), c.node.Name)
			pv.Spec.ClaimRef.UID = c.claim.UID
			pv.Spec.AccessModes = c.claim.Spec.AccessModes
			if test.provisioned {
				pv.Annotations = map[string]string{volume.AnnDynamicallyProvisioned: "driver"}
				pv.Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: "driver"}
			}
			c.objects = []runtime.Object{classes[0], c.claim, pv}

			plugin, _ := c.start(t, test.makePlugin)
			if status, _ := c.filter(t, plugin); status.IsSuccess() != test.wantFound {
				t.Errorf("%s (Filter: %v)", test.otherwise, status)
			}
		})
	}
}

func TestUpstreamsBinderSkipsItsCapacityCheckWithoutDrivers(t *testing.T) {
	t.Parallel()
	c := newCluster()
	unaltered, _ := c.start(t, newUnaltered)
	if status, _ := c.filter(t, unaltered); !status.IsRejected() {
		t.Fatalf("upstream's own plugin does not refuse a claim that is larger than the pool (%v), so this test proves nothing", status)
	}

	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("upstream's binder calls more of the CSIDriver informer than the Lister that noDrivers in stock.go has, "+
				"or needs the capacity that it has not looked up: %v", cause)
		}
	}()
	altered, _ := c.start(t, newStock)
	status, cycleState := c.filter(t, altered)
	if !status.IsSuccess() {
		t.Fatalf("upstream's binder checks capacity although noDrivers in stock.go lists no CSIDriver: %v", status)
	}
	if _, status := altered.Score(t.Context(), cycleState, c.pod, c.nodeInfo()); !status.IsSuccess() {
		t.Errorf("upstream's Score, which scoring.go calls, fails without a capacity: %v", status)
	}
	if status := altered.Reserve(t.Context(), cycleState, c.pod, c.node.Name); !status.IsSuccess() {
		t.Errorf("upstream's Reserve does not use the Binder that newStock in stock.go sets: %v", status)
	}
}
