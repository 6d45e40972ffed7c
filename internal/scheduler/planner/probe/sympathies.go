package probe

import (
	"hash/maphash"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/selection"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Most operators give their pods a preferred anti-affinity. InterPodAffinity scores that by a pass over all pods, and the
// cheap order would have to offer it hundreds of nodes. So the order adds up the pod's own terms itself, and the plugin is
// told of them only where they tell the nodes of a batch apart.

// fingerprint is a Bloom filter of labels. A pod can match a term only if its fingerprint has all the bits of the term's.
type fingerprint [2]uint64

// bitsPerLabel lets about one pod in 400 pass in vain, among pods of eight labels that differ from the term in one.
const bitsPerLabel = 4

var fingerprintSeed = maphash.MakeSeed()

// namespaceKey stands for a pod's namespace among its labels. No label has this key.
const namespaceKey = ""

func (f *fingerprint) add(key, value string) {
	hash := maphash.Comparable(fingerprintSeed, [2]string{key, value})
	for range bitsPerLabel {
		bit := hash % 128
		f[bit/64] |= 1 << (bit % 64)
		hash /= 128
	}
}

func (f fingerprint) covers(other fingerprint) bool {
	return other[0]&^f[0] == 0 && other[1]&^f[1] == 0
}

func fingerprintOfPod(pod *v1.Pod) (f fingerprint) {
	f.add(namespaceKey, pod.Namespace)
	for key, value := range pod.Labels {
		f.add(key, value)
	}
	return f
}

// fingerprintOfTerm has the labels that a term demands with one exact value.
func fingerprintOfTerm(term *fwk.AffinityTerm) (f fingerprint) {
	_, selectsNamespaces := term.NamespaceSelector.Requirements()
	if !selectsNamespaces && term.Namespaces.Len() == 1 {
		f.add(namespaceKey, term.Namespaces.UnsortedList()[0])
	}
	requirements, _ := term.Selector.Requirements()
	for _, requirement := range requirements {
		values := requirement.ValuesUnsorted()
		isExact := requirement.Operator() == selection.Equals || requirement.Operator() == selection.In
		if isExact && len(values) == 1 {
			f.add(requirement.Key(), values[0])
		}
	}
	return f
}

// resident is a pod on a node.
type resident struct {
	fingerprint
	pod *v1.Pod
}

// residents are those of one node. They hold for one generation of its NodeInfo.
type residents struct {
	generation int64
	list       []resident
}

// residentsOf must come after measure, which has read the generations.
func (p *Prober) residentsOf(node int) []resident {
	// The cycles of a native gang put their pods on nodes, and take them off again, without a new generation.
	if p.candidate.Pod.Spec.SchedulingGroup != nil {
		return readResidents(p.infos[node])
	}
	if p.residents == nil {
		p.residents = make([]residents, len(p.infos))
	}
	if generation := p.gauges[node].generation; p.residents[node].generation != generation {
		p.residents[node] = residents{generation: generation, list: readResidents(p.infos[node])}
	}
	return p.residents[node].list
}

func readResidents(info fwk.NodeInfo) []resident {
	list := make([]resident, len(info.GetPods()))
	for i, pod := range info.GetPods() {
		list[i] = resident{fingerprint: fingerprintOfPod(pod.GetPod()), pod: pod.GetPod()}
	}
	return list
}

// sympathies returns, by node, the sum of the pod's preferred terms for the pods in the node's domains: positive for
// affinity, and negative for anti-affinity. It returns nil if no pod matches any.
func (b *Probe) sympathies() []int32 {
	p := b.prober
	if !prefersPods(b.pod) || !p.state.Promises.FiltersOf(p.candidate.Pod).ScoresNeighbours {
		return nil
	}
	info, _ := framework.NewPodInfo(b.pod) // It leaves out the terms that do not parse.
	var sums []int32
	add := func(term *fwk.WeightedAffinityTerm, sign int32) {
		matches := p.matchesByDomain(&term.AffinityTerm)
		if len(matches) == 0 {
			return
		}
		if sums == nil {
			sums = make([]int32, len(p.infos))
		}
		for node, info := range p.infos {
			if info == nil {
				continue
			}
			if domain, labelled := info.Node().Labels[term.TopologyKey]; labelled {
				sums[node] += sign * term.Weight * matches[domain]
			}
		}
	}
	for _, term := range info.GetPreferredAffinityTerms() {
		add(&term, +1)
	}
	for _, term := range info.GetPreferredAntiAffinityTerms() {
		add(&term, -1)
	}
	return sums
}

// matchesByDomain counts the pods that match a term, by their nodes' values of its topology key.
func (p *Prober) matchesByDomain(term *fwk.AffinityTerm) map[string]int32 {
	wanted := fingerprintOfTerm(term)
	matches := map[string]int32{}
	for node, info := range p.infos {
		if info == nil {
			continue
		}
		for _, resident := range p.residentsOf(node) {
			if !resident.covers(wanted) {
				continue
			}
			pod := resident.pod
			domain, labelled := info.Node().Labels[term.TopologyKey]
			if labelled && term.Matches(pod, p.state.Objects.NamespaceLabels(pod.Namespace)) {
				matches[domain]++
			}
		}
	}
	return matches
}

// prefersPods reports whether a pod has a preferred affinity or anti-affinity to other pods.
func prefersPods(pod *v1.Pod) bool {
	affinity := pod.Spec.Affinity
	if affinity == nil {
		return false
	}
	attracted := affinity.PodAffinity != nil && len(affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	repelled := affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	return attracted || repelled
}

// withoutIdleTerms returns the pod without its terms about other pods, if those add the same to every node of a batch.
// InterPodAffinity scales its scores between the lowest and the highest, so the terms would have told it nothing.
func (b *Probe) withoutIdleTerms(batch []entry) *v1.Pod {
	if !prefersPods(b.pod) {
		return b.pod
	}
	for _, e := range batch {
		if b.needs.sympathies != nil && b.needs.sympathies[e.node] != b.needs.sympathies[batch[0].node] {
			return b.pod
		}
	}
	pod := *b.pod
	pod.Spec.Affinity = &v1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
	return &pod
}
