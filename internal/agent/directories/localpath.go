package directories

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// LocalPathConfig is the name of the provisioner's ConfigMap in k3s, in kind, in its own manifest and in its chart.
const LocalPathConfig = "local-path-config"

const (
	// otherNodes stands in a nodePathMap for the nodes that it does not name.
	otherNodes = "DEFAULT_PATH_FOR_NON_LISTED_NODES"
	// chartPrefix begins the name that the provisioner's chart gives it. The release's name follows.
	chartPrefix = "cluster.local/"
)

// localPathFile is config.json. If it has StorageClassConfigs, it serves only those classes.
type localPathFile struct {
	localPathSettings
	StorageClassConfigs map[string]localPathSettings `json:"storageClassConfigs"`
}

type localPathSettings struct {
	NodePathMap []struct {
		Node  string   `json:"node"`
		Paths []string `json:"paths"`
	} `json:"nodePathMap"`
	SharedFileSystemPath string `json:"sharedFileSystemPath"`
}

// localPathPlace returns nil for a class whose directory all nodes share. If several configurations may be the class's, it
// returns the directories of all.
func (f *Finder) localPathPlace(class *storagev1.StorageClass) *Place {
	candidates, err := f.localPathSettingsOf(class)
	if err != nil {
		return &Place{Problem: err}
	}
	var place *Place
	if len(candidates) == 0 {
		place = &Place{Problem: errors.New("no ConfigMap " + LocalPathConfig + " was found for it; " +
			"add the provisioner's namespace to agent.localPathNamespaces")}
	}
	var directories []string
	for _, settings := range candidates {
		if settings.SharedFileSystemPath == "" {
			directories = append(directories, settings.pathsOn(f.Node)...)
			place = &Place{Directories: directories}
		}
	}

	chosen := class.Parameters["nodePath"]
	if place != nil && chosen != "" {
		return only(chosen, place)
	}
	return place
}

// only narrows a place to the directory that a class asks for. The provisioner refuses one that is not among the node's.
func only(directory string, place *Place) *Place {
	isListed := slices.ContainsFunc(place.Directories, func(listed string) bool { return path.Clean(listed) == directory })
	if place.Problem == nil && !isListed {
		return &Place{}
	}
	return &Place{Directories: []string{directory}}
}

// localPathSettingsOf returns the settings for a class in each configuration that may be its provisioner's.
func (f *Finder) localPathSettingsOf(class *storagev1.StorageClass) ([]localPathSettings, error) {
	var candidates []localPathSettings
	for _, config := range f.LocalPathConfigs {
		if !mayServe(config, class.Provisioner) {
			continue
		}
		var file localPathFile
		if err := json.NewDecoder(strings.NewReader(config.Data["config.json"])).Decode(&file); err != nil {
			return nil, fmt.Errorf("config.json in ConfigMap %s/%s cannot be read (%w); correct that", config.Namespace, config.Name, err)
		}
		settings, isNamed := file.StorageClassConfigs[class.Name]
		switch {
		case isNamed:
			candidates = append(candidates, settings)
		case len(file.StorageClassConfigs) == 0:
			candidates = append(candidates, file.localPathSettings)
		}
	}
	return candidates, nil
}

// mayServe keeps a provisioner that is named after a Helm release from being taken for another, such as k3s's own.
func mayServe(config *v1.ConfigMap, provisioner string) bool {
	name, isOfChart := strings.CutPrefix(provisioner, chartPrefix)
	release := config.Labels["app.kubernetes.io/instance"]
	return !isOfChart || (release != "" && strings.HasPrefix(name, release))
}

func (s *localPathSettings) pathsOn(node string) []string {
	var fallback []string
	for _, entry := range s.NodePathMap {
		switch entry.Node {
		case node:
			return entry.Paths
		case otherNodes:
			fallback = entry.Paths
		}
	}
	return fallback
}
