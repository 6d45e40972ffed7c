package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/lab"
	"berth.dev/berth/test/lab/storage"
)

const (
	pollInterval = 500 * time.Millisecond
	// patience is below the five minutes after which a scheduler retries any pod, so no test passes by that.
	patience = 4 * time.Minute
)

// site is one test's part of the cluster: a namespace, and a storage class of the same name.
type site struct {
	*admin.Admin
	t         *testing.T
	ctx       context.Context //nolint:containedctx // It is the test's own.
	namespace string
	// nodes are those that take ordinary pods, and zones lists their names by zone.
	nodes map[string]*corev1.Node
	zones map[string][]string
}

func newSite(t *testing.T) *site {
	t.Helper()
	if cluster == nil {
		t.Skip("There is no cluster. make e2e gives these tests one.")
	}
	s := &site{Admin: cluster, t: t, ctx: t.Context(), nodes: map[string]*corev1.Node{}, zones: map[string][]string{}}
	s.awaitWholeCluster()
	nodes, err := s.Client.CoreV1().Nodes().List(s.ctx, metav1.ListOptions{})
	s.must(err)
	for _, node := range nodes.Items {
		if len(node.Spec.Taints) == 0 {
			zone := node.Labels[corev1.LabelTopologyZone]
			s.nodes[node.Name] = &node
			s.zones[zone] = append(s.zones[zone], node.Name)
		}
	}

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "berth-e2e-"}}
	namespace, err = s.Client.CoreV1().Namespaces().Create(s.ctx, namespace, metav1.CreateOptions{})
	s.must(err)
	s.namespace = namespace.Name
	t.Cleanup(s.leave)
	s.await("the namespace admits pods", func() error {
		_, err := s.Client.CoreV1().ServiceAccounts(s.namespace).Get(s.ctx, "default", metav1.GetOptions{})
		return err
	})
	return s
}

// run runs a subtest, and ends the test if that fails, since each step builds on the last.
func (s *site) run(name string, step func(*site)) {
	s.t.Helper()
	passed := s.t.Run(name, func(t *testing.T) {
		inner := *s
		inner.t = t
		inner.ctx = t.Context()
		step(&inner)
	})
	if !passed {
		s.t.FailNow()
	}
}

// awaitWholeCluster waits until nothing is left of the faults of an earlier test.
func (s *site) awaitWholeCluster() {
	s.t.Helper()
	s.await("every node is ready", func() error {
		nodes, err := s.Client.CoreV1().Nodes().List(s.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			for _, taint := range node.Spec.Taints {
				if strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
					return fmt.Errorf("%s has the taint %s", node.Name, taint.Key)
				}
			}
		}
		return nil
	})
	s.kubectl("rollout", "status", "deployment", "--namespace="+lab.BerthNamespace, "--timeout="+patience.String())
	s.awaitLeader()
}

// leave removes the namespace, and waits until its pods no longer take room.
func (s *site) leave() {
	s.ctx = context.WithoutCancel(s.ctx)
	if s.t.Failed() {
		s.describe()
	}
	s.must(s.Client.CoreV1().Namespaces().Delete(s.ctx, s.namespace, metav1.DeleteOptions{}))
	s.await("the test's pods are gone", func() error { return wantCount("pods", len(s.pods("")), 0) })
}

func (s *site) describe() {
	for _, args := range [][]string{
		{"get", "nodes,pods", "--all-namespaces", "--output=wide"},
		{"get", "persistentvolumeclaims", "--namespace=" + s.namespace},
		{"get", "membermoves", "--namespace=" + s.namespace, "--output=wide"},
		{"events", "--namespace=" + s.namespace, "--types=Warning"},
		{"logs", "--namespace=" + s.namespace, "--selector=!berth.dev/no-such-label", "--prefix", "--tail=15", "--ignore-errors"},
		{"logs", "--namespace=" + lab.BerthNamespace, "--selector=app.kubernetes.io/name=berth", "--prefix", "--tail=30", "--ignore-errors"},
	} {
		out, _ := s.Kubectl(s.ctx, append(args, "--request-timeout=20s")...) // An error is in the output too.
		s.t.Logf("kubectl %s\n%s", strings.Join(args, " "), out)
	}
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// await waits until check returns nil. Its last error says why the wait failed.
func (s *site) await(what string, check func() error) {
	s.t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(s.ctx, pollInterval, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		s.t.Fatalf("waiting until %s: %v", what, last)
	}
}

func wantCount(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("there are %d %s, want %d", got, what, want)
	}
	return nil
}

// kubectl runs in the site's namespace, unless the arguments name another.
func (s *site) kubectl(args ...string) string {
	s.t.Helper()
	out, err := s.Kubectl(s.ctx, append([]string{"--namespace=" + s.namespace}, args...)...)
	s.must(err)
	return out
}

// values fill in a template of testdata.
type values map[string]any

func (s *site) render(file string, with values) []byte {
	s.t.Helper()
	var manifest strings.Builder
	parsed, err := template.ParseFiles("testdata/" + file)
	s.must(err)
	all := values{"Class": s.namespace}
	maps.Copy(all, with)
	s.must(parsed.Execute(&manifest, all))
	return []byte(manifest.String())
}

func (s *site) apply(file string, with values) {
	s.t.Helper()
	s.must(s.Apply(s.ctx, s.namespace, s.render(file, with)))
}

// addDisks gives the site's class a pool of one size on every node but the exceptions, and waits until all are published.
func (s *site) addDisks(size string, exceptions map[string]string) {
	s.t.Helper()
	classes := s.Client.StorageV1().StorageClasses()
	_, err := classes.Create(s.ctx, storage.Class(s.namespace, size, exceptions), metav1.CreateOptions{})
	s.must(err)
	s.t.Cleanup(func() { s.must(classes.Delete(context.WithoutCancel(s.ctx), s.namespace, metav1.DeleteOptions{})) })
	s.await("every node has published its capacity", func() error { return wantCount("figures", len(s.capacities()), len(s.nodes)) })
}

// capacities returns what the provisioners have published for the site's class.
func (s *site) capacities() []storagev1.CSIStorageCapacity {
	s.t.Helper()
	list, err := s.Client.StorageV1().CSIStorageCapacities(storage.Namespace).List(s.ctx, metav1.ListOptions{})
	s.must(err)
	return slices.DeleteFunc(list.Items, func(c storagev1.CSIStorageCapacity) bool { return c.StorageClassName != s.namespace })
}

// events returns those of the namespace that have a reason.
func (s *site) events(reason string) []corev1.Event {
	s.t.Helper()
	list, err := s.Client.CoreV1().Events(s.namespace).List(s.ctx, metav1.ListOptions{FieldSelector: "reason=" + reason})
	s.must(err)
	return list.Items
}
