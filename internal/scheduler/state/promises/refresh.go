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
	p.alignDisk(db)
	p.alignSeats(rec, db)
	if p.waitsInVain(rec, db) {
		p.withdraw(rec, refusal.PlanWithdrawn{Cause: refusal.MembersCannotCome})
	}
	p.moveFirst(rec, nodeOfFirst(rec, db))

	if slices.ContainsFunc(db.Members, isStranded) {
		p.stranded.Insert(db.Key)
	} else {
		p.stranded.Delete(db.Key)
	}
	if len(db.Members) == 0 && len(rec.reservations) == 0 {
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

func (p *Promises) alignDisk(db *group.Database) {
	var followers []ledger.Follower
	for _, member := range db.Members {
		if !member.Lost {
			followers = append(followers, p.followers(member.Claims, member.Pin)...)
		}
	}
	p.ledger.Imply(db.Key.String(), followers)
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
		return storage.Site(pv)
	}
	if node := p.objects.Node(pin.Node); node != nil {
		return node.Labels
	}
	return nil
}
