package prospect

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"
)

// ZoneOf returns the one zone that a volume is confined to, or "".
func ZoneOf(pv *v1.PersistentVolume) string {
	var zones []string
	for key, value := range pv.Labels {
		if key == v1.LabelTopologyZone || key == v1.LabelFailureDomainBetaZone {
			zones = append(zones, strings.Split(value, "__")...)
		}
	}
	if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		for _, r := range slices.Concat(alternativesOf(affinity.Required)...) {
			if IsZoneKey(r.Key) && r.Operator == v1.NodeSelectorOpIn {
				zones = append(zones, r.Values...)
			}
		}
	}
	slices.Sort(zones)
	if len(slices.Compact(slices.Clone(zones))) != 1 {
		return ""
	}
	return zones[0]
}

// VolumeOffers returns the offers of the bound volumes in a zone that has no node. Each speaks only to the pods of its own
// namespace and to those that want its storage class, since the zone may never have had a node for any other. If a pod waits
// for the volume, the zone is firm.
func VolumeOffers(zone string, volumes []*v1.PersistentVolume, isMounted func(*v1.PersistentVolume) bool) []Offer {
	audiences := map[bool]*audience{}
	for _, pv := range volumes {
		firm := isMounted(pv)
		if audiences[firm] == nil {
			audiences[firm] = &audience{namespaces: sets.New[string](), classes: sets.New[string]()}
		}
		audiences[firm].namespaces.Insert(pv.Spec.ClaimRef.Namespace)
		audiences[firm].classes.Insert(volume.GetPersistentVolumeClass(pv))
	}
	var offers []Offer
	for _, firm := range []bool{true, false} {
		if audiences[firm] != nil {
			offers = append(offers, Offer{Cause: "a volume there is in use", Zones: []string{zone}, Firm: firm, audience: audiences[firm]})
		}
	}
	return offers
}

// audience is the pods that an offer is for. A nil one is all.
type audience struct {
	namespaces, classes sets.Set[string]
}

func (a *audience) has(pod *v1.Pod, classes []*storagev1.StorageClass) bool {
	if a == nil || a.namespaces.Has(pod.Namespace) {
		return true
	}
	return slices.ContainsFunc(classes, func(class *storagev1.StorageClass) bool { return a.classes.Has(class.Name) })
}
