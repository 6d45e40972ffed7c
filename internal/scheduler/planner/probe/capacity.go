package probe

import (
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// MostThatFit returns a number of the pods that the nodes' CPU and memory cannot exceed, however they are placed. With evict,
// the room of every pod that one of them outranks counts as free. Call it with no picks.
func (p *Prober) MostThatFit(pods []*v1.Pod, nodes *topology.NodeSet, evict bool) int {
	var cpus, memories []int64
	evictsBelow := int32(math.MinInt32)
	for _, pod := range pods {
		size := promises.SizeOf(pod)
		cpus = append(cpus, size.MilliCPU)
		memories = append(memories, size.Memory)
		if evict {
			evictsBelow = max(evictsBelow, corev1helpers.PodPriority(pod))
		}
	}
	byCPU := smallestFirst(cpus)
	byMemory := smallestFirst(memories)

	var most int
	var allCPU, allMemory int64
	for node := range nodes.All() {
		cpu, memory := p.availableOn(node, evictsBelow)
		most += min(byCPU.within(cpu), byMemory.within(memory))
		allCPU += cpu
		allMemory += memory
	}
	return min(most, byCPU.within(allCPU), byMemory.within(allMemory))
}

// availableOn returns what a node would have free without its pods of less than a priority.
func (p *Prober) availableOn(node int, evictsBelow int32) (milliCPU, memory int64) {
	info := p.infos[node]
	if info == nil {
		return 0, 0
	}
	milliCPU = info.GetAllocatable().GetMilliCPU() - info.GetRequested().GetMilliCPU()
	memory = info.GetAllocatable().GetMemory() - info.GetRequested().GetMemory()
	for _, pod := range info.GetPods() {
		if corev1helpers.PodPriority(pod.GetPod()) < evictsBelow {
			freed := pod.CalculateResource().Resource
			milliCPU += freed.GetMilliCPU()
			memory += freed.GetMemory()
		}
	}
	return max(milliCPU, 0), max(memory, 0)
}

// runningTotals has, for each n, the sum of the n+1 smallest amounts.
type runningTotals []int64

func smallestFirst(amounts []int64) runningTotals {
	slices.Sort(amounts)
	for i := 1; i < len(amounts); i++ {
		amounts[i] = min(amounts[i], math.MaxInt64-amounts[i-1]) + amounts[i-1]
	}
	return amounts
}

// within returns the most amounts that add up to no more than a limit.
func (t runningTotals) within(limit int64) int {
	count, _ := slices.BinarySearch(t, limit+1)
	return count
}
