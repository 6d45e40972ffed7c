package snapshot

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/source/autoscalers"
)

// Request says what to read from a cluster.
type Request struct {
	// Namespace is read where the user may not read them all. With Only, no other is asked for.
	Namespace string
	Only      bool
	// Resources, if any, are the only built-in ones to read. Autoscalers' objects are then left out too.
	Resources []string
	// MakesPods also reads what decides how new pods turn out: quotas, limit ranges, runtime classes, and the operators' resources
	// from which pods are derived.
	MakesPods bool
	// Recognisers name the operators' resources.
	Recognisers recognise.Set
	// PageSize is the most objects in one response. With 0, lists are not paged.
	PageSize int64
	// Progress, if set, is told how many objects of a resource have been read.
	Progress func(resource string, objects int)
}

// clusterReader fills a snapshot from an API server, one resource after another.
type clusterReader struct {
	request  Request
	snapshot *Snapshot
	client   kubernetes.Interface
	dynamic  dynamic.Interface
}

// FromCluster lists a cluster's objects. What the user may not read is noted in Missing, and is no error.
func FromCluster(ctx context.Context, config *rest.Config, request Request) (*Snapshot, error) {
	r, err := newClusterReader(config, request)
	if err != nil {
		return nil, err
	}
	r.snapshot.Server, err = r.client.Discovery().ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("cannot reach the cluster; check --kubeconfig and --context, or read a file with --from: %w", err)
	}
	if request.Only {
		r.snapshot.Namespace = request.Namespace
	}
	if err := r.readBuiltIn(ctx); err != nil {
		return nil, err
	}
	r.readOtherSets(ctx)
	if err := r.readOperators(ctx); err != nil {
		return nil, err
	}
	if len(request.Resources) == 0 {
		r.readAutoscalers(ctx)
	}
	return r.snapshot, nil
}

func newClusterReader(config *rest.Config, request Request) (*clusterReader, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // One request is in flight at a time.
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &clusterReader{
		request:  request,
		snapshot: &Snapshot{partial: map[string]bool{}},
		client:   client,
		dynamic:  dynamicClient,
	}, nil
}

// readBuiltIn reads the kinds of the table that the request asks for.
func (r *clusterReader) readBuiltIn(ctx context.Context) error {
	for _, k := range kinds {
		name := k.resource.Resource
		wanted := len(r.request.Resources) == 0 || slices.Contains(r.request.Resources, name)
		if !wanted || k.admits && !r.request.MakesPods {
			continue
		}
		if name == Moves {
			r.readMoves(ctx, k)
			continue
		}
		if err := r.read(ctx, name, k); err != nil {
			return err
		}
	}
	return nil
}

// readOperators reads each resource that a recogniser names, once however many name it.
func (r *clusterReader) readOperators(ctx context.Context) error {
	var resources []schema.GroupVersionResource
	for _, recogniser := range r.request.Recognisers {
		if recogniser.Size != nil {
			resources = append(resources, recogniser.Resource)
		}
	}
	if r.request.MakesPods {
		resources = append(resources, r.request.Recognisers.PlanResources()...)
	}

	done := sets.New[string]()
	for _, resource := range resources {
		name := resource.GroupResource().String()
		if done.Has(name) {
			continue
		}
		done.Insert(name)
		if err := r.read(ctx, name, kind{resource: resource, namespaced: true}); err != nil {
			return err
		}
	}
	return nil
}

// readAutoscalers adds what it can. Most users may read none of these, and the marks on nodes then stand in for them.
func (r *clusterReader) readAutoscalers(ctx context.Context) {
	for _, resource := range autoscalers.Resources() {
		options := metav1.ListOptions{}
		if resource.Name != "" {
			options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, resource.Name).String()
		}
		list, err := r.dynamic.Resource(resource.GroupVersionResource).List(ctx, options)
		if err != nil {
			continue
		}
		for i := range list.Items {
			r.snapshot.Others = append(r.snapshot.Others, &list.Items[i])
		}
	}
}

