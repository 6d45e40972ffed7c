package watch

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// Handler turns a function of the old and the new object into an informer's handler. The old object is nil for an
// addition, and the new one is nil for a deletion. An object that was replaced under the same name is reported as a
// deletion and then an addition.
func Handler[T any, P interface {
	*T
	metav1.Object
}](changed func(before, after P)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { changed(nil, obj.(P)) },
		UpdateFunc: func(oldObj, newObj any) {
			before := oldObj.(P)
			after := newObj.(P)
			if before.GetUID() == after.GetUID() {
				changed(before, after)
				return
			}
			// The informer missed the deletion, and found another object when it listed again.
			changed(before, nil)
			changed(nil, after)
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if before, ok := obj.(P); ok {
				changed(before, nil)
			}
		},
	}
}
