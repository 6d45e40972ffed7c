package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/lab"
	"berth.dev/berth/test/lab/image"
	"berth.dev/berth/test/lab/supply"
)

// volumesDirectory is where k3s has local-path make its volumes. A lab's node cannot write to the provisioner's own default.
const volumesDirectory = "/var/lib/rancher/k3s/storage"

var localPathImages = regexp.MustCompile(`docker\.io/\S+`)

// installLocalPath applies the provisioner's own manifest, with other images and another directory.
func (s *site) installLocalPath() {
	s.t.Helper()
	module, err := supply.Cache{Root: repository}.ModuleDir(s.ctx, supply.ToolsModule, image.LocalPathModule)
	s.must(err)
	release, err := os.ReadFile(filepath.Clean(filepath.Join(module, "deploy", "local-path-storage.yaml")))
	s.must(err)
	manifest := localPathImages.ReplaceAllLiteralString(string(release), image.LocalPath.Reference(*registry))
	manifest = strings.ReplaceAll(manifest, "/opt/local-path-provisioner", volumesDirectory)
	s.must(s.Apply(s.ctx, "", []byte(manifest)))
	s.kubectl("rollout", "status", "deployment", "--namespace=local-path-storage", "--timeout="+patience.String())
}

// runOn runs a command as the root of a node.
func (s *site) runOn(node string, args ...string) string {
	s.t.Helper()
	output, err := ownLab.RunOn(s.ctx, node, args...)
	s.must(err)
	return output
}

// freeMiB asks a node's kernel how much is free where the volumes are.
func (s *site) freeMiB(node string) int {
	s.t.Helper()
	fields := strings.Fields(s.runOn(node, "df", "--block-size=1M", "--output=avail", volumesDirectory))
	free, err := strconv.Atoi(fields[len(fields)-1])
	s.must(err)
	return free
}

// fillingDatabase returns the manifest of one whose members each claim and write so many MiB of data and of logs.
func (s *site) fillingDatabase(name, order string, data, wal int) []byte {
	s.t.Helper()
	shell := image.LocalPath.Reference(*registry)
	return s.render("filling.yaml", values{"Name": name, "Order": order, "Data": data, "WAL": wal, "Image": shell})
}

// agentFigures returns what the agents have published, by hostname.
func (s *site) agentFigures() map[string]storagev1.CSIStorageCapacity {
	s.t.Helper()
	list, err := s.Client.StorageV1().CSIStorageCapacities(lab.BerthNamespace).List(s.ctx, metav1.ListOptions{})
	s.must(err)
	figures := map[string]storagev1.CSIStorageCapacity{}
	for _, object := range list.Items {
		figures[object.NodeTopology.MatchLabels[corev1.LabelHostname]] = object
	}
	return figures
}

// awaitFigures waits until each of some nodes has published a figure.
func (s *site) awaitFigures(want string, nodes ...string) {
	s.t.Helper()
	s.await("the agents publish "+want, func() error {
		var errs []error
		figures := s.agentFigures()
		for _, node := range nodes {
			if got := figures[node].Capacity; got == nil || got.String() != want {
				errs = append(errs, fmt.Errorf("%s has %v, with %v", node, got, figures[node].Annotations))
			}
		}
		return errors.Join(errs...)
	})
}

// agentOn returns the agent's pod on a node.
func (s *site) agentOn(node string) *corev1.Pod {
	s.t.Helper()
	options := metav1.ListOptions{LabelSelector: "app.kubernetes.io/component=agent", FieldSelector: "spec.nodeName=" + node}
	list, err := s.Client.CoreV1().Pods(lab.BerthNamespace).List(s.ctx, options)
	s.must(err)
	s.must(wantCount("agents on "+node, len(list.Items), 1))
	return &list.Items[0]
}
