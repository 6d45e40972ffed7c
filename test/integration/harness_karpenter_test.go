package integration

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/process"
	"berth.dev/berth/test/sandbox"
)

var withKarpenter = flag.Bool("karpenter", false, "run the tests that need the real Karpenter; make e2e-autoscaler does")

// karpenterSlots bounds the clusters that run at once. These tests mostly wait for Karpenter's timers.
var karpenterSlots = make(chan struct{}, 5)

// isolate makes sure that the process has a network of its own, and brings its loopback up.
var isolate = sync.OnceValue(func() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }) {
		return errors.New("Karpenter listens on all interfaces, so it runs only in a new network namespace; use make e2e-autoscaler")
	}
	return process.Command{Args: []string{"ip", "link", "set", "lo", "up"}}.Run(context.Background())
})

// karpenterWorld is a cluster without a single node, in which Karpenter buys nodes from a cloud.
type karpenterWorld struct {
	*world
	*cloud
	karpenter *process.Process
	// canaries counts the pods of awaitKarpentersRounds.
	canaries int
}

// newKarpenterWorld starts Berth, and its controller with some flags. A NodePool is for the test to add.
func newKarpenterWorld(t *testing.T, controllerFlags ...string) *karpenterWorld {
	t.Helper()
	if !*withKarpenter {
		t.Skip("it needs the real Karpenter; run make e2e-autoscaler")
	}
	if err := isolate(); err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	karpenterSlots <- struct{}{}
	t.Cleanup(func() { <-karpenterSlots })

	w := &karpenterWorld{world: enter(t, clusterUntilEnd(t, sandbox.Options{}), nil)}
	w.must(w.RemoveNode(w.ctx, bystander.Name))
	for _, zone := range cloudZones {
		w.addZonalPool(zonal, zone, "1Ti")
	}
	w.startKarpenter()
	w.cloud = startCloud(w.world)
	w.startBerth(sandbox.BerthOptions{})
	w.startController(sandbox.ControllerOptions{Flags: append([]string{"--v=2"}, controllerFlags...)})
	t.Cleanup(w.wantControllerPermitted)
	t.Cleanup(w.describeKarpenterIfFailed)
	return w
}

func (w *karpenterWorld) startKarpenter() {
	w.t.Helper()
	root, err := build.Root(w.ctx)
	w.must(err)
	list := []string{"go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/karpenter"}
	source, err := process.Command{Dir: filepath.Join(root, "test", "karpenter"), Args: list}.Output(w.ctx)
	w.must(err)
	for _, api := range []string{"pkg", "kwok"} {
		crds, err := filepath.Glob(filepath.Join(source, api, "apis", "crds", "*.yaml"))
		w.must(err)
		w.must(w.ApplyFiles(w.ctx, "", crds...))
	}
	w.must(w.Apply(w.ctx, "", []byte(`
{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}, spec: {nodeRegistrationDelay: 3s}}`)))

	catalogue := filepath.Join(w.Dir, "instance-types.json")
	w.must(os.WriteFile(catalogue, w.instanceTypes(), 0o600))
	processes := process.NewGroup(w.Dir)
	w.t.Cleanup(processes.Close)
	w.karpenter, err = processes.Start(w.ctx, process.Spec{
		Name:   "karpenter",
		Binary: filepath.Join(root, "bin", "sandbox", "karpenter"),
		Env:    []string{"KUBECONFIG=" + w.Kubeconfig, "SYSTEM_NAMESPACE=kube-system"},
		Args: []string{
			"--disable-leader-election=true", "--metrics-port=0", "--health-probe-port=0", "--instance-types-file-path=" + catalogue,
		},
	})
	w.must(err)
}

// cloudZones are in the order of their prices, so that left to itself Karpenter buys everything in the first.
var cloudZones = []string{"a", "b", "c"}

