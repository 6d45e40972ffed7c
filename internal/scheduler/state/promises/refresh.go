package promises

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/ledger"
	"berth.dev/berth/internal/source/objects"
)

// derive reads a database from the stores, and puts its reserved members on their nodes. It changes nothing.
//
// The lock must be held from before the stores are read until after the reservations are. Otherwise a reservation could
// end between the two, and its member would be in neither.
func (p *Promises) derive(key group.Key, subject *v1.Pod, fleet *topology.Fleet) *group.Database {
	db := p.objects.Resolve(key, subject, fleet)
	rec := p.records[key]
	if rec == nil {
		return db
	}
	for _, r := range rec.reservations {
		member := db.Member(r.Member)
		if member != nil && member != db.Subject && member.Node == "" {
			member.Node = r.node
		}
	}
	return db
}

// databaseOf derives a record's database, with no member being placed.
func (p *Promises) databaseOf(rec *record) *group.Database {
	return p.derive(rec.key, nil, p.objects.Fleet())
}

// refresh brings the promises to a database, or to a lone pod, in line with the stores.
func (p *Promises) refresh(key group.Key) {
	if objects.IsDatabase(key) {
		p.align(p.derive(key, nil, p.objects.Fleet()))
		return
	}

	p.unbounded.Insert(key.Namespace)
	var followers []ledger.Follower
	pod := p.objects.Pod(key.Namespace, key.Name)
	if pod != nil && pod.Spec.NodeName == "" && p.objects.KeyOf(pod) == key {
		claims, _ := p.objects.ClaimsOf(pod)
		followers = p.followers(claims, p.objects.PinOf(claims, p.objects.Fleet()))
	}
	p.ledger.Imply(key.String(), followers)
}

// align brings the promises to a database in line with its members.
func (p *Promises) align(db *group.Database) {
	rec := p.recordOf(db.Key)
	p.unbounded.Insert(db.Key.Namespace)
	p.alignSeats(rec, db)
	p.alignDisk(rec, db)
	if p.waitsInVain(rec, db) {
		p.withdraw(rec, refusal.PlanWithdrawn{Cause: refusal.MembersCannotCome})
	}
	p.moveFirst(rec, nodeOfFirst(rec, db))

	if slices.ContainsFunc(db.Members, isStranded) {
		p.stranded.Insert(db.Key)
	} else {
		p.stranded.Delete(db.Key)
	}
	if len(db.Members) == 0 && len(rec.reservations) == 0 && len(rec.seats) == 0 && len(rec.moves) == 0 {
		delete(p.records, db.Key)
		p.timed.Delete(rec)
	}
}

func isStranded(member *group.Member) bool {
	return member.Pin.Pinned() && member.Pin.Nodes.Len() == 0
}

// nodeOfFirst returns where a database's first member is or has its seat. A lone member has no primary to spread.
func nodeOfFirst(rec *record, db *group.Database) string {
	if len(db.Members) < 2 {
		return ""
	}
	first := db.Members[0]
	if s := rec.seats[first.Name]; s != nil && first.Node == "" {
		return s.node
	}
	return first.Node
}

func (p *Promises) alignDisk(rec *record, db *group.Database) {
	var followers []ledger.Follower
	for _, member := range db.Members {
		if member.Lost {
			continue
		}
		for _, follower := range p.followers(member.Claims, member.Pin) {
			follower.Added = rec.isAdded(member, follower.Claim)
			followers = append(followers, follower)
		}
		followers = append(followers, p.scratchOf(member, rec.seats[member.Name])...)
	}
	p.ledger.Imply(db.Key.String(), followers)
}

// isAdded reports whether a claim is growth: it has no volume, and its member has run on its node without it. The claim
// of an ephemeral volume is made anew for each pod, and is none.
func (rec *record) isAdded(member *group.Member, claim *v1.PersistentVolumeClaim) bool {
	s := rec.seats[member.Name]
	return s != nil && s.had != nil && storage.Unplaced(claim) && !storage.IsEphemeral(claim)
}

// scratchOf returns the ephemeral volumes that a member had, and whose next claims have yet to be made. s may be nil.
func (p *Promises) scratchOf(member *group.Member, s *seat) []ledger.Follower {
	isAway := s != nil && (s.phase == seatAbsent || s.phase == seatPending)
	if !isAway || s.had == nil || s.overQuota {
		return nil
	}
	node := p.objects.Node(s.node)
	if node == nil {
		return nil
	}
	var followers []ledger.Follower
	for _, claim := range s.had.scratch {
		isMade := slices.ContainsFunc(member.Claims, func(c *v1.PersistentVolumeClaim) bool { return c.Name == claim.Name })
		isWanted := s.pending == nil || slices.Contains(group.ClaimKeys(s.pending), storage.Key(claim))
		if isWanted && !isMade {
			followers = append(followers, ledger.Follower{Claim: claim, Site: node.Labels, Expected: true})
		}
	}
	return followers
}

// followers returns the claims that have no volume yet, but must get one where another claim has pinned their member.
// Upstream annotates a pod's claims one at a time, and a crash can fall between two.
func (p *Promises) followers(claims []*v1.PersistentVolumeClaim, pin group.Pin) []ledger.Follower {
	if pin.Nodes.Len() == 0 {
		return nil
	}
	var followers []ledger.Follower
	for _, claim := range claims {
		if storage.Unplaced(claim) {
			followers = append(followers, ledger.Follower{Claim: claim, Site: p.siteOf(pin)})
		}
	}
	return followers
}

// siteOf returns the labels of the place that a member is pinned to: its volume's zone, or else its one node's.
func (p *Promises) siteOf(pin group.Pin) map[string]string {
	if pv := p.objects.Volume(pin.Claim.Spec.VolumeName); pv != nil && pin.Nodes.Len() > 1 {
		return storage.Sites(pv, nil, p.objects.Fleet())[0]
	}
	if node := p.objects.Node(pin.Node); node != nil {
		return node.Labels
	}
	return nil
}
