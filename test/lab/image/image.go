package image

import (
	"context"
	"fmt"
	"os"

	"berth.dev/berth/test/lab/supply"
)

// LocalRegistry is the registry in the names that the archives carry. Nothing is pulled from it.
const LocalRegistry = "localhost"

// Image is one of the lab's images.
type Image struct {
	Name, Tag string

	// make is nil for an image that a target of the Makefile writes.
	make func(context.Context, supply.Cache) (*contents, error)
}

// The images.
var (
	// Berth has the files, the user and the entry point that the Dockerfile gives.
	Berth = Image{Name: "berth", Tag: "lab", make: makeBerth}
	// BerthPostgres is what make image-postgres builds. It has the name that the chart derives from Berth's.
	BerthPostgres = Image{Name: "berth-postgres", Tag: "lab"}
	// Idle does nothing. It is also what holds a pod's namespaces.
	Idle = Image{Name: "idle", Tag: "lab", make: makeIdle}
	// Storage has the directory driver, and upstream's csi-provisioner and csi-resizer.
	Storage = Image{Name: "storage", Tag: "lab", make: makeStorage}
	// Etcd is the release in go.mod.
	Etcd = Image{Name: "etcd", Tag: "lab", make: makeEtcd}
	// LocalPath has Rancher's provisioner, and the shell that its helper pods need.
	LocalPath = Image{Name: "local-path", Tag: "lab", make: makeLocalPath}
	// CloudNativePG is the operator.
	CloudNativePG = Image{Name: "cloudnative-pg", Tag: "lab", make: makeCloudNativePG}
	// PostgreSQL has its major version for a tag, which is where the operator looks for it.
	PostgreSQL = Image{Name: "postgresql", Tag: postgresMajor, make: makePostgreSQL}
)

// All returns every image but BerthPostgres, which is as large as all the others.
func All() []Image { return []Image{Berth, Idle, Storage, Etcd, LocalPath, CloudNativePG, PostgreSQL} }

// Repository returns the image's name in a registry, without its tag.
func (i Image) Repository(registry string) string { return registry + "/berth-lab/" + i.Name }

// Reference returns the image's whole name in a registry.
func (i Image) Reference(registry string) string { return i.Repository(registry) + ":" + i.Tag }

// Archive returns where Save puts the image, relative to the cache.
func (i Image) Archive() string { return "images/" + i.Name + ".tar" }

// Save brings the image's archive up to date. The caller holds the cache's lock.
func (i Image) Save(ctx context.Context, cache supply.Cache) error {
	if i.make == nil {
		return cache.Make(ctx, i.Archive(), "hack/postgres-image.sh", "image-postgres",
			"POSTGRES_ARCHIVE="+cache.Path(i.Archive()), "POSTGRES_IMAGE="+i.Repository(LocalRegistry), "TAG="+i.Tag)
	}
	if _, err := os.Stat(cache.Path(i.Archive())); err != nil {
		cache.Progress("Building the image " + i.Name + " (a first build takes minutes)")
	}
	made, err := i.make(ctx, cache)
	if err != nil {
		return fmt.Errorf("building the image %s: %w", i.Name, err)
	}
	if err := os.MkdirAll(cache.Path("images"), 0o750); err != nil {
		return err
	}
	return made.save(cache.Path(i.Archive()), i.Reference(LocalRegistry))
}
