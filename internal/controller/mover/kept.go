package mover

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// release gives a volume that has been replaced its first reclaim policy back, which may have it deleted. The cheaper readings
// only show whether the fresh one is worth making.
func (p *pass) release(ctx context.Context, pv *v1.PersistentVolume, kept move.Kept) error {
	scene, err := p.sketch(ctx, kept.Key())
	if err != nil || !p.isDueForRelease(scene, kept) {
		return err
	}
	scene, err = p.sceneIn(ctx, p.cached, kept.Key())
	if err != nil || !p.isAtRest(scene) {
		return err
	}
	isLeftAlone, err := p.isLeftAlone(ctx, kept.Move)
	if !isLeftAlone {
		return err
	}
	scene, err = p.freshScene(ctx, kept.Key())
	if err != nil || !p.isDueForRelease(scene, kept) || !p.isAtRest(scene) {
		return err
	}
	if _, err := edit(ctx, p.Client, pv, kept.RestoreTo); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Released a kept volume", "volume", pv.Name, "group", kept.Key(), "reclaimPolicy", kept.ReclaimPolicy)
	p.recordReleased(pv, kept)
	return nil
}

// isDueForRelease goes by the policy of the member that has taken the volume's place. It also says when to look again.
func (p *pass) isDueForRelease(scene *move.Scene, kept move.Kept) bool {
	// A database that was deleted and made again has no such member, and may be whole and empty.
	member := descendant(scene.Database, kept.Move)
	if member == nil {
		return false
	}
	policy := scene.Policy(member).Moves
	if !policy.Allows(berth.AllowOnRequest) {
		return false
	}
	// The record is cut to the second. A volume that an undo has put back in use has no time to wait out.
	due := kept.Replaced.Add(policy.KeepOldVolume + time.Second)
	if p.sameClaim(scene.Judge.Index, kept.Claim.Name, kept.Claim.UID) == nil && p.Clock.Now().Before(due) {
		p.at(due)
		return false
	}
	return true
}

// isAtRest reports whether a database is whole, and no move of it is under way. It also says when to look again.
func (p *pass) isAtRest(scene *move.Scene) bool {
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
