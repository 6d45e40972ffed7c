package demand

import "slices"

// highestCap is beyond that of the largest group. A request with a higher one is damaged.
const highestCap = 10_000

// Spread is how the caps divide a group's new nodes among the domains of one level, which is the widest that has several.
type Spread struct {
	// Key is the level's label. It is empty if no node tells of the domains, and one node is then asked for to learn of them.
	Key string `json:"key,omitempty"`
	// Open are the domains that may take another member, and Unnamed counts further ones that are only assumed.
	Open    []string `json:"open,omitempty"`
	Unnamed int      `json:"unnamed,omitempty"`
	// Cap is the most members in one domain. It is 0 if counting the database's members does not tell a domain's room.
	Cap int `json:"cap,omitempty"`
}

// Share says how many nodes to ask for at once, and where, for some waiting members. occupied counts the members that each
// domain has already. An entry of the result is a domain, or is empty for a node that may be in any open domain which none
// of the others is in. Members that get no entry ask again once these are placed.
//
// An autoscaler matches stand-ins to the nodes that it has ordered anew in every round, and buys for any that is left over.
// So the result must still match those nodes after any one of them has come and taken a member. One node in each domain
// does. So does filling all domains to the same height, as that height stays the same. A mix of the two would not.
func (s *Spread) Share(waiting int, occupied map[string]int) []string {
	if s.Cap == 0 {
		return make([]string, min(waiting, len(s.Open)+s.Unnamed))
	}
	open := slices.DeleteFunc(slices.Clone(s.Open), func(domain string) bool { return occupied[domain] >= s.Cap })
	var level []string
	for height := 1; height <= s.Cap; height++ {
		below := slices.DeleteFunc(slices.Clone(open), func(domain string) bool { return occupied[domain] >= height })
		if len(level)+len(below) > waiting {
			break
		}
		level = append(level, below...)
	}
	repeatsADomain := len(slices.Compact(slices.Sorted(slices.Values(level)))) < len(level)
	if repeatsADomain && s.Unnamed == 0 {
		return level
	}
	return make([]string, min(waiting, len(open)+s.Unnamed))
}
