package audit

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/group"
	"berth.dev/berth/internal/snapshot"
)

// roleLabels are those with which CloudNativePG, Zalando and Crunchy mark a primary. Placement has no use for them,
// since they come only once a pod runs.
var roleLabels = []string{"cnpg.io/instanceRole", "spilo-role", "postgres-operator.crunchydata.com/role"}

func isPrimary(pod *v1.Pod) bool {
	return slices.ContainsFunc(roleLabels, func(key string) bool { return pod.Labels[key] == "primary" || pod.Labels[key] == "master" })
}

// withOutsiders returns the databases whose resource lists members that are no pods of this cluster. Of the operators
// that Berth knows, only Percona's for MongoDB has such a list.
func withOutsiders(s *snapshot.Snapshot) sets.Set[group.Key] {
	keys := sets.New[group.Key]()
	for _, object := range s.Of(schema.GroupResource{Group: "psmdb.percona.com", Resource: "perconaservermongodbs"}) {
		note := func(name string, replicaSet any) {
			if outsiders, _ := field(replicaSet, "externalNodes").([]any); len(outsiders) > 0 {
				keys.Insert(group.Key{Namespace: object.GetNamespace(), Kind: "percona-mongodb", Name: object.GetName() + "/" + name})
			}
		}
		note("cfg", field(object.Object, "spec", "sharding", "configsvrReplSet"))
		replicaSets, _ := field(object.Object, "spec", "replsets").([]any)
		for _, replicaSet := range replicaSets {
			name, _ := field(replicaSet, "name").(string)
			note(name, replicaSet)
		}
	}
	return keys
}

// field returns what is at a path, or nil.
func field(object any, path ...string) any {
	fields, _ := object.(map[string]any)
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	return value
}
