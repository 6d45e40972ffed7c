package groups

import (
	"context"

	"k8s.io/client-go/tools/cache"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"

	"berth.dev/berth/internal/kube/watch"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// OpenMoves is the MemberMoves that one controller has business with. They are few, however many have ended. A nil one has
// none, and is for a controller that runs without --moves, and so has no right to watch them.
type OpenMoves struct {
	informer cache.SharedIndexInformer
	index    string
}

// WatchOpenMoves must be called before the manager starts. name tells one caller from the others, and isOpen must go by the
// move alone.
func WatchOpenMoves(ctx context.Context, from ctrlcache.Informers, name string, isOpen func(*berth.MemberMove) bool) (*OpenMoves, error) {
	informer, err := getInformer(ctx, from, &berth.MemberMove{})
	if err != nil {
		return nil, err
	}
	index := "berth.dev/open-for-" + name
	file := func(object any) ([]string, error) {
		if isOpen(object.(*berth.MemberMove)) {
			return []string{index}, nil
		}
		return nil, nil
	}
	return &OpenMoves{informer: informer, index: index}, informer.AddIndexers(cache.Indexers{index: file})
}

// List returns them in no order. They belong to the cache, and must be copied before they are changed.
func (o *OpenMoves) List() []*berth.MemberMove {
	if o == nil {
		return nil
	}
	objects, _ := o.informer.GetIndexer().ByIndex(o.index, o.index) // The index exists.
	moves := make([]*berth.MemberMove, len(objects))
	for i, object := range objects {
		moves[i] = object.(*berth.MemberMove)
	}
	return moves
}

// Observe is like [Model.ObservePods], for every move, open or not.
func (o *OpenMoves) Observe(observe func(before, after *berth.MemberMove)) error {
	return addHandler(o.informer, watch.Handler(observe))
}
