package groups_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const shop = fixture.Namespace

// passes is a reconciler that only records its keys.
type passes[K comparable] struct {
	mu   sync.Mutex
	keys []string
}

func (p *passes[K]) Reconcile(_ context.Context, key K) (reconcile.Result, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys = append(p.keys, fmt.Sprint(key))
	return reconcile.Result{}, nil
}

// want checks the keys since the last call, in order of name.
func (p *passes[K]) want(t *testing.T, when string, want ...string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	slices.Sort(p.keys)
	if !slices.Equal(p.keys, want) {
		t.Errorf("%s, the passes were for %v, want %v", when, p.keys, want)
	}
	p.keys = nil
}

// setupFunc is a controller that is only its SetupWithManager.
type setupFunc func(manager.Manager) error

func (f setupFunc) SetupWithManager(_ context.Context, mgr manager.Manager) error { return f(mgr) }

func byNamespace(model *groups.Model, recorded *passes[string]) setupFunc {
	return func(mgr manager.Manager) error {
		namespaces := model.NamespaceSource()
		return builder.TypedControllerManagedBy[string](mgr).
			Named("test").
			WatchesRawSource(namespaces).
			Watches(&v1.ConfigMap{}, groups.EnqueueNamespace()).
			Complete(namespaces.Each(recorded))
	}
}

func TestAChangeHasItsNamespacesReconciledOnceAfterADelay(t *testing.T) {
	type objects struct {
		node   *v1.Node
		policy *berth.PlacementPolicy
	}
	set := fixture.StatefulSet("db", 3, "1", "1Gi")
	for name, tc := range map[string]struct {
		change    func(*controllertest.Cluster, objects)
		wantAfter time.Duration
		want      []string
	}{
		"several pods": {
			change:    func(c *controllertest.Cluster, o objects) { c.RunGroup(shop, "db", o.node, o.node, o.node) },
			wantAfter: groups.NamespaceDelay,
			want:      []string{shop},
		},
		"a StatefulSet": {
			change:    func(c *controllertest.Cluster, _ objects) { c.Create(set.DeepCopy()) },
			wantAfter: groups.NamespaceDelay,
			want:      []string{shop},
		},
		"a claim": {
			change: func(c *controllertest.Cluster, _ objects) {
				_, claims := fixture.Member(set, 0)
				c.Create(claims[0])
			},
			wantAfter: groups.NamespaceDelay,
			want:      []string{shop},
		},
		"a claim's volume": {
			change: func(c *controllertest.Cluster, o objects) {
				_, claims := fixture.Member(set, 0)
				c.Create(fixture.Bind(claims[0], o.node.Name))
			},
			wantAfter: groups.NamespaceDelay,
			want:      []string{shop},
		},
		"the status of a policy": {
			change: func(c *controllertest.Cluster, o objects) {
				c.EditStatus(o.policy, func() { o.policy.Status = &berth.PlacementPolicyStatus{Groups: 7} })
			},
			wantAfter: groups.NamespaceDelay,
			want:      []string{shop},
		},
		"an object that only the controller watches": {
			change: func(c *controllertest.Cluster, _ objects) {
				c.Create(&v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "settings"}})
			},
			wantAfter: groups.NamespaceDelay,
			want:      []string{shop},
		},
		"a node's zone": {
			change: func(c *controllertest.Cluster, o objects) {
				c.Edit(o.node, func() { o.node.Labels[v1.LabelTopologyZone] = "b" })
			},
			wantAfter: groups.ClusterDelay,
			want:      []string{"other", shop},
		},
		"a storage class": {
			change: func(c *controllertest.Cluster, _ objects) {
				c.Create(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "fast"}})
			},
			wantAfter: groups.ClusterDelay,
			want:      []string{"other", shop},
		},
		"but not a node's heartbeat": {
			change: func(c *controllertest.Cluster, o objects) {
				c.EditStatus(o.node, func() { o.node.Status.Conditions[0].LastHeartbeatTime = metav1.Now() })
			},
			wantAfter: time.Minute,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := controllertest.NewCluster(t)
				o := objects{node: fixture.Nodes("a")[0], policy: controllertest.Policy(shop, "all", berth.Placement{})}
				cluster.Create(o.node, o.policy)
				cluster.RunGroup("other", "db", o.node)
				replica := cluster.NewReplica("")
				recorded := &passes[string]{}
				replica.Start(byNamespace(replica.Groups, recorded))
				recorded.want(t, "at the start", "other", shop)

				tc.change(cluster, o)

				controllertest.Advance(tc.wantAfter - time.Millisecond)
				recorded.want(t, "before the delay")
				controllertest.Advance(time.Millisecond)
				recorded.want(t, "after the delay", tc.want...)
			})
		})
	}
}

