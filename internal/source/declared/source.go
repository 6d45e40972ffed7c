package declared

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// source holds the objects of one custom resource, each as a T. It is a [watch.Resource], which describes the methods,
// or a fixed set.
type source[T any] interface {
	anySource
	Namespaces() []string
	List(namespace string) map[string]T
	Refused(namespace string) map[string]error
	OnUpdate(updated func(namespace string))
}

// anySource is the part of a source that does not depend on its T.
type anySource interface {
	Status() watch.Status
	Readable() bool
	CatchUp(ctx context.Context, namespace string) error
}

// definition names a custom resource, and says what is kept of each of its objects.
type definition[T any] struct {
	resource schema.GroupVersionResource
	// hasKind picks the resource's objects from among those of a file.
	hasKind func(schema.GroupKind) bool
	// convert may change the object that it is given. An object that it refuses is listed only by Refused.
	convert func(*unstructured.Unstructured) (T, error)
}

var policyDefinition = definition[*policy.Policy]{
	resource: berth.GroupVersion.WithResource("placementpolicies"),
	hasKind:  is(berth.GroupVersion.WithKind("PlacementPolicy")),
	convert:  func(object *unstructured.Unstructured) (*policy.Policy, error) { return compilePolicy(object), nil },
}

// compilePolicy keeps a policy that does not convert, as a broken one. To leave it out would place members without it.
func compilePolicy(object *unstructured.Unstructured) *policy.Policy {
	// Nothing reads these, and kubectl keeps a copy of the whole policy in an annotation.
	object.SetAnnotations(nil)
	object.SetLabels(nil)
	placementPolicy, err := typed[berth.PlacementPolicy](object)
	if err == nil {
		return policy.Compile(placementPolicy)
	}
	unstructured.RemoveNestedField(object.Object, "spec")
	withoutSpec, _ := typed[berth.PlacementPolicy](object) // The metadata comes first, and always converts.
	return policy.Broken(withoutSpec, err)
}

var podGroupDefinition = definition[coscheduling.PodGroupSpec]{
	resource: coscheduling.SchemeGroupVersion.WithResource("podgroups"),
	hasKind:  is(coscheduling.SchemeGroupVersion.WithKind("PodGroup")),
	convert: func(object *unstructured.Unstructured) (coscheduling.PodGroupSpec, error) {
		podGroup, err := typed[coscheduling.PodGroup](object)
		return podGroup.Spec, err
	},
}

// sizeDefinition is that of the operator's resource which a recogniser names.
func sizeDefinition(recogniser *recognise.Recogniser) definition[[]recognise.Declared] {
	return definition[[]recognise.Declared]{
		resource: recogniser.Resource,
		hasKind:  recogniser.ReadsKind,
		convert:  recogniser.Declare,
	}
}

// is returns the test for one kind, in any version.
func is(want schema.GroupVersionKind) func(schema.GroupKind) bool {
	return func(kind schema.GroupKind) bool { return kind == want.GroupKind() }
}

// typed converts an object, without its managed fields, which can be most of its size.
func typed[T any](object *unstructured.Unstructured) (*T, error) {
	object.SetManagedFields(nil)
	out := new(T)
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, out)
	return out, err
}

// watched starts to follow the resource on an API server.
func (d definition[T]) watched(ctx context.Context, clients watch.Clients, changed func(namespace string)) source[T] {
	return watch.Watch(ctx, clients, d.resource, d.convert, changed)
}

// fixed converts those of the objects that are of the resource.
func (d definition[T]) fixed(objects []*unstructured.Unstructured) source[T] {
	isOfKind := func(object *unstructured.Unstructured) bool { return d.hasKind(object.GroupVersionKind().GroupKind()) }
	return watch.Fix(objects, isOfKind, d.convert)
}
