package plan_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/cli/manifest"
	"berth.dev/berth/internal/cli/plan"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/world"
)

func postgres(spec string) string {
	return "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg, namespace: shop}, " +
		"spec: {schedulerName: berth, " + spec + "}}"
}

const threeInstances = "instances: 3, storage: {size: 10Gi}, resources: {requests: {cpu: 1}}"

// runPostgres has instances of the given serials run on the first nodes. The last is the primary.
func runPostgres(c change, serials ...int) {
	addYAML(c.t, c.cluster, postgres(threeInstances))
	for node, serial := range serials {
		pod, claims := fixture.Member(db(), 0)
		claim := claims[0]
		pod.Name = fmt.Sprint("pg-", serial)
		claim.Name = pod.Name
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "postgresql.cnpg.io/v1", Kind: "Cluster", Name: "pg"}}
		pod.Labels = map[string]string{"cnpg.io/cluster": "pg", "cnpg.io/instanceName": pod.Name, "cnpg.io/podRole": "instance"}
		claim.Labels = maps.Clone(pod.Labels)
		pod.Spec.Containers[0].Name = "postgres"
		pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = claim.Name
		pod.Spec.NodeName = fixture.NodeName(node)
		c.cluster.Pods = append(c.cluster.Pods, pod)
		c.cluster.Claims = append(c.cluster.Claims, claim)
		c.cluster.Volumes = append(c.cluster.Volumes, fixture.Bind(claim, pod.Spec.NodeName))
	}
	c.cluster.Pods[len(serials)-1].Labels["cnpg.io/instanceRole"] = "primary"
	c.allReady()
}

func changedPostgres(old, next string) func(change) {
	return func(c change) {
		runPostgres(c, 1, 3, 4)
		c.read(postgres(strings.Replace(threeInstances, old, next, 1)))
	}
}

func TestOperatorsResources(t *testing.T) {
	expect(t, map[string]expectation{
		"a new database": {
			prepare: func(c change) { c.read(postgres(threeInstances)) },
			want:    []string{"shop/pg: 3 of 3 pods would run; members by zone: a=1 b=1 c=1", "pg-1  goes to", "pg-3  goes to"},
		},
		"its WAL volume counts": {
			prepare: func(c change) { c.read(postgres(threeInstances + ", walStorage: {size: 95Gi}")) },
			sticks:  true,
			want:    []string{"would not start", "105Gi needed"},
		},
		"it has no size": {
			prepare: func(c change) { c.read(postgres("instances: 3")) },
			sticks:  true,
			want:    []string{"shop/pg: unknown", "spec.storage has no size"},
		},
		"nothing changes":        {prepare: changedPostgres("", ""), want: []string{"pg-1  stays", "pg-3  stays", "pg-4  stays"}},
		"it takes a free serial": {prepare: changedPostgres("instances: 3", "instances: 4"), want: []string{"pg-4  stays", "pg-2  goes to"}},
		"it keeps its primary":   {prepare: changedPostgres("instances: 3", "instances: 2"), want: []string{"pg-4  stays", "removes pg-3\n"}},
		"the primary rolls last": {prepare: changedPostgres("cpu: 1", "cpu: 2"), want: []string{"replaces pg-3, pg-1 then pg-4"}},
		"its requests do not fit": {
			prepare: changedPostgres("cpu: 1", "cpu: 5"), sticks: true, want: []string{"would stick at pg-3", "5 cpu needed"},
		},
		"its volumes grow":   {prepare: changedPostgres("10Gi", "110Gi"), want: []string{"pg-1  stays", "3 of 3 claims would grow"}},
		"they cannot":        {prepare: changedPostgres("10Gi", "111Gi"), sticks: true, want: []string{"0 of 3 claims would grow"}},
		"they cannot shrink": {prepare: changedPostgres("10Gi", "5Gi"), sticks: true, want: []string{"a volume cannot shrink"}},
		"a WAL volume is added where there is no room": {
			prepare: changedPostgres("storage:", "walStorage: {size: 101Gi}, storage:"),
			sticks:  true,
			want:    []string{"would stick at pg-3", "101Gi"},
		},
		"the resource was not saved": {
			prepare: func(c change) {
				changedPostgres("cpu: 1", "cpu: 5")(c)
				c.cluster.Others = nil
			},
			sticks: true,
			want:   []string{"would stick at pg-3"},
		},
		"the operator has filled in the image": {
			prepare: func(c change) {
				changedPostgres("", "")(c)
				c.cluster.Others[0].Object["spec"].(map[string]any)["imageName"] = "postgres:18"
			},
			want: []string{"pg-1  stays", "pg-4  stays"},
		},
		"only a parameter changes": {
			prepare: changedPostgres("storage:", "postgresql: {parameters: {work_mem: 1GB}}, storage:"),
			want:    []string{"pg-1  stays", "any restart for that is not simulated"},
		},
		"two sets of one database take turns": {
			prepare: func(c change) {
				const search = "{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: es, namespace: shop}, " +
					"spec: {version: %s, nodeSets: [{name: a, count: 2}, {name: b, count: 1}]}}"
				addYAML(c.t, c.cluster, fmt.Sprintf(search, "9.0.0"))
				for _, derived := range manifest.Derive(&objects{}, &objects{Others: c.cluster.Others}, world.Recognisers(c.t)).Derived {
					set := fixture.StatefulSet(derived.Name, int32(derived.Replicas), "1")
					set.Spec.Template.Labels = derived.Template.Labels
					run(c.cluster, set)
				}
				c.allReady()
				c.read(fmt.Sprintf(search, "9.1.0"))
			},
			want: []string{"shop/es: 3 of 3", "replaces es-es-a-1, es-es-a-0 then es-es-b-0\n"},
		},
		"an operator without a plan": {
			prepare: func(c change) {
				c.read("{apiVersion: valkey.io/v1alpha1, kind: ValkeyCluster, metadata: {name: kv}, spec: {shards: 3}}")
			},
			sticks: true,
			want:   []string{"shop/kv: unknown", "no recogniser says what pods are made of a ValkeyCluster"},
		},
		"an unknown kind alone": {
			prepare: func(c change) { c.read("{apiVersion: example.com/v1, kind: Database, metadata: {name: d}}") },
			sticks:  true,
			want:    []string{"shop/d: unknown"},
		},
	})
}

