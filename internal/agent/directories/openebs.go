package directories

import (
	"fmt"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/yaml"
)

const (
	openEBS = "openebs.io/local"
	// openEBSConfig is the annotation in which a class has its settings.
	openEBSConfig = "cas.openebs.io/config"
	// openEBSBase is the provisioner's default, unless its environment has another.
	openEBSBase = "/var/openebs/local"
)

// openEBSPlace returns nil for a class whose volumes are whole devices.
func openEBSPlace(class *storagev1.StorageClass) *Place {
	var settings []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	if err := yaml.Unmarshal([]byte(class.Annotations[openEBSConfig]), &settings); err != nil {
		return &Place{Problem: fmt.Errorf("its annotation %s cannot be read (%w); correct that", openEBSConfig, err)}
	}
	place := &Place{Directories: []string{openEBSBase}, Assumed: true}
	for _, setting := range settings {
		name := strings.TrimSpace(setting.Name)
		value := strings.TrimSpace(setting.Value)
		switch {
		case value == "":
		case name == "BasePath":
			place = &Place{Directories: []string{value}}
		case name == "StorageType" && value != "hostpath":
			return nil
		}
	}
	return place
}
