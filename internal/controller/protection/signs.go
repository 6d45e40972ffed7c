package protection

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/model/prospect"
)

// signsPoll is how often the signs of autoscalers are looked at. Some depend on the time, so they have no events.
const signsPoll = time.Second

type queue = workqueue.TypedRateLimitingInterface[string]

// whenSignsChange is a source that calls enqueueAll whenever the autoscalers that are present have changed.
func whenSignsChange(detector *autoscaler.Detector, enqueueAll func(queue)) source.TypedSource[string] {
	return source.TypedFunc[string](func(ctx context.Context, q queue) error {
		// The first look is made once the caches have synced, and so may come after the first passes.
		var known []prospect.Autoscaler
		go wait.UntilWithContext(ctx, func(context.Context) {
			present := detector.Present()
			if !slices.Equal(present, known) {
				known = present
				enqueueAll(q)
			}
		}, signsPoll)
		return nil
	})
}
