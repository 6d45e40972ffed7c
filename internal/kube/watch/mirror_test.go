package watch_test

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/kube/watch"
)

// The sleeps are on synctest's clock.
func TestAMirrorWaitsForTheLastWriteToANamespace(t *testing.T) {
	for name, tc := range map[string]struct {
		deliver func(*server)
		want    error
	}{
		"it comes":            {deliver: func(s *server) { s.watcher().Modify(object("old", 5)) }},
		"a later one comes":   {deliver: func(s *server) { s.watcher().Modify(object("old", 12)) }},
		"it has been deleted": {deliver: func(s *server) { s.watcher().Delete(object("old", 12)) }},
		"it never comes":      {deliver: func(*server) {}, want: watch.ErrBehind},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{}
				s.hold(1, object("old", 1))
				things := schema.GroupVersionResource{Resource: "things"}
				informer := dynamicinformer.NewFilteredDynamicInformer(dynamicClient{server: s}, things, "", 0, cache.Indexers{}, nil).Informer()
				go informer.RunWithContext(t.Context())
				synctest.Wait()
				mirror := watch.NewMirror(t.Context(), watch.Clients{Metadata: metadataClient{server: s}}, things, "", informer)

				s.hold(9, object("old", 5), object("new", 4))
				if err := mirror.CatchUp(t.Context(), "empty"); err != nil {
					t.Errorf("a namespace without objects gave %v", err)
				}
				c := call{t: t, result: make(chan error, 1)}
				go func() { c.result <- mirror.CatchUp(t.Context(), "shop") }()
				s.watcher().Add(object("new", 4))
				time.Sleep(time.Second)
				c.wantWaiting()

				tc.deliver(s)
				time.Sleep(time.Minute)
				c.wantResult(tc.want)
			})
		})
	}
}
