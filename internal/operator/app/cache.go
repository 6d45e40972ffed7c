package app

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/operator/scaffold"
)

// cacheOptions narrows the watches of built-in kinds to the operator's own objects. It cannot name one of Berth's kinds, since
// the cache would then need that CRD at its start.
func (o *options) cacheOptions() cache.Options {
	own := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{operator.LabelManagedBy: operator.Program})}
	catalog := cache.ByObject{
		Namespaces: map[string]cache.Config{o.CatalogNamespace: {}},
		Field:      fields.OneTermEqualSelector("metadata.name", scaffold.CatalogName),
	}
	return cache.Options{ByObject: map[client.Object]cache.ByObject{
		&corev1.Secret{}:              own,
		&corev1.ResourceQuota{}:       own,
		&corev1.LimitRange{}:          own,
		&networkingv1.NetworkPolicy{}: own,
		&corev1.ConfigMap{}:           catalog,
	}}
}
