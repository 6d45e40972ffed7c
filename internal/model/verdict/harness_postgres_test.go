package verdict

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// instances adds CloudNativePG's instances db-0, db-1 and so on. The first is the primary.
func (w *world) instances(nodes ...int) []*v1.Pod {
	pods := w.set("db", nodes...)
	w.StatefulSets = nil
	for i, pod := range pods {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "postgresql.cnpg.io/v1", Kind: "Cluster", Name: "db"}}
		pod.Labels = map[string]string{"cnpg.io/cluster": "db", "cnpg.io/instanceName": pod.Name}
		w.Claims[i].Labels = map[string]string{"cnpg.io/cluster": "db", "cnpg.io/instanceName": pod.Name}
	}
	pods[0].Labels["cnpg.io/instanceRole"] = "primary"
	return pods
}

// declare adds the Cluster db. Its spec is the inside of YAML's braces.
func (w *world) declare(t *testing.T, spec string) {
	t.Helper()
	const cluster = "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: db}, spec: {%s}}"
	encoded, err := yaml.YAMLToJSON(fmt.Appendf(nil, cluster, spec))
	if err != nil {
		t.Fatal(err)
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(encoded); err != nil {
		t.Fatal(err)
	}
	w.Others = append(w.Others, object)
}

func losingZone(zone string) Options {
	return Options{Loss: Loss{Labels: []Label{{Key: v1.LabelTopologyZone, Value: zone}}}}
}
