package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/test/sandbox"
)

// The checks are of the whole cluster, so this test has its own.
func TestCheckFindsWhatIsWrongWithACluster(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.must(w.RemoveNode(w.ctx, bystander.Name))
	check := []string{"check"}
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.awaitPublished(local, "100Gi")
	w.awaitPublished(zonal, "1Ti")
	w.wantPlugin(0, check, "version OK", "topology OK 3 zones, 3 nodes", "binding OK", "capacity OK", "autoscaler OK", "schedulers OK")

	w.addNodes(node{name: "bare"})
	w.updateNode("a1", func(n *corev1.Node) { n.Labels["karpenter.sh/nodepool"] = "default" })
	w.addClass("hasty", func(c *storagev1.StorageClass) { c.VolumeBindingMode = new(storagev1.VolumeBindingImmediate) })
	w.addClass("silent", func(c *storagev1.StorageClass) { c.Provisioner = "disks.example.com" })
	w.pod("waiting")
	w.wantPlugin(1, check,
		"topology Warning 1 of 4 nodes lack the label topology.kubernetes.io/zone",
		"binding Warning storage class "+w.name("hasty"),
		"capacity Warning driver disks.example.com",
		"autoscaler OK a member waits", "Karpenter",
		`schedulers Failed scheduler "berth"`, w.namespace+"/waiting")

	w.startBerth(sandbox.BerthOptions{LeaderElect: true})
	w.awaitPod("waiting")
	w.wantPlugin(0, []string{"check", "--config", "manifests/examples/config/scheduler-config.yaml"},
		"autoscaler OK", "autoscaler Warning Karpenter runs here, but nothing asks it", "schedulers OK")

	w.must(w.Apply(w.ctx, "berth-system", []byte(`
apiVersion: v1
kind: ConfigMap
metadata: {name: berth-scheduler}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    profiles: [{pluginConfig: [{name: BerthPlacement, args: {defaultPolicy: {survive: topology.kubernetes.io/rack}}}]}]`)))
	w.wantPlugin(1, []string{"check", "-o", "json"}, `"kind": "Check"`, "defaultPolicy says to survive topology.kubernetes.io/rack")
}
