package ledger

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
)

// want is space that one of a request's claims would take on a node.
type want struct {
	claim   *v1.PersistentVolumeClaim
	class   *storagev1.StorageClass
	reading *drivers.Reading
	bytes   int64
	// moves is true if the claim has its volume, and that would be rebuilt there.
	moves bool
}

// newVolumes gives the claims without a volume pre-made ones where it can, and returns what the others want.
func (l *Ledger) newVolumes(fit *Fit, request *Request, node *v1.Node) ([]want, *storage.Shortfall) {
	var wants []want
	for _, claims := range unplacedByClass(request.Claims) {
		class := l.lookup.Class(volume.GetPersistentVolumeClaimClass(claims[0]))
		if !storage.Delayed(class) {
			continue // Its claims are bound before their pod is scheduled.
		}
		unmatched := l.matchPremade(fit, request, node, class.Name, claims)
		if shortfall := l.cannotProvision(request, node, class, unmatched); shortfall != nil {
			return nil, shortfall
		}
		reading := l.readingOf(class)
		for _, claim := range unmatched {
			wants = append(wants, want{claim: claim, class: class, reading: reading, bytes: reading.Round(storage.Size(claim))})
		}
	}
	return wants, nil
}

// unplacedByClass returns the claims without a volume or a node, in a list for each class. The volume binder matches the
// smallest claim first, so each list is in that order.
func unplacedByClass(all []*v1.PersistentVolumeClaim) [][]*v1.PersistentVolumeClaim {
	classOf := volume.GetPersistentVolumeClaimClass
	claims := slices.DeleteFunc(slices.Clone(all), func(claim *v1.PersistentVolumeClaim) bool { return !storage.Unplaced(claim) })
	slices.SortStableFunc(claims, func(a, b *v1.PersistentVolumeClaim) int {
		return cmp.Or(cmp.Compare(classOf(a), classOf(b)), cmp.Compare(storage.Size(a), storage.Size(b)))
	})
	var lists [][]*v1.PersistentVolumeClaim
	start := 0
	for i, claim := range claims {
		if i == len(claims)-1 || classOf(claims[i+1]) != classOf(claim) {
			lists = append(lists, claims[start:i+1])
			start = i + 1
		}
	}
	return lists
}

// cannotProvision returns why a class would make no volumes for some claims on a node, however much room it had, or nil.
func (l *Ledger) cannotProvision(
	request *Request, node *v1.Node, class *storagev1.StorageClass, claims []*v1.PersistentVolumeClaim,
) *storage.Shortfall {
	if len(claims) == 0 {
		return nil
	}
	if class.Provisioner == volume.NotSupportedProvisioner {
		need := storage.Need{Class: class.Name}
		for _, claim := range claims {
			need.Add(class.Name, claim.Name, storage.Size(claim))
		}
		return new(need.Unmet(storage.NoVolume))
	}
	if paused := l.pausedClaim(claims, node.Name); paused != nil && !request.Pinned {
		return &storage.Shortfall{Obstacle: storage.Failed, Class: class.Name, Claims: []string{paused.Name}}
	}
	return l.awayFromSource(request, class.Name, claims, node)
}

// moves returns what the volumes that follow a request's pod want on a node that is not their home.
func (l *Ledger) moves(request *Request, node *v1.Node) []want {
	var wants []want
	for _, claim := range request.Claims {
		pv := l.following(claim)
		if pv == nil {
			continue
		}
		home := l.homeOf(pv, claim)
		class := l.lookup.Class(volume.GetPersistentVolumeClass(pv))
		if home == "" || home == node.Name || class == nil {
			continue
		}
		bytes := storage.BytesOf(pv.Spec.Capacity)
		wants = append(wants, want{claim: claim, class: class, reading: l.readingOf(class), bytes: bytes, moves: true})
	}
	return wants
}

// needOf sums what all the wants take of the pools of one's class.
func needOf(w *want, all []want) *storage.Need {
	need := &storage.Need{Class: w.class.Name}
	for i := range all {
		other := &all[i]
		if other.class.Name == w.class.Name || lowers(other.reading, w.reading) {
			need.Add(other.class.Name, other.claim.Name, other.bytes)
		}
	}
	return need
}

// provisionOn returns the volume that a want would be on a node.
func (l *Ledger) provisionOn(w *want, node *v1.Node) provision {
	p := provision{key: storage.Key(w.claim), demand: l.demandOf(w.claim, node.Labels), pools: l.poolsLoweredBy(w.class.Name, node.Labels)}
	p.class = w.class.Name
	p.bytes = w.bytes
	if w.moves {
		p.key = moveKey(p.key)
	}
	return p
}
