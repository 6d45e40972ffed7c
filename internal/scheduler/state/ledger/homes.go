package ledger

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
)

// A volume that follows its pod costs nothing at its home, and its whole size on any other node. Such a move is charged like
// a new volume: held from Reserve, and landed once the pod is bound, which makes that node the home. On a node that lacks the
// room, the pod reaches its data from afar, and the home stays.

// moveKey names the entry for the move of a claim's volume, or the landed charge for that of a volume.
func moveKey(key string) string { return key + "/move" }

// follows reports whether the data of a volume is rebuilt on the node that its pod goes to.
func (l *Ledger) follows(pv *v1.PersistentVolume) bool {
	if !storage.MayFollow(pv) {
		return false
	}
	class := l.lookup.Class(volume.GetPersistentVolumeClass(pv))
	if class == nil || class.Provisioner == volume.NotSupportedProvisioner {
		return false
	}
	if place := l.readingOf(class).Volumes; place != drivers.Unknown {
		return place != drivers.Network
	}
	// Its space comes from one node's pool, so that is where its data is.
	c := l.classes[class.Name]
	return c.hasPools() && c.pools.AnyKey(l.lookup.Fleet().NamesNode)
}

// following returns a claim's volume if that follows its pod, or else nil.
func (l *Ledger) following(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	if claim.Spec.VolumeName == "" {
		return nil
	}
	pv := l.lookup.Volume(claim.Spec.VolumeName)
	// A tenant can name any volume in a claim, but cannot make the volume name the claim.
	isOwn := pv != nil && pv.Spec.ClaimRef != nil && claimKeyOf(pv.Spec.ClaimRef) == storage.Key(claim)
	if !isOwn || !l.follows(pv) {
		return nil
	}
	return pv
}

// homeOf returns the node to which a volume has last moved, or else on which it was made. It is empty if nothing tells.
func (l *Ledger) homeOf(pv *v1.PersistentVolume, claim *v1.PersistentVolumeClaim) string {
	return cmp.Or(l.homes[pv.Name], storage.Home(pv, claim))
}

// Follows reports whether the volume of any of the claims follows its pod.
func (l *Ledger) Follows(claims ...*v1.PersistentVolumeClaim) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return l.following(claim) != nil })
}

// ObserveUse records that a pod with some claims was bound to a node at the given time, by any scheduler.
func (l *Ledger) ObserveUse(claims []*v1.PersistentVolumeClaim, node string, since time.Time) {
	if !l.Follows(claims...) {
		return // Most pods need no write lock.
	}
	l.mu.Lock()
	defer l.unlock()
	l.attachNewPools()
	for _, claim := range claims {
		pv := l.following(claim)
		if pv == nil {
			continue
		}
		before := l.homeOf(pv, claim)
		after := l.homeAfterUse(pv, claim, node, since)
		l.homes[pv.Name] = after
		l.stock(pv)
		if before != "" && before != after {
			l.landMove(pv, claim, since)
		}
	}
}

// HomeAfterUse returns the home that ObserveUse gives to a claim's volume. It is empty unless that follows its pod.
func (l *Ledger) HomeAfterUse(claim *v1.PersistentVolumeClaim, node string, since time.Time) (home string) {
	l.read(l.hasNewPools, l.attachNewPools, func() {
		if pv := l.following(claim); pv != nil {
			home = l.homeAfterUse(pv, claim, node, since)
		}
	})
	return home
}

func (l *Ledger) homeAfterUse(pv *v1.PersistentVolume, claim *v1.PersistentVolumeClaim, node string, since time.Time) string {
	// The figure may have fallen by an old move, so it cannot show that one did not fit. Only a record of the home can.
	isOld := l.clock.Since(since) >= settleTime
	isRecorded := l.homes[pv.Name] != "" || pv.Annotations[storage.HomeKey] != ""
	if (isOld && !isRecorded) || l.moveFits(claim, node) {
		return node
	}
	return l.homeOf(pv, claim)
}

// moveFits reports whether a node has, or keeps, the room for a volume that follows its pod. Its home needs none.
func (l *Ledger) moveFits(claim *v1.PersistentVolumeClaim, name string) bool {
	node := l.lookup.Node(name)
	if node == nil {
		return false
	}
	held := l.claims[moveKey(storage.Key(claim))]
	if held != nil && held.charge.sites[0][v1.LabelHostname] == node.Labels[v1.LabelHostname] {
		return true
	}
	request := &Request{Claims: []*v1.PersistentVolumeClaim{claim}, Pinned: true}
	return l.fitWants(&Fit{}, request, node, l.moves(request, node)) == nil
}

// landMove charges a volume at its new home, unless the figures there have had their time to show it.
func (l *Ledger) landMove(pv *v1.PersistentVolume, claim *v1.PersistentVolumeClaim, since time.Time) {
	earlier := l.take(moveKey(storage.Key(claim)))
	home := l.lookup.Node(l.homes[pv.Name])
	if home == nil || l.clock.Since(since) >= settleTime {
		l.discard(earlier)
		return
	}
	c := l.addLanded(moveKey(pv.Name), earlier, pv, storage.BytesOf(pv.Spec.Capacity), since)
	l.relocate(c, []map[string]string{home.Labels})
	// The figure may have fallen by the move already, to less than its size.
	l.change(c, func() { c.wish = wishVolume })
}

// stock counts a volume at its site, which for one that follows its pod is its home.
func (l *Ledger) stock(pv *v1.PersistentVolume) {
	var home *v1.Node
	if l.follows(pv) {
		home = l.nodeOf(pv)
	}
	if home == nil {
		l.stocks.Set(pv)
		return
	}
	l.stocks.SetAt(pv, map[string]string{v1.LabelHostname: home.Labels[v1.LabelHostname]})
}

// restock counts the volumes of a class anew, once they have begun or ceased to follow their pods.
func (l *Ledger) restock(class string) {
	for _, name := range l.stocks.VolumesOf(class) {
		pv := l.lookup.Volume(name)
		if pv == nil {
			continue
		}
		if !l.follows(pv) {
			delete(l.homes, name)
		}
		l.stock(pv)
	}
}

// nodeOf returns a volume's home or, if it does not follow its pod, the node that it was made for. It may return nil.
func (l *Ledger) nodeOf(pv *v1.PersistentVolume) *v1.Node {
	ref := pv.Spec.ClaimRef
	if ref == nil {
		return nil
	}
	claim := l.lookup.Claim(ref.Namespace, ref.Name)
	if claim == nil {
		return nil
	}
	return l.lookup.Node(l.homeOf(pv, claim))
}

// sitesOf returns where a volume takes space.
func (l *Ledger) sitesOf(pv *v1.PersistentVolume) []map[string]string {
	return storage.Sites(pv, l.nodeOf(pv), l.lookup.Fleet())
}
