package topology

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	volumehelpers "k8s.io/cloud-provider/volume/helpers"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	csitranslation "k8s.io/csi-translation-lib"
	csiplugins "k8s.io/csi-translation-lib/plugins"
	"k8s.io/klog/v2"
)

// Which nodes reach a volume is for two stock filters to say. VolumeBinding checks its node affinity, which it first
// translates on a node that has migrated the volume's in-tree plugin to CSI. VolumeZone checks its zone and region labels.
//
// Those filters need a pod and a scheduler, and Berth also asks about members that have neither. So this file calls the
// libraries that they call, and repeats the little that they keep private. A contract test in package group holds the
// answers equal.

// zoneLabels maps each label that VolumeZone reads to the one that a node may have in its place.
var zoneLabels = map[string]string{
	v1.LabelFailureDomainBetaZone:   v1.LabelTopologyZone,
	v1.LabelFailureDomainBetaRegion: v1.LabelTopologyRegion,
	v1.LabelTopologyZone:            v1.LabelTopologyZone,
	v1.LabelTopologyRegion:          v1.LabelTopologyRegion,
}

// translatedPlugins are the in-tree plugins whose volumes VolumeBinding translates.
var translatedPlugins = []string{
	csiplugins.AWSEBSInTreePluginName,
	csiplugins.GCEPDInTreePluginName,
	csiplugins.AzureDiskInTreePluginName,
	csiplugins.CinderInTreePluginName,
	csiplugins.PortworxVolumePluginName,
}

// CSINodes returns the CSINode of a node, or nil.
type CSINodes func(node string) *storagev1.CSINode

// MigratedPlugins returns the in-tree plugins that a CSINode, which may be nil, says are migrated. A change of them
// outdates a Fleet.
func MigratedPlugins(csiNode *storagev1.CSINode) []string {
	if csiNode == nil || csiNode.Annotations[v1.MigratedPluginsAnnotationKey] == "" {
		return nil
	}
	return strings.Split(csiNode.Annotations[v1.MigratedPluginsAnnotationKey], ",")
}

// confinement is all that decides which nodes reach a volume. Its fields are exported because it is a question for the cache.
type confinement struct {
	Affinity *v1.NodeSelector
	// Labels are the volume's zone and region labels.
	Labels map[string]string
	// Plugin is its in-tree plugin, if VolumeBinding translates that.
	Plugin string
}

// Reaching returns the nodes on which the stock scheduler lets a pod use a bound volume. confined is false, and the set
// empty, for a volume that says nothing of where it is.
//
// csiNodes is nil for a caller that cannot read them. An in-tree volume then reaches a node if either of its forms does.
func (f *Fleet) Reaching(pv *v1.PersistentVolume, csiNodes CSINodes) (nodes *NodeSet, confined bool) {
	c := confinement{Affinity: RequiredAffinity(pv), Labels: zoneLabelsOf(pv)}
	if c.Affinity == nil && c.Labels == nil {
		return nil, false
	}
	c.Plugin = translatedPlugin(pv)
	if c.Plugin == "" && c.Affinity != nil {
		nodes = f.Matching(c.Affinity)
		if c.Labels == nil {
			return nodes, true
		}
		if nodes.Len() <= 1 {
			// Like its affinity, this would only crowd the cache.
			inZones := zoneMatcher(c.Labels)
			return nodes.Where(func(node int) bool { return inZones(f.nodes[node]) }), true
		}
	}
	return f.cached(c, func() *NodeSet {
		inZones := zoneMatcher(c.Labels)
		hasAffinity := affinityMatcher(pv, c.Plugin, csiNodes)
		return f.scan(func(node *v1.Node) bool { return inZones(node) && hasAffinity(node) })
	}), true
}

// RequiredAffinity returns a volume's node affinity, or nil.
func RequiredAffinity(pv *v1.PersistentVolume) *v1.NodeSelector {
	if pv.Spec.NodeAffinity == nil {
		return nil
	}
	return pv.Spec.NodeAffinity.Required
}

// zoneLabelsOf returns nil for a volume that has none.
func zoneLabelsOf(pv *v1.PersistentVolume) map[string]string {
	var found map[string]string
	for key, value := range pv.Labels {
		if zoneLabels[key] == "" {
			continue
		}
		if found == nil {
			found = map[string]string{}
		}
		found[key] = value
	}
	return found
}

