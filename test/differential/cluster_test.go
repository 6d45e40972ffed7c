package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	zoneKey = v1.LabelTopologyZone
	hostKey = v1.LabelHostname
	// roleKey is that of the lasting taints, and tierKey that of a label which pods select.
	roleKey = "dedicated"
	tierKey = "tier"
)

// cluster is a random cluster with one group under test, the StatefulSet db.
type cluster struct {
	dice
	// idle is true if every node is healthy, and has room for the whole group.
	idle   bool
	nodes  []*v1.Node
	set    *appsv1.StatefulSet
	policy berth.Placement
	disks  disks
	// objects are all that is neither a node nor a pod.
	objects []runtime.Object
	// running are the pods that have nodes.
	running []*v1.Pod
	// absent are the members, of any group, that have data and no pod.
	absent []absentee
	// story describes the cluster, for a failure.
	story []string
}

// absentee is a member that may come back to any of some nodes.
type absentee struct {
	pod   *v1.Pod
	nodes []string
	// lost is true if the node of its data is gone. nodes are then those of that node's zone.
	lost bool
}

func newCluster(d dice, idle bool) *cluster {
	c := &cluster{dice: d, idle: idle}
	zones := pick(d, "abc", "abc", "abc", "aabc", "aaab", "ab", "a", "abcd")
	paths := make([]string, 2+d.IntN(5))
	for i := range paths {
		paths[i] = string(pick(d, []byte(zones)...))
	}
	slices.Sort(paths)
	c.nodes = fixture.Nodes(paths...)
	for _, node := range c.nodes {
		c.varyNode(node)
	}

	c.set = fixture.StatefulSet("db", pick[int32](d, 2, 3, 3, 3, 4, 5, 5), "1")
	c.tell("db has %d members", *c.set.Spec.Replicas)
	c.addRules(&c.set.Spec.Template.Spec, "db", "web")
	c.objects = append(c.objects, c.set)
	c.addDisks()
	c.addOtherPods()
	return c
}

func (c *cluster) tell(format string, args ...any) {
	c.story = append(c.story, fmt.Sprintf(format, args...))
}

func (c *cluster) String() string { return "\n" + strings.Join(c.story, "\n") }

func (c *cluster) size() int { return int(*c.set.Spec.Replicas) }

func (c *cluster) varyNode(node *v1.Node) {
	effect := pick(c.dice, v1.TaintEffectNoSchedule, v1.TaintEffectNoExecute, v1.TaintEffectPreferNoSchedule)
	if c.oneIn(6) {
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: roleKey, Effect: effect})
	}
	node.Labels[tierKey] = pick(c.dice, "fast", "fast", "fast", "slow")
	cpu := "64"
	if !c.idle {
		// A node that is too small for a member stays eligible, like one that is full.
		cpu = pick(c.dice, "500m", "1", "2", "2", "4", "4", "4", "4")
		c.maybeUpset(node)
	}
	node.Status.Allocatable[v1.ResourceCPU] = resource.MustParse(cpu)
	c.tell("%s: zone %s, %s, %s CPUs, taints %v", node.Name, node.Labels[zoneKey], node.Labels[tierKey], cpu, node.Spec.Taints)
}

// maybeUpset may put a node in a state that passes.
func (c *cluster) maybeUpset(node *v1.Node) {
	taint := v1.Taint{Effect: v1.TaintEffectNoSchedule}
	switch c.IntN(20) {
	case 0:
		node.Spec.Unschedulable = true
		taint.Key = v1.TaintNodeUnschedulable
	case 1:
		node.Status.Conditions[0].Status = v1.ConditionFalse
		taint = v1.Taint{Key: v1.TaintNodeNotReady, Effect: v1.TaintEffectNoExecute}
	case 2:
		taint.Key = pick(c.dice, "ebs.csi.aws.com/agent-not-ready", v1.TaintNodeDiskPressure, "aws-node-termination-handler/spot-itn")
	default:
		return
	}
	node.Spec.Taints = append(node.Spec.Taints, taint)
}

