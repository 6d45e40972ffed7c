package topology

import (
	"cmp"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// placeReader says where a node is, where its labels alone would mislead.
type placeReader struct {
	// regions has the region of each zone, so that one node without a region label does not split its zone in two.
	regions map[string]string
	// namedZones is true if some zone has a name, and not only a number. azureZones is true if one is named as Azure's
	// are: its region and a number, as in "eastus-2".
	namedZones, azureZones bool
}

func newPlaceReader(nodes []*v1.Node) placeReader {
	reader := placeReader{regions: map[string]string{}}
	for _, node := range nodes {
		zone := node.Labels[v1.LabelTopologyZone]
		if zone == "" || reader.regions[zone] != "" {
			continue
		}
		region := node.Labels[v1.LabelTopologyRegion]
		reader.regions[zone] = region
		if isNumber(zone) {
			continue
		}
		reader.namedZones = true
		if suffix, inRegion := strings.CutPrefix(zone, region+"-"); inRegion && isNumber(suffix) {
			reader.azureZones = true
		}
	}
	return reader
}

func isNumber(text string) bool {
	_, err := strconv.Atoi(text)
	return err == nil
}

// value returns a node's label for a level, or what can be inferred in its place. It is empty if nobody knows.
func (r placeReader) value(node *v1.Node, key string) string {
	value := node.Labels[key]
	switch key {
	case v1.LabelHostname:
		return cmp.Or(value, node.Name)
	case v1.LabelTopologyRegion:
		return cmp.Or(value, r.regions[node.Labels[v1.LabelTopologyZone]])
	case v1.LabelTopologyZone, v1.LabelFailureDomainBetaZone:
		if r.meansNoZone(value) {
			return ""
		}
	}
	return value
}

// meansNoZone knows Azure's label for a machine that was made in no zone: the number of its fault domain, usually 0. Such a
// machine stands in any of the real zones. Where all zones are numbers, they are the best that is known, and count.
func (r placeReader) meansNoZone(zone string) bool {
	if zone == "0" {
		return r.namedZones
	}
	return r.azureZones && isNumber(zone)
}
