package ledger

import (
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

// failure remembers that provisioning one claim on one node failed. It lasts until the claim is bound or gone.
type failure struct {
	class string
	count int
	// until is the end of the pause. It is zero once that end has been announced.
	until time.Time
}

// ObserveFailure records that a provisioner has handed a claim back, by removing its selected-node annotation.
func (l *Ledger) ObserveFailure(claim *v1.PersistentVolumeClaim, node string) {
	l.mu.Lock()
	defer l.unlock()
	key := storage.Key(claim)
	if l.failures[key] == nil {
		l.failures[key] = map[string]*failure{}
	}
	f := l.failures[key][node]
	if f == nil {
		f = &failure{class: volume.GetPersistentVolumeClaimClass(claim)}
		l.failures[key][node] = f
	}
	pause := firstPause << min(f.count, maxDoublings)
	f.until = l.clock.Now().Add(pause)
	f.count++
}

// pausedClaim returns one of the claims that must avoid a node for now, or nil.
func (l *Ledger) pausedClaim(claims []*v1.PersistentVolumeClaim, node string) *v1.PersistentVolumeClaim {
	for _, claim := range claims {
		f := l.failures[storage.Key(claim)][node]
		if f != nil && l.clock.Now().Before(f.until) {
			return claim
		}
	}
	return nil
}

// expirePauses announces, once, each pause that has ended.
func (l *Ledger) expirePauses(now time.Time) {
	for _, byNode := range l.failures {
		for _, f := range byNode {
			announced := f.until.IsZero()
			if !announced && !now.Before(f.until) {
				f.until = time.Time{}
				l.freed(f.class, anySize)
			}
		}
	}
}
