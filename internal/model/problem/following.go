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
	// Volumes that reach only other domains say nothing of the members in this one.
	outside := subject.Pin.Nodes.Where(isOutside).Len()
	return outside > 0 && outside < subject.Pin.Nodes.Len()
}
