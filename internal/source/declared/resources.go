package declared

import (
	"context"
	"maps"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
)

type (
	podGroupSource = source[coscheduling.PodGroupSpec]
	sizeSource     = source[[]recognise.Declared]
)

// Resources are the custom resources of one cluster.
//
// Policies are read from the start. PodGroups and each operator's resource are opened by the first call that needs
// them, so that a cluster is not probed for operators that it does not run. That call does not wait, and finds nothing.
type Resources struct {
	watched  bool
	policies source[*policy.Policy]

	openPodGroups func() podGroupSource
	openSize      func(*recognise.Recogniser) sizeSource

	// mu guards which sources are open. Each source guards its own contents.
	mu        sync.Mutex
	podGroups podGroupSource
	sizes     map[*recognise.Recogniser]sizeSource
}

// Watch follows the resources on an API server until ctx ends. It calls changed with the namespace of each change, from
// several goroutines.
func Watch(ctx context.Context, server *rest.Config, changed func(namespace string)) (*Resources, error) {
	clients, err := watch.NewClients(server)
	if err != nil {
		return nil, err
	}
	return &Resources{
		watched:       true,
		policies:      policyDefinition.watched(ctx, clients, changed),
		openPodGroups: func() podGroupSource { return podGroupDefinition.watched(ctx, clients, changed) },
		openSize:      func(r *recognise.Recogniser) sizeSource { return sizeDefinition(r).watched(ctx, clients, changed) },
		sizes:         map[*recognise.Recogniser]sizeSource{},
	}, nil
}

// Fixed returns resources that never change, for a scheduler without an API server. The objects may be of any kinds, or
// nil. They are not changed, and the caller must not change them either.
func Fixed(objects []*unstructured.Unstructured) *Resources {
	return &Resources{
		policies:      policyDefinition.fixed(objects),
		openPodGroups: func() podGroupSource { return podGroupDefinition.fixed(objects) },
		openSize:      func(r *recognise.Recogniser) sizeSource { return sizeDefinition(r).fixed(objects) },
		sizes:         map[*recognise.Recogniser]sizeSource{},
	}
}

// podGroupsFor returns the source of PodGroups, or nil if the pod names none.
func (r *Resources) podGroupsFor(pod *v1.Pod) podGroupSource {
	if pod.Labels[coscheduling.PodGroupLabel] == "" {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.podGroups == nil {
		r.podGroups = r.openPodGroups()
	}
	return r.podGroups
}

// sizesFor returns the source of an operator's resource, or nil if there is no recogniser or it names no resource.
func (r *Resources) sizesFor(recogniser *recognise.Recogniser) sizeSource {
	if recogniser == nil || recogniser.Size == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sizes[recogniser] == nil {
		r.sizes[recogniser] = r.openSize(recogniser)
	}
	return r.sizes[recogniser]
}

// Watched reports whether the resources come from an API server, and so can be behind it.
func (r *Resources) Watched() bool { return r.watched }

// CatchUpPolicies blocks until a namespace's policies are as new as they were on the API server when the call began, and
// the callback of [Watch] has been told. It is no error that the CRD is not installed. The caller must hold no lock that
// the callback takes.
func (r *Resources) CatchUpPolicies(ctx context.Context, namespace string) error {
	return r.policies.CatchUp(ctx, namespace)
}

// PoliciesReadable is false until the policies are known, and while Berth has lost its right to them.
func (r *Resources) PoliciesReadable() bool { return r.policies.Readable() }

// Policies returns the PlacementPolicies of a namespace, in no order.
func (r *Resources) Policies(namespace string) []*policy.Policy {
	return slices.Collect(maps.Values(r.policies.List(namespace)))
}

// PolicyNamespaces returns the namespaces that have PlacementPolicies.
func (r *Resources) PolicyNamespaces() []string { return r.policies.Namespaces() }

// PoliciesUnlisted reports whether there may be PlacementPolicies that have not been seen.
func (r *Resources) PoliciesUnlisted() bool { return !r.policies.Status().Availability.Known() }

// OnPolicyUpdate calls updated with the namespace of every update of a policy, even one of its status alone.
func (r *Resources) OnPolicyUpdate(updated func(namespace string)) { r.policies.OnUpdate(updated) }

// PodGroup returns the spec of the scheduling.x-k8s.io PodGroup that a pod's label names. It is zero if there is none.
func (r *Resources) PodGroup(pod *v1.Pod) coscheduling.PodGroupSpec {
	podGroups := r.podGroupsFor(pod)
	if podGroups == nil {
		return coscheduling.PodGroupSpec{}
	}
	name := pod.Labels[coscheduling.PodGroupLabel]
	return podGroups.List(pod.Namespace)[name]
}

// MinMember returns that field of a pod's PodGroup, or 0.
func (r *Resources) MinMember(pod *v1.Pod) int { return int(r.PodGroup(pod).MinMember) }

// Declared returns what an operator's resources declare for a database, in the order of their names.
func (r *Resources) Declared(recogniser *recognise.Recogniser, key group.Key) []recognise.Declared {
	sizes := r.sizesFor(recogniser)
	if sizes == nil {
		return nil
	}
	var found []recognise.Declared
	byObject := sizes.List(key.Namespace)
	for _, name := range slices.Sorted(maps.Keys(byObject)) {
		for _, declared := range byObject[name] {
			if declared.Database == key.Name {
				found = append(found, declared)
			}
		}
	}
	return found
}

// SizeUnreadable returns why a recogniser's resource is missing or forbidden, or nil.
func (r *Resources) SizeUnreadable(recogniser *recognise.Recogniser) error {
	sizes := r.sizesFor(recogniser)
	if sizes == nil {
		return nil
	}
	return sizes.Status().Denial
}

// SizeUnlisted reports whether a recogniser's resource may have objects that have not been seen.
func (r *Resources) SizeUnlisted(recogniser *recognise.Recogniser) bool {
	sizes := r.sizesFor(recogniser)
	return sizes != nil && !sizes.Status().Availability.Known()
}

// Tried returns how many resources have been opened, and whether the first read of each has ended, well or not. A
// caller that sees the count grow during its work has used a resource that had not been read.
func (r *Resources) Tried() (asked int, all bool) {
	opened := r.opened()
	anyPending := slices.ContainsFunc(opened, func(resource anySource) bool {
		return resource.Status().Availability == watch.Pending
	})
	return len(opened), !anyPending
}

func (r *Resources) opened() []anySource {
	r.mu.Lock()
	defer r.mu.Unlock()
	opened := []anySource{r.policies}
	if r.podGroups != nil {
		opened = append(opened, r.podGroups)
	}
	for _, sizes := range r.sizes {
		opened = append(opened, sizes)
	}
	return opened
}
