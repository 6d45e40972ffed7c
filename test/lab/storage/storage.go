package storage

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/lab/image"
	"berth.dev/berth/test/lab/storage/disk"
)

// The names that driver.yaml uses.
const (
	Driver    = "dir.lab.berth.dev"
	Namespace = "berth-lab-storage"
	// NodeLabel is the driver's topology key.
	NodeLabel = Driver + "/node"
)

//go:embed driver.yaml
var manifest string

// Install applies the driver with its image from a registry, and waits until it runs on every node that takes pods.
func Install(ctx context.Context, cluster *admin.Admin, registry string) error {
	if err := cluster.Apply(ctx, "", []byte(strings.ReplaceAll(manifest, "$IMAGE", image.Storage.Reference(registry)))); err != nil {
		return fmt.Errorf("installing the storage driver: %w", err)
	}
	_, err := cluster.Kubectl(ctx, "rollout", "status", "--namespace="+Namespace, "--timeout=3m", "daemonset/dircsi", "deployment/resizer")
	return err
}

// Class returns an expandable WaitForFirstConsumer class with a pool of its own. The pool has the given size on each
// node, but for those in exceptions.
func Class(name, size string, exceptions map[string]string) *storagev1.StorageClass {
	parameters := map[string]string{disk.PoolParameter: name, disk.SizeParameter: size}
	for node, size := range exceptions {
		parameters[disk.SizeParameter+"."+node] = size
	}
	return &storagev1.StorageClass{
		ObjectMeta:           metav1.ObjectMeta{Name: name},
		Provisioner:          Driver,
		Parameters:           parameters,
		VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
		AllowVolumeExpansion: new(true),
	}
}
