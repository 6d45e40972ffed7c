package topology

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
)

// LabelRack is the node label for racks. Kubernetes defines none, but many installations use this one.
const LabelRack = "topology.kubernetes.io/rack"

// MaxLevels is the deepest nesting of failure domains.
const MaxLevels = 8

// rootLevel is the level of a tree's root, just above the widest.
const rootLevel = -1

// DefaultLevels returns the levels that apply where no policy names any, widest first.
func DefaultLevels() []string {
	return []string{v1.LabelTopologyRegion, v1.LabelTopologyZone, LabelRack, v1.LabelHostname}
}

// LevelName returns the word for one domain of a level, such as "zone".
func LevelName(key string) string {
	if key == v1.LabelHostname {
		return "node"
	}
	return withoutPrefix(key)
}

// withoutPrefix returns the part of a label key after its slash.
func withoutPrefix(key string) string { return key[strings.LastIndex(key, "/")+1:] }

// Domain is a failure domain: the nodes that share a whole path of label values.
type Domain struct {
	// ID is the domain's index in [Tree.Domains]. A parent's is lower than its children's.
	ID int
	// Level is the index in [Tree.Levels], or -1 for the root.
	Level int
	// Value is the label's value, or empty for the nodes that lack it.
	Value string
	// Unknown is true if these nodes may really be in another domain of this level, because they lack a label.
	// The nodes of a zone in which no node names a rack are not unknown: they share a rack with no other zone.
	Unknown  bool
	Parent   *Domain
	Children []*Domain
	// Nodes are those of a leaf.
	Nodes []int
}

// IsRoot reports whether this is the whole cluster, which belongs to no level.
func (d *Domain) IsRoot() bool { return d.Level == rootLevel }

// IsLeaf reports whether the domain has none inside it.
func (d *Domain) IsLeaf() bool { return len(d.Children) == 0 }

// Contains reports whether other is this domain or lies inside it.
func (d *Domain) Contains(other *Domain) bool {
	return other != nil && other.Level >= d.Level && other.At(d.Level) == d
}

// At returns the domain of the given level that holds this one, or this one if it is wider.
func (d *Domain) At(level int) *Domain {
	for d.Level > level {
		d = d.Parent
	}
	return d
}

// Tree arranges a Fleet by nested levels. It is immutable, and safe for concurrent use.
type Tree struct {
	// Levels are node label keys, widest first.
	Levels []string
	// Domains lists every domain, the root first.
	Domains []*Domain
	// leaves are by node.
	leaves []*Domain
	memo   *lru.Cache
}

// memoSize bounds what a Tree remembers. One entry takes a few bytes for each domain.
const memoSize = 512

// Memo returns what build has derived from the tree for a comparable key, and calls it if that is not remembered.
func (t *Tree) Memo(key any, build func() any) any {
	value, ok := t.memo.Get(key)
	if !ok {
		value = build()
		t.memo.Add(key, value)
	}
	return value
}

// Root returns the domain that holds all others.
func (t *Tree) Root() *Domain { return t.Domains[0] }

// Leaf returns the narrowest domain of a node.
func (t *Tree) Leaf(node int) *Domain { return t.leaves[node] }

// Describe names a domain for people, such as "zone a" or "rack r1 of zone a".
func (t *Tree) Describe(d *Domain) string {
	key := t.Levels[d.Level]
	name := LevelName(key) + " " + d.Value
	if strings.Contains(d.Value, " ") {
		return d.Value // It is no label's, but describes an expected node.
	}
	if d.Value == "" {
		name = "the " + LevelName(key) + " of the nodes without " + key
	}
	uniqueInCluster := key == v1.LabelHostname || key == v1.LabelTopologyZone
	if !uniqueInCluster && d.Parent.Value != "" {
		name += " of " + t.Describe(d.Parent)
	}
	return name
}

// Tree returns the fleet's domains for at most [MaxLevels] levels.
func (f *Fleet) Tree(levels []string) *Tree {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := strings.Join(levels, ",")
	if f.trees[key] == nil {
		f.trees[key] = newTree(slices.Concat(f.nodes, f.expected), levels)
	}
	return f.trees[key]
}

func newTree(nodes []*v1.Node, levels []string) *Tree {
	t := &Tree{
		Levels:  slices.Clone(levels),
		Domains: []*Domain{{Level: rootLevel}},
		memo:    lru.New(memoSize),
	}
	type edge struct {
		parent *Domain
		value  string
	}
	children := map[edge]*Domain{}
	places := newPlaceReader(nodes)
	for i, node := range nodes {
		at := t.Root()
		for _, key := range levels {
			e := edge{parent: at, value: places.value(node, key)}
			at = children[e]
			if at == nil {
				at = t.addChild(e.parent, e.value)
				children[e] = at
			}
		}
		at.Nodes = append(at.Nodes, i)
		t.leaves = append(t.leaves, at)
	}
	// Parents come first, so each is settled before its children ask.
	for _, d := range t.Domains[1:] {
		d.Unknown = isUnknown(d, levels[d.Level])
	}
	return t
}

func (t *Tree) addChild(parent *Domain, value string) *Domain {
	child := &Domain{ID: len(t.Domains), Level: parent.Level + 1, Value: value, Parent: parent}
	parent.Children = append(parent.Children, child)
	t.Domains = append(t.Domains, child)
	return child
}

// isUnknown works out Domain.Unknown, given the label key of the domain's level.
func isUnknown(d *Domain, key string) bool {
	switch {
	case key == v1.LabelHostname:
		return false // A node is itself, wherever it is.
	case d.Value == "":
		// Its nodes may belong to a sibling, or to whatever its parent really is.
		return len(d.Parent.Children) > 1 || d.Parent.Unknown
	case key == v1.LabelTopologyZone:
		return false // If it were found elsewhere in the tree, its region would have moved it there.
	default:
		// Rack r1 of an unknown zone may be rack r1 of any zone.
		return d.Parent.Unknown
	}
}
