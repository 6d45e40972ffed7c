package probe

import (
	"iter"

	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/problem"
)

// Neighbourhood gives the model the pods of the cycle's snapshot, whose terms upstream has compiled already.
func (p *Profile) Neighbourhood() problem.Neighbourhood {
	repelling, _ := p.handle.SnapshotSharedLister().NodeInfos().HavePodsWithRequiredAntiAffinityList() // A snapshot does not fail.
	return problem.Neighbourhood{
		All:             neighbours(p.listed, fwk.NodeInfo.GetPods),
		Repelling:       neighbours(repelling, fwk.NodeInfo.GetPodsWithRequiredAntiAffinity),
		NamespaceLabels: p.state.Objects.NamespaceLabels,
	}
}

func neighbours(nodes []fwk.NodeInfo, podsOf func(fwk.NodeInfo) []fwk.PodInfo) iter.Seq[problem.Neighbour] {
	return func(yield func(problem.Neighbour) bool) {
		for _, info := range nodes {
			for _, pod := range podsOf(info) {
				if !yield(problem.Neighbour{Pod: pod.GetPod(), Node: info.Node(), Repels: pod.GetRequiredAntiAffinityTerms()}) {
					return
				}
			}
		}
	}
}
