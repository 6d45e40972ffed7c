package state

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// record is what is kept for one database. It goes with the database's last member.
type record struct {
	key          group.Key
	seats        map[string]*seat
	reservations []*reservation
	// firstOn is the node of its first member, the usual first primary.
	firstOn string
	// withdrawals counts the plans given up since a member was last bound.
	withdrawals int
	// unfit are the pods that failed where a plan had put them, and until when plans leave them out.
	unfit          map[types.UID]time.Time
	toldUnreadable bool
}

// nodeRecord is what is promised on one node.
type nodeRecord struct {
	seats        []*seat
	reservations []*reservation
	firsts       int
}

func (c *Cluster) record(key group.Key) *record {
	if c.records[key] == nil {
		c.records[key] = &record{key: key, seats: map[string]*seat{}}
	}
	return c.records[key]
}

// editNode changes what is promised on a node.
func (c *Cluster) editNode(name string, edit func(*nodeRecord)) {
	n := c.nodes[name]
	if n == nil {
		n = &nodeRecord{}
		c.nodes[name] = n
	}
	if edit(n); len(n.seats)+len(n.reservations)+n.firsts == 0 {
		delete(c.nodes, name)
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// resolve derives a database, with the members that are assumed on their nodes.
func (c *Cluster) resolve(key group.Key, subject *v1.Pod, fleet *topology.Fleet) *group.Database {
	db := c.Index.Resolve(key, subject, fleet)
	if rec := c.records[key]; rec != nil {
		for _, r := range rec.reservations {
			if m := db.Member(r.member); m != nil && m != db.Subject && m.Node == "" {
				m.Node = r.node
			}
		}
	}
	return db
}

func (c *Cluster) refreshDirty() {
	c.dirtyMu.Lock()
	dirty := c.dirty
	if len(dirty) > 0 {
		c.dirty = sets.New[group.Key]()
	} else {
		dirty = nil
	}
	c.dirtyMu.Unlock()
	for key := range dirty {
		c.refresh(key)
	}
}

// refresh derives the seats and charges of a database, or of a pod that is no member, again.
func (c *Cluster) refresh(key group.Key) {
	if key.Kind != kindPod {
		c.apply(c.resolve(key, nil, c.Fleet()))
		return
	}
	var followers []ledger.Follower
	if pod := c.Index.Pod(key.Namespace, key.Name); pod != nil && pod.Spec.NodeName == "" && c.keyOf(pod) == key {
		claims, _ := c.Index.ClaimsOf(pod)
		followers = c.followers(claims, c.Index.PinOf(claims, c.Fleet()))
	}
	c.Ledger.Imply(key.String(), followers)
}

// apply brings what is kept for a database in line with its members.
func (c *Cluster) apply(db *group.Database) {
	var followers []ledger.Follower
	c.stranded.Delete(db.Key)
	for _, m := range db.Members {
		if m.Pin.Pinned() && m.Pin.Nodes.Len() == 0 {
			c.stranded.Insert(db.Key)
		}
		if !m.Lost {
			followers = append(followers, c.followers(m.Claims, m.Pin)...)
		}
	}
	c.Ledger.Imply(db.Key.String(), followers)

	rec := c.record(db.Key)
	c.refreshSeats(rec, db)
	if rec.waiting() > 0 && !slices.ContainsFunc(db.Members, func(m *group.Member) bool { return c.awaits(rec, m) }) &&
		!slices.ContainsFunc(rec.reservations, (*reservation).beforePermit) {
		c.withdraw(rec, "the members that it waited for can no longer come")
	}
	first := ""
	if len(db.Members) > 1 {
		if first = db.Members[0].Node; first == "" && rec.seats[db.Members[0].Name] != nil {
			first = rec.seats[db.Members[0].Name].node
		}
	}
	c.moveFirst(rec, first)
	if len(db.Members)+len(rec.reservations) == 0 {
		delete(c.records, db.Key)
		c.busy.Delete(rec)
	}
}

// followers returns the claims that have no volume yet, but must get one where another claim has pinned their member.
func (c *Cluster) followers(claims []*v1.PersistentVolumeClaim, pin group.Pin) []ledger.Follower {
	var followers []ledger.Follower
	for _, claim := range claims {
		if !storage.Unplaced(claim) || pin.Nodes.Len() == 0 {
			continue
		}
		var site map[string]string
		if pv := c.Volume(pin.Claim.Spec.VolumeName); pv != nil && pin.Nodes.Len() > 1 {
			site = storage.Site(pv)
		} else if node := c.Node(pin.Node); node != nil {
			site = node.Labels
		}
		followers = append(followers, ledger.Follower{Claim: claim, Site: site})
	}
	return followers
}

func (c *Cluster) moveFirst(rec *record, node string) {
	if rec.firstOn == node {
		return
	}
	if rec.firstOn != "" {
		c.editNode(rec.firstOn, func(n *nodeRecord) { n.firsts-- })
	}
	if rec.firstOn = node; node != "" {
		c.editNode(node, func(n *nodeRecord) { n.firsts++ })
	}
}

// EachFirst calls visit with each node that has first members of databases, and how many.
func (c *Cluster) EachFirst(visit func(node string, count int)) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for name, n := range c.nodes {
		if n.firsts > 0 {
			visit(name, n.firsts)
		}
	}
}

// age runs a record's timers on by the elapsed time.
func (c *Cluster) age(rec *record, elapsed time.Duration) {
	running := c.ageSeats(rec, elapsed)
	for uid, until := range rec.unfit {
		if running = true; !c.clock.Now().Before(until) {
			delete(rec.unfit, uid)
			c.waker.Wake(rec.key)
		}
	}
	for _, r := range rec.reservations {
		// A pod joins the waiting pods only after Permit has returned, so a rejection can miss it.
		if r.withdrawn != "" {
			running = true
			c.reject(r)
		}
	}
	if !running {
		c.busy.Delete(rec)
	}
}
