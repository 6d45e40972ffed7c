package problem

import "berth.dev/berth/internal/model/topology"

// dataCanLeave reports whether the subject has volumes that would follow it out of a domain, so that a restart moves it.
func (p *Problem) dataCanLeave(domain *topology.Domain) bool {
	subject := p.Database.Subject
	if !subject.HasData() || subject.Pin.Unseen != "" {
		return false
	}
	if !subject.Pin.Pinned() {
		return true
	}
	isOutside := func(node int) bool { return !domain.Contains(p.Survival.Tree.Leaf(node)) }
	return subject.Pin.Nodes.Where(isOutside).Len() > 0
}