// translatedPlugin returns a volume's in-tree plugin, or "" unless it is one of translatedPlugins.
func translatedPlugin(pv *v1.PersistentVolume) string {
	translator := csitranslation.New()
	if pv.Spec.CSI != nil || !translator.IsPVMigratable(pv) {
		return ""
	}
	plugin, _ := translator.GetInTreePluginNameFromSpec(pv, nil) // A migratable volume has one.
	if !slices.Contains(translatedPlugins, plugin) {
		return ""
	}
	return plugin
}

// zoneMatcher is VolumeZone's test of a node. That ignores a label that does not parse, and passes a node with no zone or
// region label at all.
func zoneMatcher(volumeLabels map[string]string) func(*v1.Node) bool {
	allowed := map[string]sets.Set[string]{}
	for key, value := range volumeLabels {
		if values, err := volumehelpers.LabelZonesToSet(value); err == nil {
			allowed[key] = sets.Set[string](values)
		}
	}
	return func(node *v1.Node) bool {
		for key, values := range allowed {
			value, labelled := node.Labels[key]
			if !labelled {
				value = node.Labels[zoneLabels[key]]
			}
			if !values.Has(value) {
				return !hasZoneLabel(node)
			}
		}
		return true
	}
}

func hasZoneLabel(node *v1.Node) bool {
	for key := range zoneLabels {
		if _, labelled := node.Labels[key]; labelled {
			return true
		}
	}
	return false
}

// affinityMatcher is VolumeBinding's test of a node, for a volume whose translated plugin may be "".
func affinityMatcher(pv *v1.PersistentVolume, plugin string, csiNodes CSINodes) func(*v1.Node) bool {
	asWritten := matcher(RequiredAffinity(pv))
	if plugin == "" {
		return asWritten
	}
	translated, err := csitranslation.New().TranslateInTreePVToCSI(klog.Background(), pv)
	if err != nil {
		return asWritten // The stock filter reports the error, and the data is where it was.
	}
	asTranslated := matcher(RequiredAffinity(translated))
	return func(node *v1.Node) bool {
		switch {
		case csiNodes == nil:
			return asWritten(node) || asTranslated(node)
		case slices.Contains(MigratedPlugins(csiNodes(node.Name)), plugin):
			return asTranslated(node)
		default:
			return asWritten(node)
		}
	}
}

// Matching returns the nodes that match a volume's node affinity.
func (f *Fleet) Matching(selector *v1.NodeSelector) *NodeSet {
	if nodes, ok := f.matchingLocal(selector); ok {
		return nodes
	}
	return f.cached(selector, func() *NodeSet { return f.scan(matcher(selector)) })
}

// matchingLocal is Matching for a selector that requires a label which at most one node has, as that of a local volume
// does. Those are found in the index, and would only crowd the cache. It returns false for any other selector.
func (f *Fleet) matchingLocal(selector *v1.NodeSelector) (*NodeSet, bool) {
	terms := selector.NodeSelectorTerms
	if len(terms) != 1 {
		return nil, false
	}
	requirements := terms[0].MatchExpressions
	for _, req := range requirements {
		if req.Operator != v1.NodeSelectorOpIn || len(req.Values) != 1 {
			continue
		}
		nodes := f.labelled(req.Key).byValue[req.Values[0]]
		if len(nodes) > 1 {
			continue
		}
		if len(requirements) == 1 {
			return SetOf(nodes...), true
		}
		matches := matcher(selector)
		return SetOf(nodes...).Where(func(node int) bool { return matches(f.nodes[node]) }), true
	}
	return nil, false
}

// matcher is upstream's CheckNodeAffinity, compiled once. That sees only a node's labels, so matchFields rule out no node.
// A nil selector matches every node.
func matcher(selector *v1.NodeSelector) func(*v1.Node) bool {
	if selector == nil {
		return func(*v1.Node) bool { return true }
	}
	compiled := nodeaffinity.NewLazyErrorNodeSelector(selector)
	nameless := &v1.Node{}
	return func(node *v1.Node) bool {
		nameless.Labels = node.Labels
		ok, _ := compiled.Match(nameless) // A term that does not parse matches no node.
		return ok
	}
}

// Named returns the node that a value stands for, of a key that [Fleet.NamesNode]. That is the one with such a label, or
// else the one of that name.
func (f *Fleet) Named(key, value string) (node int, exists bool) {
	if nodes := f.labelled(key).byValue[value]; len(nodes) > 0 {
		return nodes[0], true
	}
	return f.Index(value)
}
