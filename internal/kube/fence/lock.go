package fence

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
)

var errTermOver = errors.New("this process has lost the lease once, and what it has reserved is out of date")

// lock tells a fence what the elector reads and writes.
type lock struct {
	resourcelock.Interface
	fence *Fence
}

// Lock wraps the elector's lock.
func (f *Fence) Lock(inner resourcelock.Interface) resourcelock.Interface {
	return lock{Interface: inner, fence: f}
}

// Get implements resourcelock.Interface. A write of the lease fails if anybody has changed it since it was last read or
// written, so the elector cannot renew past another holder without seeing that one here.
func (l lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	taken := err == nil && record.HolderIdentity != l.Identity()
	// A lease that is gone does not say who has held it since this one ran out.
	untraceable := apierrors.IsNotFound(err) && l.fence.remaining() <= 0
	if !taken && !untraceable {
		return record, raw, err
	}
	wasLeader := l.fence.end()
	if wasLeader {
		klog.FromContext(ctx).Error(nil, "The lease has been lost; writing nothing more", "lease", l.Describe())
		close(l.fence.lost) // A term ends only once.
	}
	return record, raw, err
}

// Create implements resourcelock.Interface.
func (l lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update implements resourcelock.Interface.
func (l lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

// write refuses once the term is over. The elector would otherwise take a vacant lease again without a restart, or release
// one that is by now its successor's.
func (l lock) write(
	ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	if l.fence.isOver() {
		return errTermOver
	}
	releases := record.HolderIdentity != l.Identity()
	if releases {
		// A rival may take the lease before the answer is here.
		l.fence.end()
		return send(ctx, record)
	}
	if err := send(ctx, record); err != nil {
		return err
	}
	l.fence.renew(record)
	return nil
}
