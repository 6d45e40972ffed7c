package scaffold

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// CatalogName is the ConfigMap that has a file for each scaffold.
const CatalogName = "berth-catalog"

// managerPrefix and a scaffold's name are the field manager of its entry. So the ConfigMap itself says which entries are the
// operator's, and that of a scaffold which was deleted while the operator was down is found without a finalizer.
const managerPrefix = operator.Program + "/"

func entryKey(scaffold string) string { return scaffold + ".yaml" }

// entryOf returns a Component in Backstage's descriptor format.
func entryOf(scaffold *berth.ServiceScaffold) (string, error) {
	given := scaffold.Spec.Catalog
	metadata := map[string]any{
		"name": scaffold.Name,
		"annotations": map[string]string{
			"backstage.io/kubernetes-id":        scaffold.Name,
			"backstage.io/kubernetes-namespace": scaffold.Name,
		},
	}
	if given.Description != "" {
		metadata["description"] = given.Description
	}
	spec := map[string]berth.CatalogName{
		"owner":     scaffold.Spec.Team,
		"type":      cmp.Or(given.Type, "service"),
		"lifecycle": cmp.Or(given.Lifecycle, "production"),
	}
	if given.System != "" {
		spec["system"] = given.System
	}
	entry, err := yaml.Marshal(map[string]any{"apiVersion": "backstage.io/v1alpha1", "kind": "Component", "metadata": metadata, "spec": spec})
	return string(entry), err
}

// scaffoldsIn returns the names of those for which the operator has written an entry.
func scaffoldsIn(catalog *corev1.ConfigMap) sets.Set[string] {
	names := sets.New[string]()
	for _, fields := range catalog.ManagedFields {
		if name, isOurs := strings.CutPrefix(fields.Manager, managerPrefix); isOurs {
			names.Insert(name)
		}
	}
	return names
}

// readCatalog reads from the cache, since every scaffold needs the same large object. If that is behind, an apply changes
// nothing, or the watch brings another pass.
func (r *Reconciler) readCatalog(ctx context.Context) (*corev1.ConfigMap, error) {
	catalog := &corev1.ConfigMap{}
	err := r.Client.Get(ctx, client.ObjectKey{Namespace: r.CatalogNamespace, Name: CatalogName}, catalog, client.UnsafeDisableDeepCopy)
	return catalog, client.IgnoreNotFound(err)
}

func (r *Reconciler) keepEntry(ctx context.Context, scaffold *berth.ServiceScaffold) error {
	if !scaffold.Spec.Catalog.IsEnabled() {
		return r.removeEntry(ctx, scaffold.Name)
	}
	entry, err := entryOf(scaffold)
	if err != nil {
		return err
	}
	catalog, err := r.readCatalog(ctx)
	if err != nil {
		return err
	}
	key := entryKey(scaffold.Name)
	if catalog.Data[key] == entry && scaffoldsIn(catalog).Has(scaffold.Name) {
		return nil
	}
	err = r.applyEntry(ctx, scaffold.Name, map[string]string{key: entry})
	if apierrors.IsNotFound(err) && r.CatalogNamespace == r.Namespace {
		// An operator that runs outside the cluster may be all that there is of Berth.
		err = r.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace}})
		if client.IgnoreAlreadyExists(err) == nil {
			err = r.applyEntry(ctx, scaffold.Name, map[string]string{key: entry})
		}
	}
	return err
}

func (r *Reconciler) removeEntry(ctx context.Context, scaffold string) error {
	catalog, err := r.readCatalog(ctx)
	if err != nil || !scaffoldsIn(catalog).Has(scaffold) {
		return err
	}
	return r.applyEntry(ctx, scaffold, nil)
}

func (r *Reconciler) applyEntry(ctx context.Context, scaffold string, data map[string]string) error {
	applied := corev1apply.ConfigMap(CatalogName, r.CatalogNamespace).WithData(data)
	if err := r.Client.Apply(ctx, applied, client.FieldOwner(managerPrefix+scaffold), client.ForceOwnership); err != nil {
		return err
	}
	klog.FromContext(ctx).V(2).Info("Wrote the catalog", "scaffold", scaffold, "hasEntry", data != nil)
	return nil
}
