package state

import (
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// ClaimWatch tells bindings of changes to the claims that they wait for. The zero value is ready, and safe for concurrent use.
type ClaimWatch struct {
	mu      sync.Mutex
	byClaim map[cache.ObjectName]sets.Set[chan struct{}]
}

// Watch returns a channel that has a value at once, since the claims may have changed already, and then after any change of
// them or their volumes, until stop is called.
func (w *ClaimWatch) Watch(claims []*v1.PersistentVolumeClaim) (changed <-chan struct{}, stop func()) {
	signal := make(chan struct{}, 1)
	signal <- struct{}{}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byClaim == nil {
		w.byClaim = map[cache.ObjectName]sets.Set[chan struct{}]{}
	}
	for _, claim := range claims {
		name := cache.MetaObjectToName(claim)
		if w.byClaim[name] == nil {
			w.byClaim[name] = sets.New[chan struct{}]()
		}
		w.byClaim[name].Insert(signal)
	}
	return signal, func() { w.stop(claims, signal) }
}

func (w *ClaimWatch) stop(claims []*v1.PersistentVolumeClaim, signal chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, claim := range claims {
		name := cache.MetaObjectToName(claim)
		w.byClaim[name].Delete(signal)
		if w.byClaim[name].Len() == 0 {
			delete(w.byClaim, name)
		}
	}
}

// notify never blocks.
func (w *ClaimWatch) notify(claim *v1.PersistentVolumeClaim) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal := range w.byClaim[cache.MetaObjectToName(claim)] {
		select {
		case signal <- struct{}{}:
		default: // The last change has not been looked at yet.
		}
	}
}
