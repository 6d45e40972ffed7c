package move_test

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/recognise"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// The tests have an operator of their own, so that they do not change with what is known of a real one.
const (
	acme         = "acme"
	acmeCluster  = "acme.io/cluster"
	acmeInstance = "acme.io/instance"
	acmeRole     = "acme.io/role"

	acmeRecogniser = `
name: acme
selector: acme.io/cluster
groupLabels: [acme.io/cluster]
primarySelector: acme.io/role=primary
groups: [{name: instances, quorum: AnyCopy}]
claims: {selector: acme.io/instance, memberLabel: acme.io/instance}
`
	// These say how large a database is: by its resource, by its StatefulSet beside a resource, or by its StatefulSet alone.
	sized = `size: {resource: clusters.v1.acme.io, members: '[{"count": object.spec.size, "labels": {"acme.io/cluster": object.spec.of}}]'}
`
	onlyNeeds = `size: {resource: clusters.v1.acme.io, needed: '[{"count": 1, "labels": {"acme.io/cluster": object.spec.of}}]'}
`
	unsized = ""

	// These are the fields of its block on moves.
	rebuilds    = "rebuild: DeleteClaims"
	knowsBusy   = rebuilds + ", busy: object.status.doing"
	knowsLag    = rebuilds + `, caughtUp: '!(pod.metadata.name in object.status.behind)'`
	knowsByPod  = rebuilds + `, caughtUp: '!("behind" in pod.metadata.labels)'`
	switches    = rebuilds + `, switchover: '{"spec": {"primary": pod.metadata.name}}'`
	unsupported = "rebuild: Unsupported, why: it must be added by hand"
)

// recognisersByText spares the tests the compilation of all the built-in ones each time. No test runs in parallel.
var recognisersByText = map[string]recognise.Set{}

// recognised labels db as the operator's, and leaves it its StatefulSet.
func recognised(fields, moves string) func(*stage) {
	text := acmeRecogniser + fields
	if moves != "" {
		text += "moves: {" + moves + "}"
	}
	return func(s *stage) {
		if recognisersByText[text] == nil {
			var declaration berthconfig.Recogniser
			s.must(yaml.UnmarshalStrict([]byte(text), &declaration))
			set, err := recognise.New(field.NewPath("recognisers"), []berthconfig.Recogniser{declaration})
			s.must(err)
			recognisersByText[text] = set
		}
		s.recognisers = recognisersByText[text]
		s.set.Spec.Template.Labels[acmeCluster] = "db"
		for i, pod := range s.pods {
			for _, object := range []*metav1.ObjectMeta{&pod.ObjectMeta, &s.claims[i].ObjectMeta} {
				metav1.SetMetaDataLabel(object, acmeCluster, "db")
				metav1.SetMetaDataLabel(object, acmeInstance, pod.Name)
			}
		}
	}
}

// operated makes db the pods of an operator that makes them itself, and whose resource is at rest.
func operated(moves string) func(*stage) {
	return func(s *stage) {
		recognised(sized+"memberLabels: [acme.io/instance]\n", moves)(s)
		s.StatefulSets = nil
		for _, pod := range s.pods {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "acme.io/v1", Kind: "Cluster", Name: "db"}}
		}
		s.declare("db", len(s.pods))
	}
}

// declare adds a resource that declares some members of a database.
func (s *stage) declare(database string, size int) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "acme.io/v1",
		"kind":       "Cluster",
		"metadata":   map[string]any{"namespace": fixture.Namespace, "name": fmt.Sprint("resource-", len(s.Others))},
		"spec":       map[string]any{"of": database, "size": int64(size)},
		"status":     map[string]any{"doing": "", "behind": []any{}},
	}}
	s.Others = append(s.Others, object)
	return object
}

// reports sets a field in the status of the latest resource. nil takes it out.
func reports(name string, value any) func(*stage) {
	return func(s *stage) {
		status := s.Others[len(s.Others)-1].Object["status"].(map[string]any)
		status[name] = value
		if value == nil {
			delete(status, name)
		}
	}
}

// primary labels a member's pod and claim as those of the operator's primary.
func primary(i int) func(*stage) {
	return func(s *stage) {
		s.pods[i].Labels[acmeRole] = "primary"
		s.claims[i].Labels[acmeRole] = "primary"
	}
}
