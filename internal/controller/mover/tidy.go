package mover

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// tidy finishes with the records and the marks whose moves are not under way. The caches only show where there may be something to
// do. A move that began a moment ago is not in them, so the moves are read again too.
func (p *pass) tidy(ctx context.Context) {
	for _, pv := range p.keptVolumes() {
		p.attempt(ctx, nil, func(ctx context.Context) error { return p.tidyVolume(ctx, pv) })
	}
	claims, _ := p.Groups.Index.Claims.ByIndex(cache.NamespaceIndex, p.namespace) // The index exists.
	for _, object := range claims {
		claim := object.(*v1.PersistentVolumeClaim)
		if move.MarkOn(claim) != "" && !isUnderWay(p.moves, move.MarkOn(claim)) {
			p.attempt(ctx, nil, func(ctx context.Context) error { return p.tidyMark(ctx, claim) })
		}
	}
}

func isUnderWay(moves []*berth.MemberMove, name string) bool {
	return slices.ContainsFunc(moves, func(m *berth.MemberMove) bool {
		return m.Name == name && move.UnderWay(m) && m.DeletionTimestamp == nil
	})
}

// isLeftAlone reads afresh that no move of a name is under way.
func (p *pass) isLeftAlone(ctx context.Context, name string) (bool, error) {
	moves, err := listMoves(ctx, p.Reader, p.namespace)
	if err != nil {
		return false, err
	}
	p.moves = moves
	return !isUnderWay(moves, name), nil
}

// tidyMark takes off a mark that no record goes with. One that has a record comes off with that.
func (p *pass) tidyMark(ctx context.Context, claim *v1.PersistentVolumeClaim) error {
	for _, pv := range p.keptVolumes() {
		kept, _ := move.KeptOn(pv)
		if kept.Replaced == nil && move.IsAmong(claim, kept.Together) {
			return nil
		}
	}
	isLeftAlone, err := p.isLeftAlone(ctx, move.MarkOn(claim))
	if !isLeftAlone {
		return err
	}
	return p.annotate(ctx, claim, move.AnnotationMark, "")
}

func (p *pass) tidyVolume(ctx context.Context, pv *v1.PersistentVolume) error {
	kept, _ := move.KeptOn(pv)
	claim := p.sameClaim(p.Groups.Index, kept.Claim.Name, kept.Claim.UID)
	switch {
	case isUnderWay(p.moves, kept.Move):
		return nil
	case isReserved(pv, kept):
		return p.unreserve(ctx, pv, kept)
	case !isBoundTo(pv, kept.Claim.UID):
		return nil // Somebody has unbound it, or bound it to another claim. It is theirs now.
	case kept.Replaced != nil:
		return p.release(ctx, pv, kept)
	case claim == nil:
		return nil // Without a claim and without a successor it may be the only copy, and stays until somebody deletes it.
	case kept.Asked && move.MarkOn(claim) == "":
		return nil
	default:
		return p.rollBack(ctx, pv, kept)
	}
}

// isReserved reports whether an undo has set a volume aside for the next claim of its old name.
func isReserved(pv *v1.PersistentVolume, kept move.Kept) bool {
	ref := pv.Spec.ClaimRef
	return ref != nil && ref.UID == "" && ref.Namespace == kept.Namespace && ref.Name == kept.Claim.Name
}

// unreserve is for an undo that was deleted before the successor's claim was. Some later claim would get the old data.
func (p *pass) unreserve(ctx context.Context, pv *v1.PersistentVolume, kept move.Kept) error {
	claim := p.Groups.Index.Claim(p.namespace, kept.Claim.Name)
	if claim == nil || isTerminating(claim) || claim.Spec.VolumeName == "" || claim.Spec.VolumeName == pv.Name {
		return nil
	}
	isLeftAlone, err := p.isLeftAlone(ctx, kept.Move)
	if !isLeftAlone {
		return err
	}
	_, err = edit(ctx, p.Client, pv, func(edited *v1.PersistentVolume) { edited.Spec.ClaimRef.UID = kept.Claim.UID })
	return err
}

// rollBack is for a volume whose move has fallen back, or has been deleted. If all the claims are still there, the member keeps
// them. If one has been deleted, the others must follow: half of a member's volumes are no copy, and would tie it to its old node.
func (p *pass) rollBack(ctx context.Context, pv *v1.PersistentVolume, kept move.Kept) error {
	isLeftAlone, err := p.isLeftAlone(ctx, kept.Move)
	if !isLeftAlone {
		return err
	}
	reading, err := p.Groups.Fresh(ctx, p.Reader, p.namespace)
	if err != nil {
		return err
	}
	claims := p.surviving(reading.Index, kept.Together)
	isOthers := func(claim *v1.PersistentVolumeClaim) bool { return move.MarkOn(claim) != kept.Move }
	marked := slices.DeleteFunc(slices.Clone(claims), isOthers)
	if anyIsDeleted(kept.Together, claims) {
		return p.deleteClaims(ctx, marked)
	}
	if err := p.letReturn(ctx, reading.Index, marked); err != nil {
		return err
	}
	for _, claim := range marked {
		if err := p.annotate(ctx, claim, move.AnnotationMark, ""); err != nil {
			return err
		}
	}
	// An operator that has been asked to delete the claim may still do so.
	if kept.Asked {
		return nil
	}
	_, err = edit(ctx, p.Client, pv, kept.RestoreTo)
	return err
}
