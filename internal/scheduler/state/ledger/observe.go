package ledger

import (
	"math"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
)

// A node on which provisioning failed is avoided for firstPause, and twice as long after each further failure.
const (
	firstPause   = 10 * time.Second
	maxDoublings = 6
)

// failure remembers that provisioning one claim on one node failed.
type failure struct {
	class string
	count int
	until time.Time
}

// ObserveClaim records a new or changed claim.
func (l *Ledger) ObserveClaim(claim *v1.PersistentVolumeClaim) {
	l.mu.Lock()
	defer l.unlock()
	key, class := storage.Key(claim), volume.GetPersistentVolumeClaimClass(claim)
	if claim.Spec.VolumeName != "" {
		delete(l.failures, key)
		// Until its volume is seen, the claim stays charged as it was.
		if pv := l.objects.Volume(claim.Spec.VolumeName); pv != nil {
			l.land(pv)
			l.observeGrowth(claim, pv)
		}
		return
	}

	var selected *demand
	if _, made := l.landedClaims[string(claim.UID)]; !made {
		if node := l.objects.Node(claim.Annotations[volume.AnnSelectedNode]); node != nil {
			selected = &demand{class, node.Labels, storage.Size(claim), noSeats}
		}
	}
	e := l.entry(key)
	e.selected, e.uid = selected, claim.UID
	l.settle(key)
}

// ObserveFailure records that a provisioner has handed a claim back, by removing its selected-node annotation.
func (l *Ledger) ObserveFailure(claim *v1.PersistentVolumeClaim, node string) {
	l.mu.Lock()
	defer l.unlock()
	key, class := storage.Key(claim), volume.GetPersistentVolumeClaimClass(claim)
	if l.failures[key] == nil {
		l.failures[key] = map[string]*failure{}
	}
	if l.failures[key][node] == nil {
		l.failures[key][node] = &failure{class: class}
	}
	f := l.failures[key][node]
	f.until = l.clock.Now().Add(firstPause << min(f.count, maxDoublings))
	f.count++
}

// ForgetClaim records that a claim is gone. A volume that was made for it stays charged: it may be retained.
func (l *Ledger) ForgetClaim(claim *v1.PersistentVolumeClaim) {
	l.mu.Lock()
	defer l.unlock()
	key := storage.Key(claim)
	delete(l.failures, key)
	for _, key := range []string{key, growthKey(key)} {
		if e := l.claims[key]; e != nil {
			e.selected = nil
			l.settle(key)
		}
	}
}

// ObserveVolume records a new or changed volume. before is nil if there is no earlier version to compare with.
func (l *Ledger) ObserveVolume(before, pv *v1.PersistentVolume) {
	l.mu.Lock()
	defer l.unlock()
	l.count(pv)
	if before != nil {
		l.unshelve(before)
	}
	// A volume that names a claim but not its UID is kept for that claim, and is still to be matched.
	if ref := pv.Spec.ClaimRef; (ref == nil || ref.UID == "") && pv.DeletionTimestamp == nil {
		c := l.class(volume.GetPersistentVolumeClass(pv))
		c.byName[pv.Name] = pv
		c.premade.add(requiredLabels(pv), pv)
		l.freed(volume.GetPersistentVolumeClass(pv), math.MaxInt64)
		return
	}
	if pv.Spec.ClaimRef == nil {
		return
	}
	if pv.Status.Phase != v1.VolumeReleased {
		l.land(pv)
	}
	if before != nil && before.UID == pv.UID {
		if growth := storage.BytesOf(pv.Spec.Capacity) - storage.BytesOf(before.Spec.Capacity); growth > 0 {
			l.landGrowth(pv, growth)
		}
	}
}

// land moves a claim's charge to the volume that it has got. That costs nothing if the volume was there before.
func (l *Ledger) land(pv *v1.PersistentVolume) {
	ref := pv.Spec.ClaimRef
	if ref == nil || l.landed[pv.Name] != nil {
		return
	}
	key := ref.Namespace + "/" + ref.Name
	var earlier *charge
	selected := false
	// The volume may be that of an earlier claim of the same name.
	if e := l.claims[key]; e != nil && (e.uid == "" || e.uid == ref.UID) {
		selected, earlier = e.selected != nil, l.take(key)
	}
	provisioned := pv.Spec.CSI != nil && pv.Annotations[volume.AnnDynamicallyProvisioned] != ""
	switch young := l.clock.Since(pv.CreationTimestamp.Time) < settleTime; {
	case selected || earlier != nil && earlier.asked && provisioned:
		l.addLanded(pv.Name, earlier, pv, storage.BytesOf(pv.Spec.Capacity), l.clock.Now())
	case provisioned && young:
		l.addLanded(pv.Name, earlier, pv, storage.BytesOf(pv.Spec.Capacity), pv.CreationTimestamp.Time)
	default:
		if earlier != nil {
			l.book(earlier, -1)
		}
		return
	}
	l.landedClaims[string(ref.UID)] = pv.Name
	l.landed[pv.Name].claimUID = string(ref.UID)
}

// addLanded charges a volume until settleTime after since. It keeps what has been credited to the earlier charge.
func (l *Ledger) addLanded(key string, earlier *charge, pv *v1.PersistentVolume, bytes int64, since time.Time) {
	l.dropLanded(key)
	c := earlier
	if c == nil {
		l.sequence++
		c = &charge{demand: demand{class: volume.GetPersistentVolumeClass(pv), site: storage.Site(pv)}, sequence: l.sequence}
		c.made = since
	}
	l.change(c, func() {
		c.bytes, c.priority, c.asked, c.expires = max(bytes, c.bytes), noSeats, true, since.Add(settleTime)
	})
	l.attach(c)
	l.landed[key] = c
}

func (l *Ledger) dropLanded(key string) {
	if c := l.landed[key]; c != nil {
		l.book(c, -1)
		delete(l.landed, key)
		delete(l.landedClaims, c.claimUID)
	}
}

// ForgetVolume records that a volume is gone.
func (l *Ledger) ForgetVolume(pv *v1.PersistentVolume) {
	l.mu.Lock()
	defer l.unlock()
	l.discount(pv.Name)
	l.unshelve(pv)
	l.dropLanded(pv.Name)
}

func (l *Ledger) unshelve(pv *v1.PersistentVolume) {
	if c := l.classes[volume.GetPersistentVolumeClass(pv)]; c != nil && c.byName[pv.Name] != nil {
		c.premade.remove(requiredLabels(c.byName[pv.Name]), c.byName[pv.Name])
		delete(c.byName, pv.Name)
	}
}
