package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/group"
	"berth.dev/berth/internal/optional"
	"berth.dev/berth/internal/policy"
	"berth.dev/berth/internal/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// source is one custom resource: a watch, or objects that were read earlier.
type source[T any] interface {
	List(namespace string) map[string]T
	Freshen(ctx context.Context, namespace string, since time.Time)
	Unreadable() error
}

// sources are the custom resources that Berth reads. PodGroups and an operator's resource are watched only from the
// first pod that needs them.
type sources struct {
	policies  source[*policy.Policy]
	podGroups func() source[coscheduling.PodGroupSpec]
	watchSize func(*recognise.Recogniser) source[[]recognise.Declared]

	mu    sync.Mutex
	sizes map[*recognise.Recogniser]source[[]recognise.Declared]
}

func typed[T any](object *unstructured.Unstructured) (*T, error) {
	out := new(T)
	object.SetManagedFields(nil)
	return out, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, out)
}

// open follows a resource through the client or, without one, among the objects of [WithCustomResources].
func open[T any](
	ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource,
	convert func(*unstructured.Unstructured) (T, error), changed func(namespace string),
) source[T] {
	if client == nil {
		return newFixed(ctx, resource, convert)
	}
	return optional.Watch(ctx, client, resource, convert, changed)
}

func newSources(ctx context.Context, client dynamic.Interface, changed func(namespace string)) *sources {
	return &sources{
		policies: open(ctx, client, berth.GroupVersion.WithResource("placementpolicies"),
			func(object *unstructured.Unstructured) (*policy.Policy, error) {
				p, err := typed[berth.PlacementPolicy](object)
				return policy.Compile(p), err
			}, changed),
		podGroups: sync.OnceValue(func() source[coscheduling.PodGroupSpec] {
			return open(ctx, client, coscheduling.SchemeGroupVersion.WithResource("podgroups"),
				func(object *unstructured.Unstructured) (coscheduling.PodGroupSpec, error) {
					podGroup, err := typed[coscheduling.PodGroup](object)
					return podGroup.Spec, err
				}, changed)
		}),
		watchSize: func(r *recognise.Recogniser) source[[]recognise.Declared] {
			return open(ctx, client, r.Resource, r.Declare, changed)
		},
		sizes: map[*recognise.Recogniser]source[[]recognise.Declared]{},
	}
}

// size returns the watch of a recogniser's resource, or nil if it has none.
func (s *sources) size(r *recognise.Recogniser) source[[]recognise.Declared] {
	if r == nil || r.Size == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sizes[r] == nil {
		s.sizes[r] = s.watchSize(r)
	}
	return s.sizes[r]
}

func (s *sources) declared(r *recognise.Recogniser, key group.Key) []recognise.Declared {
	size := s.size(r)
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

func (s *sources) podGroup(pod *v1.Pod) coscheduling.PodGroupSpec {
	if name := pod.Labels[coscheduling.PodGroupLabel]; name != "" && s != nil {
		return s.podGroups().List(pod.Namespace)[name]
	}
	return coscheduling.PodGroupSpec{}
}

func (s *sources) minMember(pod *v1.Pod) int { return int(s.podGroup(pod).MinMember) }

// PodGroup returns the spec of the scheduling.x-k8s.io PodGroup that a pod's label names. It is zero if there is none.
func (c *Cluster) PodGroup(pod *v1.Pod) coscheduling.PodGroupSpec { return c.sources.podGroup(pod) }

// Policies returns the PlacementPolicies of a namespace.
func (c *Cluster) Policies(namespace string) []*policy.Policy {
	if c.sources == nil {
		return nil
	}
	return slices.Collect(maps.Values(c.sources.policies.List(namespace)))
}

// Policy returns what governs a member's pod.
func (c *Cluster) Policy(db *group.Database, pod *v1.Pod) policy.Effective {
	return policy.Resolve(c.Policies(pod.Namespace), c.profiles[pod.Spec.SchedulerName].DefaultPolicy, db.Operator(),
		pod.Labels)
}

// Freshen reads, once for each pod, the custom resources that may have been applied just before it. It reports whether
// it did.
func (c *Cluster) Freshen(ctx context.Context, pod *v1.Pod, db *group.Database) bool {
	c.mu.Lock()
	since, seen := c.arrivals[pod.UID]
	c.arrivals[pod.UID] = time.Time{}
	c.mu.Unlock()
	if c.sources == nil || seen && since.IsZero() {
		return false
	}
	if !seen {
		since = time.Now()
	}
	c.sources.policies.Freshen(ctx, pod.Namespace, since)
	if pod.Labels[coscheduling.PodGroupLabel] != "" {
		c.sources.podGroups().Freshen(ctx, pod.Namespace, since)
	}
	if size := c.sources.size(db.Recogniser); size != nil {
		size.Freshen(ctx, pod.Namespace, since)
	}
	return true
}

// SizeUnreadable returns why the operator's resource that declares a database's size cannot be read. It does so only
// once for each database.
func (c *Cluster) SizeUnreadable(db *group.Database) error {
	if c.sources == nil {
		return nil
	}
	size := c.sources.size(db.Recogniser)
	if size == nil || size.Unreadable() == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	rec := c.record(db.Key)
	if rec.toldUnreadable {
		return nil
	}
	rec.toldUnreadable = true
	return size.Unreadable()
}
