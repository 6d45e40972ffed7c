package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
)

const (
	pollInterval     = 50 * time.Millisecond
	discoveryTimeout = 30 * time.Second
)

// ApplyFiles calls Apply with the content of each file.
func (a *Admin) ApplyFiles(ctx context.Context, namespace string, paths ...string) error {
	for _, path := range paths {
		manifest, err := os.ReadFile(filepath.Clean(path))
		if err != nil {
			return err
		}
		if err := a.Apply(ctx, namespace, manifest); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// Apply applies the documents of a YAML manifest in order, server-side, as the administrator. Objects that need a
// namespace and name none go to the given one, or to default. A CRD is served by the time Apply moves on.
func (a *Admin) Apply(ctx context.Context, namespace string, manifest []byte) error {
	return a.ApplyEdited(ctx, namespace, manifest, func(*unstructured.Unstructured) bool { return true })
}

// ApplyEdited passes each object to edit, which may change it, or return false to leave it out.
func (a *Admin) ApplyEdited(ctx context.Context, namespace string, manifest []byte, edit func(*unstructured.Unstructured) bool) error {
	target := applier{
		client:    a.Dynamic,
		mapper:    restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(a.Client.Discovery())),
		namespace: cmp.Or(namespace, metav1.NamespaceDefault),
	}
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest))
	for {
		var obj *unstructured.Unstructured
		err := decoder.Decode(&obj)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the manifest: %w", err)
		}
		if obj == nil {
			continue // A document of comments only.
		}
		if !edit(obj) {
			continue
		}
		if err := target.apply(ctx, obj); err != nil {
			return fmt.Errorf("applying %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
}

// applier applies the objects of one manifest. Its mapper caches discovery, so it must be reset to see a new kind.
type applier struct {
	client    dynamic.Interface
	mapper    meta.ResettableRESTMapper
	namespace string
}

func (a applier) apply(ctx context.Context, obj *unstructured.Unstructured) error {
	kind := obj.GroupVersionKind()
	mapping, err := a.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	namespace := metav1.NamespaceNone
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace = cmp.Or(obj.GetNamespace(), a.namespace)
	}
	_, err = a.client.Resource(mapping.Resource).Namespace(namespace).
		Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: "berth-test", Force: true})
	if err != nil || kind.Kind != "CustomResourceDefinition" {
		return err
	}
	return a.awaitServed(ctx, obj)
}

// awaitServed waits until discovery lists the kind of a CRD, so that the next document may be of that kind.
func (a applier) awaitServed(ctx context.Context, crd *unstructured.Unstructured) error {
	// The API server has accepted the object, so both fields are there.
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return wait.PollUntilContextTimeout(ctx, pollInterval, discoveryTimeout, true, func(context.Context) (bool, error) {
		a.mapper.Reset()
		_, err := a.mapper.RESTMapping(schema.GroupKind{Group: group, Kind: kind})
		return err == nil, nil
	})
}
