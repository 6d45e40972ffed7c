package moveplan_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/source/snapshot"
)

// cluster has nodes of 4 CPUs and 100Gi, which tests name by their numbers.
type cluster struct {
	*snapshot.Snapshot
	t           *testing.T
	waitForRoom bool
}

func newCluster(t *testing.T, zones ...string) *cluster {
	t.Helper()
	c := &cluster{Snapshot: &snapshot.Snapshot{Nodes: fixture.Nodes(zones...), Server: &version.Info{}}, t: t}
	c.Classes, c.Drivers, c.Capacities = fixture.LocalDisks(c.Nodes, "100Gi")
	return c
}

// unmovable has a parallel set run, with a ready member of one CPU on each of the nodes, and its volume of 60Gi there.
func (c *cluster) unmovable(name string, nodes ...int) {
	set := fixture.StatefulSet(name, int32(len(nodes)), "1", "60Gi")
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	c.StatefulSets = append(c.StatefulSets, set)
	for ordinal, node := range nodes {
		pod, claims := fixture.Member(set, ordinal)
		c.run(pod, node)
		claims[0].UID = types.UID("uid-of-" + claims[0].Name)
		c.Claims = append(c.Claims, claims[0])
		c.Volumes = append(c.Volumes, fixture.Bind(claims[0], pod.Spec.NodeName))
		metav1.SetMetaDataAnnotation(&claims[0].ObjectMeta, volume.AnnBindCompleted, "yes")
	}
}

// local is unmovable with a policy that allows moves.
func (c *cluster) local(name string, nodes ...int) {
	c.unmovable(name, nodes...)
	c.allow(name, "app: "+name)
}

func (c *cluster) allow(name, selector string) {
	c.add("{apiVersion: berth.dev/v1alpha1, kind: PlacementPolicy, metadata: {namespace: shop, name: %s}, "+
		"spec: {selector: {matchLabels: {%s}}, moves: {allow: OnRequest}}}", name, selector)
}

// zonal is local for volumes that reach their whole zones.
func (c *cluster) zonal(name string, nodes ...int) {
	c.local(name, nodes...)
	volumes := c.Volumes[len(c.Volumes)-len(nodes):]
	for i, node := range nodes {
		volumes[i].Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0] = v1.NodeSelectorRequirement{
			Key:      v1.LabelTopologyZone,
			Operator: v1.NodeSelectorOpIn,
			Values:   []string{c.Nodes[node].Labels[v1.LabelTopologyZone]},
		}
	}
}

// postgres has CloudNativePG's instances run, in a cluster that has no other database. The first is the primary.
func (c *cluster) postgres(nodes ...int) {
	c.unmovable("db", nodes...)
	c.allow("db", "cnpg.io/cluster: db")
	c.StatefulSets = nil
	var names []string
	for i, pod := range c.Pods {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "postgresql.cnpg.io/v1", Kind: "Cluster", Name: "db"}}
		pod.Labels = map[string]string{"cnpg.io/cluster": "db", "cnpg.io/instanceName": pod.Name, "cnpg.io/instanceRole": "replica"}
		c.Claims[i].Labels = maps.Clone(pod.Labels)
		names = append(names, pod.Name)
	}
	c.Pods[0].Labels["cnpg.io/instanceRole"] = "primary"
	c.add("{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: db}, spec: {instances: %d}, status: "+
		"{phase: Cluster in healthy state, currentPrimary: db-0, targetPrimary: db-0, instancesStatus: {healthy: [%s]}}}",
		len(nodes), strings.Join(names, ", "))
}

func (c *cluster) run(pod *v1.Pod, node int) {
	pod.Spec.NodeName = fixture.NodeName(node)
	pod.Status = v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}}
	c.Pods = append(c.Pods, pod)
}

// fill takes all the CPUs of a node.
func (c *cluster) fill(node int) { c.run(fixture.Pod(fmt.Sprint("filler-", node), "4"), node) }

func (c *cluster) pod(name string) *v1.Pod {
	return c.Pods[slices.IndexFunc(c.Pods, func(pod *v1.Pod) bool { return pod.Name == name })]
}

func (c *cluster) unready(name string) { c.pod(name).Status.Conditions[0].Status = v1.ConditionFalse }

// deleteNode takes a node away with its pods, and leaves their volumes.
func (c *cluster) deleteNode(node int) {
	name := fixture.NodeName(node)
	c.Nodes = slices.DeleteFunc(c.Nodes, func(node *v1.Node) bool { return node.Name == name })
	c.Pods = slices.DeleteFunc(c.Pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == name })
}

// move adds a MemberMove. Its spec and its status are the insides of YAML's braces.
func (c *cluster) move(name, spec, status string) {
	c.add("{apiVersion: berth.dev/v1alpha1, kind: MemberMove, metadata: {namespace: shop, name: %s, uid: %[1]s}, spec: {%s}, status: {%s}}",
		name, spec, status)
}

