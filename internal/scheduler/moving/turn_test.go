package moving

import (
	"context"
	"testing"
	"testing/synctest"

	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

func TestAMoveHasItsTurnWhileTheQueueIsEmptyAndNeverDuringACycle(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		shared := newTurn()
		queue := make(chan framework.QueuedEntityInfo, 1)
		next := shared.around(ctx, func(klog.Logger) (framework.QueuedEntityInfo, error) { return <-queue, nil })
		pop := func() { _, _ = next(klog.Logger{}) } // The queue does not fail.

		queue <- &framework.QueuedPodInfo{}
		pop()
		moveHasIt := make(chan bool, 1)
		go func() { moveHasIt <- shared.take(ctx) }()
		synctest.Wait()
		if len(moveHasIt) > 0 {
			t.Fatal("a move has the turn during a cycle")
		}

		cycleBegan := make(chan bool, 1)
		go func() {
			pop()
			cycleBegan <- true
		}()
		<-moveHasIt
		queue <- &framework.QueuedPodInfo{}
		synctest.Wait()
		if len(cycleBegan) > 0 {
			t.Fatal("a cycle begins while a move has the turn")
		}
		shared.give()
		<-cycleBegan
	})
}
