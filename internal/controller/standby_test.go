package controller_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/kube/replica"
)

// probed is a manager whose one readiness check a test can call.
type probed struct {
	manager.Manager
	ready healthz.Checker
}

func (p *probed) AddReadyzCheck(_ string, check healthz.Checker) error {
	p.ready = check
	return nil
}

func TestAStandbyIsReadyOnlyOnceItHasSyncedAndPrepared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := controllertest.NewCluster(t)
		cluster.FailReads("nodes", apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role")))
		standby := cluster.NewReplica("")
		mgr := &probed{Manager: standby.Manager}
		began := make(chan struct{}, 1)
		finish := make(chan struct{})
		controllertest.Must(t, replica.AfterSync(mgr, "test", func(context.Context) {
			began <- struct{}{}
			<-finish
		}))
		want := func(when string, wantBegun, wantReady bool) {
			t.Helper()
			begun := len(began) > 0
			ready := mgr.ready(nil) == nil
			if begun != wantBegun || ready != wantReady {
				t.Errorf("%s, it has begun: %t, and is ready: %t; want %t and %t", when, begun, ready, wantBegun, wantReady)
			}
		}

		standby.StartAsStandby()
		want("before the caches have synced", false, false)

		cluster.FailReads("nodes", nil)
		controllertest.Advance(time.Minute)
		want("while it prepares", true, false)

		close(finish)
		synctest.Wait()
		want("afterwards", true, true)
	})
}