// autoscale adds Cluster Autoscaler, and the lease by which Berth's controller shows that it passes requests on.
func (c *cluster) autoscale() {
	c.add("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: cluster-autoscaler-status}}")
	c.add("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %s, name: %s}, spec: {renewTime: %q}}",
		config.LeaseNamespace, demand.Lease, time.Now().Format(metav1.RFC3339Micro))
}

// asTenant leaves what somebody may read who has only one namespace.
func (c *cluster) asTenant() {
	c.Nodes, c.Volumes, c.Classes, c.Drivers, c.Capacities = nil, nil, nil, nil, nil
	c.Missing = map[string]string{}
	for _, resource := range []string{snapshot.Nodes, snapshot.Volumes, snapshot.Classes, snapshot.Capacities} {
		c.Missing[resource] = "you may not list them"
	}
}

func (c *cluster) add(format string, args ...any) {
	c.t.Helper()
	objects, err := snapshot.Decode("test", strings.NewReader(fmt.Sprintf(format, args...)))
	if err != nil {
		c.t.Fatal(err)
	}
	if err := c.Add(objects[0]); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) input() moveplan.Input {
	return moveplan.Input{Cluster: c.Snapshot, Settings: world.Settings(c.t), WaitForRoom: c.waitForRoom}
}

// plan makes a plan, and checks that this leaves the snapshot as it was.
func (c *cluster) plan(makePlan func() (*moveplan.Plan, error)) *moveplan.Plan {
	c.t.Helper()
	before := fmt.Sprint(c.Nodes, c.Pods, c.Claims, c.Volumes)
	plan, err := makePlan()
	if err != nil {
		c.t.Fatal(err)
	}
	if fmt.Sprint(c.Nodes, c.Pods, c.Claims, c.Volumes) != before {
		c.t.Error("the snapshot was changed")
	}
	return plan
}

func (c *cluster) one(pod string, to map[string]string) *moveplan.Plan {
	c.t.Helper()
	return c.plan(func() (*moveplan.Plan, error) {
		return moveplan.One(c.t.Context(), c.input(), fixture.Namespace, pod, to)
	})
}

func (c *cluster) repair() *moveplan.Plan {
	c.t.Helper()
	return c.plan(func() (*moveplan.Plan, error) { return moveplan.Repair(c.t.Context(), c.input(), "", nil) })
}

func (c *cluster) evacuate(to map[string]string, nodes ...int) *moveplan.Plan {
	c.t.Helper()
	evacuation := moveplan.Evacuation{To: to}
	for _, node := range nodes {
		evacuation.Names = append(evacuation.Names, fixture.NodeName(node))
	}
	return c.plan(func() (*moveplan.Plan, error) { return moveplan.Evacuate(c.t.Context(), c.input(), evacuation) })
}

func inZone(zone string) map[string]string { return map[string]string{v1.LabelTopologyZone: zone} }

// outline gives a plan in a line: "cordon n0001; Rebuild db-2 to c on n0003; follow m; refuse db-1 NoRoom".
func outline(plan *moveplan.Plan) string {
	var parts []string
	for _, node := range plan.Cordon {
		parts = append(parts, "cordon "+node)
	}
	for _, step := range plan.Moves {
		words := []string{string(step.Method), step.Pod}
		if step.Lost {
			words = append(words, "lost")
		}
		if len(step.To) > 0 {
			words = append(words, "to", strings.Join(slices.Sorted(maps.Values(step.To)), "/"))
		}
		if step.Room == moveplan.RoomFree {
			words = append(words, "on", step.Node)
		} else {
			words = append(words, "room", string(step.Room))
		}
		if step.Waits != nil {
			words = append(words, "after", string(step.Waits.Reason))
		}
		parts = append(parts, strings.TrimSpace(strings.Join(words, " ")))
	}
	for _, existing := range plan.Existing {
		parts = append(parts, "follow "+existing.Name)
	}
	if plan.Undo != nil {
		parts = append(parts, "undo "+plan.Undo.Name)
	}
	for _, refusal := range plan.Refused {
		subject := refusal.Pod
		if subject == "" {
			subject = "group " + refusal.Group
		}
		parts = append(parts, "refuse "+subject+" "+string(refusal.Reason))
	}
	return strings.Join(parts, "; ")
}

func wantOutline(t *testing.T, plan *moveplan.Plan, want string) {
	t.Helper()
	if got := outline(plan); got != want {
		t.Fatalf("the plan is\n%s\nwant\n%s\nrefusals: %+v", got, want, plan.Refused)
	}
}

// ofDB is the part of a move's status that ties it to the set db.
const ofDB = "source: StatefulSet, group: db, "
