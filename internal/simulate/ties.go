package simulate

import (
	"hash/fnv"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Upstream's preemption looks at a random sample of the nodes, and takes any of those that are equally good. A simulation
// must give the same answer each time, so it samples every node, and leaves no two equally good.

// exhaustive returns copies of the profiles in which preemption looks at all nodes.
func (p Profiles) exhaustive() Profiles {
	profiles := slices.Clone(p)
	for i := range profiles {
		configs := slices.Clone(profiles[i].PluginConfig)
		for j := range configs {
			if args, isPreemption := configs[j].Args.(*berthconfig.BerthPreemptionArgs); isPreemption {
				args = args.DeepCopy()
				args.MinCandidateNodesPercentage = new(int32(100))
				configs[j].Args = args
			}
		}
		profiles[i].PluginConfig = configs
	}
	return profiles
}

// withOwnStartTime returns a shallow copy of a pod that has started when no other has. The start of the victims is the last
// thing by which preemption compares nodes. The API has it in whole seconds, so a fraction that follows from the pod's name
// breaks only ties.
func (s *Simulation) withOwnStartTime(pod *v1.Pod) *v1.Pod {
	start := s.began // Upstream takes a pod that has not started to do so now.
	if pod.Status.StartTime != nil {
		start = pod.Status.StartTime.Time
	}
	name := fnv.New64a()
	_, _ = name.Write([]byte(pod.Namespace + "/" + pod.Name)) // A hash does not fail.
	fraction := time.Duration(name.Sum64() % uint64(time.Second))

	started := *pod
	started.Status.StartTime = new(metav1.NewTime(start.Truncate(time.Second).Add(fraction)))
	return &started
}
