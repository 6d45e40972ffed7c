package mover

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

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
	// A volume that somebody has unbound, or bound to another claim, is theirs now.
	if isUnderWay(p.moves, kept.Move) || !isBoundTo(pv, kept.Claim.UID) {
		return nil
	}
	if kept.Replaced != nil {
		return p.release(ctx, pv, kept)
	}
	// Without a claim and without a successor, it may be the only copy. It stays until somebody deletes it.
	if len(p.surviving(p.Groups.Index, []berth.MovedClaim{{Name: kept.Claim.Name, UID: kept.Claim.UID}})) == 0 {
		return nil
	}
	return p.rollBack(ctx, pv, kept)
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
	for _, claim := range marked {
		if err := p.annotate(ctx, claim, move.AnnotationMark, ""); err != nil {
			return err
		}
	}
	_, err = edit(ctx, p.Client, pv, kept.RestoreTo)
	return err
}

// release gives a volume that has been replaced its first reclaim policy back, which may have it deleted.
func (p *pass) release(ctx context.Context, pv *v1.PersistentVolume, kept move.Kept) error {
	scene, err := p.sceneIn(ctx, p.cached, kept.Key())
	if err != nil || !p.mayRelease(scene, kept) {
		return err
	}
	isLeftAlone, err := p.isLeftAlone(ctx, kept.Move)
	if !isLeftAlone {
		return err
	}
	scene, err = p.freshScene(ctx, kept.Key())
	if err != nil || !p.mayRelease(scene, kept) {
		return err
	}
	if _, err := edit(ctx, p.Client, pv, kept.RestoreTo); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Gave a kept volume its reclaim policy back", "volume", pv.Name, "group", kept.Key(), "policy", kept.ReclaimPolicy)
	p.recordReleased(pv, kept)
	return nil
}

// mayRelease also says when to look again.
func (p *pass) mayRelease(scene *move.Scene, kept move.Kept) bool {
	policy := scene.Policy(nil).Moves
	// A database that was deleted and made again has no history, and may be whole and empty.
	if !policy.Allows(berth.AllowOnRequest) || !hasHistory(scene.Database, kept.Move) {
		return false
	}
	// The record is cut to the second. A volume that an undo has put back in use has no time to wait out.
	due := kept.Replaced.Add(policy.KeepOldVolume + time.Second)
	isInUse := len(p.surviving(scene.Judge.Index, []berth.MovedClaim{{Name: kept.Claim.Name, UID: kept.Claim.UID}})) > 0
	if !isInUse && p.Clock.Now().Before(due) {
		p.at(due)
		return false
	}
	if slices.ContainsFunc(scene.Moves(), move.UnderWay) {
		return false
	}
	why := scene.NotWhole()
	if why != nil {
		p.at(why.Until)
		p.after(slowPoll)
	}
	return why == nil
}