// read adds the objects of one resource to the snapshot. name is its key in Missing.
func (r *clusterReader) read(ctx context.Context, name string, k kind) error {
	list, err := r.listPermitted(ctx, name, k)
	switch {
	case apierrors.IsNotFound(err):
		return nil // Its definition is not installed.
	case apierrors.IsForbidden(err):
		if r.served(k) {
			r.snapshot.miss(name, "you may not list them")
		}
		return nil
	case err != nil:
		return fmt.Errorf("listing %s: %w", name, err)
	}
	if err := meta.EachListItem(list, func(object runtime.Object) error { return r.keep(k, object) }); err != nil {
		return fmt.Errorf("listing %s: %w", name, err)
	}
	return nil
}

// listPermitted lists a resource as widely as the request asks, or else in the one namespace that it names.
func (r *clusterReader) listPermitted(ctx context.Context, name string, k kind) (runtime.Object, error) {
	own := r.request.Namespace
	if k.namespaced && r.request.Only {
		return r.list(ctx, k, own)
	}
	list, err := r.list(ctx, k, metav1.NamespaceAll)
	canNarrow := k.namespaced && own != metav1.NamespaceAll
	if !apierrors.IsForbidden(err) || !canNarrow {
		return list, err
	}

	list, err = r.list(ctx, k, own)
	if err != nil {
		return nil, err
	}
	r.snapshot.miss(name, "you may list them only in namespace "+own)
	r.snapshot.Namespace = own
	r.snapshot.partial[name] = true
	return list, nil
}

func (r *clusterReader) keep(k kind, object runtime.Object) error {
	// When a figure was last written tells which volumes it includes. Nothing else reads these fields, which are large.
	if k.resource.Resource != Capacities {
		object.(metav1.Object).SetManagedFields(nil)
	}
	if k.keep != nil {
		return k.keep(r.snapshot, object)
	}
	r.snapshot.Others = append(r.snapshot.Others, object.(*unstructured.Unstructured))
	return nil
}

// served reports whether the cluster may have a resource. A list is refused before anyone looks whether it exists.
func (r *clusterReader) served(k kind) bool {
	list, err := r.client.Discovery().ServerResourcesForGroupVersion(k.resource.GroupVersion().String())
	if err != nil {
		return !apierrors.IsNotFound(err)
	}
	return slices.ContainsFunc(list.APIResources, func(a metav1.APIResource) bool { return a.Name == k.resource.Resource })
}

// list reads every page of a resource.
func (r *clusterReader) list(ctx context.Context, k kind, namespace string) (runtime.Object, error) {
	count := 0
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := r.page(ctx, k, namespace, options)
		if err == nil && r.request.Progress != nil {
			count += meta.LenList(page)
			r.request.Progress(k.resource.Resource, count)
		}
		return page, err
	})
	pages.PageSize = r.request.PageSize
	list, _, err := pages.List(ctx, metav1.ListOptions{})
	return list, err
}

// page reads the kinds that have a Go type as protobuf, which is several times faster than JSON.
func (r *clusterReader) page(ctx context.Context, k kind, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	client := r.protobufClient(k)
	if client == nil {
		return r.dynamic.Resource(k.resource).Namespace(namespace).List(ctx, options)
	}
	return client.Get().
		UseProtobufAsDefault().
		NamespaceIfScoped(namespace, namespace != metav1.NamespaceAll).
		Resource(k.resource.Resource).
		VersionedParams(&options, scheme.ParameterCodec).
		Do(ctx).
		Get()
}

// protobufClient returns the client of a kind's group, or nil if the kind is a custom resource or is kept untyped.
func (r *clusterReader) protobufClient(k kind) rest.Interface {
	if k.keep == nil {
		return nil
	}
	switch k.resource.Group {
	case v1.GroupName:
		return r.client.CoreV1().RESTClient()
	case appsv1.GroupName:
		return r.client.AppsV1().RESTClient()
	case storagev1.GroupName:
		return r.client.StorageV1().RESTClient()
	default:
		return nil
	}
}