// instanceTypes returns kwok's catalogue: machines of 2 and of 8 cores.
func (w *karpenterWorld) instanceTypes() []byte {
	var types []any
	for _, cores := range []int{2, 8} {
		var offerings []any
		for i, zone := range cloudZones {
			offerings = append(offerings, map[string]any{
				"Price": float64(cores) + float64(i)/100,
				"Requirements": []corev1.NodeSelectorRequirement{
					{Key: "karpenter.sh/capacity-type", Operator: corev1.NodeSelectorOpIn, Values: []string{"on-demand"}},
					{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{w.name(zone)}},
				},
			})
		}
		types = append(types, map[string]any{
			"name": fmt.Sprint("cores-", cores), "architecture": "amd64", "operatingSystems": []string{"linux"}, "offerings": offerings,
			"resources": map[string]string{"cpu": fmt.Sprint(cores), "memory": "16Gi", "ephemeral-storage": "100Gi"},
		})
	}
	encoded, err := json.Marshal(types)
	w.must(err)
	return encoded
}

// nodePool describes a NodePool that consolidates as soon as it can.
type nodePool struct {
	// name is the value of worldKey on its nodes too. The default is the world's own.
	name string
	// zones are all by default.
	zones []string
	// limits is the inside of YAML's braces.
	limits string
}

func (w *karpenterWorld) addNodePool(pool nodePool) {
	w.t.Helper()
	if pool.name == "" {
		pool.name = w.id
	}
	if pool.zones == nil {
		pool.zones = cloudZones
	}
	var zones []string
	for _, zone := range pool.zones {
		zones = append(zones, w.name(zone))
	}
	w.must(w.Apply(w.ctx, "", fmt.Appendf(nil, `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  limits: {%[2]s}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{nodes: 100%%}]}
  template:
    metadata: {labels: {%[3]s: %[1]s}}
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      taints: [{key: %[3]s, value: %[1]s, effect: NoSchedule}]
      requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [%[4]s]}]`,
		pool.name, pool.limits, worldKey, strings.Join(zones, ", "))))
}

// awaitKarpentersRounds waits until Karpenter has provisioned, and has then consolidated, on the cluster as it is now. It
// has Karpenter buy a node of another pool for a pod, and remove that node once the pod is gone. What Karpenter was going to
// buy for the world, it has then bought, and what it saw as empty is gone.
func (w *karpenterWorld) awaitKarpentersRounds() {
	w.t.Helper()
	const pool = "canary"
	w.addNodePool(nodePool{name: pool})
	w.canaries++
	name := ordinal(pool, w.canaries)
	w.pod(name, forDefault, func(l *workload) {
		l.Spec.NodeSelector[worldKey] = pool
		l.Spec.Tolerations[0].Value = pool
	})
	node := w.awaitPod(name).Spec.NodeName
	w.deletePod(name)
	w.awaitNodeGone(node)
}

func (w *karpenterWorld) awaitNodeGone(name string) {
	w.t.Helper()
	w.eventually("Karpenter has removed node "+name, func() bool {
		_, err := w.liveNodes.Get(name)
		return err != nil
	})
}

// wantBought waits for Karpenter's rounds, and checks the zones of all the nodes that it has ever bought for the world.
func (w *karpenterWorld) wantBought(zones ...string) {
	w.t.Helper()
	w.awaitKarpentersRounds()
	if got := w.bought(); !slices.Equal(got, zones) {
		w.t.Errorf("Karpenter has bought nodes in the zones %v, want %v", got, zones)
	}
}

// wantZones checks the zones of some pods, in order of the zones.
func (w *karpenterWorld) wantZones(pods []*corev1.Pod, want ...string) {
	w.t.Helper()
	var got []string
	for _, pod := range pods {
		node, err := w.Client.CoreV1().Nodes().Get(w.ctx, pod.Spec.NodeName, metav1.GetOptions{})
		w.must(err)
		got = append(got, w.short(byZone(node)))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		w.t.Errorf("the members are in the zones %v, want %v", got, want)
	}
}

func (w *karpenterWorld) describeKarpenterIfFailed() {
	if w.t.Failed() {
		log, _ := os.ReadFile(w.karpenter.LogPath()) // Without it, the rest is still worth having.
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(log))), func(line string) bool {
			return strings.Contains(line, `"message":"Start`)
		})
		w.t.Logf("Karpenter's log:\n%s", strings.Join(lines, ""))
	}
}
