// Package declared reads the custom resources that say what a group asks for: PlacementPolicies, PodGroups and the
// operators' own. A cluster may lack any of them.
package declared

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// source is one custom resource: a watch, or objects that were read earlier.
type source[T any] interface {
	state
	Namespaces() []string
	List(namespace string) map[string]T
	Freshen(ctx context.Context, namespace string, since time.Time)
	OnUpdate(updated func(namespace string))
}

type state interface {
	Synced() bool
	Tried() bool
	Unreadable() error
}

// Resources are watched until their context ends. PodGroups and an operator's resource are watched only from the first
// pod that needs them.
type Resources struct {
	policies  source[*policy.Policy]
	podGroups func() source[coscheduling.PodGroupSpec]
	watchSize func(*recognise.Recogniser) source[[]recognise.Declared]

	mu    sync.Mutex
	sizes map[*recognise.Recogniser]source[[]recognise.Declared]
	// opened are all the sources so far.
	opened []state
}

func typed[T any](object *unstructured.Unstructured) (*T, error) {
	out := new(T)
	object.SetManagedFields(nil)
	return out, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, out)
}

func open[T any](
	ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource,
	convert func(*unstructured.Unstructured) (T, error), changed func(namespace string),
) source[T] {
	if client == nil {
		return newFixed(ctx, resource, convert)
	}
	return watch.Watch(ctx, client, resource, convert, changed)
}

// Watch follows the resources on an API server, and calls changed with the namespace of each change.
func Watch(ctx context.Context, server *rest.Config, changed func(namespace string)) (*Resources, error) {
	client, err := dynamic.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	return follow(ctx, client, changed), nil
}

// Fixed returns resources that never change, for a scheduler without an API server. objects may be nil.
func Fixed(objects Objects) *Resources {
	ctx := context.Background()
	if objects != nil {
		ctx = WithObjects(ctx, objects)
	}
	return follow(ctx, nil, nil)
}

// Watched reports whether the resources come from an API server, and so can be behind it.
func (r *Resources) Watched() bool {
	_, isFixed := r.policies.(fixed[*policy.Policy])
	return !isFixed
}

// CatchUp blocks until what concerns a pod is as new as it was on the API server when the call began.
func (r *Resources) CatchUp(ctx context.Context, pod *v1.Pod, recogniser *recognise.Recogniser) error {
	r.Freshen(ctx, pod, recogniser, time.Now())
	return nil
}

func follow(ctx context.Context, client dynamic.Interface, changed func(namespace string)) *Resources {
	r := &Resources{
		policies: open(ctx, client, berth.GroupVersion.WithResource("placementpolicies"),
			func(object *unstructured.Unstructured) (*policy.Policy, error) {
				p, err := typed[berth.PlacementPolicy](object)
				return policy.Compile(p), err
			}, changed),
		watchSize: func(r *recognise.Recogniser) source[[]recognise.Declared] {
			return open(ctx, client, r.Resource, r.Declare, changed)
		},
		sizes: map[*recognise.Recogniser]source[[]recognise.Declared]{},
	}
	r.opened = []state{r.policies}
	r.podGroups = sync.OnceValue(func() source[coscheduling.PodGroupSpec] {
		podGroups := open(ctx, client, coscheduling.SchemeGroupVersion.WithResource("podgroups"),
			func(object *unstructured.Unstructured) (coscheduling.PodGroupSpec, error) {
				podGroup, err := typed[coscheduling.PodGroup](object)
				return podGroup.Spec, err
			}, changed)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.opened = append(r.opened, podGroups)
		return podGroups
	})
	return r
}

// size returns the watch of a recogniser's resource, or nil if it has none.
func (r *Resources) size(recogniser *recognise.Recogniser) source[[]recognise.Declared] {
	if recogniser == nil || recogniser.Size == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sizes[recogniser] == nil {
		r.sizes[recogniser] = r.watchSize(recogniser)
		r.opened = append(r.opened, r.sizes[recogniser])
	}
	return r.sizes[recogniser]
}

// Declared returns what an operator's resources declare for a database.
func (r *Resources) Declared(recogniser *recognise.Recogniser, key group.Key) []recognise.Declared {
	size := r.size(recogniser)
	if size == nil {
		return nil
	}
	var found []recognise.Declared
	objects := size.List(key.Namespace)
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		for _, d := range objects[name] {
			if d.Database == key.Name {
				found = append(found, d)
			}
		}
	}
	return found
}

// PodGroup returns the spec of the scheduling.x-k8s.io PodGroup that a pod's label names. It is zero if there is none.
func (r *Resources) PodGroup(pod *v1.Pod) coscheduling.PodGroupSpec {
	if name := pod.Labels[coscheduling.PodGroupLabel]; name != "" {
		return r.podGroups().List(pod.Namespace)[name]
	}
	return coscheduling.PodGroupSpec{}
}

// MinMember returns that field of a pod's PodGroup, or 0.
func (r *Resources) MinMember(pod *v1.Pod) int { return int(r.PodGroup(pod).MinMember) }

// Policies returns the PlacementPolicies of a namespace.
func (r *Resources) Policies(namespace string) []*policy.Policy {
	return slices.Collect(maps.Values(r.policies.List(namespace)))
}

// PolicyNamespaces returns the namespaces that have PlacementPolicies.
func (r *Resources) PolicyNamespaces() []string { return r.policies.Namespaces() }

// Freshen reads what concerns a pod from the API server, unless that has been done since the given time.
func (r *Resources) Freshen(ctx context.Context, pod *v1.Pod, recogniser *recognise.Recogniser, since time.Time) {
	r.policies.Freshen(ctx, pod.Namespace, since)
	if pod.Labels[coscheduling.PodGroupLabel] != "" {
		r.podGroups().Freshen(ctx, pod.Namespace, since)
	}
	if size := r.size(recogniser); size != nil {
		size.Freshen(ctx, pod.Namespace, since)
	}
}

// unreadable passes over a refusal of what has been listed before, such as an API server gives while it starts.
func unreadable(s state) error {
	if s.Synced() {
		return nil
	}
	return s.Unreadable()
}

// SizeUnreadable returns why a recogniser's resource is missing or forbidden, or nil.
func (r *Resources) SizeUnreadable(recogniser *recognise.Recogniser) error {
	if size := r.size(recogniser); size != nil {
		return unreadable(size)
	}
	return nil
}

// unlisted reports whether a resource may have objects that have not been seen.
func unlisted(s state) bool { return !s.Synced() && !apierrors.IsNotFound(s.Unreadable()) }

// PoliciesUnlisted reports whether there may be PlacementPolicies that have not been seen.
func (r *Resources) PoliciesUnlisted() bool { return unlisted(r.policies) }

// SizeUnlisted is the same for a recogniser's resource.
func (r *Resources) SizeUnlisted(recogniser *recognise.Recogniser) bool {
	size := r.size(recogniser)
	return size != nil && unlisted(size)
}

// OnPolicyUpdate calls updated with the namespace of every update of a policy, even one of its status alone.
func (r *Resources) OnPolicyUpdate(updated func(namespace string)) { r.policies.OnUpdate(updated) }

// Tried returns how many resources have been asked for, and whether the first read of each has ended.
func (r *Resources) Tried() (asked int, all bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.opened), !slices.ContainsFunc(r.opened, func(s state) bool { return !s.Tried() })
}
