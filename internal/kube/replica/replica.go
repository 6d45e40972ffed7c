// Package replica owns what a program on controller-runtime needs in order to run as several replicas: the election of the
// one that writes, and the work that the standbys do too.
package replica

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Every is a function that a manager runs on every replica, so on a standby too, once its caches have synced.
type Every func(context.Context) error

var (
	_ manager.Runnable               = Every(nil)
	_ manager.LeaderElectionRunnable = Every(nil)
)

// Start calls the function.
func (f Every) Start(ctx context.Context) error { return f(ctx) }

// NeedLeaderElection returns false.
func (Every) NeedLeaderElection() bool { return false }

// AfterSync has every replica call prepare once its caches have synced. Until that has returned, the readiness check with
// the given name fails.
func AfterSync(mgr manager.Manager, name string, prepare func(context.Context)) error {
	var prepared atomic.Bool
	run := Every(func(ctx context.Context) error {
		prepare(ctx)
		prepared.Store(true)
		return nil
	})
	if err := mgr.Add(run); err != nil {
		return err
	}
	return mgr.AddReadyzCheck(name, ReadyOnce(&prepared, "the caches have not synced; the log names any missing permission"))
}

// ReadyOnce returns a readiness check that fails with a message until ready is true.
func ReadyOnce(ready *atomic.Bool, otherwise string) healthz.Checker {
	return func(*http.Request) error {
		if !ready.Load() {
			return errors.New(otherwise)
		}
		return nil
	}
}
