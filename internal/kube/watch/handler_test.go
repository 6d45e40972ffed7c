package watch_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/kube/watch"
)

func TestHandlerGivesEachEventAsBeforeAndAfter(t *testing.T) {
	first := &v1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "a"}}
	edited := first.DeepCopy()
	successor := &v1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "b"}}
	type change struct{ before, after *v1.Pod }

	for name, tc := range map[string]struct {
		send func(cache.ResourceEventHandler)
		want []change
	}{
		"an addition": {
			send: func(h cache.ResourceEventHandler) { h.OnAdd(first, false) },
			want: []change{{after: first}},
		},
		"an update": {
			send: func(h cache.ResourceEventHandler) { h.OnUpdate(first, edited) },
			want: []change{{before: first, after: edited}},
		},
		"another object under the same name": {
			send: func(h cache.ResourceEventHandler) { h.OnUpdate(first, successor) },
			want: []change{{before: first}, {after: successor}},
		},
		"a deletion": {
			send: func(h cache.ResourceEventHandler) { h.OnDelete(first) },
			want: []change{{before: first}},
		},
		"a deletion that the watch missed": {
			send: func(h cache.ResourceEventHandler) { h.OnDelete(cache.DeletedFinalStateUnknown{Obj: first}) },
			want: []change{{before: first}},
		},
		"a tombstone without an object": {
			send: func(h cache.ResourceEventHandler) { h.OnDelete(cache.DeletedFinalStateUnknown{}) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []change
			tc.send(watch.Handler(func(before, after *v1.Pod) { got = append(got, change{before: before, after: after}) }))
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}
