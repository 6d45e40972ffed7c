package apiserver

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/verdict"
	status "berth.dev/berth/pkg/apis/status/v1alpha1"
)

var resource = status.GroupVersion.WithResource("replicagroups").GroupResource()

// storage stores nothing.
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

func (s storage) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	items, err := s.in(ctx, request.NamespaceValue(ctx))
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(items, func(g status.ReplicaGroup) bool { return g.Name == name }); i >= 0 {
		return &items[i], nil
	}
	return nil, apierrors.NewNotFound(resource, name)
}

// List answers whole, whatever the limit, since pages computed at different times would not add up.
func (s storage) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	namespaces := []string{request.NamespaceValue(ctx)}
	if namespaces[0] == metav1.NamespaceAll {
		namespaces = s.model.Namespaces()
	}
	list := &status.ReplicaGroupList{Items: []status.ReplicaGroup{}}
	for _, namespace := range namespaces {
		items, err := s.in(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for i := range items {
			if g := &items[i]; (options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(g.Labels))) &&
				(options.FieldSelector == nil || options.FieldSelector.Matches(generic.ObjectMetaFieldsSet(&g.ObjectMeta, true))) {
				list.Items = append(list.Items, *g)
			}
		}
	}
	return list, nil
}

func (s storage) in(ctx context.Context, namespace string) ([]status.ReplicaGroup, error) {
	n, err := s.model.Judge(ctx, namespace, nil)
	if err != nil {
		return nil, apierrors.NewServiceUnavailable(err.Error())
	}
	return convert(n.Groups), nil
}

// convert names each group as people do, unless two in the namespace would then have one name.
func convert(groups []*verdict.Group) []status.ReplicaGroup {
	uses := map[string]int{}
	for _, g := range groups {
		uses[group.Slug(g.Name)]++
	}
	items := make([]status.ReplicaGroup, len(groups))
	for i, g := range groups {
		name := group.Slug(g.Name)
		if uses[name] > 1 {
			name = g.Database.Key.UniqueSlug(g.Index)
		}
		items[i].ObjectMeta = metav1.ObjectMeta{
			Namespace: g.Namespace, Name: name, Labels: map[string]string{status.LabelVerdict: string(g.Verdict)},
		}
		items[i].Status = statusOf(g)
	}
	slices.SortFunc(items, func(a, b status.ReplicaGroup) int { return cmp.Compare(a.Name, b.Name) })
	return items
}

// statusOf leaves out the moves, which name nodes and domains that the tenant has nothing on.
func statusOf(g *verdict.Group) status.ReplicaGroupStatus {
	s := status.ReplicaGroupStatus{
		Group: g.Name, Source: g.Source, Policy: g.Policy, Quorum: string(g.Quorum),
		Size: int32(g.Size), Needed: int32(g.Needed), Ready: int32(g.Ready), Layout: g.Layout(), Verdict: string(g.Verdict), Reason: g.Reason,
	}
	for _, l := range g.Levels {
		level := status.Level{Key: l.Key, Outcome: string(l.Outcome)}
		for _, count := range l.Spread {
			level.Spread = append(level.Spread, int32(count))
		}
		s.Levels = append(s.Levels, level)
	}
	for _, m := range g.Members {
		s.Members = append(s.Members, status.Member{Name: m.Name, State: string(m.State), Node: m.Node, Primary: m.Primary})
	}
	return s
}
