package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"berth.dev/berth/internal/model/recognise"
)

// Request says what to read from a cluster.
type Request struct {
	// Namespace is read where the user may not read them all. With Only, no other is asked for.
	Namespace string
	Only      bool
	// Resources, if any, are the only built-in ones to read.
	Resources []string
	// Recognisers name the operators' resources.
	Recognisers recognise.Set
	// PageSize is the most objects in one response. With 0, lists are not paged.
	PageSize int64
	// Progress, if set, is told how many objects of a resource have been read.
	Progress func(resource string, objects int)
}

type reader struct {
	Request
	*Snapshot
	client kubernetes.Interface
	custom dynamic.Interface
}

// FromCluster lists a cluster's objects. What the user may not read is noted in Missing, and is no error.
func FromCluster(ctx context.Context, config *rest.Config, request Request) (*Snapshot, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // One request is in flight at a time.
	r := &reader{Request: request, Snapshot: &Snapshot{partial: map[string]bool{}}}
	var err error
	if r.client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if r.custom, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if r.Server, err = r.client.Discovery().ServerVersion(); err != nil {
		return nil, fmt.Errorf("cannot reach the cluster; check --kubeconfig and --context, or read a file with --from: %w", err)
	}
	if request.Only {
		r.Snapshot.Namespace = request.Namespace
	}
	for _, k := range kinds {
		if len(request.Resources) == 0 || slices.Contains(request.Resources, k.resource.Resource) {
			if err := r.read(ctx, k.resource.Resource, k); err != nil {
				return nil, err
			}
		}
	}
	done := map[string]bool{}
	for _, recogniser := range request.Recognisers {
		if name := recogniser.Resource.GroupResource().String(); recogniser.Size != nil && !done[name] {
			done[name] = true
			if err := r.read(ctx, name, kind{resource: recogniser.Resource, namespaced: true}); err != nil {
				return nil, err
			}
		}
	}
	return r.Snapshot, nil
}

func (r *reader) read(ctx context.Context, name string, k kind) error {
	namespace := ""
	if k.namespaced && r.Only {
		namespace = r.Request.Namespace
	}
	list, err := r.list(ctx, k, namespace)
	if apierrors.IsForbidden(err) && k.namespaced && namespace != r.Request.Namespace {
		if list, err = r.list(ctx, k, r.Request.Namespace); err == nil {
			r.miss(name, "you may list them only in namespace "+r.Request.Namespace)
			r.Snapshot.Namespace, r.partial[name] = r.Request.Namespace, true
		}
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil // Its definition is not installed.
	case apierrors.IsForbidden(err):
		if r.served(k) {
			r.miss(name, "you may not list them")
		}
		return nil
	case err == nil:
		err = meta.EachListItem(list, func(object runtime.Object) error {
			object.(metav1.Object).SetManagedFields(nil)
			if k.keep != nil {
				return k.keep(r.Snapshot, object)
			}
			r.Others = append(r.Others, object.(*unstructured.Unstructured))
			return nil
		})
	}
	if err != nil {
		return fmt.Errorf("listing %s: %w", name, err)
	}
	return nil
}

// served reports whether the cluster may have a resource. A list is refused before anyone looks whether it exists.
func (r *reader) served(k kind) bool {
	list, err := r.client.Discovery().ServerResourcesForGroupVersion(k.resource.GroupVersion().String())
	if err != nil {
		return !apierrors.IsNotFound(err)
	}
	return slices.ContainsFunc(list.APIResources, func(a metav1.APIResource) bool { return a.Name == k.resource.Resource })
}

func (r *reader) list(ctx context.Context, k kind, namespace string) (runtime.Object, error) {
	count := 0
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := r.page(ctx, k, namespace, options)
		if err == nil && r.Progress != nil {
			count += meta.LenList(page)
			r.Progress(k.resource.Resource, count)
		}
		return page, err
	})
	pages.PageSize = r.PageSize
	list, _, err := pages.List(ctx, metav1.ListOptions{})
	return list, err
}

// page reads the kinds that have a Go type as protobuf, which is several times faster than JSON.
func (r *reader) page(ctx context.Context, k kind, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	if k.keep == nil || !scheme.Scheme.IsGroupRegistered(k.resource.Group) {
		return r.custom.Resource(k.resource).Namespace(namespace).List(ctx, options)
	}
	client := map[string]rest.Interface{
		"apps": r.client.AppsV1().RESTClient(), "storage.k8s.io": r.client.StorageV1().RESTClient(),
	}[k.resource.Group]
	return cmp.Or(client, r.client.CoreV1().RESTClient()).Get().UseProtobufAsDefault().
		NamespaceIfScoped(namespace, namespace != "").Resource(k.resource.Resource).
		VersionedParams(&options, scheme.ParameterCodec).Do(ctx).Get()
}
