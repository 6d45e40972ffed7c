package planner

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/component-helpers/storage/volume"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// Members have the same shape if the survival rule and the filters treat them alike. The search then need not try them
// in each other's places, and they can share one probe.

// shapesOf numbers the shapes of some members. The result is keyed by their indexes in the problem.
func (p *Planner) shapesOf(members []int) map[int]int {
	shapes := make(map[int]int, len(members))
	numbers := map[string]int{}
	// Members without a pod share their model's.
	podShapes := map[*v1.Pod]string{}
	for _, i := range members {
		model := p.problem.Models[i]
		if podShapes[model.Pod] == "" {
			podShapes[model.Pod] = p.podShape(model.Pod)
		}
		shape := fmt.Sprintln(p.problem.Members[i].Groups, p.problem.Members[i].Copy, podShapes[model.Pod], claimsShape(model.Claims))
		if _, known := numbers[shape]; !known {
			numbers[shape] = len(numbers)
		}
		shapes[i] = numbers[shape]
	}
	return shapes
}

func (p *Planner) podShape(pod *v1.Pod) string {
	encoded, _ := json.Marshal([]any{ // API types always encode.
		pod.Spec.NodeSelector,
		pod.Spec.Affinity,
		pod.Spec.Tolerations,
		pod.Spec.TopologySpreadConstraints,
		pod.Spec.Priority,
		promises.SizeOf(pod),
		schedutil.GetHostPorts(pod),
		p.State.Evictions.Barred(pod),
	})
	return string(encoded)
}

func claimsShape(claims []*v1.PersistentVolumeClaim) string {
	var parts []any
	for _, claim := range claims {
		if storage.Unplaced(claim) {
			parts = append(parts,
				volume.GetPersistentVolumeClaimClass(claim),
				claim.Spec.Resources.Requests.Storage(),
				storage.CloneOf(claim),
				claim.Spec.Selector,
				claim.Spec.AccessModes)
		}
	}
	return fmt.Sprint(parts)
}

// areAlike reports whether some members all have one shape.
func (p *Planner) areAlike(members []int) bool {
	shapes := p.shapesOf(members)
	return !slices.ContainsFunc(members, func(index int) bool { return shapes[index] != shapes[members[0]] })
}
