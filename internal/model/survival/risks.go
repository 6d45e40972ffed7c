package survival

import (
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Risk is a level at which a group will not, or may not, survive the loss of one domain.
type Risk struct {
	Group, Level int
	// Unproven is true if the answer depends on nodes that lack the level's label.
	Unproven bool
	// Crowded, if set, is a domain that already holds too many members, and Occupants are those.
	Crowded   *topology.Domain
	Occupants []int
	// Domains is how many domains of the level the group can use.
	Domains int
}

// Risks lists the losses that the groups will not survive once every member is placed. It leaves out what nobody can
// act on: a single member, a single region, and a database that places its own copies.
func (r *Rule) Risks() []Risk {
	var risks []Risk
	for group, quorum := range r.quorums {
		size := r.Size(group)
		if size < 2 || quorum == berth.QuorumSharded {
			continue
		}
		occupants := r.occupants(group, noMember)
		for level, key := range r.tree.Levels {
			singleRegion := key == v1.LabelTopologyRegion && len(r.known[level]) == 1
			if !r.carried(level) || singleRegion {
				continue
			}
			if risk, ok := r.riskAt(group, level, r.spare(group, size), occupants); ok {
				risks = append(risks, risk)
			}
		}
	}
	return risks
}

// riskAt judges one level for a group that can spare so many members. The group is at risk if a domain holds more than
// that already, or if the cap lets one.
func (r *Rule) riskAt(group, level, spare int, occupants map[*topology.Domain][]int) (Risk, bool) {
	risk := Risk{Group: group, Level: level, Domains: len(r.known[level])}
	inUnknown := false
	for d, members := range occupants {
		if d.Level != level {
			continue
		}
		if d.Unknown {
			inUnknown = true
			continue
		}
		crowded := len(members) > max(spare, 1)
		if crowded && (risk.Crowded == nil || crowdedFirst(members, risk.Occupants)) {
			risk.Crowded = d
			risk.Occupants = members
		}
	}
	if risk.Crowded != nil {
		return risk, true
	}

	most := r.caps[group][level].most
	capTooLoose := most == 0 || most > spare
	// Unlabelled nodes may be the domains that are lacking. They cannot help a group that can spare nobody.
	labelsMayHelp := capTooLoose && r.unknown[level]
	risk.Unproven = spare > 0 && (inUnknown || labelsMayHelp)
	return risk, capTooLoose || risk.Unproven
}

// crowdedFirst orders the occupants of two domains, so that the one that is named does not depend on map order.
func crowdedFirst(a, b []int) bool {
	if len(a) != len(b) {
		return len(a) > len(b)
	}
	return a[0] < b[0]
}
