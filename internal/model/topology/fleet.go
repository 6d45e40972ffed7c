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

// NewFleet numbers the nodes.
func NewFleet(nodes []*v1.Node) *Fleet {
	f := &Fleet{
		nodes:   slices.Clone(nodes),
		index:   make(map[string]int, len(nodes)),
		sets:    lru.New(cachedSets),
		trees:   map[string]*Tree{},
		byLabel: map[string]*labelIndex{},
	}
	slices.SortFunc(f.nodes, func(a, b *v1.Node) int { return strings.Compare(a.Name, b.Name) })
	for i, node := range f.nodes {
		f.index[node.Name] = i
	}
	return f
}

// Moved reports whether an update of a node outdates a Fleet that holds it.
func Moved(before, after *v1.Node) bool {
	if !maps.Equal(before.Labels, after.Labels) {
		return true
	}
	sameTaint := func(a, b v1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }
	return !slices.EqualFunc(lastingTaints(before), lastingTaints(after), sameTaint)
}

// Len returns the number of nodes.
func (f *Fleet) Len() int { return len(f.nodes) }

// Node returns node number i. Its status, and its taints other than lasting ones, may be out of date.
func (f *Fleet) Node(i int) *v1.Node { return f.nodes[i] }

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