// oneDatabase is the work of a controller that has some for one database, which rests on one claim.
type oneDatabase struct {
	key   group.Key
	claim string
}

func (w oneDatabase) Has(key group.Key) bool { return key == w.key }

func (w oneDatabase) OnClaim(claim string) []group.Key {
	if claim != w.claim {
		return nil
	}
	return []group.Key{w.key}
}

func (w oneDatabase) In(namespace string) []group.Key {
	if namespace != w.key.Namespace && namespace != metav1.NamespaceAll {
		return nil
	}
	return []group.Key{w.key}
}

func TestOnlyTheLeaderReconcilesDatabasesAndOnlyThoseWithWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := controllertest.NewCluster(t)
		node := fixture.Nodes("a")[0]
		replica := cluster.NewReplica("")
		busy := group.Key{Namespace: shop, Kind: group.KindLabel, Name: "busy"}
		databases := replica.Groups.DatabaseSource(oneDatabase{key: busy, claim: shop + "/data"})
		recorded := &passes[group.Key]{}
		replica.StartAsStandby(setupFunc(func(mgr manager.Manager) error {
			return builder.TypedControllerManagedBy[group.Key](mgr).Named("test").WatchesRawSource(databases).Complete(databases.Each(recorded))
		}))

		databases.Enqueue(busy)
		pod := cluster.RunGroup(shop, "busy", node)[0]
		recorded.want(t, "on a standby")

		replica.Lead()
		recorded.want(t, "on taking over", busy.String())

		cluster.RunGroup("other", "idle", node)
		recorded.want(t, "after a change elsewhere")

		cluster.RunGroup(shop, "idle", node)
		recorded.want(t, "after a change of another database in its namespace")

		cluster.Delete(pod)
		recorded.want(t, "straight after a change of its pod", busy.String())

		cluster.Create(&v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "data"}})
		recorded.want(t, "straight after a change of its claim", busy.String())

		cluster.Create(controllertest.Policy(shop, "first", berth.Placement{}), controllertest.Policy(shop, "second", berth.Placement{}))
		controllertest.Advance(groups.NamespaceDelay)
		recorded.want(t, "a while after changes of its namespace's policies", busy.String())

		cluster.Create(node)
		recorded.want(t, "straight after a change of the nodes", busy.String())
	})
}

func TestAStandbyObservesPodsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := controllertest.NewCluster(t)
		replica := cluster.NewReplica("")
		var seen []string
		controllertest.Must(t, replica.Groups.ObservePods(func(before, after *v1.Pod) {
			seen = append(seen, fmt.Sprintf("before %t, after %t", before != nil, after != nil))
		}))
		replica.StartAsStandby()

		pod := fixture.Pod("db", "1")
		cluster.Create(pod)
		cluster.Edit(pod, func() { pod.Labels = map[string]string{"app": "db"} })
		cluster.Delete(pod)

		want := []string{"before false, after true", "before true, after true", "before true, after false"}
		if !slices.Equal(seen, want) {
			t.Errorf("it saw %q, want %q", seen, want)
		}
	})
}
