package group

import (
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
)

// SiteKey is the annotation of a PersistentVolume that holds a [Site].
const SiteKey = "berth.dev/site"

// Site is where a volume's node was: its labels for the levels above the node, such as its zone. A local volume names only
// its node, so once the Node object is gone, nothing else may tell. An empty Site says that the node had no such labels.
type Site map[string]string

// NewSite returns a node's site, for the given levels and the default ones.
func NewSite(node *v1.Node, levels []string) Site {
	site := Site{}
	for _, key := range slices.Concat(levels, topology.DefaultLevels()) {
		if value := node.Labels[key]; value != "" && key != v1.LabelHostname {
			site[key] = value
		}
	}
	return site
}

// String returns the value of the annotation.
func (s Site) String() string {
	encoded, _ := json.Marshal(s) // A map of strings always encodes.
	return string(encoded)
}

// siteOfGone returns where the node of a member's data was, or nil if nothing tells. The note on a volume does. Failing
// that, the program may have seen the node go, a volume may name its zone as well, and the API server copies a node's zone
// to the pods that are bound to it.
func (x *Index) siteOfGone(m *Member) Site {
	var volumes []*v1.PersistentVolume
	for _, claim := range m.Claims {
		if pv := x.Volume(claim.Spec.VolumeName); pv != nil {
			volumes = append(volumes, pv)
		}
	}
	for _, pv := range volumes {
		var noted Site
		err := json.Unmarshal([]byte(pv.Annotations[SiteKey]), &noted)
		if err == nil && noted != nil {
			return noted
		}
	}
	if x.FormerSite != nil && x.FormerSite(m.Pin.Gone) != nil {
		return x.FormerSite(m.Pin.Gone)
	}
	for _, pv := range volumes {
		if zone := zoneOf(pv); zone != "" {
			return Site{v1.LabelTopologyZone: zone}
		}
	}
	if m.Pod != nil && m.Pod.Spec.NodeName != "" && m.Pod.Labels[v1.LabelTopologyZone] != "" {
		return Site{v1.LabelTopologyZone: m.Pod.Labels[v1.LabelTopologyZone]}
	}
	return nil
}

// zoneOf returns the one zone that a volume's affinity or label names, or "".
func zoneOf(pv *v1.PersistentVolume) string {
	affinity := topology.RequiredAffinity(pv)
	if affinity != nil && len(affinity.NodeSelectorTerms) == 1 {
		for _, req := range affinity.NodeSelectorTerms[0].MatchExpressions {
			if req.Key == v1.LabelTopologyZone && req.Operator == v1.NodeSelectorOpIn && len(req.Values) == 1 {
				return req.Values[0]
			}
		}
	}
	return pv.Labels[v1.LabelTopologyZone]
}
