package supply

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// cluster has three nodes, and a class whose driver has left no trace yet.
type cluster struct {
	nodes      []*v1.Node
	class      *storagev1.StorageClass
	driver     *storagev1.CSIDriver
	registered []int
	capacities []*storagev1.CSIStorageCapacity
	volumes    []*v1.PersistentVolume
}

func (c *cluster) publish(nodes int) { _, _, c.capacities = fixture.LocalDisks(c.nodes[:nodes], "1Gi") }

func (c *cluster) markAsAgents() {
	for _, capacity := range c.capacities {
		capacity.Labels = map[string]string{berth.LabelMeasuredOn: capacity.Name}
	}
}

func (c *cluster) addVolume(node int) *v1.PersistentVolume {
	c.volumes = append(c.volumes, fixture.Bind(&v1.PersistentVolumeClaim{}, fixture.NodeName(node)))
	return c.volumes[len(c.volumes)-1]
}

func (c *cluster) setReady(node int, since metav1.Time) {
	c.nodes[node].Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue, LastTransitionTime: since}}
}

func TestANodeIsUnservedOnlyIfItHasHadTimeAndShowsNoTrace(t *testing.T) {
	t.Parallel()
	now := time.Now()
	young := metav1.NewTime(now.Add(-Grace + time.Second))
	onTwo := func(c *cluster) { c.registered = []int{0, 1} }
	premade := func(c *cluster) { c.class.Provisioner = volume.NotSupportedProvisioner }
	cases := map[string]struct {
		arrange func(*cluster)
		want    []int
	}{
		"the driver is on two nodes":   {arrange: onTwo, want: []int{2}},
		"only two publish capacity":    {arrange: func(c *cluster) { c.publish(2) }, want: []int{2}},
		"only one has pre-made disks":  {arrange: func(c *cluster) { premade(c); c.addVolume(0) }, want: []int{1, 2}},
		"the third publishes capacity": {arrange: func(c *cluster) { onTwo(c); c.publish(3) }},
		"the third has a volume":       {arrange: func(c *cluster) { onTwo(c); c.addVolume(2) }},
		"the third is new":             {arrange: func(c *cluster) { onTwo(c); c.nodes[2].CreationTimestamp = young }},
		"the third has just restarted": {arrange: func(c *cluster) { onTwo(c); c.setReady(2, young) }},
		"it did so long ago":           {arrange: func(c *cluster) { onTwo(c); c.setReady(2, metav1.Time{}) }, want: []int{2}},
		"the driver is new":            {arrange: func(c *cluster) { onTwo(c); c.driver.CreationTimestamp = young }},
		"the class is new":             {arrange: func(c *cluster) { onTwo(c); c.class.CreationTimestamp = young }},
		"the first disk is new":        {arrange: func(c *cluster) { premade(c); c.addVolume(0).CreationTimestamp = young }},
		"a pre-made disk reaches all":  {arrange: func(c *cluster) { premade(c); c.addVolume(0).Spec.NodeAffinity = nil }},
		"no node has the driver":       {arrange: func(*cluster) {}},
		"only two run berth-agent":     {arrange: func(c *cluster) { c.publish(2); c.markAsAgents() }},
		"it registers nowhere":         {arrange: func(c *cluster) { c.addVolume(0) }},
	}
	for name, test := range cases {
		classes, drivers, _ := fixture.LocalDisks(nil, "1Gi")
		c := &cluster{nodes: fixture.Nodes("a", "b", "c"), class: classes[0], driver: drivers[0]}
		test.arrange(c)
		traces := Traces{
			Forgetful: true,
			Registered: func(node, _ string) bool {
				return slices.ContainsFunc(c.registered, func(i int) bool { return fixture.NodeName(i) == node })
			},
			Driver:     func(string) *storagev1.CSIDriver { return c.driver },
			Capacities: func() []*storagev1.CSIStorageCapacity { return c.capacities },
			Volumes:    func() []*v1.PersistentVolume { return c.volumes },
		}
		got := slices.Collect(traces.Unserved(topology.NewFleet(c.nodes), c.class, now).All())
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
