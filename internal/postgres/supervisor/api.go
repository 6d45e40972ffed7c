package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// apiServer is the database's pods and ConfigMaps, as one instance sees them. Its listers go on serving while the API server is away.
type apiServer struct {
	records
	pods       corelisters.PodNamespaceLister
	configMaps corelisters.ConfigMapNamespaceLister
}

// watchAPIServer returns once both lists have been read.
func watchAPIServer(ctx context.Context, e Environment, client kubernetes.Interface) (*apiServer, error) {
	ofCluster := func(options *metav1.ListOptions) {
		options.LabelSelector = berth.LabelPostgresCluster + "=" + e.Cluster
	}
	byNamespace := func() cache.Indexers { return cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc} }
	pods := coreinformers.NewFilteredPodInformer(client, e.Namespace, 0, byNamespace(), ofCluster)
	configMaps := coreinformers.NewFilteredConfigMapInformer(client, e.Namespace, 0, byNamespace(), ofCluster)
	go pods.RunWithContext(ctx)
	go configMaps.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), pods.HasSynced, configMaps.HasSynced) {
		return nil, context.Cause(ctx)
	}
	return &apiServer{
		records:    records{Environment: e, client: client},
		pods:       corelisters.NewPodLister(pods.GetIndexer()).Pods(e.Namespace),
		configMaps: corelisters.NewConfigMapLister(configMaps.GetIndexer()).ConfigMaps(e.Namespace),
	}, nil
}

func (a *apiServer) settings() (instance.Settings, error) {
	stored, err := a.configMaps.Get(instance.SettingsName(a.Cluster))
	if err != nil {
		return instance.Settings{}, err
	}
	return instance.SettingsIn(stored)
}

// mayInitialise reports whether this instance is to make an empty database. One that did so in error would become the primary,
// and those with the data could not join it.
func (a *apiServer) mayInitialise(ctx context.Context, settings instance.Settings) (bool, error) {
	if !settings.MayInitialise || a.Pod != instance.PodName(a.Cluster, 0) {
		return false, nil
	}
	// The operator may have been down since the database was made.
	identifier, err := a.readRecord(ctx, patroni.Config, patroni.KeyIdentifier)
	return err == nil && identifier == "", err
}

// ownAnnotation returns "" if the pod has none of that key.
func (a *apiServer) ownAnnotation(key string) string {
	pod, err := a.pods.Get(a.Pod)
	if err != nil {
		return ""
	}
	return pod.Annotations[key]
}

// annotate removes the annotation if the value is empty.
func (a *apiServer) annotate(ctx context.Context, key, value string) error {
	if a.ownAnnotation(key) == value {
		return nil
	}
	annotations := section{key: nil}
	if value != "" {
		annotations[key] = value
	}
	return a.patchMetadata(ctx, a.Pod, section{"annotations": annotations})
}

// unlabelOldPrimaries takes the role from the pod of a primary that has died or is cut off, and so cannot do that itself. The
// Service would else send it half of the connections, until its node is found to be down.
func (a *apiServer) unlabelOldPrimaries(ctx context.Context) error {
	labelled, err := a.pods.List(labels.SelectorFromSet(labels.Set{berth.LabelRole: patroni.RolePrimary}))
	if err != nil || len(labelled) < 2 {
		return err
	}
	leader, err := a.readRecord(ctx, patroni.Leader, patroni.KeyLeader)
	if err != nil || leader != a.Pod {
		return err
	}
	var errs []error
	for _, pod := range labelled {
		if pod.Name != a.Pod {
			errs = append(errs, a.unlabel(ctx, pod))
		}
	}
	return errors.Join(errs...)
}

// unlabel fails if the pod has changed, as it has if it is the primary again.
func (a *apiServer) unlabel(ctx context.Context, pod *corev1.Pod) error {
	klog.FromContext(ctx).Info("Taking the role from an old primary", "pod", pod.Name)
	return a.patchMetadata(ctx, pod.Name, section{"resourceVersion": pod.ResourceVersion, "labels": section{berth.LabelRole: nil}})
}

func (a *apiServer) patchMetadata(ctx context.Context, pod string, metadata section) error {
	patch, err := json.Marshal(section{"metadata": metadata})
	if err != nil {
		return err
	}
	if _, err := a.client.CoreV1().Pods(a.Namespace).Patch(ctx, pod, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("patching pod %s: %w", pod, err)
	}
	return nil
}
