package survival

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// scope is the domains that some members are in, or may go to.
type scope struct {
	// known lists for each level the domains that are not unknown, and unknown says whether there are others.
	known   [][]*topology.Domain
	unknown [topology.MaxLevels]bool
}

func (s *scope) add(d *topology.Domain) {
	if d.IsRoot() {
		return
	}
	if d.Unknown {
		s.unknown[d.Level] = true
		return
	}
	s.known[d.Level] = append(s.known[d.Level], d)
}

// carried reports whether any node in scope has the level's label. Other levels are ignored.
func (s *scope) carried(level int) bool {
	return slices.ContainsFunc(s.known[level], func(d *topology.Domain) bool { return d.Value != "" })
}

// spreadLevel returns the widest level with several domains, or noLevel.
func (s *scope) spreadLevel() int {
	return slices.IndexFunc(s.known, func(domains []*topology.Domain) bool { return len(domains) > 1 })
}
