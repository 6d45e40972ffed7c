package integration

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/test/sandbox"
)

// The classes of an agent's world. They have different provisioners, and their directories are on one file system.
const (
	localPath = "path"
	hostPath  = "ebs"
)

// agentWorld has a cluster of its own, with the agent's part of the chart. The test plays the provisioners.
//
// Its nodes' disks are all the file system of the test's own directories, which other tests write to. So a claim's size is a share
// of what was free at the start, with a wide margin, and no volume is ever written.
type agentWorld struct {
	*world
	agents map[string]*sandbox.Agent
	// room is the first figure that was published.
	room int64
}

func newAgentWorld(t *testing.T, nodes ...node) *agentWorld {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("The agent runs only on Linux.")
	}
	w := &agentWorld{world: newPrivateWorld(t, sandbox.Options{}), agents: map[string]*sandbox.Agent{}}
	w.addNodes(nodes...)
	w.addClass(localPath, func(class *storagev1.StorageClass) {
		class.Provisioner = "rancher.io/local-path"
		class.AllowVolumeExpansion = new(true)
	})
	w.addClass(hostPath, func(class *storagev1.StorageClass) { class.Provisioner = "openebs.io/local" })
	w.must(w.Apply(w.ctx, metav1.NamespaceSystem, []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: local-path-config},
		data: {config.json: '{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/storage"]}]}'}}`)))
	w.runKubectl("label", "namespace", sandbox.BerthNamespace, "--overwrite", "pod-security.kubernetes.io/enforce=privileged")
	w.must(w.EnableAgent(w.ctx))
	return w
}

func (w *agentWorld) startAgent(node string, flags ...string) *sandbox.Agent {
	w.t.Helper()
	root := filepath.Join(w.Dir, node)
	w.must(os.MkdirAll(root, 0o750))
	agent, err := w.StartAgent(w.ctx, w.name(node), root, append([]string{"--reserve=0%", "--interval=1s"}, flags...)...)
	w.must(err)
	w.agents[node] = agent
	if w.room == 0 {
		w.room = w.figureOf(localPath, node).Capacity.Value()
	}
	return agent
}

// share returns a size that is so many hundredths of the room, in whole MiB.
func (w *agentWorld) share(percent int64) string {
	return resource.NewQuantity(w.room/100*percent>>20<<20, resource.BinarySI).String()
}

// figures returns what the agents have published.
func (w *agentWorld) figures() []storagev1.CSIStorageCapacity {
	w.t.Helper()
	list, err := w.Client.StorageV1().CSIStorageCapacities(sandbox.BerthNamespace).List(w.ctx, metav1.ListOptions{})
	w.must(err)
	return list.Items
}

func (w *agentWorld) figureOf(class, node string) *storagev1.CSIStorageCapacity {
	w.t.Helper()
	for _, object := range w.figures() {
		if object.StorageClassName == w.name(class) && measured.FigureIn(&object).Node == w.name(node) {
			return &object
		}
	}
	w.t.Fatalf("class %s has no figure on node %s", class, node)
	return nil
}

// provision waits until a claim has a node, and makes its volume as local-path would.
func (w *agentWorld) provision(name string) {
	w.t.Helper()
	w.awaitClaimThat(name, "has a node", hasOrAwaitsVolume)
	claim := w.getClaim(name)
	onNode := corev1.NodeSelectorRequirement{
		Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{selectedNode(claim)},
	}
	_, err := w.Client.CoreV1().PersistentVolumes().Create(w.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volumehelper.AnnDynamicallyProvisioned: "the-test"}},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName:       *claim.Spec.StorageClassName,
			AccessModes:            claim.Spec.AccessModes,
			Capacity:               claim.Spec.Resources.Requests,
			ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/storage/" + name}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onNode}}},
			}},
		},
	}, metav1.CreateOptions{})
	w.must(err)
}
