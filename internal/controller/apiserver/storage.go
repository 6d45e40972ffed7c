package apiserver

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"

	"berth.dev/berth/internal/controller/groups"
	status "berth.dev/berth/pkg/apis/status/v1alpha1"
)

var resource = status.GroupVersion.WithResource("replicagroups").GroupResource()

// storage is what the generic API server calls for a resource. It stores nothing, and asks the model.
type storage struct{ model *groups.Model }

var (
	_ rest.Storage              = storage{}
	_ rest.Scoper               = storage{}
	_ rest.SingularNameProvider = storage{}
	_ rest.CategoriesProvider   = storage{}
	_ rest.Getter               = storage{}
	_ rest.Lister               = storage{}
)

func (storage) New() runtime.Object     { return &status.ReplicaGroup{} }
func (storage) NewList() runtime.Object { return &status.ReplicaGroupList{} }
func (storage) Destroy()                {}
func (storage) NamespaceScoped() bool   { return true }
func (storage) GetSingularName() string { return "replicagroup" }
func (storage) Categories() []string    { return []string{"berth"} }

// Get judges the whole namespace, since a group's name depends on the others there.
func (s storage) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	items, err := s.groupsIn(ctx, request.NamespaceValue(ctx))
	if err != nil {
		return nil, err
	}
	for i := range items {
		if items[i].Name == name {
			return &items[i], nil
		}
	}
	return nil, apierrors.NewNotFound(resource, name)
}

// List answers whole, whatever the limit, since pages computed at different times would not add up.
func (s storage) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	list := &status.ReplicaGroupList{Items: []status.ReplicaGroup{}}
	for _, namespace := range s.requestedNamespaces(ctx) {
		items, err := s.groupsIn(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for i := range items {
			if selects(options, &items[i]) {
				list.Items = append(list.Items, items[i])
			}
		}
	}
	return list, nil
}

func (s storage) requestedNamespaces(ctx context.Context) []string {
	namespace := request.NamespaceValue(ctx)
	if namespace == metav1.NamespaceAll {
		return s.model.Namespaces()
	}
	return []string{namespace}
}

func (s storage) groupsIn(ctx context.Context, namespace string) ([]status.ReplicaGroup, error) {
	judged, err := s.model.Judge(ctx, namespace, nil)
	if err != nil {
		return nil, apierrors.NewServiceUnavailable(err.Error())
	}
	return convert(judged.Groups), nil
}

// selects reports whether a group passes a request's selectors. The only fields are its name and its namespace.
func selects(options *internalversion.ListOptions, g *status.ReplicaGroup) bool {
	byLabel := options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(g.Labels))
	byField := options.FieldSelector == nil || options.FieldSelector.Matches(generic.ObjectMetaFieldsSet(&g.ObjectMeta, true))
	return byLabel && byField
}
