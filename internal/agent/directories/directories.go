// Package directories owns the answer to "where does this storage class make its volumes on this node?". It has that from the
// user, or else from the class and its provisioner's configuration, which it reads as the provisioner does.
package directories

import (
	"fmt"
	"path"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
)

// Finder has what the answer rests on, besides the class.
type Finder struct {
	Node string
	// Given has the directories that the user has named, by class.
	Given map[string][]string
	// LocalPathConfigs are the ConfigMaps of local-path provisioners.
	LocalPathConfigs []*v1.ConfigMap
}

// Place is where one class makes its volumes.
type Place struct {
	Class string
	// Directories are absolute, clean and in order. The provisioner may choose any. With none, it makes no volume on this node.
	Directories []string
	// Assumed is true if they are not from the provisioner's own settings, and so may be wrong.
	Assumed bool
	// Problem, if set, is why they are not known. It names the remedy.
	Problem error
}

// Find returns the place of a class. It is nil if the class is not the agent's to measure.
func (f *Finder) Find(class *storagev1.StorageClass) *Place {
	reading := drivers.Read(class)
	if !storage.Delayed(class) || reading.Capacity == drivers.Ignore || !reading.IsMeasurable() {
		return nil
	}
	var place *Place
	switch given := f.Given[class.Name]; {
	case len(given) > 0:
		place = &Place{Directories: given, Assumed: true}
	case class.Provisioner == openEBS:
		place = openEBSPlace(class)
	case reading.InDirectories:
		place = f.localPathPlace(class)
	}
	if place == nil {
		return nil
	}
	return tidy(class.Name, place)
}

func tidy(class string, found *Place) *Place {
	if found.Problem != nil {
		return &Place{Class: class, Problem: fmt.Errorf("%w, or name the class's directory in agent.directories", found.Problem)}
	}
	var directories []string
	for _, directory := range found.Directories {
		if !path.IsAbs(directory) {
			return tidy(class, &Place{Problem: fmt.Errorf("its directory %.100q does not begin with a slash; correct that", directory)})
		}
		directories = append(directories, path.Clean(directory))
	}
	slices.Sort(directories)
	return &Place{Class: class, Directories: slices.Compact(directories), Assumed: found.Assumed}
}
