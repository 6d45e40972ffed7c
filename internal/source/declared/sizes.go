package declared

import (
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/refusal"
)

// longestProblem bounds what is said of an object that cannot be read, since an error can quote the object.
const longestProblem = 300

// SizeSource is a resource that may say how many members a group has, or needs.
type SizeSource struct {
	Resource schema.GroupResource
	// CatchUp is for this resource what [Resources.CatchUpPolicies] is for policies.
	CatchUp func(ctx context.Context, namespace string) error
}

// SizeSources returns the resource of a pod's recogniser, which may be nil, and PodGroups if the pod names one.
func (r *Resources) SizeSources(pod *v1.Pod, recogniser *recognise.Recogniser) []SizeSource {
	var sources []SizeSource
	if operators := r.sizesFor(recogniser); operators != nil {
		sources = append(sources, SizeSource{Resource: recogniser.Resource.GroupResource(), CatchUp: operators.CatchUp})
	}
	if podGroups := r.podGroupsFor(pod); podGroups != nil {
		sources = append(sources, SizeSource{Resource: podGroupDefinition.resource.GroupResource(), CatchUp: podGroups.CatchUp})
	}
	return sources
}

// Unreadable names an object that may hold the size of a pod's group and could not be converted, or returns nil.
func (r *Resources) Unreadable(pod *v1.Pod, recogniser *recognise.Recogniser, key group.Key) refusal.Refusal {
	if podGroups := r.podGroupsFor(pod); podGroups != nil {
		name := pod.Labels[coscheduling.PodGroupLabel]
		if err := podGroups.Refused(pod.Namespace)[name]; err != nil {
			return NewUnreadable(podGroupDefinition.resource.GroupResource(), name, err)
		}
	}

	operators := r.sizesFor(recogniser)
	if operators == nil {
		return nil
	}
	// Only the conversion tells which database an object is about. So it may be about any for which nothing is declared.
	refused := operators.Refused(pod.Namespace)
	if len(refused) == 0 || len(r.Declared(recogniser, key)) > 0 {
		return nil
	}
	name := slices.Min(slices.Collect(maps.Keys(refused)))
	return NewUnreadable(recogniser.Resource.GroupResource(), name, refused[name])
}

// NewUnreadable is the refusal for an object from which no size can be taken.
func NewUnreadable(resource schema.GroupResource, name string, err error) refusal.Refusal {
	return refusal.SizeUnreadable{
		Resource: resource.String(),
		Name:     name,
		Problem:  fmt.Sprintf("%.*s", longestProblem, err.Error()),
	}
}
