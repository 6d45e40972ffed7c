package topology

import (
	"maps"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
)

// cachedSets bounds the node sets that a Fleet remembers. One set takes a bit for each node.
const cachedSets = 4096

// Fleet is an immutable list of nodes, numbered from 0 in name order. It reads only what lasts: names, labels and
// lasting taints. Build a new one when [Moved] says so. It is safe for concurrent use.
type Fleet struct {
	nodes []*v1.Node
	index map[string]int
	// expected is empty but in a fleet from Expecting.
	expected []*v1.Node
	taints   taintReader
	// sets remembers answers of Eligible and Matching. It has a lock of its own.
	sets *lru.Cache

	// mu guards the two maps, which are filled on demand. Their values never change.
	mu      sync.Mutex
	trees   map[string]*Tree
	byLabel map[string]*labelIndex
}

// labelIndex lists the nodes that carry one label key.
type labelIndex struct {
	byValue map[string][]int
	// namesNodes is true if some node has its own name as the value.
	namesNodes bool
}

// NewFleet numbers the nodes. passingTaints are patterns for the keys of further taints that do not last.
func NewFleet(nodes []*v1.Node, passingTaints ...string) *Fleet {
	sorted := slices.SortedFunc(slices.Values(nodes), func(a, b *v1.Node) int { return strings.Compare(a.Name, b.Name) })
	index := make(map[string]int, len(nodes))
	for i, node := range sorted {
		index[node.Name] = i
	}
	return newFleet(sorted, index, newTaintReader(nodes, passingTaints))
}

func newFleet(nodes []*v1.Node, index map[string]int, taints taintReader) *Fleet {
	return &Fleet{
		nodes:   nodes,
		index:   index,
		taints:  taints,
		sets:    lru.New(cachedSets),
		trees:   map[string]*Tree{},
		byLabel: map[string]*labelIndex{},
	}
}

// Moved reports whether an update of a node outdates a Fleet that holds it.
func Moved(before, after *v1.Node) bool {
	return !maps.Equal(before.Labels, after.Labels) || taintsDiffer(before, after)
}

// Len returns the number of nodes, with those that are only expected.
func (f *Fleet) Len() int { return len(f.nodes) + len(f.expected) }

// Node returns node number i. Its status, and its taints other than lasting ones, may be out of date.
func (f *Fleet) Node(i int) *v1.Node {
	if !f.Exists(i) {
		return f.expected[i-len(f.nodes)]
	}
	return f.nodes[i]
}

// Index returns the number of the named node.
func (f *Fleet) Index(name string) (int, bool) {
	i, ok := f.index[name]
	return i, ok
}

// NamesNode reports whether a topology key picks out single nodes, as the keys of local storage drivers do, rather
// than zones or racks.
func (f *Fleet) NamesNode(key string) bool {
	switch strings.ToLower(withoutPrefix(key)) {
	case "hostname", "host", "node", "nodename", "nodeid", "metadata.name":
		return true
	}
	return f.labelled(key).namesNodes
}

// labelled returns the index of a label key, which costs a pass over the nodes the first time.
func (f *Fleet) labelled(key string) *labelIndex {
	f.mu.Lock()
	defer f.mu.Unlock()
	if index, ok := f.byLabel[key]; ok {
		return index
	}
	index := &labelIndex{byValue: map[string][]int{}}
	for i, node := range f.nodes {
		if value, ok := node.Labels[key]; ok {
			index.byValue[value] = append(index.byValue[value], i)
			index.namesNodes = index.namesNodes || value == node.Name
		}
	}
	f.byLabel[key] = index
	return index
}