// addOtherPods adds the pods of web, which is no database, and the absent members of other groups.
func (c *cluster) addOtherPods() {
	for i := range c.IntN(4) {
		pod := fixture.Pod(fmt.Sprint("web-", i), pick(c.dice, "0", "1", "2"))
		pod.Labels = map[string]string{"app": "web"}
		pod.Spec.SchedulerName = v1.DefaultSchedulerName
		c.addRepulsion(&pod.Spec, "web", 8)
		c.run(pod, c.anyNode().Name)
	}
	if c.idle {
		return
	}
	for i := range c.IntN(3) {
		set := fixture.StatefulSet(fmt.Sprint("cache", i), 1, pick(c.dice, "1", "2", "4"), "1Gi")
		c.addRepulsion(&set.Spec.Template.Spec, set.Name, 5)
		pod, claims := fixture.Member(set, 0)
		node := c.anyNode()
		pv := c.bind(claims[0], "other")
		pv.Spec.NodeAffinity = requiring(hostKey, node.Name)
		c.objects = append(c.objects, set)
		c.absent = append(c.absent, absentee{pod: pod, nodes: []string{node.Name}})
		c.tell("%s is away from %s, with %s CPUs", pod.Name, node.Name, pod.Spec.Containers[0].Resources.Requests.Cpu())
	}
}

func (c *cluster) anyNode() *v1.Node { return pick(c.dice, c.nodes...) }

func (c *cluster) node(name string) *v1.Node {
	return c.nodes[slices.IndexFunc(c.nodes, func(node *v1.Node) bool { return node.Name == name })]
}

// nodesWith returns the names of the nodes on which a label has one of the values.
func (c *cluster) nodesWith(key string, values ...string) []string {
	var names []string
	for _, node := range c.nodes {
		if slices.Contains(values, node.Labels[key]) {
			names = append(names, node.Name)
		}
	}
	return names
}

func (c *cluster) run(pod *v1.Pod, node string) {
	c.running = append(c.running, on(pod, node))
	c.tell("%s runs on %s, with %s CPUs", pod.Name, node, pod.Spec.Containers[0].Resources.Requests.Cpu())
}

// on returns a copy of a pod that is ready on a node.
func on(pod *v1.Pod, node string) *v1.Pod {
	placed := *pod
	placed.UID = uidOf(pod)
	placed.Spec.NodeName = node
	placed.Status = v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}}
	return &placed
}

// uidOf returns the UID that the rig gives a pod.
func uidOf(pod *v1.Pod) types.UID { return types.UID(pod.Namespace + "/" + pod.Name) }

// start starts both schedulers on the cluster's objects. Stock also gets the claims that are still to be made.
func (c *cluster) start(t *testing.T, toCome []*v1.PersistentVolumeClaim) (*rig.Rig, *rig.Stock) {
	t.Helper()
	forBerth := slices.Clone(c.objects)
	for _, pod := range c.running {
		forBerth = append(forBerth, pod)
	}
	forStock := slices.Clone(c.objects)
	for _, claim := range toCome {
		forStock = append(forStock, claim)
	}
	return rig.Start(t, rig.Config{Nodes: c.nodes, Objects: forBerth, Policy: c.policy}), rig.StartStock(t, forStock)
}

// arrive gives Berth a pod that has just been made.
func arrive(r *rig.Rig, pod *v1.Pod, claims ...*v1.PersistentVolumeClaim) *v1.Pod {
	pod = pod.DeepCopy()
	pod.CreationTimestamp = metav1.NewTime(r.State.Clock.Now())
	return r.Add(pod, claims...)
}

func pass(r *rig.Rig, d time.Duration) {
	r.State.Clock.(*clocktesting.FakePassiveClock).SetTime(r.State.Clock.Now().Add(d))
	r.State.Horizon.Tick()
}