func TestEachOperatorsSampleIsPlanned(t *testing.T) {
	samples, err := filepath.Glob("../../model/recognise/testdata/plans/*.yaml")
	if err != nil || len(samples) == 0 {
		t.Fatalf("got %v and %v, want samples", samples, err)
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			c := newChange(t)
			c.cluster = roomyCluster(t, sample)
			if c.manifest, err = (manifest.Source{Paths: []string{sample}, Namespace: fixture.Namespace}).Read(); err != nil {
				t.Fatal(err)
			}
			forecast := c.plan()
			t.Log("\n" + plan.Render(forecast))
			isSpread := func(w *plan.Workload) bool { return w.Membership != nil && len(w.Spread) == 3 }
			if !forecast.GoesThrough || !slices.ContainsFunc(forecast.Workloads, isSpread) {
				t.Error("want a database that is placed in all three zones")
			}
		})
	}
}

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web, resources: {requests: {cpu: %s}}}]}
`

// runWeb has the Deployment's two pods run on the first node, with one CPU each.
func runWeb(c change) {
	for _, name := range []string{"web-5d8-abcde", "web-5d8-fghij"} {
		pod := podOn(name, "1", fixture.NodeName(0))
		pod.Spec.SchedulerName = ""
		pod.Spec.Containers[0].Image = "web"
		pod.Labels = map[string]string{"app": "web", appsv1.DefaultDeploymentUniqueLabelKey: "5d8"}
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-5d8", Controller: new(true)}}
		c.cluster.Pods = append(c.cluster.Pods, pod)
	}
}

func newImageOnFullNodes(c change, strategy string) {
	runWeb(c)
	for node, cpu := range []string{"2", "4", "4"} {
		c.fill(node, cpu)
	}
	c.read(strings.Replace(fmt.Sprintf(deployment, "1"), "image: web", "image: next", 1) + strategy)
}

func TestCharts(t *testing.T) {
	chart, err := os.ReadFile("testdata/chart.yaml")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, map[string]expectation{
		"an ordinary chart": {
			prepare: func(c change) { c.read(string(chart)) },
			want: []string{
				"shop/orders-db: 3 of 3 pods would run", "shop/orders-exporter: 1 of 1 pod would run", "the pods of Job orders-migrate are left out",
				"taken to make no pods: ServiceMonitor orders",
			},
		},
		"one with a scaffold and a certificate": {
			prepare: func(c change) {
				c.read(string(chart) + "\n---\n{apiVersion: berth.dev/v1alpha1, kind: ServiceScaffold, metadata: {name: shop}, spec: {team: a}}" +
					"\n---\n{apiVersion: berth.dev/v1alpha1, kind: Certificate, metadata: {name: db}, spec: {secretName: db, dnsNames: [db]}}")
			},
			want: []string{"orders-db: 3 of 3", "policy of ServiceScaffold shop count only once", "no pods: ServiceMonitor orders.\n"},
		},
		"one with a database of an unknown operator": {
			prepare: func(c change) {
				c.read(string(chart) + "\n---\n{apiVersion: example.com/v1, kind: Store, metadata: {name: s}, spec: {node: {storageClassName: x}}}")
			},
			sticks: true,
			want:   []string{"orders-db: 3 of 3", "shop/s: unknown"},
		},
		"a Deployment does not fit": {
			prepare: func(c change) { c.read(fmt.Sprintf(deployment, "9")) },
			sticks:  true,
			want:    []string{"shop/web: would not start", "web-#1, web-#2  Pending"},
		},
		"one that runs is not made again": {
			prepare: func(c change) {
				runWeb(c)
				c.read(fmt.Sprintf(deployment, "1"))
			},
			want: []string{"2 of 2 pods", "web-5d8-abcde  stays", "web-5d8-fghij  stays"},
		},
		"it outgrows every node": {
			prepare: func(c change) {
				runWeb(c)
				c.read(fmt.Sprintf(deployment, "9"))
			},
			sticks: true,
			want:   []string{"would stick at web-#1", "never gets to web-5d8-abcde or web-5d8-fghij"},
		},
		"a new image has no room for its surge": {
			prepare: func(c change) { newImageOnFullNodes(c, "") },
			sticks:  true,
			want:    []string{"would stick at web-#1"},
		},
		"it needs none if one may be unavailable": {
			prepare: func(c change) { newImageOnFullNodes(c, "  strategy: {rollingUpdate: {maxUnavailable: 1}}") },
			want:    []string{"2 of 2 pods", "removes web-5d8-abcde and web-5d8-fghij"},
		},
		"nor if it is recreated": {
			prepare: func(c change) { newImageOnFullNodes(c, "  strategy: {type: Recreate}") },
			want:    []string{"2 of 2 pods"},
		},
	})
}

// roomyCluster has fifteen large nodes in three zones, with whatever the sample's pods ask of a cluster.
func roomyCluster(t *testing.T, sample string) *objects {
	t.Helper()
	cluster := &objects{Nodes: fixture.Nodes(slices.Repeat([]string{"a", "b", "c"}, 5)...)}
	for _, node := range cluster.Nodes {
		for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourceEphemeralStorage} {
			node.Status.Allocatable[name] = resource.MustParse("1Ti")
		}
	}
	cluster.Classes, cluster.Drivers, cluster.Capacities = fixture.LocalDisks(cluster.Nodes, "100Ti")

	read, err := manifest.Source{Paths: []string{sample}, Namespace: fixture.Namespace}.Read()
	if err != nil {
		t.Fatal(err)
	}
	for _, derived := range manifest.Derive(cluster, read, world.Recognisers(t)).Derived {
		spec := derived.Template.Spec
		for _, node := range cluster.Nodes {
			maps.Copy(node.Labels, spec.NodeSelector)
		}
		if spec.PriorityClassName != "" {
			addYAML(t, cluster, strings.Replace(highPriority, "high", spec.PriorityClassName, 1))
		}
		for _, claim := range derived.Claims {
			if name := ptr.Deref(claim.Spec.StorageClassName, ""); name != "" && cluster.Class(name) == nil {
				class := &storagev1.StorageClass{Provisioner: "other", VolumeBindingMode: cluster.Classes[0].VolumeBindingMode}
				class.Name = name
				cluster.Classes = append(cluster.Classes, class)
			}
		}
	}
	return cluster
}
