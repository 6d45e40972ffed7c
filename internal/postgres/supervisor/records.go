package supervisor

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"berth.dev/berth/internal/postgres/patroni"
)

// records are Patroni's, as the API server itself has them.
type records struct {
	Environment
	client kubernetes.Interface
}

// readRecord returns "" if the record or the key is missing.
func (r records) readRecord(ctx context.Context, record patroni.Record, key string) (string, error) {
	stored, err := r.client.CoreV1().ConfigMaps(r.Namespace).Get(ctx, record.Name(r.Cluster), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return stored.Annotations[key], nil
}

func (r records) writeRecord(ctx context.Context, record patroni.Record, key, value string) error {
	patch, err := json.Marshal(section{"metadata": section{"annotations": section{key: value}}})
	if err != nil {
		return err
	}
	_, err = r.client.CoreV1().ConfigMaps(r.Namespace).Patch(ctx, record.Name(r.Cluster), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
