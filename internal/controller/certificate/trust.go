package certificate

import (
	"context"
	"encoding/base64"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/internal/pki"
)

// The kinds that have a caBundle.
var (
	MutatingWebhooks   = admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration")
	ValidatingWebhooks = admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration")
	APIService         = schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}
)

const bundleField = "caBundle"

// Truster names an object of one of those kinds.
type Truster struct {
	Kind schema.GroupVersionKind
	Name string
}

// trust is such an object as it is stored.
type trust struct{ object *unstructured.Unstructured }

// readTrusting leaves out those that do not exist, or are being deleted.
func (r *Reconciler) readTrusting(ctx context.Context) ([]trust, error) {
	var found []trust
	for _, truster := range r.Trusting {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(truster.Kind.GroupVersion().WithKind(truster.Kind.Kind + "List"))
		if err := r.Reader.List(ctx, &list, named(truster.Name)); err != nil {
			return nil, fmt.Errorf("reading %s %s: %w", truster.Kind.Kind, truster.Name, err)
		}
		if len(list.Items) > 0 && list.Items[0].GetDeletionTimestamp() == nil {
			found = append(found, trust{object: &list.Items[0]})
		}
	}
	return found, nil
}

// holders returns the parts of the object that have a caBundle. The API server has checked their types.
func (t trust) holders() []map[string]any {
	if spec, isAPIService := t.object.Object["spec"].(map[string]any); isAPIService {
		return []map[string]any{spec}
	}
	var configs []map[string]any
	webhooks, _ := t.object.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		configs = append(configs, webhook.(map[string]any)["clientConfig"].(map[string]any))
	}
	return configs
}

func (t trust) setBundle(bundle []byte) (changed bool) {
	encoded := base64.StdEncoding.EncodeToString(bundle)
	for _, holder := range t.holders() {
		changed = changed || holder[bundleField] != encoded
		holder[bundleField] = encoded
	}
	return changed
}

// trustedBy returns the CAs that any of the objects trusts.
func trustedBy(trusting []trust) pki.Bundle {
	var trusted pki.Bundle
	for _, t := range trusting {
		for _, holder := range t.holders() {
			encoded, _ := holder[bundleField].(string)
			bundle, _ := base64.StdEncoding.DecodeString(encoded) // The API server has encoded it.
			trusted = append(trusted, pki.ParseBundle(bundle)...)
		}
	}
	return trusted
}
