package watch

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// Handler turns a function of the old and the new object, either of which may be nil, into a handler. An object
// that was replaced under the same name is reported as a deletion and an addition.
func Handler[T any, P interface {
	*T
	metav1.Object
}](changed func(before, after P)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { changed(nil, obj.(P)) },
		UpdateFunc: func(oldObj, newObj any) {
			if before, after := oldObj.(P), newObj.(P); before.GetUID() == after.GetUID() {
				changed(before, after)
			} else {
				changed(before, nil)
				changed(nil, after)
			}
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
