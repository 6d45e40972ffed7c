package directories

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/yaml"
)

func TestFind(t *testing.T) {
	const (
		localPath = "provisioner: rancher.io/local-path"
		ofChart   = "provisioner: cluster.local/fast-local-path-provisioner"
		anyNode   = `{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/default/"]}]}`
		byNode    = `{"nodePathMap": [{"node": "n", "paths": ["/b", "/a"]}, {"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/c"]}]}`
		byClass   = `{"storageClassConfigs": {"class": ` + byNode + `}}`
		byOthers  = `{"storageClassConfigs": {"other": {}}}`
		leftOut   = "not measured"
	)
	openEBSWith := func(config string) string {
		return "provisioner: openebs.io/local, metadata: {annotations: {cas.openebs.io/config: \"" + config + "\"}}"
	}
	for name, tc := range map[string]struct {
		class string
		// configs are by the Helm release, if any.
		configs map[string]string
		given   []string
		// want is the directories, or a part of the problem.
		want string
	}{
		"local-path's default":      {class: localPath, configs: map[string]string{"": anyNode}, want: "/default"},
		"saved with CRLF":           {class: localPath, configs: map[string]string{"": "\r\n" + anyNode + "\r\n"}, want: "/default"},
		"the node's own paths":      {class: localPath, configs: map[string]string{"": byNode}, want: "/a /b"},
		"the class's own paths":     {class: localPath, configs: map[string]string{"": byClass}, want: "/a /b"},
		"none for the node":         {class: localPath, configs: map[string]string{"": `{"nodePathMap": [{"node": "n", "paths": []}]}`}},
		"a nodePath":                {class: localPath + ", parameters: {nodePath: /b}", configs: map[string]string{"": byNode}, want: "/b"},
		"a nodePath that it lacks":  {class: localPath + ", parameters: {nodePath: /c}", configs: map[string]string{"": byNode}},
		"a nodePath, and no config": {class: localPath + ", parameters: {nodePath: /c}", want: "/c"},
		"a shared file system":      {class: localPath, configs: map[string]string{"": `{"sharedFileSystemPath": "/nfs"}`}, want: leftOut},
		"two that may be its own":   {class: localPath, configs: map[string]string{"": anyNode, "fast": byNode}, want: "/a /b /default"},
		"its chart's, beside k3s's": {class: ofChart, configs: map[string]string{"": anyNode, "fast": byNode}, want: "/a /b"},
		"only k3s's":                {class: ofChart, configs: map[string]string{"": anyNode}, want: "agent.localPathNamespaces"},
		"only other classes'":       {class: localPath, configs: map[string]string{"": byOthers}, want: "no ConfigMap"},
		"a config with a BOM":       {class: localPath, configs: map[string]string{"": "\uFEFF" + anyNode}, want: "cannot be read"},
		"an empty config":           {class: localPath, configs: map[string]string{"": ""}, want: "cannot be read"},

		"OpenEBS's default":       {class: "provisioner: openebs.io/local", want: "/var/openebs/local"},
		"a BasePath":              {class: openEBSWith(`# A comment.\r\n- name: BasePath\r\n  value: /data/\r\n`), want: "/data"},
		"beside other settings":   {class: openEBSWith(`[{name: XFSQuota, data: {a: b}}, {name: BasePath, value: /x}]`), want: "/x"},
		"whole devices":           {class: openEBSWith(`[{name: StorageType, value: device}]`), want: leftOut},
		"a relative BasePath":     {class: openEBSWith(`[{name: BasePath, value: data}]`), want: "does not begin with a slash"},
		"an annotation that errs": {class: openEBSWith(`BasePath: /data`), want: "cas.openebs.io/config cannot be read"},

		"another provisioner":      {class: "provisioner: example.com/dirs", want: leftOut},
		"one that the user names":  {class: "provisioner: example.com/dirs", given: []string{"/z", "/z/"}, want: "/z"},
		"the user's word is last":  {class: localPath, configs: map[string]string{"": "{"}, given: []string{"/z"}, want: "/z"},
		"network disks":            {class: "provisioner: ebs.csi.aws.com", given: []string{"/z"}, want: leftOut},
		"a class that is ignored":  {class: localPath + ", metadata: {annotations: {berth.dev/capacity: Ignore}}", want: leftOut},
		"a class that binds early": {class: localPath + ", volumeBindingMode: Immediate", want: leftOut},
	} {
		t.Run(name, func(t *testing.T) {
			class := &storagev1.StorageClass{VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
			if err := yaml.UnmarshalStrict([]byte("{"+tc.class+"}"), class); err != nil {
				t.Fatal(err)
			}
			class.Name = "class"
			finder := Finder{Node: "n", Given: map[string][]string{class.Name: tc.given}}
			for release, text := range tc.configs {
				config := &v1.ConfigMap{Data: map[string]string{"config.json": text}}
				config.Labels = map[string]string{"app.kubernetes.io/instance": release}
				finder.LocalPathConfigs = append(finder.LocalPathConfigs, config)
			}

			place := finder.Find(class)
			got := leftOut
			if place != nil {
				got = strings.Join(place.Directories, " ")
			}
			if place != nil && place.Problem != nil {
				got = place.Problem.Error()
				if tc.want != "" && strings.Contains(got, tc.want) && strings.Contains(got, "agent.directories") {
					return
				}
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
