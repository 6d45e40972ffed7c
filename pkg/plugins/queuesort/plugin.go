// Package queuesort is the BerthQueueSort plugin. It is the stock PrioritySort, except that among pods of one priority,
// those that come back to their data go first. A database is short of a member for as long as one of them waits.
package queuesort

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	stock "k8s.io/kubernetes/pkg/scheduler/framework/plugins/queuesort"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/source/objects"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. It replaces PrioritySort, and every profile must have the same of the two.
const Name = berthconfig.BerthQueueSort

// fewNotes is the number of notes below which none is dropped.
const fewNotes = 1024

type plugin struct {
	stock.PrioritySort
	objects *objects.Cache
	// awaitClaims returns once the claims have been listed. At start-up the queue is filled before that, and no pod is
	// scheduled until after it.
	awaitClaims func()

	mu sync.Mutex
	// notes has each pod's answer from when it was first compared. A heap breaks if the order of its items changes.
	notes map[types.UID]*note
	// sweepAt is the number of notes at which those of the pods that have left the queue are dropped.
	sweepAt int
}

type note struct {
	name    cache.ObjectName
	returns bool
	// left is true if a sweep has found the pod bound or deleted. The queue learns of that a moment after the store, so
	// the note goes only with the next sweep.
	left bool
}

var _ fwk.QueueSortPlugin = (*plugin)(nil)

// New makes the plugin. It takes no arguments.
func New(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	return Factory(state.Default)(ctx, args, handle)
}

// Factory is New for Berth's own programs, which say where the plugins' shared state comes from.
func Factory(provider *state.Provider) frameworkruntime.PluginFactory {
	return func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		if args != nil {
			return nil, fmt.Errorf("%s takes no args", Name)
		}
		s, err := provider.For(ctx, handle)
		if err != nil {
			return nil, err
		}
		claims := handle.SharedInformerFactory().Core().V1().PersistentVolumeClaims().Informer()
		return &plugin{
			objects:     s.Objects,
			awaitClaims: sync.OnceFunc(func() { cache.WaitForCacheSync(ctx.Done(), claims.HasSynced) }),
			notes:       map[types.UID]*note{},
			sweepAt:     fewNotes,
		}, nil
	}
}

// Name implements fwk.Plugin.
func (pl *plugin) Name() string { return Name }

// Less implements fwk.QueueSortPlugin.
func (pl *plugin) Less(a, b fwk.QueuedEntityInfo) bool {
	if a.GetPriority() == b.GetPriority() {
		aReturns := pl.returns(a)
		if aReturns != pl.returns(b) {
			return aReturns
		}
	}
	return pl.PrioritySort.Less(a, b)
}

// returns reports whether an entity is a pod that had all its volumes when it came into the queue.
func (pl *plugin) returns(entity fwk.QueuedEntityInfo) bool {
	info, isPod := entity.(*framework.QueuedPodInfo)
	if !isPod || len(info.Pod.Spec.Volumes) == 0 {
		return false
	}
	pl.awaitClaims()

	pl.mu.Lock()
	defer pl.mu.Unlock()
	if n := pl.notes[info.Pod.UID]; n != nil {
		return n.returns
	}
	if len(pl.notes) >= pl.sweepAt {
		pl.sweep()
	}
	n := &note{name: cache.MetaObjectToName(info.Pod), returns: pl.objects.HasAllVolumes(info.Pod)}
	pl.notes[info.Pod.UID] = n
	return n.returns
}

func (pl *plugin) sweep() {
	pending := 0
	for uid, n := range pl.notes {
		switch {
		case n.left:
			delete(pl.notes, uid)
		case pl.isPending(uid, n):
			pending++
		default:
			n.left = true
		}
	}
	pl.sweepAt = len(pl.notes) + max(pending, fewNotes)
}

func (pl *plugin) isPending(uid types.UID, n *note) bool {
	pod := pl.objects.Pod(n.name.Namespace, n.name.Name)
	return pod != nil && pod.UID == uid && pod.Spec.NodeName == ""
}
